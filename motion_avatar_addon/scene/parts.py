"""A character's meshes at rest, with their modifiers applied, for export. Only copies of them are changed."""

from array import array
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import bmesh
import bpy
import numpy as np
from bpy.types import Depsgraph, Mesh, Object
from mathutils import Matrix

from ..core.arrays import Floats
from ..core.errors import MotionAvatarError
from ..core.mesh import Skin
from ..formats.asset import Part
from .materials import Materials
from .meshes import read_array
from .objects import armature_of

HOLDING = ("CHILD_OF", "COPY_TRANSFORMS")
LEAST_WEIGHT = 1e-4  # under which Blender leaves a vertex where it is


def character_meshes(armature: Object) -> list[Object]:
    """Those that it deforms or carries. Hidden ones are left out, unless all are hidden."""
    meshes = [
        obj
        for obj in bpy.context.scene.objects
        if obj.type == "MESH" and (armature_of(obj) == armature or _holder(obj, armature) is not None)
        if obj.find_armature() in (None, armature)
    ]
    return [obj for obj in meshes if obj.visible_get()] or meshes


def read_parts(armature: Object, meshes: Sequence[Object], world: Floats, materials: Materials) -> list[Part]:
    """`world` places the armature. Skins count bones as `pose.bones` does."""
    scene, copies, edited = bpy.data.scenes.new("Export"), [], []
    try:
        for obj in meshes:
            obj.update_from_editmode()
            copies.append(copy := obj.copy())
            if obj.data.is_editmode:  # which would be evaluated to a mesh without arrays
                edited.append(obj.data.copy())
                copy.data = edited[-1]
            scene.collection.objects.link(copy)
            _free(copy, _rest_matrix(obj, armature))
        scene.view_layers[0].update()
        graph, to_world = (
            scene.view_layers[0].depsgraph,
            world @ np.array(armature.matrix_world.inverted_safe()),
        )
        parts = [
            _part(obj, copy, graph, armature, materials) for obj, copy in zip(meshes, copies, strict=True)
        ]
        return [
            _placed(part, to_world @ np.array(_rest_matrix(obj, armature)))
            for obj, part in zip(meshes, parts, strict=True)
            if len(part.triangles)
        ]
    finally:
        bpy.data.batch_remove([*copies, *edited, scene])


def _holder(obj: Object, armature: Object) -> str | None:
    """The bone that carries the whole object: empty if the armature itself does, and None if nothing."""
    for own in obj.constraints:
        if own.type in HOLDING and own.enabled and own.influence > 0.5 and own.target == armature:
            return own.subtarget
    if obj.parent == armature:
        return obj.parent_bone if obj.parent_type == "BONE" else ""
    return obj.parent and _holder(obj.parent, armature)


def _rest_matrix(obj: Object, armature: Object) -> Matrix:
    if not (bone := armature.pose.bones.get(_holder(obj, armature) or "")):
        return obj.matrix_world
    posed = (armature.matrix_world @ bone.matrix).inverted_safe()
    return armature.matrix_world @ bone.bone.matrix_local @ posed @ obj.matrix_world


def _free(copy: Object, matrix: Matrix) -> None:
    """Take from it all that poses it."""
    copy.animation_data_clear()
    copy.constraints.clear()
    for modifier in [modifier for modifier in copy.modifiers if modifier.type == "ARMATURE"]:
        copy.modifiers.remove(modifier)
    copy.parent, copy.hide_viewport = None, False
    copy.matrix_world = matrix
    copy.show_only_shape_key, copy.active_shape_key_index = True, 0


def _part(obj: Object, copy: Object, graph: Depsgraph, armature: Object, materials: Materials) -> Part:
    mesh = copy.evaluated_get(graph).data
    vertices = (
        read_array(mesh.attributes["position"].data, "vector", 3).astype(float)
        if mesh.vertices
        else np.empty((0, 3))
    )
    if not np.isfinite(vertices).all():
        raise MotionAvatarError(f"{obj.name} has NaN or infinite coordinates; delete those vertices first.")
    slots = [slot.material and slot.material.original for slot in copy.evaluated_get(graph).material_slots]
    colours = mesh.color_attributes.active_color or next(iter(mesh.color_attributes), None)
    corners, starts = (
        read_array(mesh.loops, "vertex_index", 1, np.int32),
        read_array(mesh.polygons, "loop_start", 1, np.int32),
    )
    part = Part(
        obj.name,
        vertices,
        _skin(obj, mesh, armature),
        {},
        {},
        corners,
        read_array(mesh.corner_normals, "vector", 3),
        {
            layer.name: np.nan_to_num(read_array(layer.uv, "vector", 2))
            for layer in sorted(mesh.uv_layers, key=lambda own: not own.active_render)
        },
        colours and read_array(colours.data, "color", 4)[corners if colours.domain == "POINT" else ...],
        np.diff(starts, append=len(corners)),
        read_array(mesh.polygons, "material_index", 1, np.int32).clip(0, max(len(slots) - 1, 0)),
        read_array(mesh.loop_triangles, "loops", 3, np.int32),
        tuple(map(materials.read, slots or [None])),
    )
    return _with_shapes(part, copy, graph, materials.warnings)


def _with_shapes(part: Part, copy: Object, graph: Depsgraph, warnings: list[str]) -> Part:
    """Each key is shown alone in turn, so that modifiers act on it too."""
    keys = copy.data.shape_keys.key_blocks if copy.data.shape_keys else []
    shown = {key.name: part.vertices for key in keys[:1]}
    for place, key in enumerate(keys[1:], 1):
        copy.active_shape_key_index = place
        graph.update()
        vertices = read_array(copy.evaluated_get(graph).data.vertices, "co", 3)
        if vertices.shape == part.vertices.shape:
            shown[key.name] = vertices.astype(float)
        else:
            warnings.append(
                f"The modifiers of {part.name} rebuild it for {key.name}, so that key was left out."
            )
    kept = [key for key in keys[1:] if key.name in shown and not key.mute]
    shapes = {key.name: shown[key.name] - shown.get(key.relative_key.name, part.vertices) for key in kept}
    return replace(part, shapes=shapes, values={key.name: key.value for key in kept})


def _skin(obj: Object, mesh: Mesh, armature: Object) -> Skin:
    """Heaviest first, in a multiple of four places. What no bone deforms goes with its holder, or has -1."""
    bones: Mapping[str, int] = {
        bone.name: place for place, bone in enumerate(armature.pose.bones) if bone.bone.use_deform
    }
    counts, entries = np.zeros(len(mesh.vertices), int), array("d")
    if obj.find_armature():  # Blender has no array of weights, and BMesh hands them over fastest
        editable = bmesh.new()
        editable.from_mesh(mesh, face_normals=False, vertex_normals=False)
        layer = editable.verts.layers.deform.verify()
        for place, vertex in enumerate(editable.verts):
            counts[place] = len(own := vertex[layer].items())
            entries.extend(chain.from_iterable(own))
        editable.free()
    groups, shares = np.reshape(entries, (-1, 2)).T
    owners = np.array([*(bones.get(group.name, -1) for group in obj.vertex_groups), -1])
    owners = owners[groups.astype(int).clip(max=len(owners) - 1)]
    filled = np.arange(counts.max(initial=0) + 4) < counts[:, None]
    table, weights = np.zeros(filled.shape, np.int32), np.zeros(filled.shape, np.float32)
    table[filled], weights[filled] = owners, shares * (owners >= 0)
    loose = weights.sum(1) <= LEAST_WEIGHT
    table[loose], weights[loose] = (
        armature.pose.bones.find(_holder(obj, armature) or ""),
        np.eye(filled.shape[1])[0],
    )
    width = -(-np.count_nonzero(weights, axis=1).max(initial=1) // 4) * 4
    order = (-weights).argsort(1, kind="stable")[:, :width]
    weights = np.take_along_axis(weights, order, 1)
    return Skin(np.take_along_axis(table, order, 1), weights / weights.sum(1, keepdims=True))


def _placed(part: Part, matrix: Floats) -> Part:
    """A mirroring matrix would turn it inside out, so then each polygon's corners are reversed."""
    if np.linalg.det(matrix) < 0:
        ends = part.sizes.cumsum()
        order = (2 * ends - part.sizes - 1).repeat(part.sizes) - np.arange(len(part.corners))
        part = replace(
            part,
            corners=part.corners[order],
            normals=part.normals[order],
            uvs={name: uvs[order] for name, uvs in part.uvs.items()},
            colours=None if part.colours is None else part.colours[order],
            triangles=order[part.triangles[:, ::-1]],
        )
    return part.moved(matrix)
