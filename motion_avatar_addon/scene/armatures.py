"""Armatures to and from skeletons."""

from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Bone, Object
from mathutils import Matrix

from ..core.arrays import Floats
from ..core.clip import Clip
from ..core.rotations import from_6d, to_6d
from ..core.skeleton import Skeleton
from ..core.stance import Stance
from ..rigging.rolls import z_axes
from .layers import CONTROL
from .meshes import rest_vertices
from .objects import Handle, frame_rate, link, meshes_of, select_only

BODY_PLAN = "motion_avatar_body_plan"  # a custom property of the armature
BOUND_REST = "motion_avatar_rest"  # of the armature, and of an action that was made for other joints


@dataclass(frozen=True)
class Rig:
    """An armature in world space, as it was when a job began."""

    handle: Handle
    matrix: Floats
    skeleton: Skeleton
    vertices: Floats  # of its meshes, at rest
    pose: Clip  # one frame


def body_bones(armature: Object) -> list[Bone]:
    """All but those that Make Editable added, and any that hang from them."""
    bones = armature.data.bones
    return [bone for bone in bones if not any(CONTROL in each for each in (bone, *bone.parent_recursive))]


def read_rig(armature: Object, frame: int | None = None) -> Rig:
    """Its pose is that of `frame` if it is animated, and otherwise the present one."""
    armature.update_from_editmode()
    scene = bpy.context.scene
    now = scene.frame_current
    seek = frame is not None and frame != now and armature.animation_data is not None
    if seek:
        scene.frame_set(frame)
    bpy.context.view_layer.update()
    bones = sorted(body_bones(armature), key=lambda bone: len(bone.parent_recursive))
    names = tuple(bone.name for bone in bones)
    matrix = np.array(armature.matrix_world)
    rest = matrix @ np.array([bone.matrix_local for bone in bones]).reshape(-1, 4, 4)
    posed = matrix @ np.array([armature.pose.bones[name].matrix for name in names]).reshape(-1, 4, 4)
    tails = np.array([armature.matrix_world @ bone.tail_local for bone in bones])
    vertices = rest_vertices(meshes_of(armature))
    if seek:
        scene.frame_set(now)
    parents = tuple(names.index(bone.parent.name) if bone.parent else -1 for bone in bones)
    skeleton = Skeleton(names, parents, rest[:, :3, 3], tails)
    turns = from_6d(to_6d((posed @ np.linalg.inv(rest))[:, :3, :3]))
    pose = Clip(skeleton, frame_rate(), turns[None], posed[None, :, :3, 3])
    return Rig(Handle.of(armature), matrix, skeleton, vertices, pose)


def write_armature(skeleton: Skeleton, stance: Stance, name: str, body_plan: str) -> Object:
    """The object takes the stance, so that in its own space the character faces -Y from the origin."""
    local = stance.skeleton_to_local(skeleton)
    armature = link(bpy.data.objects.new(name, bpy.data.armatures.new(name)))
    armature.matrix_world = Matrix(stance.matrix.tolist())
    armature.show_in_front = True
    armature.data.display_type = "STICK"
    armature.data[BODY_PLAN] = body_plan
    select_only([armature], armature)
    bpy.ops.object.mode_set(mode="EDIT")
    bones = [armature.data.edit_bones.new(bone) for bone in local.names]
    for bone, parent, head, tail, z_axis in zip(
        bones, local.parents, local.heads, local.tails, z_axes(local), strict=True
    ):
        bone.head, bone.tail = head, tail
        bone.align_roll(z_axis)
        bone.use_deform = parent >= 0
        if parent >= 0:  # connected, a joint is one handle in Edit Mode
            bone.parent = bones[parent]
            bone.use_connect = parent > 0 and (bone.head - bone.parent.tail).length < 1e-4 * bone.length
    bpy.ops.object.mode_set(mode="OBJECT")
    armature.data[BOUND_REST] = rest_record(armature)
    return armature


def rest_record(armature: Object) -> dict[str, list[float]]:
    """Each bone's rest matrix and length, from which Rebind learns how the joints have moved."""
    return {bone.name: [*np.ravel(bone.matrix_local).tolist(), bone.length] for bone in armature.data.bones}
