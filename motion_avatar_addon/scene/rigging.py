"""The operation that gives meshes a rig."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import bpy
import numpy as np
from bpy.types import Object

from ..core.arrays import Ints
from ..core.errors import MotionAvatarError
from ..core.limits import check_rigged_triangles
from ..core.mesh import Mesh, Skin
from ..rigging.autorig import Rigged, rig
from ..runtime.progress import Progress
from .animating import Animating, animate_rig
from .armatures import write_armature
from .binding import attach, write_weights
from .meshes import MeshObject, count_triangles, merged, read_object
from .objects import armature_of, require_editable
from .work import Outcome, Request, Work


def rig_and_animate(
    objects: Sequence[Object],
    request: Request | None,
    body_plan: str | None = None,
    heading: float | None = None,
) -> Work:
    """Rig the meshes unless they have a rig, and animate them if there is a request."""
    armature, meshes = find_character(objects)
    return animate_rig(armature, request) if armature else rig_meshes(meshes, request, body_plan, heading)


def find_character(objects: Sequence[Object]) -> tuple[Object | None, list[Object]]:
    """The rig, if there is one, and the meshes among the objects and their children."""
    bpy.context.view_layer.update()
    shown = bpy.context.view_layer.objects
    children = (child for obj in objects for child in obj.children_recursive if child.name in shown)
    family = [obj for obj in dict.fromkeys([*objects, *children]) if obj.type in ("MESH", "ARMATURE")]
    if not family:
        raise MotionAvatarError("Select the character's mesh or armature first.")
    armatures = {armature for obj in family if (armature := armature_of(obj))}
    if len(armatures) > 1:
        raise MotionAvatarError("The selection holds more than one rig: select one character.")
    return next(iter(armatures), None), [obj for obj in family if obj.type == "MESH"]


def write_rig_for(objects: Sequence[Object], rigged: Rigged) -> Object:
    """A new armature with the objects bound to it. The skin has a row for each of their vertices."""
    armature = write_armature(rigged.skeleton, rigged.stance, f"{objects[0].name} Rig", rigged.body_plan)
    names = ["" if name == "Root" else name for name in rigged.skeleton.names]
    first = 0
    for obj in objects:
        rows = slice(first, first := first + len(obj.data.vertices))
        attach(obj, armature, objects)
        write_weights(obj, Skin(rigged.skin.bones[rows], rigged.skin.weights[rows]), names)
    return armature


def joined(parts: Sequence[MeshObject]) -> tuple[Mesh, list[Ints]]:
    """What the objects show as one mesh, and for each object the vertices that stand for its own."""
    mesh = merged([part.shown for part in parts])
    if not np.isfinite(mesh.vertices).all() or not all(np.isfinite(part.base).all() for part in parts):
        raise MotionAvatarError("The mesh has NaN or infinite coordinates; delete those vertices first.")
    firsts = np.cumsum([0, *(len(part.shown.vertices) for part in parts)])
    return mesh, [first + part.twins() for part, first in zip(parts, firsts, strict=False)]


def unchanged(part: MeshObject, armature: Object | None = None) -> Object:
    """The object, if it is still what the job read and has no rig but `armature`."""
    obj = part.handle.get()
    obj.update_from_editmode()
    moved = armature is None and not np.allclose(obj.matrix_world, part.matrix)
    if len(obj.data.vertices) != len(part.base) or moved or armature_of(obj) not in (None, armature):
        raise MotionAvatarError(f"{obj.name} changed during the job: try again.")
    return obj


def rig_meshes(
    meshes: Sequence[Object],
    request: Request | None,
    body_plan: str | None = None,
    heading: float | None = None,
) -> Work:
    animating = Animating(request) if request else None
    for obj in meshes:
        require_editable(obj)
    check_rigged_triangles(count_triangles(meshes))
    parts = [read_object(obj) for obj in meshes]

    def compute(progress: Progress) -> Callable[[], Outcome]:
        mesh, twins = joined(parts)
        rigged = rig(mesh, progress.part(0, 0.3 if animating else 1), body_plan, heading)
        rows = np.concatenate(twins)
        on_base = replace(rigged, skin=Skin(rigged.skin.bones[rows], rigged.skin.weights[rows]))

        def write_rig() -> Object:
            return write_rig_for([unchanged(part) for part in parts], on_base)

        if animating is None:
            return lambda: Outcome(write_rig())
        plan = animating.plan(progress.part(0.3, 0.6), rigged.body_plan)
        clip = animating.clip(plan, rigged.skeleton, mesh.vertices, None, progress.part(0.6, 1), rigged.skin)
        return lambda: animating.write(write_rig(), rigged.stance.matrix, plan, clip)

    return compute
