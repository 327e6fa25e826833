"""Actions that were keyed before a rig's joints moved: reading them as they were, and writing them back."""

from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Action, FCurve, Object, PoseBone
from scipy.spatial.transform import Rotation

from ..core.arrays import Floats, unit
from ..core.clip import Clip
from ..core.skeleton import Skeleton
from .actions import Channels, bone_channels
from .armatures import BOUND_REST, rest_record
from .ikkeys import control_channels
from .iklimbs import as_matrices
from .ikrig import read_limbs
from .layers import EDITABLE, editable_of
from .objects import frame_rate
from .versions import curves_of


@dataclass(frozen=True)
class Take:
    """An action on the joints that it was made for, in the armature's own space."""

    name: str
    keys: bytes  # to tell whether it has been edited since
    frames: Floats
    clip: Clip
    rests: dict[str, Floats]

    def current(self) -> bool:
        action = bpy.data.actions.get(self.name)
        return action is not None and _all_keys(action).tobytes() == self.keys


def read_takes(armature: Object) -> list[Take]:
    """The playing action and those in the NLA, where the joints have moved since they were keyed."""
    data = armature.animation_data
    played = [data.action, *(strip.action for t in data.nla_tracks for strip in t.strips)] if data else []
    now, takes = rest_record(armature), []
    for action in dict.fromkeys(filter(None, played)):
        then = action.get(BOUND_REST, armature.data[BOUND_REST])
        same = all(np.allclose(now[name], then[name], atol=1e-6) for name in now.keys() & then.keys())
        relative = editable_of(action)  # corrections suit any joints
        if not same and not action.library and not relative and len(keys := _all_keys(action)):
            frames = np.union1d(np.arange(np.ceil(keys[:, 0].min()), keys[:, 0].max()), keys[:, 0])
            rests = _old_rests(now, then)
            clip = _play(armature, action, frames, rests)
            takes.append(Take(action.name, keys.tobytes(), frames, clip, rests))
    return takes


def rewrite_take(armature: Object, take: Take, clip: Clip) -> None:
    """Give the keys their new values. None is added, removed or moved in time."""
    action = bpy.data.actions[take.name]
    channels = bone_channels(armature, np.eye(4), clip, range(len(clip.skeleton.names)))
    shifts = _control_shifts(armature, take, clip) if EDITABLE in action else {}
    for curve in curves_of(action):
        place, keys = (curve.data_path, curve.array_index), _keys(curve)
        if place in shifts:
            change = np.interp(keys[:, 0], take.frames, shifts[place])
        elif place in channels and not curve.data_path.endswith(".scale"):
            change = np.interp(keys[:, 0], take.frames, channels[place]) - keys[:, 1]
        else:
            continue
        for part in ("co", "handle_left", "handle_right"):
            moved = _keys(curve, part) + change[:, None] * (0, 1)
            curve.keyframe_points.foreach_set(part, np.float32(moved).ravel())
        curve.update()
    action[BOUND_REST] = rest_record(armature)


def _control_shifts(armature: Object, take: Take, clip: Clip) -> Channels:
    """How the IK controls' channels change with the joints. What the artist did to their keys stays."""
    now = {bone.name: np.array(bone.matrix_local) for bone in armature.data.bones}
    motions = [(rests, _poses(each, rests)) for each, rests in ((take.clip, take.rests), (clip, now))]
    shifts: dict[tuple[str, int], Floats] = {}
    for limb in read_limbs(armature).values():
        old, new = (control_channels(armature, limb, *motion) for motion in motions)
        for path, channel in new.items():
            before, after = old[path].samples, channel.samples
            if channel.kind == "rotation_quaternion":
                after = after * np.sign((before * after).sum(1, keepdims=True))
            if channel.bone != limb.lower or channel.kind == "scale":  # the solver's first guess will do
                shifts |= {(path, axis): (after - before)[:, axis] for axis in channel.axes}
    return shifts


def _poses(clip: Clip, rests: dict[str, Floats]) -> dict[str, Floats]:
    return {
        name: as_matrices(clip.turn(name) @ rests[name][:3, :3], clip.path(name))
        for name in clip.skeleton.names
    }


def _old_rests(now: dict[str, list[float]], then: dict[str, list[float]]) -> dict[str, Floats]:
    """Each bone's rest matrix as it was. A bone added since has its present one.

    Applying the object's transform moves every bone alike. That is no change of the joints, so the old
    bones take the move that most of them agree on.
    """
    new, old = (
        {name: np.reshape(row[:16], (4, 4)) * (*[row[16]] * 3, 1) for name, row in record.items()}
        for record in (now, {name: list(row) for name, row in then.items() if name in now})
    )
    moves = np.array([np.eye(4)] + [new[name] @ np.linalg.inv(rest) for name, rest in old.items()])
    votes = np.isclose(moves[:, None], moves, rtol=1e-3, atol=1e-3).all((2, 3)).sum(1)
    common = moves[votes.argmax()] if 2 * votes.max() > len(moves) else moves[0]
    added = {name: np.reshape(row[:16], (4, 4)) for name, row in now.items()}
    return added | {name: common @ np.reshape(then[name][:16], (4, 4)) for name in old}


def _play(armature: Object, action: Action, frames: Floats, rests: dict[str, Floats]) -> Clip:
    bones = sorted(armature.pose.bones, key=lambda bone: len(bone.parent_recursive))
    names = tuple(bone.name for bone in bones)
    parents = tuple(names.index(bone.parent.name) if bone.parent else -1 for bone in bones)
    curves = {(curve.data_path, curve.array_index): curve for curve in curves_of(action)}
    moves = np.tile(np.eye(4), (len(frames), len(bones) + 1, 1, 1))  # the last is a root's parent
    for index, (bone, parent) in enumerate(zip(bones, parents, strict=True)):
        rest = rests[bone.name]
        moves[:, index] = moves[:, parent] @ rest @ _basis(bone, curves, frames) @ np.linalg.inv(rest)
    matrices, lengths = np.array([rests[name] for name in names]), [bone.bone.length for bone in bones]
    heads = matrices[:, :3, 3]
    skeleton = Skeleton(names, parents, heads, heads + matrices[:, :3, 1] * np.c_[lengths])
    positions = (moves[:, :-1] @ matrices[..., 3:])[..., :3, 0]
    return Clip(skeleton, frame_rate(), moves[:, :-1, :3, :3], positions)


def _basis(bone: PoseBone, curves: dict[tuple[str, int], FCurve], frames: Floats) -> Floats:
    """[T, 4, 4] the bone's keyed move from its rest."""

    def channel(name: str, defaults: tuple[float, ...]) -> Floats:
        values = np.tile(np.array(defaults, float), (len(frames), 1))
        for axis in range(len(defaults)):
            if curve := curves.get((bone.path_from_id(name), axis)):
                values[:, axis] = [curve.evaluate(frame) for frame in frames]
        return values

    if bone.rotation_mode == "QUATERNION":
        quaternions = channel("rotation_quaternion", (1, 0, 0, 0))
        turns = Rotation.from_quat(quaternions + 1e-12, scalar_first=True)
    elif bone.rotation_mode == "AXIS_ANGLE":
        values = channel("rotation_axis_angle", (0, 0, 1, 0))
        turns = Rotation.from_rotvec(values[:, :1] * unit(values[:, 1:]))
    else:
        order = ["XYZ".index(axis) for axis in bone.rotation_mode]
        turns = Rotation.from_euler(
            bone.rotation_mode.lower(), channel("rotation_euler", (0, 0, 0))[:, order]
        )
    basis = np.tile(np.eye(4), (len(frames), 1, 1))
    basis[:, :3, :3], basis[:, :3, 3] = turns.as_matrix(), channel("location", (0, 0, 0))
    return basis


def _keys(curve: FCurve, part: str = "co") -> Floats:
    values = np.empty(2 * len(curve.keyframe_points), np.float32)
    curve.keyframe_points.foreach_get(part, values)
    return values.reshape(-1, 2)


def _all_keys(action: Action) -> Floats:
    return np.concatenate([np.empty((0, 2), np.float32), *map(_keys, curves_of(action))])
