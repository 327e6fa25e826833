"""Inverse kinematics for limbs. Arrays share any leading axes, such as frames and legs."""

import numpy as np

from .arrays import Floats, unit
from .rotations import between, rotate

STRAIGHTEST = 0.9995  # of its length that a limb stretches to


def two_bone_turns(
    hip: Floats, knee: Floats, ankle: Floats, goal: Floats, bend: Floats
) -> tuple[Floats, Floats]:
    """The turns of the upper and the lower bone that bring `ankle` as near to `goal` as it reaches.

    The knee keeps pointing where it did. `bend` is added to it, and so decides for a straight limb.
    """
    upper, lower, distance = (
        np.linalg.norm(span, axis=-1, keepdims=True) for span in (knee - hip, ankle - knee, goal - hip)
    )
    distance = distance.clip(np.abs(upper - lower) + 0.05 * upper, STRAIGHTEST * (upper + lower))
    line, new_line = unit(ankle - hip), unit(goal - hip)
    pole = knee - hip + 0.1 * upper * bend
    pole = rotate(between(line, new_line), unit(pole - line * (pole * line).sum(-1, keepdims=True)))
    along = (upper**2 - lower**2 + distance**2) / (2 * distance)
    new_knee = hip + new_line * along + pole * np.sqrt((upper**2 - along**2).clip(0))
    upper_turn = between(knee - hip, new_knee - hip)
    return upper_turn, between(
        rotate(upper_turn, ankle - knee), hip + new_line * distance - new_knee
    ) @ upper_turn
