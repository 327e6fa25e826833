"""The operation that writes a character and its clips to files. The scene stays as it was."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import bpy
import numpy as np
from bpy.types import Action, Object

from ..core.arrays import Floats
from ..core.errors import MotionAvatarError
from ..core.files import check_writable, replacing
from ..core.names import numbered
from ..core.skeleton import Skeleton
from ..formats.asset import Take
from ..formats.presets import PRESETS, SUFFIXES, asset_files
from ..retarget.mapping import map_rig
from ..retarget.puppet import Puppet, make_puppet
from ..runtime.progress import Progress
from .armatures import BODY_PLAN, body_bones
from .baking import Sampled, bake
from .clips import action_take, find_clip, own_clips, shown_take
from .materials import Materials
from .objects import frame_rate
from .parts import character_meshes, read_parts
from .targets import read_target

ALL = "all"
Clips: TypeAlias = str | Action | Sequence[Action | str] | Mapping[str, Action | str] | None


@dataclass(frozen=True)
class Export:
    preset: str = "unity"
    in_place: bool = False  # leave out the root's travel
    split: bool = False  # the character without clips, and a file of animation alone for each clip
    animation_only: bool = False  # no meshes


@dataclass(frozen=True)
class ExportedClip:
    name: str
    seconds: float
    loop: bool
    speed: float | None  # at which a game has to move the character, in metres a second. None if it travels

    def describe(self) -> str:
        pace = "" if self.speed is None else f", in place at {self.speed:.2f} m/s"
        return f"{self.name}: {self.seconds:.2f} s{', loops' * self.loop}{pace}"


@dataclass(frozen=True)
class Exported:
    paths: tuple[Path, ...]
    clips: tuple[ExportedClip, ...]
    warnings: tuple[str, ...] = ()

    def describe(self) -> list[str]:
        return [*(clip.describe() for clip in self.clips), *self.warnings]


def check_export(path: Path, options: Export) -> None:
    """Refuse what can be refused before any work."""
    if path.suffix.lower() not in SUFFIXES:
        raise MotionAvatarError(f"Cannot export {path.name}: the name has to end in .fbx, .glb or .bvh.")
    if options.preset not in PRESETS:
        raise MotionAvatarError(f"There is no export preset {options.preset!r}: choose {', '.join(PRESETS)}.")
    check_writable(path)


def export_character(
    armature: Object, path: Path, options: Export, clips: Clips = None
) -> Callable[[Progress], Exported]:
    """Read the scene, and return the work, which needs no bpy.

    `clips` are actions or their names, or a table from the names that they are to have, or "all".
    Without it the file gets one clip: what the viewport shows.
    """
    check_export(path, options)
    armature.update_from_editmode()
    bpy.context.view_layer.update()
    if not armature.pose.bones or abs(armature.matrix_world.determinant()) < 1e-18:
        raise MotionAvatarError(f"{armature.name} has no bones, or is scaled to nothing.")
    ours = BODY_PLAN in armature.data  # our rigs stand at their own origin and face -Y
    world = np.diag([*armature.matrix_world.to_scale(), 1]) if ours else np.array(armature.matrix_world)
    bvh, meshes, materials = path.suffix.lower() == ".bvh", character_meshes(armature), Materials()
    takes = _takes(armature, meshes, world, clips)
    if not takes and (bvh or options.animation_only):
        raise MotionAvatarError(f"{armature.name} has no animation to export: animate it first.")
    units = bpy.context.scene.unit_settings
    sampled = Sampled(
        path.stem,
        _skeleton([bone.bone for bone in armature.pose.bones], world),
        world @ np.array([bone.bone.matrix_local for bone in armature.pose.bones]),
        frozenset(bone.name for bone in armature.data.bones if bone.use_deform),
        tuple(read_parts(armature, meshes, world, materials)),
        tuple(takes),
        frame_rate(),
        world[:3, 3],
        1.0 if units.system == "NONE" else units.scale_length,
    )
    read_puppet, preset = _puppet(armature, world, ours), PRESETS[options.preset]
    warnings = (
        () if bvh or options.animation_only else (*materials.warnings, *_lost(armature, meshes, sampled))
    )

    def compute(progress: Progress) -> Exported:
        progress(0, "Baking the clips")
        asset = bake(
            sampled, read_puppet(), options.in_place, preset.humanoid and path.suffix.lower() == ".fbx"
        )
        paths: list[Path] = []
        with ExitStack() as stack:  # no file is replaced until all are whole
            for own, data in asset_files(asset, path, preset, options.split, options.animation_only):
                progress(0.5 + 0.5 * len(paths) / (len(takes) + 1), f"Writing {own.name}")
                stack.enter_context(replacing(own)).write_bytes(data)
                paths.append(own)
        written = (ExportedClip(t.name, (len(t.moves) - 1) / asset.fps, t.loop, t.speed) for t in asset.takes)
        return Exported(tuple(paths), tuple(written), warnings)

    return compute


def _takes(armature: Object, meshes: Sequence[Object], world: Floats, clips: Clips) -> list[Take]:
    if clips is None:
        return [take] if (take := shown_take(armature, meshes, world)) else []
    if isinstance(clips, str | Action):
        clips = own_clips(armature) if clips == ALL else [clips]
    actions = [
        find_clip(armature, clip) for clip in (clips.values() if isinstance(clips, Mapping) else clips)
    ]
    takes = [action_take(armature, meshes, world, action) for action in actions]
    names = numbered(clips if isinstance(clips, Mapping) else [take.name for take in takes])
    return [replace(take, name=name) for take, name in zip(takes, names, strict=True)]


def _skeleton(bones: Sequence[bpy.types.Bone], world: Floats) -> Skeleton:
    places = {bone.name: place for place, bone in enumerate(bones)}
    ends = np.array([(bone.head_local, bone.tail_local) for bone in bones]) @ world[:3, :3].T + world[:3, 3]
    parents = tuple(places.get(bone.parent.name, -1) if bone.parent else -1 for bone in bones)
    return Skeleton(tuple(places), parents, ends[:, 0], ends[:, 1])


def _puppet(armature: Object, world: Floats, ours: bool) -> Callable[[], Puppet | None]:
    """Our own rigs are known by their names alone. Any rig can be exported, even one that is no body."""
    try:
        if not ours:
            return read_target(armature).puppet
        skeleton = _skeleton(body_bones(armature), world)
        mapped = map_rig(skeleton, body_plan=armature.data[BODY_PLAN])
    except MotionAvatarError:
        return lambda: None
    return lambda: make_puppet(skeleton, mapped=mapped)


def _lost(armature: Object, meshes: Sequence[Object], sampled: Sampled) -> list[str]:
    """Ways of deforming that engines lack, or leave off."""
    modifiers = [own for obj in meshes for own in obj.modifiers if own.type == "ARMATURE"]
    lost = {
        "Preserve Volume": any(modifier.use_deform_preserve_volume for modifier in modifiers),
        "bendy bones": meshes
        and any(bone.use_deform and bone.bbone_segments > 1 for bone in armature.data.bones),
    }
    notes = [f"Engines have no {what}, so joints bend a little differently." for what in lost if lost[what]]
    if any(part.skin.weights[:, 4:].max(initial=0) > 0.02 for part in sampled.parts):
        notes.append("Some vertices follow more than four bones: raise the engine's limit to keep them all.")
    return notes
