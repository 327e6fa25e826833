"""Undoing habits that the model learnt from how its captures were made."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from ..core.arrays import Floats, spans
from ..core.clip import Clip
from ..core.rotations import from_6d, from_rotvec, inverse, slerp, to_6d, to_rotvec
from ..core.skeleton import SIDES
from .features import HUMAN

ARM_BIAS = np.radians(8)  # CMU's T-pose holds the arms this far below level, so hanging arms stand out
LEG_BIAS = np.radians(2)  # clothed legs are thicker than markers, and would brush
KNEE_BIAS = np.radians(8)  # captured knees never quite straighten
ANKLE_RANGE = np.radians([(-50, -30, -45), (65, 30, 45)])  # lost markers turn a few captured feet over
FLAT = 0.3  # the area between a rotation's two columns, which should be 1


def mended(features: Floats) -> Floats:
    """Torn between two twists, the model writes their mean, which is no rotation and makes the bone flip.

    Those frames are filled in from their neighbours.
    """
    features = features.copy()
    pairs = features[:, HUMAN.columns["rotations"]].reshape(len(features), -1, 6)
    flat = np.linalg.norm(np.cross(pairs[..., :3], pairs[..., 3:]), axis=-1) < FLAT
    for bone, doubtful in enumerate(maximum_filter1d(flat, 5, axis=0).T):
        for span in spans(doubtful):
            ends = from_6d(pairs[[max(span.start - 1, 0), min(span.stop, len(pairs) - 1)], bone])
            shares = np.linspace(0, 1, span.stop - span.start + 2)[1:-1]
            pairs[span, bone] = to_6d(slerp(ends[0], ends[1], shares))
    features[:, HUMAN.columns["rotations"]] = pairs.reshape(len(features), -1)
    return features


def as_shown(features: Floats) -> Floats:
    """With the joints where the rotations put them. The model's own positions can show a punch they lack."""
    features = mended(features)
    in_place = features * (np.arange(HUMAN.width) >= HUMAN.columns["step"].stop)
    joints = HUMAN.decode(in_place).positions[:, HUMAN.placed]
    features[:, HUMAN.columns["positions"]] = joints.reshape(len(features), -1)
    return features


def tidy(clip: Clip) -> Clip:
    """The neck is put halfway between chest and head: captured necks bend one way and their heads back."""
    skeleton, rotations = clip.skeleton, clip.rotations.copy()
    rotations[:, skeleton.index("Neck")] = slerp(clip.turn("Spine2"), clip.turn("Head"), 0.5)
    for side, sign in zip(SIDES, (1, -1), strict=True):
        thigh, shin = (clip.turn(side + name) for name in ("UpLeg", "Leg"))
        bend = np.linalg.norm(to_rotvec(inverse(thigh) @ shin), axis=1)
        share = KNEE_BIAS / 2 / bend.clip(2 * KNEE_BIAS)
        outward = from_rotvec(np.array([0, -sign * LEG_BIAS, 0]))
        rotations[:, skeleton.index(side + "UpLeg")] = slerp(thigh, shin, share) @ outward
        rotations[:, skeleton.index(side + "Leg")] = slerp(shin, thigh, share) @ outward
        ankle = to_rotvec(inverse(shin) @ clip.turn(side + "Foot")).clip(*ANKLE_RANGE)
        rotations[:, skeleton.index(side + "Foot")] = shin @ from_rotvec(ankle)
        arm = skeleton.below(side + "Arm")
        hanging = (-sign * clip.turn(side + "Arm")[:, 2, 0]).clip(0)
        rotations[:, arm] = rotations[:, arm] @ from_rotvec(hanging[:, None, None] * (0, sign * ARM_BIAS, 0))
    return HUMAN.pose(rotations, clip.path("Hips"), clip.contacts)
