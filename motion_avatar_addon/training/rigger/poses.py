"""Give a figure other proportions and another pose through its bones.

Turns are rotation vectors in the axes of the rest pose, for a left limb; a right limb takes their mirror
image. About +X, what points forwards dips, what points backwards rises and what hangs swings back.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy import sparse

from ...core.arrays import FORWARD, LEFT, UP, Floats, unit
from ...core.rotations import about_z, between, from_rotvec, inverse, to_rotvec
from ...core.skeleton import LEGS
from ...rigging.landmarks import COUNT, ONWARD, PARENTS, SPANS, TWINS, among
from .figure import INFLUENCES, Figure

HIPS, NECK, HEAD, JAW, TAIL = (SPANS[name].start for name in ("Spine", "Neck", "Head", "Jaw", "Tail"))
ARM, WING = SPANS["LeftArm"].start, SPANS["LeftWing"].start
LEFT_LEGS = [SPANS[name].start for name in LEGS if name.startswith("Left")]
RIGHT = np.arange(COUNT) > TWINS
MIRRORED_TURN = np.array([1, -1, -1])
# The chance that the trunk is raised, and the most radians by which it is.
REARING = {
    "bird": (0.35, 0.8),
    "theropod": (0.35, 0.9),
    "winged_quadruped": (0.2, 1.2),
    "hexapod": (0.2, 1.0),
}
FOLDING = {"bird": 0.45, "winged_quadruped": 0.15, "hexapod": 0.4}  # the chance that the wings are folded
BUGS = ("hexapod", "octopod")


def vary(figure: Figure, random: Generator, strength: float) -> tuple[Figure, bool]:
    """The figure reshaped and posed, and whether it is still symmetric. `strength` 1 is the full range."""
    rest = np.nan_to_num(figure.landmarks)
    spans = rest[ONWARD] - rest
    directions = unit(spans)
    lengths, girths = _proportions(figure.body_plan, random, strength)
    symmetric = random.random() < 0.68
    turns, reared = _trunk_turns(figure.body_plan, random, strength, symmetric)

    left = _limb_turns(figure.body_plan, directions, random, strength, symmetric)
    right = left if symmetric else _limb_turns(figure.body_plan, directions, random, strength, symmetric)
    if figure.known[WING] and directions[WING, 0] > 0.5:
        left[SPANS["LeftWing"]] = right[SPANS["LeftWing"]] = _wing_turns(figure, lengths, girths, random)
    left[LEFT_LEGS[-1], 0] += reared
    right[LEFT_LEGS[-1], 0] += 0 if symmetric else reared
    turns += left + right[TWINS] * MIRRORED_TURN
    lengths[RIGHT], girths[RIGHT] = lengths[TWINS[RIGHT]], girths[TWINS[RIGHT]]

    rotations = from_rotvec(turns)
    if figure.body_plan == "serpent" and np.ptp(rest[figure.known], axis=0)[1] > 0.8:
        symmetric = _wind(rotations, random) and symmetric
    along = directions[:, :, None] * directions[:, None]
    stretches = girths[:, None, None] * np.eye(3) + (lengths - girths)[:, None, None] * along
    posed = _deform(figure, rotations, stretches)
    return (posed if reared else _levelled(posed)), symmetric


def _proportions(body_plan: str, random: Generator, strength: float) -> tuple[Floats, Floats]:
    """How much longer and thicker each bone becomes."""
    lengths, girths = random.normal(0, [[0.1], [0.1]], (2, COUNT))
    spreads = {"Spine": (0.15, 0.2), "Neck": (0.3, 0.2), "Tail": (0.35, 0.3), "Arm": (0.15, 0.22)}
    for chains, spread in (spreads | {"Leg": (0.2, 0.22), "Wing": (0.25, 0.25)}).items():
        length, girth = random.normal(0, spread)
        lengths[among(chains)] += length
        girths[among(chains)] += girth
    head = random.normal(0.03, 0.15)
    if random.random() < (0.4 if body_plan == "biped" else 0.2):  # a cartoon
        cute, stout = random.random(2)
        head += cute * (1.15 if body_plan == "biped" else 0.6) * (random.random() < 0.75)
        lengths[among("Leg")] -= 0.75 * cute
        lengths[among("Neck")] -= cute
        lengths[among("Spine", "Arm")] -= 0.25 * cute
        girths[among("Leg", "Arm", "Spine", "Neck")] += 0.5 * stout
        lengths[ARM + 3] = girths[ARM + 3] = random.uniform(0, 0.7)
    elif body_plan == "biped" and random.random() < 0.2:  # an ogre or an ape
        brute = random.random()
        lengths[among("Arm")] += 0.3 * brute
        girths[among("Arm")] += 0.6 * brute
        girths[HIPS + 2 : HIPS + 4] += 0.4 * brute
        lengths[among("Leg")] -= 0.3 * brute
    if body_plan in ("serpent", "fish"):
        trunk = among("Spine", "Neck", "Tail")
        girths[trunk] = random.normal(0.1, 0.35 if body_plan == "serpent" else 0.2)
        lengths[trunk] *= 0.5
        head = girths[HIPS] + (head if body_plan == "serpent" else 0)
    if body_plan in ("fish", "bird") and random.random() < 0.15:  # a ray, or a soaring bird
        lengths[among("Wing")] += random.uniform(0.3, 0.9) / strength
        girths[among("Wing")] += random.uniform(0.2, 1.2 if body_plan == "fish" else 0.6) / strength
    if body_plan in BUGS and random.random() < 0.35:  # long legs and small palps
        lengths[among("Leg")] += random.uniform(0, 0.5) / strength
        lengths[among("Arm")] -= random.uniform(0, 0.8) / strength
    lengths[among("Head", "Jaw")], girths[among("Head", "Jaw")] = head + random.normal(0, 0.1), head
    return np.exp(strength * lengths), np.exp(strength * girths)


def _trunk_turns(body_plan: str, random: Generator, strength: float, symmetric: bool) -> tuple[Floats, float]:
    """Also the radians by which the trunk rears, which the hind legs must undo."""
    turns = np.zeros((COUNT, 3))
    stiff = strength * {"biped": 0.4, "fish": 0.2, "serpent": 0.0}.get(
        body_plan, 0.5 if body_plan in BUGS else 1
    )
    free = np.array([1, 0, 0 if symmetric else 1])
    nod = stiff * random.normal(0, 0.4) + (random.random() < 0.05) * stiff * 0.8
    turns[HIPS + 1 : HIPS + 4] = random.normal(0, 0.06, 3) * free * stiff
    turns[NECK : NECK + 3] = random.normal(0, 0.12, 3) * free * stiff
    turns[NECK, 0] += nod
    turns[HEAD] = random.normal(0, 0.22, 3) * free * stiff - 0.75 * nod * LEFT
    turns[JAW, 0] = (random.random() < 0.2) * random.uniform(0, 0.5)
    if body_plan == "fish":
        turns[TAIL : TAIL + 9] = random.normal(0, (0.02, 0, 0.06)) * free
    elif body_plan != "serpent":
        loose = strength * (0.45 if body_plan in ("bird", "theropod", *BUGS) else 1)
        turns[TAIL : TAIL + 9] = random.normal(0, 0.12, 3) * free * loose
        turns[TAIL] += random.normal(0, (0.55, 0, 0.25)) * free * loose
    if body_plan == "biped" and random.random() < 0.15:  # a hunch
        hunch = random.uniform(0, 0.25)
        turns[HIPS + 1 : HIPS + 4, 0] += hunch
        turns[[NECK, HEAD], 0] -= (hunch, 2 * hunch)
    chance, most = REARING.get(body_plan, (0.03 * (body_plan == "quadruped"), 0.6))
    reared = random.uniform(-0.4 * (body_plan == "bird"), 1) * most * (random.random() < chance)
    turns[HIPS, 0] -= reared
    turns[[NECK, HEAD, TAIL], 0] += np.array([0.3, 0.6, 0.7 * (body_plan != "hexapod")]) * reared
    return turns, reared


def _limb_turns(
    body_plan: str, directions: Floats, random: Generator, strength: float, still: bool
) -> Floats:
    turns = np.zeros((COUNT, 3))
    splay, crouch = random.normal(0, 0.08) * strength, random.normal(0, 0.17) * strength
    dangling = random.random() < {"bird": 0.2, "hexapod": 0.2}.get(body_plan, 0)
    for hip in LEFT_LEGS:
        if body_plan in BUGS:
            outward = unit(np.cross(UP, directions[hip] + directions[hip + 1]))
            turns[hip : hip + 3] = outward * random.normal(2 * crouch, 0.2, (3, 1)) * [[1], [-0.7], [0.5]]
            turns[hip] += outward * dangling + UP * random.normal(0, 0.2) * strength
            continue
        swing = random.normal(0, 0.08 if still else 0.28) * strength + dangling * random.uniform(0.3, 1.2)
        bend = crouch + (0 if still else random.exponential(0.2) * strength)
        if body_plan == "biped":
            bend, splay = max(bend, -0.03), max(splay, -0.05)
        bend *= -0.5 if hip == LEFT_LEGS[0] else 1  # an elbow points backwards
        turns[hip : hip + 3, 0] = (swing - bend, 2 * bend, -bend - swing * random.random())
        turns[[hip, hip + 2], 1] = (-splay, splay)
        turns[hip + 2, 2] = random.normal(0, 0.15)
        if body_plan == "biped" and random.random() < 0.08:  # on its toes
            turns[hip + 2 : hip + 4, 0] += random.uniform(0.3, 0.9) * np.array([1, -1])
    if body_plan == "biped":
        turns[ARM + 1 : ARM + 3] = _arm_turns(directions[ARM + 1], directions[ARM + 2], random, still)
        turns[[ARM, ARM + 3]] = random.normal(0, [[0.05], [0.15]], (2, 3))
    else:
        turns[ARM + 1 : ARM + 4] = random.normal(0, 0.25 * strength, (3, 3))
        if body_plan == "theropod" and random.random() < 0.2:
            turns[ARM + 1, 1] -= random.uniform(0.3, 1.3)
    return turns


def _arm_turns(upper: Floats, lower: Floats, random: Generator, still: bool) -> Floats:
    """A T-pose, an A-pose, arms down or anything."""
    ranges = ((-0.15, 0.08), (-1.1, -0.3), (-1.42, -1.15), (-1.4, 0.9))
    lift = random.uniform(
        *ranges[random.choice(4, p=[0.35, 0.3, 0.31, 0.04] if still else [0.02, 0.28, 0.55, 0.15])]
    )
    wanted = np.array([np.cos(lift), random.normal(0, 0.08 if still else 0.3), np.sin(lift)])
    bend = random.uniform(0, 1.7 if random.random() < (0.08 if still else 0.4) else 0.1 - 0.3 * min(lift, 0))
    bent = np.cos(bend) * upper + np.sin(bend) * FORWARD
    return to_rotvec(between(np.array([upper, lower]), np.array([wanted, bent])))


def _wing_turns(figure: Figure, lengths: Floats, girths: Floats, random: Generator) -> Floats:
    """Folding also shortens and narrows the wing, in place."""
    turns, wing = np.zeros((4, 3)), SPANS["LeftWing"]
    line, spine = figure.landmarks[wing], figure.landmarks[HIPS] - figure.landmarks[HIPS + 4]
    if random.random() >= FOLDING.get(figure.body_plan, 0):
        if random.random() < 0.6:
            calm = 0.5 if figure.body_plan == "fish" else 1
            turns[0] = calm * random.normal((0, -0.3, 0.15), (0.3, 0.5, 0.3))
            turns[1:3] = calm * random.normal(0, (0.05, 0.25, 0.25), (2, 3))
            if figure.body_plan != "fish" and random.random() < 0.3:  # half closed
                turns[:3, 2] += random.random() * np.array([0.7, -1.3, 1.7])
    elif figure.body_plan == "hexapod":
        turns[0] = to_rotvec(between(line[-1] - line[0], random.normal((0.25, 1, 0.15), 0.15)))
    else:
        # It lies along the flank, with its trailing edge hanging.
        back = unit(unit(spine) + random.normal((0.1, 0, -0.12), (0.08, 0, 0.12)))
        down = unit(np.cross(back, random.normal((1, 0, 0.35), (0, 0, 0.2))))
        level = between(line[-1] - line[0], LEFT)
        turns[0] = to_rotvec(np.column_stack([back, down, np.cross(back, down)]) @ level)
        reach = np.linalg.norm(spine) * lengths[HIPS] * random.uniform(1, 2)
        lengths[wing] = min(1, reach / np.linalg.norm(line[-1] - line[0]))
        girths[wing] = random.uniform(0.35, 0.7)
    return turns


def _wind(rotations: Floats, random: Generator) -> bool:
    """Lay a straight serpent in waves or a coil, and perhaps rear it. True if it stays symmetric."""
    bones = np.r_[HEAD, NECK + 2 : NECK - 1 : -1, HIPS + 3 : HIPS - 1 : -1, TAIL : TAIL + 9]
    along = np.linspace(0, 1, len(bones))
    manner = random.choice(3, p=[0.35, 0.4, 0.25])
    waves = random.uniform(0.2, 1.2) * np.sin(
        2 * np.pi * (random.uniform(0.8, 2.5) * along + random.random())
    )
    coil = (
        random.choice([-1, 1]) * random.uniform(3, 10) * np.maximum(along - random.uniform(0, 0.3), 0) ** 0.85
    )
    yaw, pitch = (0 * along, waves, coil)[manner], 0 * along
    if random.random() < 0.45:
        raised = random.uniform(0.2, 0.6)
        pitch = -np.interp(
            along,
            [0, 0.07, raised * 0.7, raised + 0.1],
            [0, random.uniform(0.3, 1.3), random.uniform(1, 2.1), 0],
        )
    wanted = np.tile(np.eye(3), (COUNT, 1, 1))
    wanted[bones] = about_z(yaw) @ from_rotvec(pitch[:, None] * LEFT)
    rotations[bones] = inverse(wanted[PARENTS[bones]]) @ wanted[bones]
    return bool(manner == 0)


def _deform(figure: Figure, rotations: Floats, stretches: Floats) -> Figure:
    rest = np.nan_to_num(figure.landmarks)
    placed, linear = rest.copy(), stretches.copy()
    linear[HIPS] = rotations[HIPS] @ stretches[HIPS]
    for bone in np.flatnonzero(figure.known)[1:]:
        parent = PARENTS[bone]
        while not figure.known[parent]:
            parent = PARENTS[parent]
        rotations[bone] = rotations[parent] @ rotations[bone]
        linear[bone] = rotations[bone] @ stretches[bone]
        placed[bone] = placed[parent] + linear[parent] @ (rest[bone] - rest[parent])
    affine = np.concatenate([linear, placed[..., None] - linear @ rest[..., None]], 2).astype(np.float32)
    count = len(figure.vertices)
    starts = np.arange(0, INFLUENCES * count + 1, INFLUENCES)
    skin = sparse.csr_array((figure.weights.ravel(), figure.bones.ravel(), starts), (count, COUNT))
    blended = (skin @ affine.reshape(COUNT, 12)).reshape(count, 3, 4)
    vertices = np.einsum("vij,vj->vi", blended[..., :3], figure.vertices) + blended[..., 3]
    return replace(figure, vertices=vertices, landmarks=np.where(figure.known[:, None], placed, np.nan))


def _levelled(figure: Figure) -> Figure:
    """Sheared so that the front feet stand as low as the hind ones."""
    if figure.body_plan not in ("quadruped", "winged_quadruped"):
        return figure
    front, hind = (figure.landmarks[[hip + 3, TWINS[hip + 3]]] for hip in (LEFT_LEGS[0], LEFT_LEGS[-1]))
    rise = (front[:, 2].min() - hind[:, 2].min()) / max(hind[:, 1].mean() - front[:, 1].mean(), 0.1)
    shear = np.eye(3) + np.outer(-FORWARD, UP) * np.clip(np.nan_to_num(rise), -0.3, 0.3)
    return replace(figure, vertices=figure.vertices @ shear, landmarks=figure.landmarks @ shear)
