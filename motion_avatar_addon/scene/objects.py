"""Holding, finding and selecting objects."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import bpy
from bpy.types import Object

from ..core.errors import MotionAvatarError


@dataclass(frozen=True)
class Handle:
    """An object across a job. Undo invalidates references, but not this."""

    name: str
    uid: int

    @staticmethod
    def of(obj: Object) -> "Handle":
        return Handle(obj.name, obj.session_uid)

    def get(self) -> Object:
        for obj in bpy.context.view_layer.objects:
            if obj is not None and obj.session_uid == self.uid:
                return obj
        raise MotionAvatarError(f"{self.name} is no longer in the scene, so nothing was changed.")


def require_editable(obj: Object) -> None:
    if obj.library or obj.data.library or obj.override_library:
        raise MotionAvatarError(f"{obj.name} is linked from another file: make it local first.")


def armature_of(obj: Object) -> Object | None:
    """The object itself if it is an armature, or the one that moves it."""
    if obj.type == "ARMATURE":
        return obj
    return obj.find_armature() or (obj.parent if obj.parent_type == "BONE" else None)


def active_armature(context: bpy.types.Context) -> Object | None:
    return armature_of(context.active_object) if context.active_object else None


def required_armature(context: bpy.types.Context) -> Object:
    if (armature := active_armature(context)) is None:
        raise MotionAvatarError("Select a rigged character first.")
    return armature


def meshes_of(armature: Object) -> list[Object]:
    return [obj for obj in bpy.context.scene.objects if obj.type == "MESH" and armature_of(obj) == armature]


def link(obj: Object) -> Object:
    """Put a new object in the active collection, or in the scene's own if that one is hidden or linked."""
    active = bpy.context.view_layer.active_layer_collection
    usable = active.is_visible and not active.collection.library
    (active.collection if usable else bpy.context.scene.collection).objects.link(obj)
    return obj


def select_only(objects: Iterable[Object], active: Object | None) -> None:
    """Leaves Blender in Object Mode."""
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    layer = bpy.context.view_layer
    layer.update()
    for obj in list(layer.objects.selected):
        obj.select_set(False)
    for obj in objects:
        obj.select_set(True)
    layer.objects.active = active


@contextmanager
def selection_kept() -> Iterator[None]:
    """Put the artist's selection and mode back afterwards."""
    objects = bpy.context.view_layer.objects
    selected, active = list(objects.selected), objects.active
    mode = active.mode if active else "OBJECT"
    try:
        yield
    finally:
        select_only(selected, active)
        if mode != "OBJECT":
            bpy.ops.object.mode_set(mode=mode)


@contextmanager
def changed(owner: Any, **values: Any) -> Iterator[None]:
    """Set properties for the length of the block."""
    before = {name: getattr(owner, name) for name in values}
    before = {name: value.copy() if hasattr(value, "freeze") else value for name, value in before.items()}
    try:
        for name, value in values.items():
            setattr(owner, name, value)
        yield
    finally:
        for name, value in before.items():
            setattr(owner, name, value)


def frame_rate() -> float:
    render = bpy.context.scene.render
    return render.fps / render.fps_base


def set_frame_rate(fps: float) -> None:
    render = bpy.context.scene.render
    render.fps, render.fps_base = round(fps), round(fps) / fps
