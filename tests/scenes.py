"""Looking at the scene from outside."""

import bpy
import numpy as np

from motion_avatar_addon.scene.meshes import read_object
from motion_avatar_addon.scene.objects import meshes_of


def posed(armature, frame):
    bpy.context.scene.frame_set(frame)
    return np.concatenate([read_object(mesh).shown.vertices for mesh in meshes_of(armature)])


def joint(armature, name, frame):
    bpy.context.scene.frame_set(frame)
    return np.array(armature.matrix_world @ armature.pose.bones[name].head)


def last_frame(armature):
    return round(armature.animation_data.action.frame_range[1])


def snapshot():
    """Whatever an operation that is refused, or an export, has to leave alone."""
    scene, layer = bpy.context.scene, bpy.context.view_layer
    layer.update()
    kinds = ("objects", "meshes", "armatures", "actions", "materials", "images", "scenes", "collections")
    return (
        [sorted(getattr(bpy.data, kind).keys()) for kind in kinds],
        [
            (np.round(obj.matrix_world, 5).tolist(), obj.select_get(), obj.mode, len(obj.modifiers))
            for obj in scene.objects
        ],
        (scene.frame_start, scene.frame_end, scene.frame_current, layer.objects.active),
    )
