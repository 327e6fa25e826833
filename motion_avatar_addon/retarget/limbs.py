"""A rig's limbs from its shape: which bones come in pairs, and which of their joints is a knee or a wrist.

Everything here is seen from a heading in which the mirror plane is x = 0.
"""

from dataclasses import dataclass
from itertools import combinations, product
from typing import TypeVar

import numpy as np

from ..core.arrays import Floats, unit
from ..core.skeleton import MIRROR
from .chains import SPRAWLING, Chain, arc_lengths, jointed, template
from .survey import Survey

T = TypeVar("T")
OFF_CENTRE, ASIDE = 0.004, 0.035  # of the rig's size
MOST_BONES = 10  # of a leg that are looked at
KNEE, HOCK, BALL = 1, 2, 3  # stations
MISSING_JOINT = 0.25  # what a leg's reading pays for one, against joints that are that share of it astray


@dataclass(frozen=True, eq=False)
class Limb:
    bones: list[int]
    points: Floats
    tags: set[str]

    @property
    def length(self) -> float:
        return float(arc_lengths(self.points)[-1])

    @property
    def reach(self) -> Floats:
        return self.points[-1] - self.points[0]


Reading = tuple[int, tuple[int, ...], tuple[int, ...]]  # of a leg: its hip, the joints after it, their roles
Pair = tuple[Limb, Limb]  # the one on +X first


def find_pairs(survey: Survey) -> tuple[list[Pair], list[int]]:
    """The pairs of limbs, and the bones that are left in the middle."""
    roots = _side_roots(survey)
    lateral = {bone for side in roots for root in side for bone in survey.family(root)}
    middle = [int(bone) for bone in np.flatnonzero(survey.live) if bone not in lateral]
    left, right = (
        _with_loose_feet(survey, [path for root in side for path in _paths(survey, root)], middle)
        for side in roots
    )
    costs = {
        (a, b): _unlikeness(a.points, b.points) for a, b in product(left, right) if a.length and b.length
    }
    return _matched(costs), middle


def _matched(costs: dict[tuple[T, T], float]) -> list[tuple[T, T]]:
    pairs: list[tuple[T, T]] = []
    for pair in sorted(costs, key=costs.__getitem__):
        if costs[pair] < 1 and not any(set(pair) & set(other) for other in pairs):
            pairs.append(pair)
    return pairs


def _unlikeness(left: Floats, right: Floats) -> float:
    """Under 1 for two lines that are one limb on either side, even if they are posed differently."""
    a, b = arc_lengths(left)[-1], arc_lengths(right)[-1]
    apart = np.linalg.norm(left[[0, -1]] - right[[0, -1]] * MIRROR, axis=1)
    return float((2 * abs(a - b) + apart @ (2.5, 0.5)) / (max(a, b) + abs(left[0, 0] - right[0, 0]) + 1e-12))


def _side_roots(survey: Survey) -> tuple[list[int], list[int]]:
    """The bones at which the hierarchy leaves the middle for +X, and for -X."""
    roots: dict[int, float] = {}
    level, paired = survey.children[-1], False
    while level:
        lines = {bone: survey.line(_paths(survey, bone)[0]) for bone in level}
        sides = {bone: survey.line(survey.family(bone))[:, 0].mean() / survey.size for bone in level}
        costs = {
            (a, b): _unlikeness(lines[a], lines[b]) + 0.3 * (survey.parents[a] != survey.parents[b])
            for a, b in product(level, level)
            if sides[a] > OFF_CENTRE and sides[b] < -OFF_CENTRE
        }
        roots |= {bone: sides[bone] for pair in _matched(costs) for bone in pair}
        paired |= bool(roots)
        for bone in level:  # one without a twin, such as a holster
            aside = min(abs(survey.heads[bone, 0]) / survey.size, abs(sides[bone])) > ASIDE
            if paired and aside and len(survey.children[survey.parents[bone]]) > 1:
                roots[bone] = sides[bone]
        level = [child for bone in level if bone not in roots for child in survey.children[bone]]
    return [bone for bone in roots if roots[bone] > 0], [bone for bone in roots if roots[bone] < 0]


def _paths(survey: Survey, root: int) -> list[list[int]]:
    """The longest way down from a bone, and then any other limbs that share its first bones."""
    leaves = [bone for bone in survey.family(root) if not survey.children[bone]]
    ways = []
    for leaf in leaves:
        way = [leaf]
        while way[0] != root:
            way.insert(0, survey.parents[way[0]])
        line = survey.line(way)
        ways.append((arc_lengths(line), float(np.linalg.norm(line[-1] - line[0])), way))
    ways.sort(key=lambda entry: -entry[0][-1] - entry[1])
    paths = [ways[0][2]]
    for arcs, _, way in ways[1:]:
        shared = max(len(set(way) & set(path)) for path in paths)
        if arcs[shared] < 0.2 * arcs[-1] and arcs[-1] > 0.55 * ways[0][0][-1] and len(way) - shared > 1:
            paths.append(way)
    return paths


def _with_loose_feet(survey: Survey, paths: list[list[int]], middle: list[int]) -> list[Limb]:
    """A foot that is an IK control hangs from the root or from nothing. It joins the leg that ends at it."""
    costs = {}
    for (a, leg), (b, foot) in product(enumerate(paths), repeat=2):
        line, start = survey.line(leg), survey.heads[foot[0]]
        parent, length = survey.parents[foot[0]], arc_lengths(line)[-1]
        gap = min(np.linalg.norm(end - start) for end in (line[-1], survey.tails[leg[-1]]))
        if start[2] - survey.floor < 0.35 * (line[:, 2].min() - survey.floor):
            gap = min(gap, np.linalg.norm((start - line[-1])[:2]) + 0.15 * (line[-1, 2] - start[2]))
        to_trunk = np.linalg.norm(survey.heads[middle] - start, axis=1).min(initial=np.inf)
        loose = parent < 0 or np.linalg.norm(survey.heads[parent] - start) > 2 * gap
        if a != b and loose and len(foot) <= 3 and len(leg) > 1 and gap < 0.6 * to_trunk:
            beyond = np.linalg.norm(start - line[-2]) > 0.1 * length and start[2] < line[:-1, 2].min() + gap
            costs[a, b] = float(gap / (0.35 * length)) if beyond else 1
    feet = dict(_matched(costs))
    joined = [
        path + (paths[feet[a]] if a in feet else []) for a, path in enumerate(paths) if a not in feet.values()
    ]
    return [
        Limb(path, survey.line(path), set().union(*(survey.tags[bone] for bone in path))) for path in joined
    ]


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
                cost = (
                    start
                    + MISSING_JOINT * missing
                    + 1
                    - arc_lengths(points[corners])[-1] / (arc_lengths(points)[-1] + 1e-12)
                )
                for place, (joint, role) in enumerate(zip(joints, roles, strict=True)):
                    if role == BALL:  # the first joint that is on the ground
                        cost += 3 * max(0.9 - drops[joint], 0) + 0.3 * ways[joint] + 0.01 * joint - 0.2
                        continue
                    astray = (ways[joint] + drops[joint]) / 2 - usual[role]
                    cost += 0.6 * abs(astray) + 0.15 * (
                        joint - corners[place] - 1
                    )  # spare joints are in the toes
                    bulge = _bulge(points[corners[place : place + 3]]) * bends[role]
                    if not sprawling and not ("Front" in name and role == HOCK and KNEE in roles):
                        cost -= np.clip(2.5 * bulge, -0.3, 0.05)
                    if body_plan != "biped":
                        cost += 4 * max(drops[joint] - 0.9, 0) * (count < 3)
                        cost += 0.35 * (
                            role == KNEE and astray > 0.08 and bulge < 0.08 and not sprawling
                        )  # a horse's wrist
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
