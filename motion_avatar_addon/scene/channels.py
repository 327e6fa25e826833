"""Every animated property of a rig as samples, and as Bezier curves again."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Action, FCurve, Object

from ..core.arrays import Floats
from .curves import drives
from .standin import BONE_IN_PATH, stand_in
from .thinning import Splines
from .versions import curves_of, new_curve

WIDTHS = {"location": 3, "rotation_quaternion": 4, "rotation_euler": 3, "rotation_axis_angle": 4, "scale": 3}
ALIGNED = 3  # of Keyframe.handle_left_type


@dataclass(frozen=True, eq=False)
class Channel:
    """Up to four curves of one property."""

    path: str
    axes: tuple[int, ...]
    samples: Floats  # [T, axes]
    bone: str = ""  # whose transform it is, if it is one

    @property
    def kind(self) -> str:
        return self.path.rpartition(".")[2]


def sample_channels(
    armature: Object, actions: Iterable[Action], frames: Sequence[int], wanted: Collection[str] | None
) -> tuple[dict[str, Channel], dict[str, Floats]]:
    """By path, what these actions animate, with the NLA's layers mixed. And by bone, the poses [T, 4, 4].

    If only some bones are `wanted`, those that have no bearing on them are not evaluated.
    """
    curves: dict[str, dict[int, FCurve]] = {}
    for curve in (curve for action in actions for curve in curves_of(action) if not curve.mute):
        curves.setdefault(curve.data_path, {}).setdefault(curve.array_index, curve)
    keyed = {name for path in curves for name in BONE_IN_PATH.findall(path)}
    with stand_in(armature, wanted and {*wanted, *keyed}, animated=True) as (double, graph):
        bones = double.pose.bones
        names = bones.keys()
        transforms = {
            f"{bone.path_from_id()}.{kind}": (at, kind) for at, bone in enumerate(bones) for kind in WIDTHS
        }
        kinds = {transforms[path][1] for path in curves.keys() & transforms}
        widths = {"matrix": 16} | {kind: WIDTHS[kind] for kind in kinds}
        tables = {
            kind: np.empty((len(frames), len(bones), width), np.float32) for kind, width in widths.items()
        }
        others: dict[str, list[Floats]] = {
            path: [] for path in curves if path not in transforms and drives(armature, path)
        }
        for row, frame in enumerate(frames):
            graph.scene.frame_set(frame)
            shown = double.evaluated_get(graph)
            for kind, table in tables.items():
                shown.pose.bones.foreach_get(kind, table[row].ravel())
            for path, values in others.items():
                value = shown.path_resolve(path)  # a menu's is a word, and its curve holds the number
                values.append(
                    np.array(curves[path][0].evaluate(frame) if isinstance(value, str) else value, float)
                )
    channels = {}
    for path, own in curves.items():
        if path in transforms:
            at, kind = transforms[path]
            axes = tuple(range(4) if kind == "rotation_quaternion" else sorted(own))
            channels[path] = Channel(path, axes, tables[kind][:, at, axes].astype(float), names[at])
        elif path in others:
            samples = np.reshape(others[path], (len(frames), -1))
            for axis in own.keys() & range(samples.shape[1]):
                channels[f"{path}[{axis}]"] = Channel(path, (axis,), samples[:, [axis]])
    poses = tables["matrix"].reshape(len(frames), -1, 4, 4).transpose(1, 0, 3, 2).astype(float)
    return channels, dict(zip(names, poses, strict=True))


def stacked(channels: Sequence[Channel]) -> Floats:
    """[channels, 4, T], with no quaternion flipping its sign between frames."""
    samples = np.zeros((len(channels), 4, len(channels[0].samples)))
    for rows, channel in zip(samples, channels, strict=True):
        rows[: len(channel.axes)] = channel.samples.T
        if channel.kind == "rotation_quaternion":
            rows[:, 1:] *= (-1.0) ** ((rows[:, 1:] * rows[:, :-1]).sum(0) < 0).cumsum()
    return samples


def new_curves(action: Action, channel: Channel) -> list[FCurve]:
    group = channel.bone or channel.path.partition('bones["')[2].partition('"]')[0] or "Object"
    return [new_curve(action, channel.path, axis, group) for axis in channel.axes]


def write_keys(curves: Sequence[FCurve], splines: Splines, row: int, start: int) -> None:
    """In place of those that the curves have. One that does not move gets a single key."""
    places = np.flatnonzero(splines.keys[row])
    gaps = np.diff(places) / 3
    for curve, samples, slopes in zip(curves, splines.samples[row], splines.slopes[row], strict=False):
        kept = len(places) if np.ptp(samples) > splines.stillness[row] else 1
        keys = np.stack([places + start, samples[places]], 1)[:kept]
        ways = np.stack([np.ones(kept), slopes[places[:kept]] * (kept > 1)], 1)
        points: bpy.types.FCurveKeyframePoints = curve.keyframe_points
        points.add(kept - len(points))
        for part, reach in (
            ("co", 0 * places),
            ("handle_left", -np.r_[gaps[0], gaps]),
            ("handle_right", np.r_[gaps, gaps[-1]]),
        ):
            points.foreach_set(part, np.float32(keys + ways * reach[:kept, None]).ravel())
        for part in ("handle_left_type", "handle_right_type"):
            points.foreach_set(part, np.full(kept, ALIGNED, np.int32))
