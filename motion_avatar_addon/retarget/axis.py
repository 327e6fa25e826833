"""The line from a rig's tail to its nose, in any hierarchy: which end is which, and where the head is."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree, shortest_path
from scipy.spatial.distance import cdist

from ..core.arrays import Floats, unit
from ..core.lines import arc_lengths, points_at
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
    merits = distances.copy()
    for tag in ("head", "tail"):  # a way through a bone so named beats any other
        named = [node for node, (bone, _) in enumerate(nodes) if tag in survey.tags[bone]]
        through = (distances[:, None, named] + distances[None, :, named]).min(2, initial=np.inf)
        merits += survey.size * (through < distances + 1e-7 * survey.size)
    start, end = np.unravel_index(merits.argmax(), merits.shape)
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
        for a, b in pairwise(nodes)
    ]
    spans = np.diff(points, axis=0)
    for place, bone in enumerate(owners):
        if np.linalg.norm(spans[place]) < 1e-3 * survey.size:
            owners[place] = -1
        elif place and bone >= 0 and bone == owners[place - 1]:  # it has a child on either side
            own = survey.tails[bone] - survey.heads[bone]
            owners[place - int(unit(spans[place]) @ own > -unit(spans[place - 1]) @ own)] = -1
    for place, pair in enumerate(pairwise(nodes)):
        idle = [bone for bone, tip in pair if not tip and bone not in owners]
        if owners[place] < 0 and idle and np.linalg.norm(spans[place]) >= 1e-3 * survey.size:
            owners[place] = idle[0]
    kept = [place for place, bone in enumerate(owners) if bone >= 0]
    return Axis([owners[place] for place in kept], points[[*kept, -1]])


def headward(survey: Survey, axis: Axis, legs: list[Pair], others: list[Pair]) -> float:
    """The evidence that the axis ends at the head. It is negative if it begins there."""
    arcs = arc_lengths(axis.points)
    _, along, up = unit(axis.points[-1] - axis.points[0])

    def place(point: Floats) -> float:
        """From -1 at the first end to 1 at the last."""
        return float(2 * arcs[axis.nearest(point)] / arcs[-1] - 1)

    def named(*tags: str) -> float:
        places = [place(head) for head, own in zip(survey.heads, survey.tags, strict=True) if own & {*tags}]
        return float(np.mean(places or 0))

    top = place(survey.heads[max(axis.bones, key=lambda bone: len(survey.family(bone)))])
    feet, limbs = ([place(pair[0].points[0]) for pair in pairs] for pairs in (legs, others))
    large = [at for at, pair in zip(limbs, others, strict=True) if pair[0].length > 0.12 * survey.size]
    votes = {
        "names": 15 * np.sign(named("head", "face", "jaw") - named("tail")),
        "it is held higher": 3 * up**3 + 0.7 * up,
        "it has a jaw": 2.5 * (_is_jaw(survey, axis.bones[-1]) - _is_jaw(survey, axis.bones[0])),
    }
    if legs:
        toes = np.mean(
            [unit(limb.points[-1] - limb.points[-3:-1].mean(0)) for pair in legs for limb in pair], 0
        )
        votes["the hierarchy starts at the hips"] = 0.7 * np.clip(5 * (np.mean(feet) - top), -1, 1)
        votes["toes point to it"] = 1.5 * toes[1] * along * (len(legs) < 3)
        votes["it has ears"] = 0.8 * np.clip(sum(np.sign(at) for at in limbs if abs(at) > 0.6), -1, 1)
        if len(legs) == 2 and np.abs(feet).max() > 0.85:  # the other end has no tail to compare it with
            return float(sum(votes.values()) - 2.5 * max(feet, key=abs))
        if len(legs) > 1:
            votes["the tail is longer"] = 0.8 * np.clip(3 * np.mean(feet), -1, 1)
        elif large:
            votes["arms are ahead of legs"] = 2 * np.clip(2 * (large[0] - feet[0]), -1, 1)
    else:
        votes["the hierarchy starts near it"] = top
        votes["fins are near it"] = 2 * np.clip(3 * large[0], -1, 1) if large else 0
    reach = 0.12 * arcs[-1]
    ends = points_at(np.array([0.08, 0.92]), arcs / arcs[-1], axis.points)
    first, last = (survey.vertices[np.linalg.norm(survey.vertices - end, axis=1) < reach] for end in ends)
    votes["it has more detail"] = np.clip(0.7 * np.log((len(last) + 5) / (len(first) + 5)), -0.8, 0.8)
    thickness = (_thickness(last) + 0.03 * reach) / (_thickness(first) + 0.03 * reach)
    votes["it is thicker"] = np.clip(2 * np.log(thickness), -1.5, 1.5)
    return float(sum(votes.values()))


def _thickness(points: Floats) -> float:
    return float(abs(np.linalg.eigvalsh(np.cov(points.T))[0]) ** 0.5) if len(points) > 3 else 0.0


def _is_jaw(survey: Survey, bone: int) -> int:
    """1 for a last bone that runs along under its parent instead of on from it."""
    parent = survey.parents[bone]
    if parent < 0 or survey.children[bone]:
        return 0
    skull, own = survey.tails[parent] - survey.heads[parent], survey.tails[bone] - survey.heads[bone]
    hinge = survey.heads[bone] - survey.heads[parent]
    early = hinge @ skull < 0.8 * skull @ skull
    low = hinge[2] < 0.3 * abs(skull[2]) + 0.02 * np.linalg.norm(skull)
    return int(early and low and (unit(own) @ unit(skull) > 0.5 or unit(skull)[2] > 0.8))


def find_head(survey: Survey, axis: Axis, first: int) -> int:
    """Its place on an axis that ends at the nose, from `first` on."""
    last = len(axis.bones) - 1
    places = range(min(first, last), last + 1)
    if named := [place for place, bone in enumerate(axis.bones) if "head" in survey.tags[bone]]:
        return named[0]
    if last and _is_jaw(survey, axis.bones[-1]):
        return last - 1
    for place in places:  # ears, eyes and a jaw branch from it
        branches = [
            bone
            for bone, parent in enumerate(survey.parents)
            if parent == axis.bones[place]
            and bone not in axis.bones
            and (survey.live[bone] or "face" in survey.tags[bone])
        ]
        at = axis.nearest(survey.heads[branches].mean(0)) if branches else -1
        if branches and max(at, place) > first:
            return place + (at == place + 1 == last and len(branches) == 2)
    if survey.owners is None:
        return last
    detail = [(survey.owners == axis.bones[place]).sum() for place in places]
    return max(place for place, count in zip(places, detail, strict=True) if count >= 0.6 * max(detail))


def find_jaw(survey: Survey, axis: Axis, head: int, middle: list[int]) -> tuple[int | None, Floats]:
    """The bone that branches off about the head and reaches forward under it, and the tip of the nose."""
    skull, start = axis.bones[head], axis.points[head]
    length = np.linalg.norm(axis.points[-1] - start)
    neck = survey.family(axis.bones[max(head - 1, 0)]) if survey.parents[skull] >= 0 else []
    around = sorted({*neck, *survey.family(skull)} & {*middle} - {*axis.bones[: head + 1]})
    near = [bone for bone in around if np.linalg.norm(survey.heads[bone] - start) < 1.2 * length]
    ends = [bone for bone in near if survey.tips[bone, 1] < start[1] - 0.4 * length]
    jaws = [bone for bone in near if "jaw" in survey.tags[bone]] or [
        bone for bone in near if _is_jaw(survey, bone)
    ]
    if ends and not jaws:
        jaw = min(ends, key=lambda bone: survey.tips[bone, 2])
        while (above := survey.parents[jaw]) in near and len(survey.children[above]) == 1:
            if (
                np.linalg.norm(survey.heads[above] - start) < 0.02 * length
                or survey.tips[above, 1] < survey.tips[jaw, 1]
            ):
                break
            jaw = above
        upper = survey.tips[[skull, *(bone for bone in ends if bone not in survey.family(jaw))]]
        jaws = [jaw] if upper[:, 1].min() < survey.heads[jaw, 1] - 0.15 * length else []
    if not jaws:
        return None, axis.points[-1]
    upper = survey.tips[[skull, *(bone for bone in ends if bone not in survey.family(jaws[0]))]]
    return jaws[0], upper[np.linalg.norm(upper - start, axis=1).argmax()]
