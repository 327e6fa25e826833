"""Make Editable: IK controls that show the playing motion, few keys, and a layer for corrections."""

import math
from collections.abc import Collection, Sequence

import bpy
import numpy as np
from bpy.types import Action, Object

from ..core.arrays import Floats
from ..core.errors import MotionAvatarError
from ..core.limits import check_file_frames
from .armatures import BOUND_REST, rest_record
from .channels import Channel, new_curves, sample_channels, stacked, write_keys
from .ikkeys import control_channels, own_channels, switch_channels
from .iklimbs import Limb
from .ikrig import add_controls
from .layers import (
    CORRECTS,
    EDITABLE,
    LEAST_TOLERANCE,
    MOST_TOLERANCE,
    SETTLED,
    SUFFIX,
    TOLERANCE,
    add_layer,
    shelve,
    stem,
    watch,
)
from .objects import Handle, require_editable
from .sampling import playing_actions, playing_frames
from .standin import stand_in
from .targets import read_target
from .thinning import Splines
from .tolerances import STILL, Tolerances
from .versions import curves_of, play_new_action
from .work import Outcome, Work

ROUNDS = 12  # of measuring what Blender shows, and adding keys where it strays
STRICTER = 0.6


def editable_work(armature: Object, tolerance: float) -> Work:
    """All of it is the last phase, since each round of thinning asks Blender what it shows."""
    handle = Handle.of(armature)
    return lambda progress: lambda: Outcome(handle.get(), None, make_editable(handle.get(), tolerance))


def make_editable(armature: Object, tolerance: float = TOLERANCE) -> Action:
    """The new action, which plays in the NLA under its corrections. `action[EDITABLE]` holds its figures."""
    require_editable(armature)
    if not LEAST_TOLERANCE <= tolerance <= MOST_TOLERANCE:
        raise MotionAvatarError(f"The tolerance has to be from {LEAST_TOLERANCE} to {MOST_TOLERANCE} cm.")
    sources, frames = playing_actions(armature), playing_frames(armature)
    if len(frames) < 2:
        raise MotionAvatarError(f"{sources[0].name} is a single pose, so it has no keys to thin.")
    check_file_frames(sources[0].name, len(frames))
    if armature.data.is_editmode:
        raise MotionAvatarError("Leave Edit Mode first.")
    target = read_target(armature)

    armature.data.pose_position = "POSE"
    sampled, poses = sample_channels(armature, sources, frames, _wanted(armature, target.skeleton.names))
    limbs = list(add_controls(armature, target).values())
    rests = {bone.name: np.array(bone.matrix_local) for bone in armature.data.bones}
    poses = {name: rest[None] for name, rest in rests.items()} | poses
    tolerances, count = Tolerances(armature, target, poses, tolerance), len(limbs)
    sampled = switch_channels(armature, limbs, np.zeros(len(frames))) | sampled
    shelve(armature, frames[0])
    while True:
        channels = sampled | switch_channels(armature, limbs, np.ones(len(frames)))
        for limb in limbs:
            channels |= control_channels(armature, limb, rests, poses)
            channels |= own_channels(armature, limb, rests, poses)
        action = play_new_action(armature, stem(sources[0]) + SUFFIX)
        armature[SETTLED] = action.name
        distances, angles = _key(armature, action, list(channels.values()), frames, limbs, tolerances)
        # Under a squashed bone a limb is sheared, which no solver shows. It then keeps its own keys.
        faithful = [limb for limb in limbs if tolerances.shows(limb, distances, angles)]
        if faithful == limbs:
            break
        limbs = faithful
        bpy.data.actions.remove(action)

    for key in set(sources[0].keys()) - {CORRECTS}:  # such as its prompt and its seed
        action[key] = sources[0][key]
    if BOUND_REST in armature.data:
        action[BOUND_REST] = rest_record(armature)
    action.use_frame_range, action.use_cyclic = True, sources[0].use_cyclic
    action.frame_start, action.frame_end = frames[0], frames[-1]
    counts = [len(curve.keyframe_points) for curve in curves_of(action)]
    action[EDITABLE] = {
        "keys": sum(counts),
        "share": sum(counts) / sum(len(frames) if count > 1 else 1 for count in counts),
        "cm": float(distances.max()) / tolerances.cm,
        "degrees": math.degrees(angles.max()),
        "limbs": len(limbs),
        "without_ik": count - len(limbs),
    }
    add_layer(armature)
    watch()
    bpy.context.scene.frame_set(bpy.context.scene.frame_current)
    return action


def _key(
    armature: Object,
    action: Action,
    channels: Sequence[Channel],
    frames: range,
    limbs: Collection[Limb],
    tolerances: Tolerances,
) -> tuple[Floats, Floats]:
    """Thin the channels until Blender shows every point within its tolerance. Returns the last misses."""
    gains, moved = tolerances.gains(channels, limbs), tolerances.moved_by(channels, limbs)
    budgets = tolerances.budgets(channels, limbs, gains)
    splines = Splines(stacked(channels), STILL * tolerances.cm / gains)
    splines.thin(budgets)
    curves, names = [new_curves(action, channel) for channel in channels], tolerances.target.skeleton.names
    distances, angles = np.zeros((2, *tolerances.allowed.shape))
    changed = np.ones_like(splines.keys)
    with stand_in(armature, _wanted(armature, names), animated=True) as (double, graph):
        for turn in range(1, ROUNDS + 1):
            for row in np.flatnonzero(changed.any(1)):
                write_keys(curves[row], splines, row, frames[0])
            action.update_tag()
            stale = changed.any(0)
            poses = _poses(double, graph, names, np.array(frames)[stale].tolist())
            distances[stale], angles[stale] = tolerances.misses(poses, stale)
            excess, before = tolerances.excess(distances, angles), splines.values.copy()
            errors = splines.errors * gains[:, None]
            for point in np.flatnonzero((excess > 1).any(0)):
                # Of the channels that move it, the least exact get stricter, and more of them each round.
                straying = excess[:, point] > 1
                places = np.ix_(moved[:, point], straying)
                most = errors[places].max(0, initial=0) * STRICTER**turn / excess[straying, point]
                most = most.clip(splines.stillness[places[0]] * gains[places[0]]) / gains[places[0]]
                budgets[places] = np.minimum(budgets[places], most)
            splines.refine(budgets)
            changed = np.abs(splines.values - before).max(1) > 1e-9
            if not changed.any():
                break
    return distances, angles


def _wanted(armature: Object, names: Sequence[str]) -> Sequence[str] | None:
    """Leaving the other bones out pays only where they are most of the rig, as in Rigify."""
    return names if len(armature.data.bones) > 5 * len(names) else None


def _poses(double: Object, graph: bpy.types.Depsgraph, names: Sequence[str], frames: Sequence[int]) -> Floats:
    columns = np.empty((len(frames), len(double.pose.bones), 4, 4), np.float32)
    for matrices, frame in zip(columns, frames, strict=True):
        graph.scene.frame_set(frame)
        double.evaluated_get(graph).pose.bones.foreach_get("matrix", matrices.ravel())
    return columns[:, [double.pose.bones.find(name) for name in names]].swapaxes(2, 3).astype(float)
