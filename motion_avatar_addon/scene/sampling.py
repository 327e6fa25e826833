"""A rig's motion as the viewport shows it, with its NLA, its constraints and its drivers."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np
from bpy.types import Action, Depsgraph, Object

from ..core.arrays import Floats
from ..core.clip import Clip
from ..core.errors import MotionAvatarError
from ..core.rotations import from_6d, to_6d
from ..core.skeleton import Skeleton
from .layers import corrections_of, settle
from .objects import changed, frame_rate
from .standin import stand_in
from .versions import curves_of, play_action


def playing_actions(armature: Object) -> list[Action]:
    """The action that it plays, and then those that are added to it. None is a refusal."""
    return [action for action, _, _ in _playing(armature)]


def playing_frames(armature: Object) -> range:
    _, first, last = _playing(armature)[0]
    return range(round(first), round(last) + 1)


def _playing(armature: Object) -> list[tuple[Action, float, float]]:
    data, layers = armature.animation_data, []
    if data:
        tracks = [track for track in data.nla_tracks if data.use_nla and not track.mute]
        strips = [strip for track in tracks for strip in track.strips if strip.action and not strip.mute]
        layers = [(own.blend_type, own.action, own.frame_start, own.frame_end) for own in strips]
        if data.action and not data.use_tweak_mode:
            layers.append((data.action_blend_type, data.action, *data.action.frame_range))
    posing = [
        place
        for place, (blend, action, _, _) in enumerate(layers)
        if (blend == "REPLACE" or place == 0)
        and any(curve.data_path.startswith("pose.bones") for curve in curves_of(action))
    ]
    if not posing:
        raise MotionAvatarError(f"{armature.name} has no action that moves its bones: animate it first.")
    return [(action, first, last) for _, action, first, last in layers[posing[-1] :]]


@contextmanager
def played(armature: Object, action: Action | None = None) -> Iterator[tuple[Object, Depsgraph]]:
    """A stand-in that plays what the armature does, or else this action alone, with any corrections to it."""
    with stand_in(armature, animated=True) as (double, graph):
        double.data.pose_position = "POSE"
        if action:
            data = double.animation_data or double.animation_data_create()
            data.use_tweak_mode = False
            for track in data.nla_tracks:
                track.is_solo, track.mute = False, True
            play_action(double, corrections_of(action) or action)
            data.use_nla, data.action_influence, data.action_blend_type = True, 1, "REPLACE"
            data.action_extrapolation = "HOLD"
            settle(double)
            for bone in double.pose.bones:  # or those that it does not key would stay as they were left
                bone.matrix_basis.identity()
        yield double, graph


def sample_poses(
    armature: Object, frames: Sequence[int], action: Action | None = None, scaled: bool = True
) -> Floats:
    """[T, J, 4, 4] in the armature's space, in the order of `pose.bones`. An `action` plays by itself."""
    with ExitStack() as stack:
        double, graph = stack.enter_context(played(armature, action))
        if not scaled:
            for curve in curves_of(action or playing_actions(armature)[0]):
                if curve.data_path.endswith("].scale"):
                    stack.enter_context(changed(curve, mute=True))
            for bone in double.pose.bones:
                bone.scale = (1, 1, 1)
        columns = np.empty((len(frames), 16 * len(double.pose.bones)), np.float32)
        for row, frame in zip(columns, frames, strict=True):
            graph.scene.frame_set(frame)
            double.evaluated_get(graph).pose.bones.foreach_get("matrix", row)
    return columns.reshape(len(frames), -1, 4, 4).swapaxes(2, 3).astype(float)


def as_clip(armature: Object, matrix: Floats, skeleton: Skeleton, poses: Floats) -> Clip:
    """Sampled poses of the skeleton's bones, in the world in which `matrix` places the armature."""
    rest = matrix @ np.array([armature.data.bones[name].matrix_local for name in skeleton.names])
    posed: Floats = matrix @ poses[:, [armature.pose.bones.find(name) for name in skeleton.names]]
    turns = from_6d(to_6d((posed @ np.linalg.inv(rest))[..., :3, :3]))
    return Clip(skeleton, frame_rate(), turns, posed[..., :3, 3])
