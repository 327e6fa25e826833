"""A clip as an ordinary action."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object, PoseBone
from scipy.spatial.transform import Rotation

from ..core.arrays import Floats, Ints
from ..core.clip import Clip
from ..core.rotations import QUIETLY, rotate
from .armatures import BOUND_REST, rest_record
from .controls import Controls, control_poses
from .layers import SWITCH, ik_switches, settle, shelve
from .mechanism import solve_controls
from .versions import new_curve, play_new_action

DEFAULT_RANGE = (1, 250)
STILL = 1e-3  # a bone that moves less from rest, in radians and in its own length, needs no keys
LINEAR = 1  # of Keyframe.interpolation


Channels = dict[tuple[str, int], Floats]  # the values in each frame, by data path and axis


def write_action(
    armature: Object,
    matrix: Floats,
    clip: Clip,
    controls: Controls,
    name: str,
    start: int,
    facts: Mapping[str, Any] = MappingProxyType({}),
) -> Action:
    """Key the controls from `start`. `matrix` places the armature in the world. The action records `facts`.

    The action that was playing goes to the NLA, where it still plays any frames before `start`.
    """
    armature.data.pose_position = "POSE"
    if controls.direct:
        bases = _bases(armature, matrix, clip, controls.follows.values())
    else:
        poses = control_poses(armature, matrix, world_moves(clip), clip.skeleton, controls)
        bases = solve_controls(armature, poses, controls.follows)
    needed = set(controls.wanted)
    for bone, basis in bases.items():
        if np.abs((basis - np.eye(4)) / (1, 1, 1, armature.data.bones[bone].length)).max() > STILL:
            needed.add(bone)
    needed |= {above.name for bone in needed for above in armature.data.bones[bone].parent_recursive}

    shelve(armature, start)
    action = play_new_action(armature, name)
    action.id_properties_ensure().update(dict(facts))
    if BOUND_REST in armature.data:  # Rebind has to know which joints it was made for
        action[BOUND_REST] = rest_record(armature)
    frames = np.arange(start, start + len(clip))
    for bone in ik_switches(armature):
        key(new_curve(action, f'{bone.path_from_id()}["{SWITCH}"]', 0, bone.name), frames[:1], np.zeros(1))
    for bone in (armature.pose.bones[name] for name in bases if name in needed):
        for (path, axis), values in _channels(bone, bases[bone.name]).items():
            key(new_curve(action, path, axis, bone.name), frames, values)
    settle(armature)
    _show(start, int(frames[-1]))
    return action


def bone_channels(armature: Object, matrix: Floats, clip: Clip, bones: Iterable[int]) -> Channels:
    """What these bones of a rig without constraints have to be keyed to."""
    bases = _bases(armature, matrix, clip, bones)
    return {
        place: values
        for name in bases
        for place, values in _channels(armature.pose.bones[name], bases[name]).items()
    }


def world_moves(clip: Clip) -> Floats:
    """[T, J + 1, 4, 4], from rest to posed in the world. The last is that of a root's parent."""
    moves = np.tile(np.eye(4), (len(clip), len(clip.skeleton.names) + 1, 1, 1))
    moves[:, :-1, :3, :3] = clip.rotations
    moves[:, :-1, :3, 3] = clip.positions - rotate(clip.rotations, clip.skeleton.heads)
    return moves


def _bases(armature: Object, matrix: Floats, clip: Clip, bones: Iterable[int]) -> dict[str, Floats]:
    moves, bases = world_moves(clip), {}
    for bone in bones:
        name = clip.skeleton.names[bone]
        rest = matrix @ np.array(armature.data.bones[name].matrix_local)
        bases[name] = np.linalg.inv(moves[:, clip.skeleton.parents[bone]] @ rest) @ moves[:, bone] @ rest
    return bases


def _channels(bone: PoseBone, basis: Floats) -> Channels:
    channels = dict([rotation_channel(bone, Rotation.from_matrix(basis[:, :3, :3]))])
    if np.abs(basis[:, :3, 3]).max() > 1e-4 * bone.length or any(bone.location):
        channels["location"] = basis[:, :3, 3]
    if tuple(bone.scale) != (1, 1, 1):
        channels["scale"] = np.ones((len(basis), 3))
    return {
        (bone.path_from_id(channel), axis): column
        for channel, values in channels.items()
        for axis, column in enumerate(values.T)
    }


def rotation_channel(bone: PoseBone, turns: Rotation) -> tuple[str, Floats]:
    """In the bone's own rotation mode, which the artist's other actions depend on, and without flips."""
    if bone.rotation_mode not in ("QUATERNION", "AXIS_ANGLE"):
        angles = np.unwrap(turns.as_euler(bone.rotation_mode.lower(), **QUIETLY), axis=0)
        return "rotation_euler", angles[:, [bone.rotation_mode.index(axis) for axis in "XYZ"]]
    quaternions = turns.as_quat(canonical=True, scalar_first=True)
    flips = (quaternions[1:] * quaternions[:-1]).sum(1) < 0
    quaternions[1:] *= (-1.0) ** flips.cumsum()[:, None]
    if bone.rotation_mode == "QUATERNION":
        return "rotation_quaternion", quaternions
    return "rotation_axis_angle", np.column_stack(
        [2 * np.arccos(quaternions[:, 0].clip(-1, 1)), quaternions[:, 1:]]
    )


def key(curve: bpy.types.FCurve, frames: Ints, values: Floats) -> None:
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
