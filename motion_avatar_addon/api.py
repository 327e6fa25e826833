"""The operations, for scripts. Each finishes before it returns; a refusal raises MotionAvatarError."""

import math
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

import bpy
from bpy.types import Action, Object

from . import doctor as _doctor
from .avatar.budget import TEXTURE_SIZE, TRIANGLES
from .core.errors import CancelledError, ModelMissingError, MotionAvatarError
from .core.plan import Plan
from .runtime.progress import SILENT, Progress
from .scene import (
    animating,
    generating,
    operations,
    prompting,
    rebinding,
    record,
    revising,
    rigging,
    targets,
    work,
)
from .scene.files import export_character
from .scene.objects import armature_of
from .scene.preview import render_preview
from .scene.shutdown import release_bpy_at_exit
from .scene.work import Request

__all__ = [
    "CancelledError",
    "ModelMissingError",
    "MotionAvatarError",
    "Plan",
    "Progress",
    "animate",
    "body_plan",
    "create",
    "doctor",
    "export",
    "generate_avatar",
    "map_bones",
    "plan",
    "plan_of",
    "preview",
    "rebind",
    "retarget",
    "revise",
    "rig",
    "set_up",
    "use_planner",
]

File = str | PathLike[str]

release_bpy_at_exit()


def set_up(progress: Progress = SILENT, pictures: str | None = None) -> None:
    """Fetch the models and prepare the built-in human, which otherwise happens on first use.

    `pictures` adds the optional models: "all", or "own" for those that your own pictures need.
    """
    operations.set_up(progress, pictures)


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
) -> Action:
    """A new action that plays from frame `start`. The one that was playing is kept in the NLA.

    `model` is a folder of motion weights that you trained.
    """
    if loop:
        raise MotionAvatarError("Looping clips cannot be made yet.")
    request = Request(prompt, seed, seconds, start, in_place, model=model)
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
) -> Object:
    """A rigged, animated character at the 3D cursor. Returns its armature."""
    request = Request(
        prompt, seed, seconds, start, in_place, generator, image, triangles, texture_size, model
    )
    return record.remembered(operations.create(request), request)(progress)().target


def export(armature: Object, path: File, preset: str = "unity") -> None:
    """Write the character and its playing action as FBX or GLB, by the suffix."""
    export_character(_armature(armature), _path(path), preset)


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
