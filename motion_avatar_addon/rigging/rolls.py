"""Bone rolls for an animator: every joint bends about its own X, and the two sides mirror each other."""

import numpy as np

from ..core.arrays import FORWARD, LEFT, UP, Floats, unit
from ..core.skeleton import CHAINS, LEGS, MIRROR, Skeleton

BIAS = 0.25  # the sine of a bend that counts as much as the usual hinge does


def z_axes(skeleton: Skeleton) -> Floats:
    """[J, 3] each bone's Z, the way that its tip moves in a turn about +X. The skeleton faces -Y."""
    axes = np.zeros_like(skeleton.heads)
    for name in CHAINS:
        mirror = MIRROR if name.startswith("Right") else 1
        bones = skeleton.chain(name)
        directions = unit(skeleton.tails[bones] - skeleton.heads[bones]) * mirror
        hinge = _hinge(name, directions) if bones else LEFT
        for bone, direction in zip(bones, directions, strict=True):
            hinge = unit(hinge - direction * (hinge @ direction))
            axes[bone] = np.cross(hinge, direction) * mirror
    return axes


def _hinge(chain: str, directions: Floats) -> Floats:
    """The X of a chain on the left or in the middle."""
    if chain in LEGS:
        bend = np.cross(*directions[:2])
        sprawls = abs(bend[1]) > max(BIAS, 0.6 * abs(bend[0]))
        return bend * np.sign(bend[1]) if sprawls else bend * np.sign(bend[0]) + BIAS * LEFT
    if chain.endswith("Arm"):
        return np.cross(directions[1], directions[2] + BIAS * FORWARD)
    if chain.endswith("Wing"):
        return np.cross(directions[0], UP + BIAS * LEFT)
    if chain.startswith(("Left", "Right")):  # a finger curls towards a palm that faces down or in
        return np.cross(directions[0], -UP - LEFT * abs(directions[0, 2]))
    return LEFT
