"""A rig's bones one by one: what their names say, which have flesh, and where they end."""

import json
import re
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from ..core.arrays import Bools, Floats, Ints, unit
from ..core.mesh import Skin
from ..core.rotations import about_z
from ..core.skeleton import MIRROR, Skeleton

MOST_VERTICES = 20_000
SQUARE = np.radians(1)  # a character this near an axis is meant to face along it


@dataclass(frozen=True, eq=False)
class Survey:
    tags: list[set[str]]  # the keys of words.json that each bone's name holds
    live: Bools  # part of the body: not a control, an ornament or a mere end
    parents: tuple[int, ...]  # the nearest live ancestor, or -1
    heads: Floats
    tails: Floats
    tips: Floats  # where each bone ends if no live bone follows it
    vertices: Floats
    owners: Ints | None  # each vertex's heaviest bone, where the weights are known

    @cached_property
    def children(self) -> list[list[int]]:
        """Of live bones, with the roots last."""
        found: list[list[int]] = [[] for _ in range(len(self.parents) + 1)]
        for bone in np.flatnonzero(self.live):
            found[self.parents[bone]].append(int(bone))
        return found

    @cached_property
    def joints(self) -> Floats:
        leaves = [bone for bone in np.flatnonzero(self.live) if not self.children[bone]]
        tops = np.isin(
            np.arange(len(self.live)), [bone for bone in self.children[-1] if "root" in self.tags[bone]]
        )
        return np.concatenate([self.heads[self.live & ~tops], self.tips[leaves]])

    @cached_property
    def size(self) -> float:
        return float(np.ptp(self.joints, axis=0).max())

    @cached_property
    def floor(self) -> float:
        return float((self.vertices if len(self.vertices) else self.joints)[:, 2].min())

    def family(self, bone: int) -> list[int]:
        """The bone and its live descendants."""
        found = [bone]
        for member in found:
            found += self.children[member]
        return found

    def skull_end(self, skull: list[int], direction: Floats) -> Floats | None:
        """The nose or the crown: the farthest of a head's flesh in this direction, if the weights tell."""
        if self.owners is None:
            return None
        family = {bone for part in skull for bone in self.family(part)}
        bones = [
            bone
            for bone, parent in enumerate(self.parents)
            if parent in family and "face" not in self.tags[bone]
        ]
        flesh = self.vertices[np.isin(self.owners, [*skull, *bones])]
        reaches = (flesh - self.heads[skull[0]]) @ direction
        return flesh[reaches > 0.95 * reaches.max()].mean(0) if len(flesh) > 3 and reaches.max() > 0 else None

    def line(self, bones: list[int]) -> Floats:
        return np.vstack([self.heads[bones], self.tips[bones[-1]]])

    def turned(self, heading: float, origin: Floats) -> "Survey":
        """As seen by someone at `origin` with this heading."""
        turn = about_z(np.array(heading))
        fields = ("heads", "tails", "tips", "vertices")
        return replace(self, **{field: (getattr(self, field) - origin) @ turn for field in fields})


def survey_rig(skeleton: Skeleton, vertices: Floats, skin: Skin | None) -> Survey:
    tags, count = [tags_of(name) for name in skeleton.names], len(skeleton.names)
    kept = np.s_[:: len(vertices) // MOST_VERTICES + 1]
    fleshed, owners = np.zeros(count, bool), None
    if skin is not None and skin.weights.any():
        fleshed[skin.bones[skin.weights > 0]] = True
        owners = np.where(skin.weights.any(1), heaviest(skin), -1)[kept]
    else:
        fleshed[:] = [not tag & {"control"} for tag in tags]
    leaves = ~np.isin(np.arange(count), skeleton.parents)
    ends = leaves & (~fleshed | [bool(tag & {"end"}) for tag in tags])
    if owners is None:
        ends |= leaves & _repeats_parent(skeleton)
    live = _between_flesh(skeleton, fleshed & ~ends)
    parents = [-1] * count
    for bone, parent in enumerate(skeleton.parents):
        if parent >= 0:
            parents[bone] = parent if live[parent] else parents[parent]
            tags[bone] = tags[bone] | (tags[parent] & {"face"})
        live[bone] &= not tags[bone] & {"face", "ornament"}
    tips = _tips(skeleton, ends & [not tag & {"control", "face"} for tag in tags], vertices[kept], owners)
    return Survey(tags, live, tuple(parents), skeleton.heads, skeleton.tails, tips, vertices[kept], owners)


def heaviest(skin: Skin) -> Ints:
    """Each vertex's bone of most weight."""
    return np.take_along_axis(skin.bones, skin.weights.argmax(1)[:, None], 1)[:, 0]


def tags_of(name: str) -> set[str]:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name.rpartition(":")[2])
    return {_words()[word.lower()] for word in words if word.lower() in _words()}


@cache
def _words() -> dict[str, str]:
    table = json.loads(Path(__file__).with_name("words.json").read_text(encoding="utf-8"))
    return {word: tag for tag, words in table.items() for word in words}


def _repeats_parent(skeleton: Skeleton) -> Bools:
    """The end bones that Blender adds to an FBX file do."""
    spans, parents = skeleton.tails - skeleton.heads, np.array(skeleton.parents)
    misses = np.abs(spans - spans[parents]).sum(1) + np.abs(skeleton.heads - skeleton.tails[parents]).sum(1)
    return (
        (parents >= 0) & (misses < 1e-3 * np.abs(spans).sum(1)) & (np.bincount(parents + 1)[parents + 1] == 1)
    )


def _between_flesh(skeleton: Skeleton, fleshed: Bools) -> Bools:
    above, below = np.append(fleshed, False), np.append(fleshed, False)
    for bone, parent in enumerate(skeleton.parents):
        above[bone] |= parent >= 0 and above[parent]
    for bone, parent in reversed(list(enumerate(skeleton.parents))):
        below[parent] |= below[bone]
    return (above & below)[:-1]


def _tips(skeleton: Skeleton, ends: Bools, vertices: Floats, owners: Ints | None) -> Floats:
    """An end bone or a tail that is in the flesh says it, or else the flesh: importers guess glTF's tails."""
    tips, parents = skeleton.tails.copy(), np.array(skeleton.parents)
    for bone, head in enumerate(skeleton.heads):
        marks = skeleton.heads[ends & (parents == bone)] - head
        marked = len(marks) and np.abs(marks).max() > 1e-6 * np.ptp(skeleton.heads)
        if marked:
            tips[bone] = head + marks[np.linalg.norm(marks, axis=1).argmax()]
        elif parents[bone] >= 0 and bone not in parents:
            short, before = (
                np.linalg.norm(end - head) for end in (tips[bone], skeleton.heads[parents[bone]])
            )
            tips[bone] += unit(tips[bone] - head) * 0.6 * before * (short < 0.05 * before)
        flesh = vertices[:0] if owners is None else vertices[owners == bone] - head
        if len(flesh) > 3:
            middle, own = (flesh.min(0) + flesh.max(0)) / 2, unit(tips[bone] - head)
            along = own if own @ unit(middle) > 0.8 else unit(middle)
            reach, length = (flesh @ along).max(), np.linalg.norm(tips[bone] - head)
            in_flesh = np.linalg.norm(vertices - tips[bone], axis=1).min() < 0.25 * length
            if not (in_flesh and (marked or reach < 0.3 * length)):
                tips[bone] = head + along * reach
    return tips


def mirror_plane(survey: Survey) -> tuple[float, Floats]:
    """The heading, give or take half a turn, in which the joints are most symmetric, and a point on it."""
    points = survey.heads[survey.live]
    depths = np.zeros(len(survey.parents) + 1)
    for bone, parent in enumerate(survey.parents):
        depths[bone] = depths[parent] + 1
    depths = depths[:-1][survey.live]
    size = max(float(np.ptp(points, axis=0).max()), 1e-3 * survey.size)

    def symmetry(heading: float, tolerance: float) -> float:
        local = points @ about_z(np.array(heading))
        local[:, 0] -= np.median(local[:, 0])
        misses, twins = KDTree(local).query(local * MIRROR)
        paired = np.abs(local[:, 0]) > tolerance * size  # a flat figure is its own mirror image from behind
        worth = np.where(paired, depths == depths[twins], 0.4)
        return float((worth / (1 + (misses / (tolerance * size)) ** 2)).sum())

    heading = 0.0
    for step, count, tolerance in ((3, 30, 0.025), (0.5, 6, 0.015), (0.1, 5, 0.01)):
        tried = heading + np.radians(step) * np.arange(-count, count + 1)
        heading = float(max(tried, key=lambda angle: symmetry(angle, tolerance)))
    turn = about_z(np.array(squared(heading)))
    return squared(heading), turn[:, 0] * np.median(points @ turn[:, 0])


def squared(heading: float) -> float:
    square = round(heading / (np.pi / 2)) * np.pi / 2
    return square if abs(heading - square) < SQUARE else heading
