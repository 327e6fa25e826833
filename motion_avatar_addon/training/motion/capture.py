"""Cleaning one motion capture file into a clip on the standard skeleton."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...core.arrays import Bools
from ...core.clip import Clip
from ...core.rotations import from_6d, inverse, to_6d
from ...core.skeleton import SIDES, Skeleton
from ...motion.features import FPS, HUMAN
from ...motion.grounding import grounded
from ...retarget.carry import transfer

DAZ_LIMBS = {("Shldr", "ForeArm", "Hand"): (1, 0, 0), ("Thigh", "Shin", "Foot"): (0, 0, -1)}


def clean(capture: Clip) -> Clip:
    """The capture at FPS on a level floor, with steady wrists and with foot contacts."""
    if "lShldr" in capture.skeleton.names:
        capture = replace(capture, skeleton=_straighten_daz(capture.skeleton))
    clip = transfer(capture if round(capture.fps) == FPS else capture.resample(FPS), HUMAN.skeleton)
    rotations = clip.rotations.copy()
    for side in SIDES:
        wrist = to_6d(inverse(clip.turn(side + "ForeArm")) @ clip.turn(side + "Hand"))
        steady = from_6d(gaussian_filter1d(wrist, 1.5, axis=0))
        rotations[:, clip.skeleton.index(side + "Hand")] = clip.turn(side + "ForeArm") @ steady
    return grounded(rotations, clip.path("Hips"))


def glitches(clip: Clip) -> Bools:
    """Frames after which a trunk or limb bone turns over 90 degrees, or the hips jump over 50 cm."""
    bones = [bone for bone in HUMAN.turned if not clip.skeleton.names[bone].endswith(("Hand", "Foot"))]
    traces = (clip.rotations[1:, bones] * clip.rotations[:-1, bones]).sum((-1, -2))
    jumps = np.linalg.norm(np.diff(clip.path("Hips"), axis=0), axis=1)
    return np.append((traces < 1).any(1) | (jumps > 0.5), False)


def _straighten_daz(skeleton: Skeleton) -> Skeleton:
    """The Daz conversion of CMU copies rotations onto bent limbs, which adds 17 degrees to every elbow."""
    heads = skeleton.heads.copy()
    for prefix, sign in (("l", 1), ("r", -1)):
        for limb, direction in DAZ_LIMBS.items():
            joints = [skeleton.index(prefix + name) for name in limb]
            reach = np.linalg.norm(np.diff(heads[joints], axis=0), axis=1).cumsum()
            heads[joints[1:]] = heads[joints[0]] + reach[:, None] * direction * (sign, 1, 1)
    return replace(skeleton, heads=heads)
