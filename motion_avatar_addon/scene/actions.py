"""A clip as an ordinary action."""

import bpy
import numpy as np
from bpy.types import Action, Object, PoseBone
from scipy.spatial.transform import Rotation

from ..core.arrays import Floats, Ints
from ..core.clip import Clip
from ..core.rotations import rotate
from .versions import new_curve, play_new_action, push_down

DEFAULT_RANGE = (1, 250)
LINEAR = 1  # of Keyframe.interpolation


def write_action(
    armature: Object, matrix: Floats, clip: Clip, keyed: set[int], name: str, start: int
) -> Action:
    """Key the bones `keyed` and those above them from `start`. `matrix` places the armature in the world.

    The action that was playing goes to the NLA, where it still plays any frames before `start`.
    """
    skeleton = clip.skeleton
    moves = np.tile(np.eye(4), (len(clip), len(skeleton.names) + 1, 1, 1))  # the last is a root's parent
    moves[:, :-1, :3, :3] = clip.rotations
    moves[:, :-1, :3, 3] = clip.positions - rotate(clip.rotations, skeleton.heads)

    data = armature.animation_data or armature.animation_data_create()
    data.use_tweak_mode = False
    if data.action:
        track, strip = push_down(armature)
        track.mute = strip.frame_start + 1 >= start
        if not track.mute:  # or bones that the new action leaves alone would go on moving
            strip.use_sync_length, strip.action_frame_end = False, min(strip.action_frame_end, start)
    action = play_new_action(armature, name)
    data.action_blend_type, data.action_influence = "REPLACE", 1
    data.action_extrapolation = "HOLD_FORWARD" if any(not track.mute for track in data.nla_tracks) else "HOLD"
    armature.data.pose_position = "POSE"
    frames = np.arange(start, start + len(clip))
    for index in _with_ancestors(keyed, skeleton.parents):
        bone = armature.pose.bones[skeleton.names[index]]
        rest = matrix @ np.array(bone.bone.matrix_local)
        basis = np.linalg.inv(moves[:, skeleton.parents[index]] @ rest) @ moves[:, index] @ rest
        channels = dict([_rotation_channel(bone, Rotation.from_matrix(basis[:, :3, :3]))])
        if np.abs(basis[:, :3, 3]).max() > 1e-4 * bone.length or any(bone.location):
            channels["location"] = basis[:, :3, 3]
        if tuple(bone.scale) != (1, 1, 1):
            channels["scale"] = np.ones((len(clip), 3))
        for channel, values in channels.items():
            for axis, column in enumerate(values.T):
                _key(new_curve(action, bone.path_from_id(channel), axis, bone.name), frames, column)
    _show(start, int(frames[-1]))
    return action


def _with_ancestors(bones: set[int], parents: tuple[int, ...]) -> list[int]:
    found = set(bones)
    for bone in reversed(range(len(parents))):
        if bone in found:
            found.add(parents[bone])
    return sorted(found - {-1})


def _rotation_channel(bone: PoseBone, turns: Rotation) -> tuple[str, Floats]:
    """In the bone's own rotation mode, which the artist's other actions depend on, and without flips."""
    if bone.rotation_mode not in ("QUATERNION", "AXIS_ANGLE"):
        angles = np.unwrap(turns.as_euler(bone.rotation_mode.lower(), suppress_warnings=True), axis=0)
        return "rotation_euler", angles[:, [bone.rotation_mode.index(axis) for axis in "XYZ"]]
    quaternions = turns.as_quat(canonical=True, scalar_first=True)
    flips = (quaternions[1:] * quaternions[:-1]).sum(1) < 0
    quaternions[1:] *= (-1.0) ** flips.cumsum()[:, None]
    if bone.rotation_mode == "QUATERNION":
        return "rotation_quaternion", quaternions
    return "rotation_axis_angle", np.column_stack(
        [2 * np.arccos(quaternions[:, 0].clip(-1, 1)), quaternions[:, 1:]]
    )


def _key(curve: bpy.types.FCurve, frames: Ints, values: Floats) -> None:
    curve.keyframe_points.add(len(frames))
    curve.keyframe_points.foreach_set("co", np.column_stack([frames, values]).astype(np.float32).ravel())
    curve.keyframe_points.foreach_set("interpolation", np.full(len(frames), LINEAR, np.int32))
    curve.update()


def _show(first: int, last: int) -> None:
    """Lengthen the scene to hold the action, or fit an untouched range to the file's only action."""
    scene = bpy.context.scene
    alone = len(bpy.data.actions) == 1 and (scene.frame_start, scene.frame_end) == DEFAULT_RANGE
    scene.frame_start = min(scene.frame_start, first)
    scene.frame_end = last if alone else max(scene.frame_end, last)
    scene.frame_set(scene.frame_current)
