"""An action's curves: where the artist keyed, and carrying over what an edit left alone."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
from bpy.types import Action, FCurve, Object
from numpy.typing import NDArray

from ..core.arrays import Ints
from .actions import key
from .layers import CONTROL, EDITABLE
from .versions import curves_of, new_curve

POSING = re.compile(r"pose\.bones\[.*\]\.(location|rotation_\w+)$")
PLACING = re.compile(r"(delta_)?(location|rotation_\w+)$")  # the object itself
KEY_FIELDS = {
    **dict.fromkeys(
        ("interpolation", "easing", "type", "handle_left_type", "handle_right_type"), (1, np.int32)
    ),
    **dict.fromkeys(("co", "handle_left", "handle_right"), (2, np.float32)),
    **dict.fromkeys(("back", "amplitude", "period"), (1, np.float32)),
}


def key_field(curve: FCurve, name: str) -> NDArray[Any]:
    width, kind = KEY_FIELDS[name]
    values = np.empty(len(curve.keyframe_points) * width, kind)
    curve.keyframe_points.foreach_get(name, values)
    return values


def keyed_frames(action: Action) -> Ints:
    """Those in which any bone is posed."""
    times = [key_field(curve, "co")[::2] for curve in curves_of(action) if POSING.match(curve.data_path)]
    return np.unique(np.rint(np.concatenate([[], *times]))).astype(int)


def carry_curves(
    armature: Object, old: Action, new: Action, frames: Ints, same: Collection[str], moves_object: bool
) -> None:
    """Give `new` what `old` animates beside poses, and the artist's own keys for bones that move the `same`.

    `frames` holds, for each frame of `new`, the frame of `old` that it stands for.
    """
    written = {(curve.data_path, curve.array_index): curve for curve in curves_of(new)}
    own = int(new.frame_range[0]) + np.arange(len(frames))
    posed = {bone.path_from_id() for bone in armature.pose.bones if bone.name not in same or EDITABLE in old}
    controls = tuple(bone.path_from_id() for bone in armature.pose.bones if CONTROL in bone.bone)
    for curve in curves_of(old):
        path, place = curve.data_path, (curve.data_path, curve.array_index)
        redrawn = POSING.match(path) and path.rpartition(".")[0] in posed
        if redrawn or curve.mute or path.startswith(controls) or not drives(armature, path):
            continue
        if place not in written:
            written[place] = new_curve(new, *place, curve.group.name if curve.group else "Object")
        written[place].keyframe_points.clear()
        times = frames if moves_object or not PLACING.match(path) else frames[:1]
        if np.array_equal(times, own) and not curve.modifiers:
            _copy(curve, written[place])
        else:
            key(
                written[place],
                own[: len(times)],
                np.array([curve.evaluate(frame) for frame in times.tolist()]),
            )


def drives(armature: Object, path: str) -> bool:
    try:
        armature.path_resolve(path)
    except ValueError:
        return False
    return True


def _copy(curve: FCurve, to: FCurve) -> None:
    to.keyframe_points.add(len(curve.keyframe_points))
    for name in KEY_FIELDS:
        to.keyframe_points.foreach_set(name, key_field(curve, name))
    to.extrapolation, to.auto_smoothing = curve.extrapolation, curve.auto_smoothing
    to.update()
