"""A small rigged person in the scene, as an artist might have left it, for the tests of export."""

import bpy
import numpy as np
from dolls import doll, join

from motion_avatar_addon.core.mesh import Skin
from motion_avatar_addon.scene.binding import write_weights
from motion_avatar_addon.scene.meshes import write_mesh


def artists_person(prefix="mixamorig:", without=("Root",), droop=40):
    """In centimetres with Y up, under an object that undoes both, as Mixamo's are. It has no fingers."""
    parts, skeleton = doll(droop)
    mesh, names = join(list(parts.values())), [name for name in skeleton.names if name not in without]
    armature = bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
    bpy.context.scene.collection.objects.link(armature)
    bpy.context.view_layer.objects.active = armature
    armature.rotation_euler.x, armature.scale = np.pi / 2, (0.01,) * 3
    bpy.ops.object.mode_set(mode="EDIT")
    bones = {-1: None}
    for place, (name, parent) in enumerate(zip(skeleton.names, skeleton.parents, strict=True)):
        bones[place] = bones[parent]
        if name in names:
            bone = bones[place] = armature.data.edit_bones.new(prefix + name)
            bone.head, bone.tail = (
                100 * ends[place, [0, 2, 1]] * (1, 1, -1) for ends in (skeleton.heads, skeleton.tails)
            )
            bone.parent, bone.roll = bones[parent], place
    bpy.ops.object.mode_set(mode="OBJECT")

    fleshed = [name for name in names if name != "Root"]
    middles = ((skeleton.heads + skeleton.tails) / 2)[[skeleton.index(name) for name in fleshed]]
    distances = np.linalg.norm(mesh.vertices[:, None] - middles, axis=2)
    nearest = distances.argsort(1)[:, :4]
    weights = np.take_along_axis(distances, nearest, 1) ** -4
    body = write_mesh(mesh, "Body", np.zeros(3))
    write_weights(
        body, Skin(nearest, weights / weights.sum(1, keepdims=True)), [prefix + name for name in fleshed]
    )
    body.modifiers.new("Armature", "ARMATURE").object = armature
    bpy.context.view_layer.update()
    return armature, body


def key_bone(armature, name, channel, keys):
    bone = armature.pose.bones[name]
    bone.rotation_mode = "XYZ"
    for frame, value in keys.items():
        setattr(bone, channel, value)
        bone.keyframe_insert(channel, frame=frame)


def wriggle(armature, seed, last=13, size=0.5):
    """A new action that turns every bone."""
    armature.animation_data_create().action = None
    random = np.random.default_rng(seed)
    for name in armature.pose.bones.keys():  # noqa: SIM118
        key_bone(
            armature, name, "rotation_euler", {frame: random.uniform(-size, size, 3) for frame in (1, last)}
        )
    return armature.animation_data.action


def shown(frame):
    """Every visible vertex in the scene."""
    bpy.context.scene.frame_set(frame)
    graph, points = bpy.context.evaluated_depsgraph_get(), []
    for obj in (obj.evaluated_get(graph) for obj in bpy.context.visible_objects if obj.type == "MESH"):
        own, matrix = np.empty(3 * len(obj.data.vertices), np.float32), np.array(obj.matrix_world)
        obj.data.vertices.foreach_get("co", own)
        points.append(own.reshape(-1, 3) @ matrix[:3, :3].T + matrix[:3, 3])
    return np.concatenate(points)
