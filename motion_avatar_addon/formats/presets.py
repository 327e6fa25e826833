"""What each engine wants, and which files an export makes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..core.arrays import FORWARD
from ..core.bvh import FROM_Y_UP, bvh_file
from ..core.clip import Clip
from ..core.names import file_stem, numbered
from ..core.skeleton import Skeleton
from .asset import Asset, Take, affine, as_clip
from .fbx import fbx_file
from .gltf import glb_file


@dataclass(frozen=True)
class Preset:
    """The first four are for FBX: glTF has one convention, and BVH is in centimetres with Y up."""

    up: str = "Y"
    metres: float = 1.0  # in a unit
    triangulated: bool = True
    humanoid: bool = False
    joiner: str = "_"  # between the names of the character and of the clip, in a clip's own file
    loop_mark: str = ""  # after the name of a take that loops


PRESETS = {
    "unity": Preset(triangulated=False, humanoid=True, joiner="@"),
    "unreal": Preset(up="Z", metres=0.01),
    "godot": Preset(loop_mark="-loop"),
}
SUFFIXES = (".fbx", ".glb", ".bvh")


def asset_files(
    asset: Asset, path: Path, preset: Preset, split: bool, animation_only: bool
) -> Iterator[tuple[Path, bytes]]:
    """`split` gives each take a file of its own."""
    suffix = path.suffix.lower()
    asset = _with_distinct_names(asset)
    up, metres = (preset.up, preset.metres) if suffix == ".fbx" else ("Y", 1.0)
    if suffix == ".fbx":
        asset = _off_the_axis(asset)
    if suffix != ".bvh":
        asset = asset.converted(affine((FROM_Y_UP.T if up == "Y" else np.eye(3)) / metres))

    def encoded(takes: tuple[Take, ...], meshes: bool) -> bytes:
        if suffix == ".bvh":
            return bvh_file(_clip(asset, takes[0])).encode()
        shaped = {part for take in takes for part, _ in take.values}  # their keys cannot play without them
        own = replace(
            asset,
            parts=tuple(part for part in asset.parts if meshes or part.name in shaped),
            takes=tuple(replace(take, name=take.name + preset.loop_mark * take.loop) for take in takes),
        )
        return glb_file(own) if suffix == ".glb" else fbx_file(own, up, metres, preset.triangulated)

    meshes = not animation_only and suffix != ".bvh"
    if not split and (suffix != ".bvh" or len(asset.takes) == 1):
        yield path, encoded(asset.takes, meshes)
        return
    if meshes:
        yield path, encoded((), True)
    for take, stem in zip(asset.takes, numbered(file_stem(take.name) for take in asset.takes), strict=True):
        yield path.with_stem(path.stem + preset.joiner + stem), encoded((take,), False)


def _with_distinct_names(asset: Asset) -> Asset:
    """Engines find nodes by name, so a mesh called Head would be taken for the bone."""
    own = [part.name for part in asset.parts]
    names = dict(
        zip(own, numbered([*(joint.name for joint in asset.joints), *own])[len(asset.joints) :], strict=True)
    )
    takes = [
        replace(
            take, values={(names.get(part, part), key): values for (part, key), values in take.values.items()}
        )
        for take in asset.takes
    ]
    return replace(
        asset, parts=tuple(replace(part, name=names[part.name]) for part in asset.parts), takes=tuple(takes)
    )


def _off_the_axis(asset: Asset) -> Asset:
    """Blender's importer joins hips that are exactly above the root to it, and then ignores their bounce."""
    root, nudge = asset.joints[0].name, affine(np.eye(3), 1e-5 * FORWARD)
    joints = (replace(own, bind=nudge @ own.bind) if own.parent == root else own for own in asset.joints)
    return replace(asset, joints=tuple(joints))


def _clip(asset: Asset, take: Take) -> Clip:
    names, heads, tails = zip(*((joint.name, joint.head, joint.tail) for joint in asset.joints), strict=True)
    skeleton = Skeleton(names, tuple(asset.parents), np.array(heads), np.array(tails))
    return as_clip(skeleton, asset.fps, asset.moves(take))
