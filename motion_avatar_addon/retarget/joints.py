"""Which of a limb's joints is a hip, a knee, an elbow or a wrist. The mirror plane is x = 0."""

from itertools import combinations, product

import numpy as np

from ..core.arrays import Floats, unit
from ..core.lines import arc_lengths
from .chains import SPRAWLING, Chain, jointed, template
from .limbs import Limb, Pair
from .survey import Survey

MOST_BONES = 10  # of a leg that are looked at
KNEE, HOCK, BALL = 1, 2, 3  # stations
MISSING_JOINT = 0.25  # what a leg's reading pays for one, against joints that are that share of it astray

Reading = tuple[int, tuple[int, ...], tuple[int, ...]]  # of a leg: its hip, the joints after it, their roles


def read_legs(pair: Pair, survey: Survey, body_plan: str, name: str) -> list[Chain]:
    """The choice of hip, knee, hock and ball that is most like the standard leg, and the same for both."""
    limbs = [
        Limb(limb.bones[:MOST_BONES], np.vstack([limb.points[:-1][:MOST_BONES], limb.points[-1]]), limb.tags)
        for limb in pair
    ]
    left, right = (_readings(limb, survey, body_plan, name) for limb in limbs)
    if left.keys() == right.keys():
        left = right = {reading: left[reading] + right[reading] for reading in left}
    return [
        _leg(limb, *min(costs, key=costs.__getitem__), body_plan)
        for limb, costs in zip(limbs, (left, right), strict=True)
    ]


def _readings(limb: Limb, survey: Survey, body_plan: str, name: str) -> dict[Reading, float]:
    sprawling, standard, costs = body_plan in SPRAWLING, template(body_plan, "Left" + name), {}
    usual = _descent(standard, sprawling).mean(0)
    # A foreleg's wrist is straight, and only ever bends forward.
    bends = [0, np.sign(_bulge(standard[:3])), 1 if "Front" in name else np.sign(_bulge(standard[1:4]))]
    for hip in range(max(min(len(limb.bones) - 1, 4), 1)):
        points, start = limb.points[hip:], _hip_cost(limb, hip, survey, sprawling)
        last, (ways, drops) = len(points) - 1, _descent(points, sprawling)
        for count in range(min(3, last - 1) + 1):
            for joints, roles in product(
                combinations(range(1, last), count), combinations((KNEE, HOCK, BALL), count)
            ):
                corners = [0, *joints, last]
                missing = (
                    3 - count + (not {KNEE, HOCK} & {*roles}) + (body_plan == "biped" and HOCK not in roles)
                )
                covered = arc_lengths(points[corners])[-1] / (arc_lengths(points)[-1] + 1e-12)
                cost = start + MISSING_JOINT * missing + 1 - covered
                for place, (joint, role) in enumerate(zip(joints, roles, strict=True)):
                    if role == BALL:  # the first joint that is on the ground
                        cost += 3 * max(0.9 - drops[joint], 0) + 0.3 * ways[joint] + 0.01 * joint - 0.2
                        continue
                    astray = (ways[joint] + drops[joint]) / 2 - usual[role]
                    skipped = joint - corners[place] - 1  # spare joints belong in the toes
                    cost += 0.6 * abs(astray) + 0.15 * skipped
                    bulge = _bulge(points[corners[place : place + 3]]) * bends[role]
                    if not sprawling and not ("Front" in name and role == HOCK and KNEE in roles):
                        cost -= np.clip(2.5 * bulge, -0.3, 0.05)
                    if body_plan != "biped":
                        cost += 4 * max(drops[joint] - 0.9, 0) * (count < 3)
                        is_wrist = astray > 0.08 and bulge < 0.08 and not sprawling  # as a horse's
                        cost += 0.35 * (role == KNEE and is_wrist)
                costs[hip, joints, roles] = float(cost)
    return costs


def _leg(limb: Limb, hip: int, joints: tuple[int, ...], roles: tuple[int, ...], body_plan: str) -> Chain:
    """What comes after the toe's first bone follows that."""
    count = joints[-1] + 1 if BALL in roles else len(limb.bones) - hip
    points = np.vstack([limb.points[hip : hip + count], limb.points[-1]])
    if BALL in roles and body_plan not in SPRAWLING:  # an IK control may point any way, but toes do not
        points[-1, 1] = points[-2, 1] - abs(points[-1, 1] - points[-2, 1])
    return jointed(
        limb.bones[hip : hip + count], points, dict(zip((0, *joints, count), (0, *roles, 4), strict=True))
    )


def _hip_cost(limb: Limb, hip: int, survey: Survey, sprawling: bool) -> float:
    """What speaks against this joint: leg that it leaves out, or a bone that is a collarbone or a pelvis."""
    points, arcs = limb.points, arc_lengths(limb.points) / limb.length
    share, across = arcs[hip + 1] - arcs[hip], abs(unit(points[hip + 1] - points[hip])[0])
    cost = (
        0.6 * arcs[hip]
        + 0.4 * (share < 0.1 and (not sprawling or len(limb.bones) - hip > 3))
        + 0.4 * ("girdle" in survey.tags[limb.bones[hip]])
    )
    if not sprawling:
        inboard = 1 - abs(points[hip, 0]) / max(abs(points[hip + 1, 0]), 1e-12)
        cost += (
            0.3 * _descent(points, False)[1, hip]
            + 0.6 * max(inboard - 0.25, 0)
            + 0.5 * (across > 0.85 and share < 0.2)
        )
    return float(cost)


def _descent(points: Floats, by_length: bool) -> Floats:
    """[2, n], from 0 at the hip to 1 at the tip: by length, and by the height that is lost."""
    arcs, drops = arc_lengths(points), points[0, 2] - points[:, 2]
    ways = arcs / max(arcs[-1], 1e-12)
    return np.stack([ways, ways if by_length or drops.max() <= 0.15 * arcs[-1] else drops / drops.max()])


def _bulge(points: Floats) -> float:
    """How far forward the middle of three joints points, from -1 to 1."""
    before, after = unit(np.diff(points, axis=0))
    return float((after - before)[1] / 2)


def read_arm(limb: Limb, survey: Survey) -> Chain:
    """Two long bones of much the same length, with a shoulder before them and a hand after, or without."""
    bones, points = limb.bones, limb.points
    for place, bone in enumerate(bones[1:-1], 1):
        if len(fingers := survey.children[bone]) > 2:
            bones, points = (
                bones[: place + 1],
                np.vstack([points[: place + 1], survey.heads[fingers].mean(0)]),
            )
            break
    arcs, last = arc_lengths(points), len(bones)
    if last == 1:
        return jointed(bones, points, {0: 1, 1: 4})

    def cost(joints: tuple[int, ...]) -> float:
        shoulder, elbow, wrist = arcs[list(joints)]
        uneven = abs(2 * elbow - shoulder - wrist) + abs(arcs[-1] - wrist - 0.2 * (wrist - shoulder))
        girdle = "girdle" in survey.tags[bones[joints[0]]] and last > 2
        return float(
            (uneven + 0.3 * shoulder) / (wrist - shoulder + 1e-12)
            + 0.2 * (joints[2] - joints[0])
            + 0.3 * girdle
        )

    shoulder, elbow, wrist = min(combinations(range(last + 1), 3), key=cost)
    first, stop = max(shoulder - 1, 0), min(wrist + 1, last)
    known = {first: 0, stop: 4} | {shoulder: 1, elbow: 2, wrist: 3}
    return jointed(
        bones[first:stop], points[first : stop + 1], {joint - first: role for joint, role in known.items()}
    )


def without_stub(limb: Limb, survey: Survey) -> Limb:
    """A wing or a fin from where it leaves the body."""
    bones, points = limb.bones, limb.points
    while len(bones) > 1 and (
        abs(points[0, 0]) < 0.15 * abs(points[1, 0])
        or np.linalg.norm(points[1] - points[0]) < 0.04 * limb.length
        or ("girdle" in survey.tags[bones[0]] and len(bones) > 3)
    ):
        bones, points = bones[1:], points[1:]
    return Limb(bones, points, limb.tags)
