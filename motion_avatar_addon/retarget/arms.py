"""Fitting the arms' motion to a body: shoulders that rise with them, and hands that stay out of the hips."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from ..core.arrays import FORWARD, Floats, Ints, unit
from ..core.clip import Clip
from ..core.rotations import from_rotvec, inverse, rotate
from ..core.skeleton import SIDES
from .flesh import neutral_vertices
from .legs import carried
from .puppet import HIPS, Puppet, reposed

SHRUG = 0.3  # of the arm's angle above the horizontal
ARM_RADIUS = 0.04  # in leg lengths
WIDEST = np.radians(35)  # that an arm is swung out


def fit_arms(clip: Clip, puppet: Puppet) -> Clip:
    skeleton, size = puppet.skeleton, puppet.leg_length
    bones = {name: bone for bone, name in enumerate(skeleton.names)}
    if not all(side + name in bones for side in SIDES for name in ("Arm", "ForeArm")):
        return clip
    rotations, surface = clip.rotations.copy(), _trunk(puppet)
    for side, outward in zip(SIDES, (1, -1), strict=True):
        arm, shoulder = bones[side + "Arm"], bones.get(side + "Shoulder")
        forearm = bones[side + "ForeArm"]
        wrist_at_rest = skeleton.head(side + "Hand") if side + "Hand" in bones else skeleton.tails[forearm]
        chest = clip.rotations[:, skeleton.parents[arm if shoulder is None else shoulder]]
        raising = rotate(chest, FORWARD) * outward  # turning about this swings the arm out and up
        elbow, wrist = (
            rotate(inverse(chest), carried(clip, forearm, point) - clip.positions[:, arm]) * (outward, 1, 1)
            for point in (skeleton.heads[forearm], wrist_at_rest)
        )
        trunk = (surface - skeleton.heads[arm]) * (outward, 1, 1)
        hand = wrist + 0.35 * (wrist - elbow)
        needed = np.max([_swing_to_clear(point, trunk, size) for point in (elbow, wrist, hand)], 0)
        swing = gaussian_filter1d(maximum_filter1d(needed, round(0.25 * clip.fps) | 1), 0.12 * clip.fps)
        limb = puppet.family(arm)
        rotations[:, limb] = from_rotvec(raising * swing[:, None])[:, None] @ rotations[:, limb]
        if shoulder is not None:
            lift = SHRUG * (np.arcsin(unit(elbow)[:, 2]) + 0.3).clip(0)
            rotations[:, shoulder] = from_rotvec(raising * lift[:, None]) @ rotations[:, shoulder]
    return reposed(clip, rotations)


def _trunk(puppet: Puppet) -> Floats:
    """The skin from the thighs to the chest, in the neutral pose, without the arms and what they hold."""
    shares = np.isin(
        puppet.skin.bones, [HIPS, *puppet.chains["Spine"].bones, *(leg.thigh for leg in puppet.legs)]
    )
    return neutral_vertices(puppet)[(puppet.skin.weights * shares).sum(1) > 0.6]


def _swing_to_clear(points: Floats, trunk: Floats, leg_length: float) -> Floats:
    """The angle that takes each point of a hanging arm out of the trunk. All from the shoulder, +X out."""
    cell, radius = 0.05 * leg_length, ARM_RADIUS * leg_length
    cells = 48  # a side view of the trunk, holding how far out it reaches

    def place(values: Floats) -> tuple[Ints, ...]:
        return tuple((values[:, 1:] / cell + cells / 2).astype(int).clip(0, cells - 1).T)

    reach = np.full((cells, cells), -np.inf)
    np.maximum.at(reach, place(trunk), trunk[:, 0])
    reach = maximum_filter1d(reach, 3, axis=1)
    drop = -points[:, 2]
    depth = (reach[place(points)] + radius - points[:, 0]).clip(0)
    return np.arctan2(depth, drop).clip(max=WIDEST) * (drop > 0.2 * leg_length)
