"""A rig's limbs from its shape: which bones come in pairs.

Everything here is seen from a heading in which the mirror plane is x = 0.
"""

from dataclasses import dataclass
from itertools import product
from typing import TypeVar

import numpy as np

from ..core.arrays import Floats
from ..core.lines import arc_lengths
from ..core.skeleton import MIRROR
from .survey import Survey

T = TypeVar("T")
OFF_CENTRE, ASIDE = 0.004, 0.035  # of the rig's size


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
