"""The operations, for scripts. Each finishes before it returns; a refusal raises MotionAvatarError."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import bpy
from bpy.types import Action, Object

from .core.errors import CancelledError, ModelMissingError, MotionAvatarError
from .core.plan import Plan
from .retarget.mapping import map_bones
from .runtime.progress import SILENT, Progress
from .scene import generating, operations, work
from .scene.armatures import BODY_PLAN, read_rig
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
    "export",
    "generate_avatar",
    "plan",
    "preview",
    "rig",
    "set_up",
]

release_bpy_at_exit()


def set_up(progress: Progress = SILENT) -> None:
    """Fetch the models and prepare the built-in human, which otherwise happens on first use."""
    operations.set_up(progress)


def plan(prompt: str, progress: Progress = SILENT) -> Plan:
    return work.read_plan(prompt)(progress)


def generate_avatar(prompt: str, image: object = None, seed: int = 0, progress: Progress = SILENT) -> Object:
    """An unrigged mesh at the 3D cursor."""
    if image is not None:
        raise MotionAvatarError("A character cannot be made from a picture yet: describe it in the prompt.")
    return generating.generate_avatar(Request(prompt, seed))(progress)().target


def rig(meshes: Sequence[Object], body_plan: str | None = None, progress: Progress = SILENT) -> Object:
    """Bind the meshes and their child meshes to a new armature. Meshes that have one keep it."""
    if body_plan not in (None, "biped"):
        raise MotionAvatarError(f"Only the body plan biped can be rigged, not {body_plan}.")
    return operations.rig_and_animate(meshes, None)(progress)().target


def body_plan(armature: Object) -> str:
    armature = _armature(armature)
    if BODY_PLAN not in armature.data:
        map_bones(read_rig(armature).skeleton)
    return armature.data.get(BODY_PLAN, "biped")


def animate(
    armature: Object,
    prompt: str,
    seconds: float | None = None,
    seed: int = 0,
    loop: bool = False,
    in_place: bool = False,
    start: int = 1,
    progress: Progress = SILENT,
) -> Action:
    """A new action that plays from frame `start`. The one that was playing is kept in the NLA."""
    if loop:
        raise MotionAvatarError("Looping clips cannot be made yet.")
    request = Request(prompt, seed, seconds, start, in_place)
    return operations.rig_and_animate([_armature(armature)], request)(progress)().action


def create(
    prompt: str,
    seed: int = 0,
    seconds: float | None = None,
    in_place: bool = False,
    start: int = 1,
    progress: Progress = SILENT,
) -> Object:
    """A rigged, animated character at the 3D cursor. Returns its armature."""
    return operations.create(Request(prompt, seed, seconds, start, in_place))(progress)().target


def export(armature: Object, path: str | PathLike[str], preset: str = "unity") -> None:
    """Write the character and its playing action as FBX or GLB, by the suffix."""
    export_character(_armature(armature), _path(path), preset)


def preview(armature: Object, path: str | PathLike[str], progress: Progress = SILENT) -> None:
    """Render the playing action as a GIF."""
    render_preview(_armature(armature), _path(path), progress)


def _armature(obj: Object | None) -> Object:
    armature = obj and armature_of(obj)
    if armature is None:
        raise MotionAvatarError("Select a rigged character first.")
    return armature


def _path(path: str | PathLike[str]) -> Path:
    return Path(bpy.path.abspath(str(path))).expanduser().absolute()
