"""Armatures to and from skeletons, and binding meshes to them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ..core.arrays import FORWARD, UP, Floats, unit
from ..core.clip import Clip
from ..core.errors import MotionAvatarError
from ..core.mesh import Skin
from ..core.rotations import from_6d, to_6d
from ..core.skeleton import Skeleton
from ..core.stance import Stance
from .meshes import rest_vertices
from .objects import Handle, frame_rate, link, meshes_of, select_only

BODY_PLAN = "motion_avatar_body_plan"  # a custom property of the armature
WEIGHT_STEPS = 256


@dataclass(frozen=True)
class Rig:
    """An armature in world space, as it was when a job began."""

    handle: Handle
    matrix: Floats
    skeleton: Skeleton
    vertices: Floats  # of its meshes, at rest
    pose: Clip  # one frame


def read_rig(armature: Object, frame: int | None = None) -> Rig:
    """Its pose is that of `frame` if it is animated, and otherwise the present one."""
    armature.update_from_editmode()
    scene = bpy.context.scene
    now = scene.frame_current
    seek = frame is not None and frame != now and armature.animation_data is not None
    if seek:
        scene.frame_set(frame)
    bpy.context.view_layer.update()
    bones = sorted(armature.data.bones, key=lambda bone: len(bone.parent_recursive))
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


def require_free(armature: Object, bones: Iterable[str]) -> None:
    """Refuse a rig on which keys on these bones would not show."""
    for name in bones:
        for constraint in armature.pose.bones[name].constraints:
            if constraint.enabled and constraint.influence and not constraint.type.startswith("LIMIT"):
                raise MotionAvatarError(
                    f"The constraint {constraint.name} on the bone {name} would hide the motion: turn it off."
                )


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
    for bone, parent, head, tail in zip(bones, local.parents, local.heads, local.tails, strict=True):
        bone.head, bone.tail = head, tail
        bone.parent = bones[parent] if parent >= 0 else None
        bone.use_deform = parent >= 0
        along_y = abs(unit(tail - head)[1]) > 0.6
        bone.align_roll(UP if along_y or bone.name.endswith("Foot") else FORWARD)
    bpy.ops.object.mode_set(mode="OBJECT")
    return armature


def bind(objects: Sequence[Object], skins: Sequence[Skin], armature: Object, names: Sequence[str]) -> None:
    """Give each mesh its vertex groups and Armature modifier, and parent it without moving it."""
    for obj, skin in zip(objects, skins, strict=True):
        if obj.data.users > 1:
            obj.data = obj.data.copy()
        _write_weights(obj, skin, names)
        kinds = [modifier.type for modifier in obj.modifiers]
        after_mirror = max((index + 1 for index, kind in enumerate(kinds) if kind == "MIRROR"), default=0)
        smoothers = [
            i for i, kind in enumerate(kinds) if kind in ("SUBSURF", "MULTIRES") and i >= after_mirror
        ]
        obj.modifiers.new("Armature", "ARMATURE").object = armature
        if smoothers:
            obj.modifiers.move(len(obj.modifiers) - 1, smoothers[0])
        if obj.parent not in objects:
            offset = armature.matrix_world.inverted() @ obj.matrix_world @ obj.matrix_basis.inverted_safe()
            obj.parent, obj.parent_type = armature, "OBJECT"
            obj.matrix_parent_inverse = offset


def _write_weights(obj: Object, skin: Skin, names: Sequence[str]) -> None:
    """Blender sets one weight a call, so weights are rounded to steps that still sum to 1."""
    steps = np.diff(np.rint(skin.weights.cumsum(1) * WEIGHT_STEPS), axis=1, prepend=0).astype(int)
    groups = {}
    for bone, name in enumerate(names):
        if name in obj.vertex_groups:  # the artist's own group would be taken for the bone's
            _rename_group(obj, name)
        if bone:
            groups[bone] = obj.vertex_groups.new(name=name)
    vertices, places = np.nonzero(steps)
    keys = skin.bones[vertices, places].astype(int) * (WEIGHT_STEPS + 1) + steps[vertices, places]
    order = keys.argsort()
    distinct, firsts = np.unique(keys[order], return_index=True)
    for key, members in zip(distinct.tolist(), np.split(vertices[order], firsts[1:]), strict=False):
        bone, step = divmod(key, WEIGHT_STEPS + 1)
        groups[bone].add(members.tolist(), step / WEIGHT_STEPS, "ADD")


def _rename_group(obj: Object, name: str) -> None:
    group = obj.vertex_groups[name]
    group.name = f"{name}.original"
    for user in (*obj.modifiers, *(obj.data.shape_keys.key_blocks if obj.data.shape_keys else ())):
        if getattr(user, "vertex_group", None) == name:
            user.vertex_group = group.name
