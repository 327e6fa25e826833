"""The unclothed figure that everything else is fitted to: morphed, posed and of the neutral height.

Patterns are drawn once, in metres on the neutral body ("design" points). Every figure has the neutral
body's vertices, so a pattern fits them all.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ...core.arrays import Floats, ramp, unit
from ...core.errors import ModelMissingError
from ...core.rotations import between, from_rotvec
from ..assets import baked_file, ready, table
from .makehuman import ANCESTRIES, LEVELS
from .surface import Surface, compact

NEUTRAL_HEIGHT = 1.675
PHYSIQUE = table("physique")
_FINGER_CURL = {"index": 0.1, "middle": 0.15, "ring": 0.19, "pinky": 0.22}  # radians at each knuckle
_SHOULDER_DROP = 0.07  # radians
_LIMB_DIRECTIONS = {
    "upperarm": (0.7, 0.0, -0.714),
    "lowerarm": (0.68, -0.2, -0.7),
    "thigh": (0.068, -0.03, -1.0),
    "calf": (0.04, 0.07, -1.0),
}


@dataclass(frozen=True)
class Physique:
    sex: str
    age: str
    build: str
    height: float  # metres, barefoot
    ancestry: tuple[float, ...]  # shares of MakeHuman's three base shapes
    features: dict[str, float]  # this person's own face, each from -1 to 1


@dataclass(frozen=True)
class Body:
    arrays: dict[str, NDArray[Any]]
    vertices: Floats  # MakeHuman's, helpers included; only the left half is posed

    @cached_property
    def skin(self) -> Surface:
        return self.surface("skin")

    def surface(self, name: str, tint: Floats | None = None) -> Surface:
        faces, uvs = self.arrays[f"{name}.faces"], self.arrays[f"{name}.uvs"]
        tint = np.ones_like(self.vertices) if tint is None else tint
        return compact(self.vertices, self.arrays["design"], faces, uvs, tint)

    def bone(self, name: str) -> Floats:
        """[2, 3]: its head and tail."""
        return self.vertices[self.arrays[f"ends.{name}"]].mean(1)

    def height_of(self, design_height: Floats | float) -> Floats:
        """The height on this body of what lies at `design_height` on the neutral one."""
        cubes = np.stack([self.arrays[f"ends.{name}"][0] for name in ("foot", "calf", "thigh", "neck_01")])
        neutral, own = self.arrays["design"][cubes, 2].mean(1), self.vertices[cubes, 2].mean(1)
        return design_height + np.interp(design_height, neutral, own - neutral)

    def on_head(self, design: Floats) -> Floats:
        """Carry points from around the neutral head to this one."""
        tree, affine, residuals = self._head_fit
        points = design.reshape(-1, 3)
        distances, nearest = tree.query(points, k=12)
        weights = 1 / (distances + 0.004) ** 2
        local = (residuals[nearest] * weights[..., None]).sum(1) / weights.sum(1, keepdims=True)
        local[:, 0] *= ramp(points[:, 0], 0, 0.02)
        return (points @ affine[:3] + affine[3] + local).reshape(design.shape)

    def under_skin(self, points: Floats, normals: Floats) -> Floats:
        """Just below the skin that is nearest to each point."""
        nearest = self._skin_tree.query(points, k=3)[1]
        outward = unit(0.3 * self.skin.normals[nearest].mean(1) + normals)
        gap = ((points - self.skin.vertices[nearest].mean(1)) * outward).sum(1, keepdims=True)
        return points - outward * (np.maximum(gap, 0) + 0.003)

    @cached_property
    def _skin_tree(self) -> KDTree:
        return KDTree(self.skin.vertices)

    @cached_property
    def _head_fit(self) -> tuple[KDTree, Floats, Floats]:
        head = np.flatnonzero(self.skin.design[:, 2] > 1.44)
        # One vertex to a cell, or the dense eyes, lips and ears would decide the fit.
        head = head[np.unique(np.round(self.skin.design[head] / 0.008), axis=0, return_index=True)[1]]
        design, own = self.skin.design[head], self.skin.vertices[head]
        source = np.column_stack([design, np.ones(len(head))])
        affine = np.zeros((4, 3))
        affine[0, 0] = own[:, 0].sum() / design[:, 0].sum()
        affine[1:, 1:] = np.linalg.lstsq(source[:, 1:], own[:, 1:], rcond=None)[0]
        return KDTree(design), affine, own - source @ affine


def build_body(physique: Physique) -> Body:
    if not ready():
        raise ModelMissingError("The built-in human is not set up yet: run the set-up first.")
    arrays = _load(baked_file())
    vertices = arrays["vertices"].copy()
    for name, weight in _target_weights(physique).items():
        if weight:
            vertices += weight * _target(baked_file(), name)
    vertices[arrays["vertices"][:, 0] == 0, 0] = 0
    skull_base = Body(arrays, vertices).bone("head")[0] * [0, 1, 1] - [0, 0, 0.04]
    growth = PHYSIQUE["ages"][physique.age]["head"] - 1  # a slightly large head reads better at a distance
    vertices += growth * arrays["follows.head"][:, None] * (vertices - skull_base)
    vertices = _a_pose(arrays, vertices)
    heights = vertices[arrays["skin.faces"], 2]
    return Body(arrays, (vertices - [0, 0, heights.min()]) * NEUTRAL_HEIGHT / np.ptp(heights))


@cache
def _load(path: Path) -> dict[str, NDArray[Any]]:
    with np.load(path) as file:
        arrays = {name: file[name] for name in file.files if not name.startswith("target.")}
    return arrays | {"design": _a_pose(arrays, arrays["vertices"])}


@cache
def _target(path: Path, name: str) -> Floats:
    with np.load(path) as file:
        return file[f"target.{name}"].astype(np.float32)


def _target_weights(physique: Physique) -> dict[str, float]:
    sex, ages, build = physique.sex, PHYSIQUE["ages"][physique.age], PHYSIQUE["builds"][physique.build]
    muscles, fats = (
        dict(zip(LEVELS, (max(-value, 0), 1 - abs(value), max(value, 0)), strict=True))
        for value in (build["muscle"], build["weight"])
    )
    weights: dict[str, float] = {}
    for age, share in ages["blend"].items():
        weights[f"{sex}-{age}-averagemuscle-averageweight-idealproportions"] = 0.6 * share
        for ancestry, part in zip(ANCESTRIES, physique.ancestry, strict=True):
            weights[f"{ancestry}-{sex}-{age}"] = share * part
        for muscle, fat in product(LEVELS, LEVELS):
            weights[f"universal-{sex}-{age}-{muscle}muscle-{fat}weight"] = share * muscles[muscle] * fats[fat]
    features: dict[str, float] = defaultdict(float)
    for source in (PHYSIQUE["sexes"][sex], ages["features"], build["features"], physique.features):
        for name, value in source.items():
            features[name] += value
    return weights | {name + ("+" if value > 0 else "-"): abs(value) for name, value in features.items()}


def _a_pose(arrays: dict[str, NDArray[Any]], vertices: Floats) -> Floats:
    """MakeHuman's rest pose has bent elbows, stiff fingers and a wide stance."""
    body = Body(arrays, vertices.copy())
    off_mirror = ramp(arrays["vertices"][:, 0], 0, 0.03)

    def turn(bone: str, rotation: Floats) -> None:
        share = arrays[f"follows.{bone}"] * off_mirror
        head, tail = arrays[f"ends.{bone}"]
        share[head], share[tail] = 0, 1
        moving = np.flatnonzero(share)
        arms = body.vertices[moving] - body.bone(bone)[0]
        body.vertices[moving] += share[moving, None] * (arms @ rotation.T - arms)

    def direction(bone: str) -> Floats:
        return unit(np.diff(body.bone(bone), axis=0)[0])

    knuckles = unit(body.bone("index_01")[0] - body.bone("pinky_01")[0])
    for finger, curl in _FINGER_CURL.items():
        turn(
            f"{finger}_01",
            between(direction(f"{finger}_01"), direction(f"{finger}_01") + 2 * direction("middle_01")),
        )
        for knuckle in ("03", "02"):
            turn(f"{finger}_{knuckle}", from_rotvec(-curl * knuckles))
    turn("thumb_01", between(direction("thumb_01"), direction("thumb_01") + 0.35 * direction("index_01")))
    flat_foot = direction("foot")
    turn("clavicle", from_rotvec(np.array([0.0, _SHOULDER_DROP, 0.0])))
    for bone, wanted in _LIMB_DIRECTIONS.items():
        turn(bone, between(direction(bone), np.array(wanted)))
    turn("foot", between(direction("foot"), flat_foot))
    return body.vertices
