"""The operations, for scripts. Each finishes before it returns; a refusal raises MotionAvatarError."""

import math
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Action, Object

from . import doctor as _doctor
from .core import clipsets as _clipsets
from .core.clipsets import SetClip
from .core.errors import CancelledError, ModelMissingError, MotionAvatarError
from .core.limits import TEXTURE_SIZE, TRIANGLES
from .core.plan import Plan
from .installer import steps
from .runtime.progress import SILENT, Progress
from .scene import (
    animating,
    batches,
    clipsets,
    editable,
    edits,
    exporting,
    following,
    generating,
    layers,
    operations,
    prompting,
    rebinding,
    record,
    revising,
    rigging,
    targets,
    work,
)
from .scene import takes as _takes
from .scene.exporting import Export, Exported
from .scene.objects import armature_of
from .scene.preview import render_preview
from .scene.shutdown import release_bpy_at_exit
from .scene.work import Request

__all__ = [
    "CancelledError",
    "Exported",
    "ModelMissingError",
    "MotionAvatarError",
    "Plan",
    "Progress",
    "SetClip",
    "animate",
    "apply_clip_set",
    "batch",
    "body_plan",
    "create",
    "describe",
    "doctor",
    "export",
    "extend",
    "fill",
    "flip_take",
    "follow",
    "generate_avatar",
    "in_place",
    "keep_take",
    "load_clip_set",
    "loop",
    "make_editable",
    "map_bones",
    "plan",
    "plan_of",
    "preview",
    "rebind",
    "retake",
    "retarget",
    "revise",
    "rig",
    "save_clip_set",
    "set_up",
    "takes",
    "use_planner",
    "vary",
]

File = str | PathLike[str]

release_bpy_at_exit()
layers.watch()


def set_up(progress: Progress = SILENT, pictures: str | None = None, official: bool = False) -> None:
    """Fetch the models and prepare the built-in human, which otherwise happens on first use.

    `pictures` adds the optional models: "all", or "own" for those that your own pictures need.
    `official` adds CLIP, for the official MoMask.
    """
    steps.set_up_models(work.may_download(), progress, pictures, official)


def doctor(progress: Progress = SILENT) -> list[_doctor.Finding]:
    """Run each installed model on a known input."""
    return _doctor.examine(progress)


def use_planner(model: File | None) -> None:
    """Read prompts with another instruct model, by its hub name or its folder. None: ours again."""
    prompting.use_planner(model)


def plan(prompt: str, progress: Progress = SILENT, *, previous: Plan | None = None) -> Plan:
    """With `previous`, the prompt is a follow-up such as "make it faster"."""
    return work.ask_planner(prompt, work.may_download(), progress, previous)


def plan_of(armature: Object) -> Plan:
    """What the character was last asked to be and to do."""
    return record.load_record(_armature(armature)).plan


def revise(armature: Object, prompt: str, progress: Progress = SILENT) -> Object:
    """Change a character as a follow-up says, redoing only what it affects. Returns the same armature."""
    return revising.revise(_armature(armature), prompt)(progress)().target


def generate_avatar(
    prompt: str,
    image: File | None = None,
    seed: int = 0,
    progress: Progress = SILENT,
    *,
    generator: str = "auto",
    triangles: int = TRIANGLES,
    texture_size: int = TEXTURE_SIZE,
) -> Object:
    """An unrigged mesh at the 3D cursor. `generator` is "auto", "built-in" or "picture"."""
    request = Request(
        prompt, seed, generator=generator, image=image, triangles=triangles, texture_size=texture_size
    )
    return generating.generate_avatar(request)(progress)().target


def rig(
    meshes: Sequence[Object],
    body_plan: str | None = None,
    progress: Progress = SILENT,
    *,
    facing: float | None = None,
) -> Object:
    """Bind the meshes and their child meshes to a new armature. Meshes that have one keep it.

    `facing` is in degrees to the left of -Y, so 90 faces +X. It and the body plan are found unless given.
    """
    heading = None if facing is None else math.radians(facing)
    return rigging.rig_and_animate(meshes, None, body_plan, heading)(progress)().target


def rebind(armature: Object, progress: Progress = SILENT) -> Object:
    """After its joints were moved: weight its meshes anew, keeping locked groups, and refit its actions."""
    return rebinding.rebind([_armature(armature)])(progress)().target


def body_plan(armature: Object) -> str:
    return targets.read_target(_armature(armature)).mapped.body_plan


def map_bones(
    armature: Object, bones: Mapping[str, str] | None = None, body_plan: str | None = None
) -> dict[str, str]:
    """Standard names to the rig's bones. `bones` and `body_plan` correct the reading, and stay on the rig."""
    if bones is None and body_plan is None:
        return targets.read_target(_armature(armature)).bones
    return targets.set_bone_list(_armature(armature), body_plan, dict(bones or {}))


def animate(
    armature: Object,
    prompt: str,
    seconds: float | None = None,
    seed: int = 0,
    loop: bool = False,
    in_place: bool = False,
    start: int = 1,
    progress: Progress = SILENT,
    *,
    model: File | None = None,
    method: str = "auto",
) -> Action:
    """A new action that plays from frame `start`. The one that was playing is kept in the NLA.

    `method` is "auto", "momask", "diffusion" or "official". `model` is a folder of motion weights that you
    trained, or for "official" the published zip or folder, whose training data is non-commercial.
    """
    request = Request(prompt, seed, seconds, start, in_place, model=model, method=method, loop=loop)
    return record.remembered(rigging.rig_and_animate([_armature(armature)], request), request)(
        progress
    )().action


def retarget(
    armature: Object,
    path: File,
    clip: str | None = None,
    *,
    start: int = 1,
    in_place: bool = False,
    progress: Progress = SILENT,
) -> Action:
    """Put a BVH, FBX or glTF file's animation on the rig: the named clip, or all with the first playing."""
    return animating.retarget_file(_armature(armature), _path(path), clip, start, in_place)(progress)().action


def create(
    prompt: str,
    seed: int = 0,
    seconds: float | None = None,
    in_place: bool = False,
    start: int = 1,
    progress: Progress = SILENT,
    *,
    image: File | None = None,
    generator: str = "auto",
    triangles: int = TRIANGLES,
    texture_size: int = TEXTURE_SIZE,
    model: File | None = None,
    method: str = "auto",
    loop: bool = False,
) -> Object:
    """A rigged, animated character at the 3D cursor. Returns its armature."""
    request = Request(
        prompt, seed, seconds, start, in_place, generator, image, triangles, texture_size, model, method, loop
    )
    return record.remembered(operations.create(request), request)(progress)().target


def loop(armature: Object, in_place: bool = False, progress: Progress = SILENT) -> Action:
    """The playing motion as a cycle. Every edit is a new action, and the old one is kept in the NLA."""
    return edits.loop(_armature(armature), Request("", in_place=in_place))(progress)().action


def in_place(armature: Object, progress: Progress = SILENT) -> Action:
    """Without its travel, whose speed the action records."""
    return edits.in_place(_armature(armature))(progress)().action


def retake(
    armature: Object,
    prompt: str = "",
    frames: tuple[int, int] | None = None,
    bones: str | Sequence[str] | None = None,
    *,
    guide: Action | File | None = None,
    guide_clip: str | None = None,
    seed: int = 0,
    takes: int = 1,
    model: File | None = None,
    method: str = "auto",
    progress: Progress = SILENT,
) -> Action:
    """Draw the frames from the first to the last again, or only some bones, and leave the rest as it is.

    `bones` are names of bones, or of parts such as "upper body" and "tail". `guide` is an action of this rig,
    or an animation file, to follow in place of a prompt.
    """
    own = guide if guide is None or isinstance(guide, Action) else (_path(guide), guide_clip)
    request, names = (
        Request(prompt, seed, model=model, method=method),
        [bones] if isinstance(bones, str) else bones,
    )
    return edits.retake(_armature(armature), request, frames, names, own, takes)(progress)().action


def fill(
    armature: Object,
    prompt: str = "",
    frames: tuple[int, int] | None = None,
    *,
    seed: int = 0,
    takes: int = 1,
    model: File | None = None,
    progress: Progress = SILENT,
) -> Action:
    """Motion between the key poses, or across a range in which every frame is keyed."""
    return edits.fill(_armature(armature), Request(prompt, seed, model=model), frames, takes)(
        progress
    )().action


def extend(
    armature: Object,
    prompt: str = "",
    seconds: float | None = None,
    *,
    seed: int = 0,
    takes: int = 1,
    model: File | None = None,
    method: str = "auto",
    progress: Progress = SILENT,
) -> Action:
    """Go on from the last frame with the prompt's steps, or with more of the same."""
    request = Request(prompt, seed, seconds, model=model, method=method)
    return edits.extend(_armature(armature), request, takes)(progress)().action


def vary(
    armature: Object,
    strength: float = 0.5,
    *,
    seed: int = 0,
    takes: int = 1,
    model: File | None = None,
    progress: Progress = SILENT,
) -> Action:
    """A variation, from 0 for the same to 1 for the freest, with the same track and the same ends."""
    return edits.vary(_armature(armature), Request("", seed, model=model), strength, takes)(progress)().action


def takes(armature: Object) -> list[Action]:
    """The takes that the playing action is one of."""
    return _takes.takes_of(_armature(armature))


def flip_take(armature: Object, by: int = 1) -> Action:
    return _takes.flip(_armature(armature), by)


def keep_take(armature: Object) -> Action:
    """Keep the playing take. Its rivals are deleted, unless you have changed or used them."""
    return _takes.keep(_armature(armature))


def follow(
    armature: Object,
    curve: Object,
    prompt: str = "",
    seconds: float | None = None,
    *,
    seed: int = 0,
    model: File | None = None,
    method: str = "auto",
    progress: Progress = SILENT,
) -> Action:
    """Go along a curve in the prompt's gait or the playing one. Given `seconds`, gait suits speed."""
    request = Request(prompt, seed, seconds, model=model, method=method)
    return following.follow(_armature(armature), curve, request)(progress)().action


def make_editable(armature: Object, tolerance: float = layers.TOLERANCE) -> Action:
    """IK controls, few keys and a layer for corrections. `tolerance` is in cm, on a character 1.8 m long."""
    return editable.make_editable(_armature(armature), tolerance)


def describe(armature: Object, rename: bool = False, progress: Progress = SILENT) -> str:
    """A sentence on the playing motion. With `rename`, an action called "Take 001" is named after it."""
    return edits.describe(_armature(armature), rename)(progress)().words


def export(
    armature: Object,
    path: File,
    preset: str = "unity",
    progress: Progress = SILENT,
    *,
    clips: exporting.Clips = None,
    in_place: bool = False,
    split: bool = False,
    animation_only: bool = False,
) -> Exported:
    """Write the character as FBX, GLB or BVH, by the suffix. Returns the files, and each clip's speed.

    It gets one clip, as the viewport shows it, unless `clips` is "all", a list of actions or their names, or
    a table from new names to those. `split` writes the character once, and a file for each clip.
    """
    options = Export(preset, in_place, split, animation_only)
    return exporting.export_character(_armature(armature), _path(path), options, clips)(progress)


def load_clip_set(path: File | None = None) -> list[SetClip]:
    """From a file, or else the game set: idle, walk, run, attack, hit and die."""
    return _clipsets.load_clip_set(_path(path) if path else _clipsets.GAME_SET)


def save_clip_set(clips: Sequence[SetClip], path: File) -> None:
    _clipsets.save_clip_set(clips, _path(path))


def apply_clip_set(
    armatures: Sequence[Object],
    folder: File,
    clips: Sequence[SetClip] | None = None,
    preset: str = "unity",
    progress: Progress = SILENT,
    *,
    format: str = "fbx",
    split: bool = False,
    animation_only: bool = False,
    seed: int = 0,
    model: File | None = None,
    method: str = "auto",
) -> list[Exported]:
    """Give each character these clips, or else the game set, and write a file for each in the folder."""
    return clipsets.apply_clip_set(
        list(dict.fromkeys(map(_armature, armatures))),
        load_clip_set() if clips is None else clips,
        Request("", seed, model=model, method=method),
        _path(folder),
        f".{format}",
        Export(preset, False, split, animation_only),
    )(progress)()


def batch(
    prompts: File,
    folder: File,
    armature: Object | None = None,
    preset: str = "unity",
    progress: Progress = SILENT,
    *,
    format: str = "fbx",
    split: bool = False,
    animation_only: bool = False,
    **settings: Any,
) -> list[batches.Line]:
    """A file for each line of a text file: a new character, or a clip for `armature`. It resumes.

    `settings` are those of `create`, such as `seed` and `loop`. A line that fails says why in its `notes`.
    """
    options, rig = Export(preset, False, split, animation_only), armature and _armature(armature)
    return batches.Batch(
        _path(prompts), _path(folder), f".{format}", Request("", **settings), options, rig
    ).run(progress)


def preview(armature: Object, path: File, progress: Progress = SILENT) -> None:
    """Render the playing action as a GIF."""
    render_preview(_armature(armature), _path(path), progress)


def _armature(obj: Object | None) -> Object:
    armature = obj and armature_of(obj)
    if armature is None:
        raise MotionAvatarError("Select a rigged character first.")
    return armature


def _path(path: File) -> Path:
    return Path(bpy.path.abspath(str(path))).expanduser().absolute()
