"""A clip onto a rig as it stands in the world."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..core.arrays import Floats
from ..core.clip import Clip, headings
from ..core.rotations import about_z, rotate
from ..core.skeleton import Skeleton
from ..core.stance import Stance
from .arms import fit_arms
from .body import Body, measure_body
from .mapping import map_bones
from .planting import plant_feet
from .transfer import transfer

SQUARE = np.radians(1)  # a character this near an axis is meant to face along it
HIP_TWIST = np.radians(35)  # hips turned less than this belong to someone who still faces the same way


def rest_stance(skeleton: Skeleton, vertices: Floats) -> Stance:
    """Under the hips, at the height of the lowest vertex or joint, square to the hips and shoulders."""
    bones = map_bones(skeleton)
    left, right = (
        skeleton.heads[[bones[side + "UpLeg"], bones[side + "Arm"]]].sum(0) for side in ("Left", "Right")
    )
    feet = [
        bone for side in ("Left", "Right") for bone in skeleton.below(skeleton.names[bones[side + "Foot"]])
    ]
    lowest = vertices if len(vertices) else np.concatenate([skeleton.heads[feet], skeleton.tails[feet]])
    x, y, _ = left - right
    heading = float(np.arctan2(y, x))
    square = round(heading / (np.pi / 2)) * np.pi / 2
    heading = square if abs(heading - square) < SQUARE else heading
    return Stance(np.append(skeleton.heads[bones["Hips"], :2], lowest[:, 2].min()), heading)


def retarget(
    clip: Clip,
    skeleton: Skeleton,
    vertices: Floats,
    fps: float,
    pose: Clip | None = None,
    in_place: bool = False,
) -> Clip:
    """`clip` on `skeleton` with planted feet. `vertices` are its skin at rest.

    It starts where the rig stands in the first frame of `pose`, or else at rest.
    """
    rest = rest_stance(skeleton, vertices)
    body = measure_body(rest.skeleton_to_local(skeleton), rest.to_local(vertices))
    moved = plant_feet(fit_arms(transfer(clip.resample(fps), body.skeleton), body), body)
    return (rest if pose is None else _posed_stance(pose, rest)).place(
        _carry(moved, body, in_place), skeleton, rest
    )


def _posed_stance(pose: Clip, rest: Stance) -> Stance:
    bones = map_bones(pose.skeleton)
    hips = bones["Hips"]
    carrier = bones.get("Root", hips)
    turn = pose.rotations[:1, carrier]
    position = pose.positions[0, carrier] + rotate(
        turn[0], pose.skeleton.heads[hips] - pose.skeleton.heads[carrier]
    )
    heading = float(headings(turn, 1)[0])
    if carrier == hips and abs(heading) < HIP_TWIST:
        heading = 0
    return Stance(np.append(position[:2], rest.position[2]), rest.heading + heading)


def _carry(clip: Clip, body: Body, in_place: bool) -> Clip:
    """Start at the origin, and let the root follow the hips over the ground, without their sway."""
    hips, root = body.bones["Hips"], body.bones.get("Root")
    travel = clip.positions[:, hips] * (1, 1, 0)
    positions, rotations = clip.positions - travel[0], clip.rotations.copy()
    travel = _steady(travel - travel[0], 0.2 * clip.fps)
    if root is not None:
        heading = headings(clip.rotations[:, hips], 0.05 * clip.fps)
        rotations[:, root] = about_z(_steady(heading - heading[0], 0.25 * clip.fps))
        positions[:, root] = travel + rotate(rotations[:, root], body.skeleton.heads[root])
    return Clip(clip.skeleton, clip.fps, rotations, positions - in_place * travel[:, None], clip.contacts)


def _steady(values: Floats, frames: float) -> Floats:
    """Smoothed, but keeping the first and last values and the pace at them."""
    margin = int(4 * frames) + 1
    padded = np.pad(values, [(margin, margin)] + [(0, 0)] * (values.ndim - 1), "reflect", reflect_type="odd")
    return gaussian_filter1d(padded, frames, axis=0)[margin:-margin]
