"""From the network's landmarks to joints that sit in the mesh and suit animation.

The body faces -Y and stands on z = 0, and its longest side is about 1.
"""

from itertools import pairwise

import numpy as np

from ..core.arrays import FORWARD, Bools, Floats, unit
from ..core.lines import arc_lengths, distances_to_bones, resampled, shares_along
from ..core.skeleton import LEGS, MIRROR, OPTIONAL_CHAINS, opposite, standard_skeleton
from .landmarks import SPANS, Opinion, to_chain
from .solid import Solid

Chains = dict[str, Floats]

VOXELS_IN_A_PATCH = 10
MIRRORED_SHARE = 0.7  # of the surface around a chain: with this much twinned, the chain is made symmetric
ALIKE = 0.02  # chains that differ from their mirror images by less are made symmetric in any case
UNLIKE = 0.12  # and by more, never: a coil is symmetric, though its snake is not
LEAST_BEND = 0.02  # of a limb's length; it tells inverse kinematics which way a knee folds
STRAIGHT = 0.08  # a limb that bends the wrong way by more than this was modelled so
STUB = 1.5  # patches: a shorter tail is straight
UNEQUAL = 1.2  # the most that one arm is longer than the other
SHORTEST = 0.004  # bone


def place_joints(opinion: Opinion, points: Floats, twins: tuple[Floats, Bools] | None) -> Chains:
    """The body plan's chains in the surface `points`.

    If that is mirrored in x = 0, `twins` has some of its points, and which of those have a twin.
    """
    plan = opinion.body_plan
    standard = standard_skeleton(plan, optional=True).chain_points()
    absent = OPTIONAL_CHAINS[plan] - opinion.present
    chains = {name: opinion.landmarks[SPANS[name]] for name in standard if name in SPANS.keys() - absent}
    if plan == "biped":
        chains |= _equal_arms(chains["LeftArm"], chains["RightArm"])
    even = set() if twins is None else _symmetric(chains, *twins)
    solid = Solid(points, opinion.grain / VOXELS_IN_A_PATCH)

    chains = _mirrored(_linked(chains, plan), even)
    if "Tail" in chains:
        chains["Tail"] = _uncrumpled(chains["Tail"], opinion.grain)
    chains = centred(chains, plan, solid)
    if "Tail" in chains and plan != "fish":  # whose fin may fork
        chains["Tail"] = _followed(chains["Tail"], solid, opinion.grain)
    if plan == "serpent":
        chains = spaced_serpent(chains, _serpent_line(chains, solid, points[::200]))
    chains = _linked(_mirrored(extended(chains, solid), even), plan)
    if plan != "serpent":
        chains = {name: _hinged(to_chain(line, name, plan), name, plan) for name, line in chains.items()}
    return _spread(chains, standard)


def centred(chains: Chains, body_plan: str, solid: Solid) -> Chains:
    """Joints of limbs and tails in the middle of the flesh. Those within the trunk stay where they are."""
    moved = {}
    for name, line in chains.items():
        first = {"Tail": 1, "Arm": 2, "Leg": 1, "Wing": 1}.get(_kind(name), len(line))
        first = 0 if body_plan == "serpent" and name in ("Spine", "Neck", "Tail") else first
        last = len(line) - (2 if name in LEGS else 1)  # a foot is too flat to have a middle
        along = np.gradient(np.cumsum(unit(np.diff(line, axis=0, prepend=line[:1])), axis=0), axis=0)
        moved[name] = line.copy()
        if name == "Tail" and _length(line) < STUB * VOXELS_IN_A_PATCH * solid.voxel:
            continue
        for at in range(first, last):
            twin = chains[opposite(name)][at] if opposite(name) != name else None
            moved[name][at] = solid.centred(line[at], along[at], twin)
    return moved


def extended(chains: Chains, solid: Solid) -> Chains:
    """With the tips of tails, toes, wings and jaws at the surface."""
    return chains | {
        name: np.vstack([line[:-1], solid.end(line[-2], line[-1])])
        for name, line in chains.items()
        if _kind(name) in ("Tail", "Leg", "Wing", "Jaw")
    }


def spaced_serpent(chains: Chains, line: Floats | None = None) -> Chains:
    """Nothing marks a serpent's hips or neck, so its joints divide its length as the standard ones do.

    They lie on `line`, from the tip of the tail to the head, if that is given.
    """
    standard = standard_skeleton("serpent").chain_points()
    line = resampled(_backbone(chains) if line is None else line, shares_along(_backbone(standard)))
    hips, neck = len(standard["Tail"]) - 1, len(line) - len(standard["Neck"])
    return chains | {"Tail": line[hips::-1], "Spine": line[hips : neck + 1], "Neck": line[neck:]}


def _backbone(chains: Chains) -> Floats:
    trunk = [chains[name][:-1] for name in ("Spine", "Neck", "Head") if name in chains]
    return np.vstack([chains["Tail"][:0:-1], *trunk])


def _serpent_line(chains: Chains, solid: Solid, points: Floats) -> Floats:
    """The network's backbone, or the body followed from the neck on: whichever the surface is nearer."""
    voted = _backbone(chains)
    traced = np.vstack([solid.onward(voted[-1], voted[-2], 3 * _length(voted))[::-1], voted[-1]])
    return min(
        (voted, traced), key=lambda line: distances_to_bones(points, line[:-1], line[1:]).min(1).mean()
    )


def _length(line: Floats) -> float:
    return float(arc_lengths(line)[-1])


def _equal_arms(left: Floats, right: Floats) -> Chains:
    """An arm much longer than the other has run on into what it holds, and is drawn back along itself."""
    (name, longer), (_, shorter) = sorted(
        (("LeftArm", left), ("RightArm", right)), key=lambda arm: -_length(arm[1])
    )
    if _length(longer) <= UNEQUAL * _length(shorter):
        return {}
    return {name: resampled(longer, shares_along(shorter) * _length(shorter) / _length(longer))}


def _uncrumpled(tail: Floats, grain: float) -> Floats:
    """The landmarks of a short tail lie closer together than the network can tell."""
    size = np.linalg.norm(np.ptp(tail, axis=0)) / grain
    degree = 1 if size < STUB else 2 if size < 2 * STUB else 4 if size < 4 * STUB else len(tail) - 1
    powers = np.vander(np.linspace(-1, 1, len(tail)), degree + 1)
    return powers @ np.linalg.lstsq(powers, tail, rcond=None)[0]


def _followed(tail: Floats, solid: Solid, grain: float) -> Floats:
    """Votes for the end of a tail fall short, since all who vote are on one side of it."""
    more = solid.onward(tail[-3], tail[-2], 0.6 * _length(tail))
    return tail if len(more) < 2 or _length(tail) < STUB * grain else np.vstack([tail[:-2], more])


def _kind(name: str) -> str:
    return next((kind for kind in ("Arm", "Leg", "Wing") if name.endswith(kind)), name)


def _trunk(chains: Chains) -> list[tuple[str, str]]:
    """The pairs of chains of which the second starts where the first ends."""
    return list(pairwise(name for name in ("Spine", "Neck", "Head") if name in chains))


def _linked(chains: Chains, body_plan: str) -> Chains:
    chains = {name: line.copy() for name, line in chains.items()}
    for below, above in _trunk(chains):
        chains[below][-1] = chains[above][0] = (chains[below][-1] + chains[above][0]) / 2
    if body_plan in ("serpent", "fish"):
        chains["Tail"][0] = chains["Spine"][0] = (chains["Tail"][0] + chains["Spine"][0]) / 2
    return chains


def _symmetric(chains: Chains, points: Floats, twinned: Bools) -> set[str]:
    """The chains around which the mesh is its own mirror image."""
    gaps = [distances_to_bones(points, line[:-1], line[1:]).min(1) for line in chains.values()]
    owners = np.array(list(chains))[np.argmin(gaps, axis=0)]
    even = set()
    for name, line in chains.items():
        around = twinned[(owners == name) | (owners == opposite(name))]
        difference = np.linalg.norm(line - chains[opposite(name)] * MIRROR, axis=1).mean()
        if difference < (UNLIKE if around.sum() >= MIRRORED_SHARE * len(around) else ALIKE):
            even.add(name)
    return even


def _mirrored(chains: Chains, even: set[str]) -> Chains:
    return chains | {name: (chains[name] + chains[opposite(name)] * MIRROR) / 2 for name in even}


def _hinged(line: Floats, name: str, body_plan: str) -> Floats:
    """A limb that is nearly straight gets a knee that points forwards, or an elbow that points back."""
    if _kind(name) not in ("Arm", "Leg") or body_plan in ("hexapod", "octopod"):
        return line
    knee = 2 if name.endswith("Arm") else 1
    span = line[knee + 1] - line[knee - 1]
    way = -FORWARD if name.endswith(("Arm", "FrontLeg")) else FORWARD
    way = way - unit(span) * (way @ unit(span))
    bend = (line[knee] - line[knee - 1]) @ unit(way) / max(np.linalg.norm(span), SHORTEST)
    if np.linalg.norm(way) < 0.7 or not -STRAIGHT < bend < LEAST_BEND:
        return line
    # The knee and the hip share the correction, since the hip has the more flesh to move in.
    push = unit(way) * (LEAST_BEND - bend) * np.linalg.norm(span)
    share = np.linalg.norm(line[knee + 1] - line[knee]) / np.linalg.norm(span)
    line = line.copy()
    line[knee] += push / (1 + share)
    line[knee - 1] -= push / (1 + share)
    return line


def _spread(chains: Chains, standard: Chains) -> Chains:
    """Bones of no length, as on a limb that the mesh does not show, grow the way that standard ones point."""
    chains = {name: line.copy() for name, line in chains.items()}
    below = {above: below for below, above in _trunk(chains)}
    for name, line in chains.items():
        if name in below:
            line[0] = chains[below[name]][-1]
        for at, way in enumerate(unit(np.diff(standard[name], axis=0))):
            if np.linalg.norm(line[at + 1] - line[at]) < SHORTEST:
                line[at + 1] = line[at] + SHORTEST * way
    return chains
