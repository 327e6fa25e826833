"""The line from a rig's tail to its nose, whatever its hierarchy: which end is which, and where the head is."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree, shortest_path
from scipy.spatial.distance import cdist

from ..core.arrays import Floats, unit
from .chains import arc_lengths
from .limbs import Pair
from .survey import Survey

LINKED = 0.02  # what is left of the distance between a bone and the child that continues it


@dataclass(frozen=True, eq=False)
class Axis:
    bones: list[int]
    points: Floats  # one more than there are bones

    def reversed(self) -> "Axis":
        return Axis(self.bones[::-1], self.points[::-1])

    def nearest(self, point: Floats) -> int:
        return int(np.linalg.norm(self.points - point, axis=1).argmin())


def find_axis(survey: Survey, middle: list[int]) -> Axis:
    """The longest way through the shortest tree that joins the bones' heads and the tips of the last ones."""
    children = {bone: [child for child in survey.children[bone] if child in middle] for bone in middle}
    nodes = [(bone, False) for bone in middle] + [(bone, True) for bone in middle if not children[bone]]
    points = np.array([(survey.tips if tip else survey.heads)[bone] for bone, tip in nodes])
    lengths = cdist(points, points) + 1e-6 * survey.size
    costs = lengths.copy()
    for node, (bone, tip) in enumerate(nodes):
        if (above := bone if tip else survey.parents[bone]) in middle:
            ahead = unit(survey.tails[above] - survey.heads[above]) @ unit(points[node] - survey.heads[above])
            only = len(children[above]) == 1 and survey.parents[above] >= 0
            costs[middle.index(above), node] *= LINKED if tip or only or ahead > 0.95 else 0.6
    tree = minimum_spanning_tree(np.minimum(costs, costs.T)).toarray() > 0
    distances, before = shortest_path(tree * lengths, directed=False, return_predecessors=True)
    named = [
        [node for node, (bone, _) in enumerate(nodes) if tag in survey.tags[bone]] for tag in ("head", "tail")
    ]
    for group in named:  # a way through the bones so named beats any other
        through = (distances[:, None, group] + distances[None, :, group]).min(2, initial=np.inf)
        costs = np.where(through < distances + 1e-7 * survey.size, survey.size, 0) + (
            costs if group is named[1] else 0
        )
    start, end = np.unravel_index((distances + costs).argmax(), distances.shape)
    way = [int(end)]
    while way[-1] != start:
        way.append(int(before[start, way[-1]]))
    for _ in range(2):  # a centre of gravity may stick out from either end
        back = (
            len(way) > 3
            and unit(points[way[1]] - points[way[0]]) @ unit(points[way[3]] - points[way[1]]) < -0.2
        )
        way = way[int(back and not nodes[way[0]][1]) :][::-1]
    return _owned([nodes[node] for node in way], points[way], survey)


def _owned(nodes: list[tuple[int, bool]], points: Floats, survey: Survey) -> Axis:
    """Each stretch goes to the bone that spans it. A gap between two bones joins the stretch before it."""

    def above(node: tuple[int, bool]) -> int:
        return node[0] if node[1] else survey.parents[node[0]]

    owners = [
        a[0] if above(b) == a[0] and not a[1] else b[0] if above(a) == b[0] and not b[1] else -1
        for a, b in zip(nodes, nodes[1:], strict=False)
    ]
    spans = np.diff(points, axis=0)
    for place, bone in enumerate(owners):
        if np.linalg.norm(spans[place]) < 1e-3 * survey.size:
            owners[place] = -1
        elif place and bone >= 0 and bone == owners[place - 1]:  # it has a child on either side
            own = survey.tails[bone] - survey.heads[bone]
            owners[place - int(unit(spans[place]) @ own > -unit(spans[place - 1]) @ own)] = -1
    for place, pair in enumerate(zip(nodes, nodes[1:], strict=False)):
        idle = [bone for bone, tip in pair if not tip and bone not in owners]
        if owners[place] < 0 and idle and np.linalg.norm(spans[place]) >= 1e-3 * survey.size:
            owners[place] = idle[0]
    kept = [place for place, bone in enumerate(owners) if bone >= 0]
    return Axis([owners[place] for place in kept], points[[*kept, -1]])


def headward(survey: Survey, axis: Axis, legs: list[Pair], others: list[Pair]) -> float:
    """The evidence that the axis ends at the head. It is negative if it begins there."""
    arcs = arc_lengths(axis.points) / arc_lengths(axis.points)[-1]
    span = axis.points[-1] - axis.points[0]

    def place(point: Floats) -> float:
        """From -1 at the first end to 1 at the last."""
        return float(2 * arcs[axis.nearest(point)] - 1)

    def named(*tags: str) -> list[float]:
        return [place(head) for head, own in zip(survey.heads, survey.tags, strict=True) if own & {*tags}]

    heads, tails = named("head", "face", "jaw"), named("tail")
    votes = 8 * np.sign((np.mean(heads) if heads else 0) - (np.mean(tails) if tails else 0))
    votes += 3 * unit(span)[2] ** 3 + 0.7 * unit(span)[2]
    top = min((bone for bone in axis.bones), key=lambda bone: len(survey.heads) - len(survey.family(bone)))
    limbs = [place(pair[0].points[0]) for pair in legs]
    large = [place(pair[0].points[0]) for pair in others if pair[0].length > 0.12 * survey.size]
    if legs:
        votes += 0.7 * np.clip(5 * (np.mean(limbs) - place(survey.heads[top])), -1, 1)
        toes = [unit(limb.points[-1] - limb.points[-3:-1].mean(0)) for pair in legs for limb in pair]
        votes += 1.5 * np.mean(toes, 0)[1] * unit(span)[1] * (len(legs) < 3)
        if len(legs) == 2 and np.abs(limbs).max() > 0.85:  # an end with no tail
            return float(votes - 2.5 * max(limbs, key=abs))
        votes += 0.8 * np.clip(3 * np.mean(limbs), -1, 1) * (len(legs) > 1)
        votes += 2 * np.clip(2 * (large[0] - limbs[0]), -1, 1) if large and len(legs) == 1 else 0
    else:
        votes += place(survey.heads[top]) + (2 * np.clip(3 * large[0], -1, 1) if large else 0)
    small = [place(pair[0].points[0]) for pair in others]
    votes += 0.8 * np.clip(sum(np.sign(at) for at in small if abs(at) > 0.6), -1, 1) * bool(legs)
    if len(survey.vertices):  # a head is thicker than the end of a tail, and has more detail
        reach = 0.15 * arc_lengths(axis.points)[-1]
        ends = [
            survey.vertices[np.linalg.norm(survey.vertices - axis.points[end], axis=1) < reach]
            for end in (0, -1)
        ]
        girths = [abs(np.linalg.eigvalsh(np.cov(end.T))[0]) ** 0.5 if len(end) > 3 else 0 for end in ends]
        votes += np.clip(0.7 * np.log((len(ends[1]) + 5) / (len(ends[0]) + 5)), -1.5, 1.5)
        votes += np.clip(1.5 * np.log((girths[1] + 0.03 * reach) / (girths[0] + 0.03 * reach)), -1.5, 1.5)
    return float(votes)


def find_head(survey: Survey, axis: Axis, first: int) -> int:
    """Its place on an axis that ends at the nose, from `first` on."""
    places = range(min(first, len(axis.bones) - 1), len(axis.bones))
    named = [place for place in range(len(axis.bones)) if "head" in survey.tags[axis.bones[place]]]
    if named:
        return named[0]
    for place in places:  # ears, eyes and a jaw branch from it
        branches = [
            b
            for b, parent in enumerate(survey.parents)
            if parent == axis.bones[place] and b not in axis.bones
        ]
        if branches := [b for b in branches if survey.live[b] or "face" in survey.tags[b]]:
            at = axis.nearest(survey.heads[branches].mean(0))
            if at > first or place > first:
                return place + (at == place + 1 == places[-1] and len(branches) == 2)
    if survey.owners is None:
        return places[-1]
    detail = [(survey.owners == axis.bones[place]).sum() for place in places]
    return max(place for place, count in zip(places, detail, strict=True) if count >= 0.6 * max(detail))


def find_jaw(survey: Survey, axis: Axis, head: int, middle: list[int]) -> tuple[int | None, Floats]:
    """The bone that branches off about the head and reaches forward under it, and the tip of the nose."""
    skull, start = axis.bones[head], axis.points[head]
    above = survey.family(axis.bones[max(head - 1, 0)]) if survey.parents[skull] >= 0 else []
    near = [
        bone for bone in {*above, *survey.family(skull)} if bone in middle and bone not in axis.bones[:head]
    ]
    length = np.linalg.norm(axis.points[-1] - start)
    near = [bone for bone in sorted(near) if np.linalg.norm(survey.heads[bone] - start) < 1.2 * length]
    jaws = [bone for bone in near if "jaw" in survey.tags[bone] and bone != skull]
    ends = [bone for bone in near if survey.tips[bone, 1] < start[1] - 0.4 * length]
    if not jaws and len(ends) > 1:
        jaw = min(ends, key=lambda bone: survey.tips[bone, 2])
        while (
            survey.parents[jaw] in near
            and survey.parents[jaw] != skull
            and len(survey.children[survey.parents[jaw]]) == 1
            and np.linalg.norm(survey.heads[survey.parents[jaw]] - start) > 0.02 * length
            and survey.tips[survey.parents[jaw], 1] > survey.tips[jaw, 1]
        ):
            jaw = survey.parents[jaw]
        upper = [bone for bone in ends if bone not in survey.family(jaw)]
        jaws = (
            [jaw]
            if any(survey.tips[bone, 1] < survey.heads[jaw, 1] - 0.15 * length for bone in upper)
            else []
        )
    if not jaws or jaws[0] == skull:
        return None, axis.points[-1]
    tips = survey.tips[[skull, *(bone for bone in ends if bone not in survey.family(jaws[0]))]]
    return jaws[0], tips[np.linalg.norm(tips - start, axis=1).argmax()]
