"""Change what a figure is made of: other creatures' parts, plain solids for limbs, lumps, horns and gear."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.spatial import ConvexHull

from ...core.arrays import LEFT, UP, Floats, Ints, unit
from ...core.skeleton import MIRROR, OPTIONAL_CHAINS, SIDES
from ...rigging.landmarks import COUNT, ONWARD, SPANS, TWINS, among
from .figure import INFLUENCES, Figure
from .poses import ARM, HEAD, HIPS, TAIL, WING

Donors = Callable[[tuple[str, ...]], Figure]  # a figure of one of these body plans
BEASTS = ("quadruped", "theropod", "bird", "winged_quadruped")
ADORNED = (("Head",), ("Spine",), ("Spine", "Neck", "Tail"), ("",))  # the last is every chain


def _lathe(sides: int, *rings: tuple[float, float]) -> tuple[Floats, Ints]:
    """A convex solid about Z from rings of (height, radius)."""
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    points = np.array([(r * np.cos(a), r * np.sin(a), z) for z, r in rings for a in angles])
    return points, ConvexHull(points).simplices


BALL = _lathe(8, (-1, 0.25), (-0.65, 0.8), (0, 1.05), (0.65, 0.8), (1, 0.25))
BOX = _lathe(4, (-1, 1.3), (1, 1.3))
ROD = _lathe(8, (-1, 1), (1, 1))
CONE = _lathe(6, (-1, 1), (1, 0.08))


def graft(figure: Figure, donors: Donors, random: Generator) -> Figure:
    """Perhaps with another's head, tail or wings, or without a part that it may lack."""
    plan = figure.body_plan
    for name in sorted(OPTIONAL_CHAINS[plan] & {"Tail", "LeftWing"}):
        if random.random() < 0.08:
            figure = _without(figure, name.removeprefix("Left"))
    if plan not in (*BEASTS, "biped"):
        return figure
    if random.random() < 0.15:
        donor = donors((plan,) if plan == "bird" else BEASTS)
        ours, theirs = (body.vertices[body.on("Head", "Jaw")] for body in (figure, donor))
        if min(len(ours), len(theirs)) > 8:
            scale = float(np.sqrt(ours.var(0).sum() / theirs.var(0).sum()))
            if plan == "biped":  # whose Head points up, whatever its face
                shift = (ours.mean(0) - 1.3 * scale * theirs.mean(0)) * (0, 1, 1)
                grafted = _take(figure, donor, ("Head", "Jaw"), 1.3 * scale, shift)
                grafted.landmarks[SPANS["Head"]] = figure.landmarks[SPANS["Head"]]
                figure = grafted
            else:
                shift = figure.landmarks[HEAD] - scale * donor.landmarks[HEAD]
                figure = _take(figure, donor, ("Head", "Jaw"), scale, shift)
    if random.random() < 0.12 and (donor := donors(BEASTS)).known[TAIL]:
        scale = _trunk_length(figure) / _trunk_length(donor)
        root = figure.landmarks[TAIL] if figure.known[TAIL] else figure.landmarks[HIPS] + (0, 0.05, -0.02)
        figure = _take(figure, donor, ("Tail",), scale, root - scale * donor.landmarks[TAIL])
    if plan == "biped" and random.random() < 0.05:
        figure = with_wings(figure, donors, random)
    return figure


def with_wings(figure: Figure, donors: Donors, random: Generator) -> Figure:
    """A quadruped or a theropod becomes a dragon. On a biped, wings have no bones of their own."""
    donor = donors(("bird", "winged_quadruped"))
    if not donor.known[WING]:
        return figure
    upright = figure.body_plan == "biped"
    span = np.linalg.norm(donor.landmarks[WING + 3] - donor.landmarks[WING])
    scale = random.uniform(0.8, 2.8) * _trunk_length(figure) / float(span)
    root = figure.landmarks[HIPS + 3] + ((0, 0.07, 0.03) if upright else (0, 0, 0.03))
    figure = _take(figure, donor, ("Wing",), scale, (root - scale * donor.landmarks[WING]) * (0, 1, 1))
    landmarks, renamed = figure.landmarks.copy(), np.arange(COUNT, dtype=np.uint8)
    for side in SIDES if figure.body_plan == "theropod" else ():
        arm, leg = SPANS[f"{side}Arm"], SPANS[f"{side}FrontLeg"]
        _, shoulder, elbow, wrist, tip = figure.landmarks[arm]
        landmarks[arm], landmarks[leg] = np.nan, (shoulder, elbow, wrist, (wrist + tip) / 2, tip)
        renamed[arm] = leg.start + np.array([0, 0, 1, 2, 2])
    plan = "biped" if upright else "winged_quadruped"
    return replace(figure, body_plan=plan, landmarks=landmarks, bones=renamed[figure.bones])


def _trunk_length(figure: Figure) -> float:
    return float(np.linalg.norm(figure.landmarks[HIPS] - figure.landmarks[HIPS + 4]))


def _without(figure: Figure, *chains: str) -> Figure:
    gone = among(*chains)
    figure = figure.only(~figure.on(*chains))
    bones = np.where(gone[figure.bones], _stump(chains[0]), figure.bones).astype(np.uint8)
    return replace(figure, bones=bones, landmarks=np.where(gone[:, None], np.nan, figure.landmarks))


def _stump(chain: str) -> int:
    """The bone that takes over what is left where the chain was."""
    return {"Tail": HIPS, "Head": HEAD}.get(chain, HIPS + 3)


def _take(figure: Figure, donor: Figure, chains: tuple[str, ...], scale: float, shift: Floats) -> Figure:
    figure, part, taken = _without(figure, *chains), donor.only(donor.on(*chains)), among(*chains)
    bones = np.where(taken[part.bones], part.bones, _stump(chains[0])).astype(np.uint8)
    part = replace(part, vertices=part.vertices * scale + shift, bones=bones)
    landmarks = np.where(taken[:, None], donor.landmarks * scale + shift, figure.landmarks)
    return replace(figure.joined([part]), landmarks=landmarks)


def _solid(figure: Figure, shape: tuple[Floats, Ints], bone: int, centre: Floats, axes: Floats) -> Figure:
    """The shape with its unit axes taken to the rows of `axes`, following one bone."""
    points, faces = shape
    bones = np.full((len(points), INFLUENCES), bone, np.uint8)
    weights = np.full(bones.shape, 1 / INFLUENCES, np.float32)
    return replace(figure, vertices=points @ axes + centre, faces=faces, bones=bones, weights=weights)


def _twin(part: Figure) -> Figure:
    return replace(part, vertices=part.vertices * MIRROR, bones=TWINS[part.bones].astype(np.uint8))


def _frame(along: Floats) -> Floats:
    """Rows: across, through and along. The first is as near to X as may be."""
    along = unit(along)
    hint = LEFT if abs(along[0]) < 0.9 else UP
    across = unit(hint - along * (hint @ along))
    return np.array([across, np.cross(across, along), along])


def as_toy(figure: Figure, random: Generator) -> Figure:
    """Rebuilt from boxes, rods and balls, like a robot or a doll. Wings and jaws keep their own surface."""
    shapes = [BALL, BOX, ROD] if random.random() < 0.5 else [(BOX, ROD)[random.integers(2)]]
    plump, parts = random.uniform(0.75, 1.3), []
    for bone in np.unique(figure.bones[:, 0]):
        if TWINS[bone] < bone or among("Wing", "Jaw")[bone]:
            continue
        head, tail = figure.landmarks[[bone, ONWARD[bone]]]
        frame = _frame(tail - head)
        local = (figure.vertices[figure.bones[:, 0] == bone] - head) @ frame.T
        low, high = np.minimum(local.min(0), (-0.01, -0.01, 0)), np.maximum(local.max(0), 0.01)
        high[2] = max(high[2], np.linalg.norm(tail - head))
        shape = shapes[random.integers(len(shapes))]
        half = (high - low) / 2 * (0.85 * plump, 0.85 * plump, 1.15 if shape is BALL else 1)
        middle = (low + high) / 2
        if among("Leg", "Arm")[bone] and half[2] > 0.06:  # not as wide as a skirt
            half[:2], middle[:2] = np.minimum(half[:2], 0.45 * plump * half[2]), 0
        parts.append(_solid(figure, shape, bone, head + middle @ frame, frame * half[:, None]))
        if TWINS[bone] != bone:
            parts.append(_twin(parts[-1]))
    return figure.only(figure.on("Wing", "Jaw")).joined(parts)


def adorn(figure: Figure, random: Generator) -> Figure:
    """With lumps such as armour and packs, spikes such as horns, ears and fins, and things in its hands."""
    parts, biped = [], figure.body_plan == "biped"
    slight = np.array({"serpent": [0.35], "fish": [0.5, 2, 1.2]}.get(figure.body_plan, [1]))
    for _ in range(random.poisson(2.5) * (random.random() < 0.6)):
        where = np.flatnonzero(figure.on(*ADORNED[random.integers(len(ADORNED))]))
        if not len(where):
            continue
        vertex = where[random.integers(len(where))]
        place, bone = figure.vertices[vertex].astype(float), figure.bones[vertex, 0]
        outward = place - figure.landmarks[[bone, ONWARD[bone]]].mean(0)
        central = TWINS[bone] == bone and random.random() < 0.4
        flatten = np.array([not central, 1, 1])
        if random.random() < 0.5:
            proportions = np.exp(random.normal(0, 0.35, 3))
            axes = np.diag(proportions * min(np.linalg.norm(outward) * random.uniform(0.3, 1), 0.12))
            shape, centre = (BALL, BALL, BOX, ROD)[random.integers(4)], place - 0.2 * outward
        else:
            size = slight * random.uniform((0.005, 0.008, 0.025), (0.025, 0.06, 0.12))
            size[:2] = size[:2] if central else random.permutation(size[:2])
            axes = _frame((unit(outward) + random.normal(0.7 * UP, 0.4)) * flatten) * size[:, None]
            shape, centre = (CONE, CONE, BALL)[random.integers(3)], place + 0.8 * axes[2]
        parts.append(_solid(figure, shape, bone, centre * flatten, axes))
        if not central and random.random() < 0.85:
            parts.append(_twin(parts[-1]))
    for hand in (ARM + 3, TWINS[ARM + 3]) if biped else ():
        if random.random() < 0.17:
            parts += _held(figure, hand, random)
    return figure.joined(parts)


def _held(figure: Figure, hand: int, random: Generator) -> list[Figure]:
    """A shield, or a shaft that may have a blade or a head."""
    grip = figure.landmarks[hand + 1]
    if random.random() < 0.25:
        axes = _frame(random.normal(size=3)) * random.uniform((0.08, 0.08, 0.01), (0.2, 0.2, 0.025))[:, None]
        return [_solid(figure, (ROD, BOX)[random.integers(2)], hand, grip + 2 * axes[2], axes)]
    frame = _frame(random.normal((0, -1, 0), 0.7))
    axes = frame * random.uniform((0.006, 0.008, 0.1), (0.015, 0.035, 0.45))[:, None]
    centre = grip + random.uniform(0, 0.9) * axes[2]
    head = _solid(figure, BALL, hand, centre + 0.9 * axes[2], frame * random.uniform(0.01, 0.11, (3, 1)))
    return [_solid(figure, ROD, hand, centre, axes), head][: random.integers(1, 3)]


def on_base(figure: Figure, random: Generator) -> Figure:
    """Standing on a plinth or a patch of ground."""
    low, high = figure.vertices.min(0), figure.vertices.max(0)
    half = np.append((high - low)[:2].mean() * random.uniform(0.3, 0.6, 2), random.uniform(0.003, 0.025))
    centre = np.append((low + high)[:2] / 2, low[2] - half[2])
    return figure.joined([_solid(figure, (ROD, BOX)[random.integers(2)], HIPS, centre, np.diag(half))])
