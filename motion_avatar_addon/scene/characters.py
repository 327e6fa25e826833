"""A file's rigged character and its clips as arrays. The artist's scene stays as it was."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Action, FCurve, Object

from ..core.arrays import Floats
from ..core.bvh import read_bvh
from ..core.character import Character
from ..core.clip import Clip
from ..core.errors import MotionAvatarError
from ..core.limits import check_file_frames
from ..core.mesh import Mesh, Skin
from ..core.rotations import from_6d, to_6d
from ..core.skeleton import Skeleton
from .armatures import read_rig
from .binding import read_skin, stacked
from .files import import_character
from .meshes import merged, read_object
from .objects import frame_rate, meshes_of, selection_kept, set_frame_rate
from .versions import SLOTTED, play_if

SAMPLING_RATE = 30  # for glTF, whose keys are in seconds; an FBX file brings its own


def read_character(path: Path) -> Character:
    """Of several armatures in an FBX, GLB, glTF or BVH file, the one with the most bones."""
    if path.suffix.lower() == ".bvh":
        clip = read_bvh(path)
        check_file_frames(path.stem, len(clip))
        return Character(clip.skeleton, *_skinned([], clip.skeleton), {path.stem: clip})
    with scratch_scene():
        known = set(bpy.data.actions)
        armatures = [obj for obj in import_character(path) if obj.type == "ARMATURE"]
        if not armatures:
            raise MotionAvatarError(f"{path.name} holds no skeleton.")
        armature = max(armatures, key=lambda obj: len(obj.data.bones))
        armature.data.pose_position = "REST"
        rig = read_rig(armature)
        mesh, skin = _skinned(meshes_of(armature), rig.skeleton)
        for obj in meshes_of(armature):  # or each frame would deform them
            bpy.data.objects.remove(obj)
        armature.data.pose_position = "POSE"
        rest = np.linalg.inv(rig.matrix @ [armature.data.bones[n].matrix_local for n in rig.skeleton.names])
        taken = {action.name for action in known}
        clips = {
            _own_name(action, armature, taken): _play(armature, action, rig.skeleton, rest)
            for action in bpy.data.actions
            if action not in known and _moves_bones(armature, action)
        }
        return Character(rig.skeleton, mesh, skin, clips)


@contextmanager
def scratch_scene() -> Iterator[None]:
    """Whatever is made in the block is removed after it."""
    window, before = bpy.context.window, set(bpy.data.user_map())
    own = window.scene, window.view_layer
    with selection_kept():
        if bpy.context.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        try:
            window.scene = bpy.data.scenes.new("Import")
            set_frame_rate(SAMPLING_RATE)
            yield
        finally:
            window.scene, window.view_layer = own
            bpy.data.batch_remove(set(bpy.data.user_map()) - before)


def _own_name(action: Action, armature: Object, taken: set[str]) -> str:
    """Its name in the file. Blender numbers one that the scene has, and before 4.4 adds the armature's."""
    plain = re.sub(r"\.\d{3}$", "", action.name)
    return (plain if plain in taken else action.name).removesuffix("" if SLOTTED else f"_{armature.name}")


def _skinned(objects: list[Object], skeleton: Skeleton) -> tuple[Mesh, Skin]:
    bone_of = {name: bone for bone, name in enumerate(skeleton.names)}
    mesh = merged([read_object(obj).shown for obj in objects])
    return mesh, stacked([read_skin(obj, bone_of) for obj in objects])


def _moves_bones(armature: Object, action: Action) -> bool:
    """Make it the playing action if so."""
    data = armature.animation_data or armature.animation_data_create()
    names = set(armature.data.bones.keys())
    data.use_nla = False

    def keys_bones(curves: list[FCurve]) -> bool:
        return any("pose.bones[" in c.data_path and c.data_path.split('"')[1] in names for c in curves)

    return play_if(armature, action, keys_bones)


def _play(armature: Object, action: Action, skeleton: Skeleton, rest_inverse: Floats) -> Clip:
    bones = armature.pose.bones
    for bone in bones:  # an action leaves the bones that it does not key as the last one had them
        bone.matrix_basis.identity()
    order = [bones.find(name) for name in skeleton.names]
    first, last = map(round, action.frame_range)
    check_file_frames(action.name, last - first + 1)
    posed = np.empty((max(last - first, 1) + 1, len(order), 4, 4))
    columns = np.empty(16 * len(bones), np.float32)
    for frame in range(len(posed)):
        bpy.context.scene.frame_set(first + frame)
        bones.foreach_get("matrix", columns)
        posed[frame] = np.array(armature.matrix_world) @ columns.reshape(-1, 4, 4)[order].swapaxes(1, 2)
    turns = from_6d(to_6d((posed @ rest_inverse)[..., :3, :3]))
    return Clip(skeleton, frame_rate(), turns, posed[..., :3, 3])
