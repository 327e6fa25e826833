"""Changes to a motion's features: tempo, length, turning and joining. `settling` then mends the feet."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline

from ...core.arrays import Floats, ramp
from ...core.clip import forward_kinematics
from ...core.rotations import between
from ...core.skeleton import Skeleton
from ...motion.animal.features import ANIMAL, BONES
from ...motion.layout import FPS

COLUMNS = ANIMAL.columns
RATES = np.r_[COLUMNS["turn"], COLUMNS["step"], COLUMNS["climb"]]  # changes from one frame to the next
SCALES = np.concatenate([np.full(width, ANIMAL.scales[name]) for name, width in ANIMAL.widths.items()])
OVERLAP = 10  # frames in which one action becomes the next

# A bone's bend into a turn of one radian a second.
BENDS = {"Spine": 0.05, "Spine1": 0.07, "Spine2": 0.07, "Neck": 0.12, "Neck1": 0.1, "Head": 0.14}
BENDS |= {f"Tail{number}": -0.09 for number in range(1, 10)}


def played(features: Floats, cyclic: bool, frames: int, tempo: float, start: float = 0.0) -> Floats:
    """That many frames from `start` on, `tempo` times as fast. What does not repeat holds its ends."""
    last = len(features) - 1
    times = start + tempo * np.arange(frames)
    result = CubicSpline(np.arange(last + 1), features)(times % last if cyclic else times.clip(0, last))
    moving = cyclic | ((times >= 0) & (times < last))
    result[:, RATES] *= tempo * moving[:, None]
    return result


def swelled(features: Floats, size: float) -> Floats:
    """A cycle whose swings and strides are `size` times as large."""
    result = features.mean(0) + (features - features.mean(0)) * size
    result[:, COLUMNS["step"]] = features[:, COLUMNS["step"]] * size
    result[:, COLUMNS["contacts"]] = features[:, COLUMNS["contacts"]]
    return result


def steered(features: Floats, rates: Floats, bank: float) -> Floats:
    """Turning left by `rates` [T] radians a second, bent along the curve and banked by `bank` times that."""
    result = features.copy()
    result[:, COLUMNS["turn"]] += rates[:, None] / FPS
    for bone, bend in BENDS.items():
        result[:, COLUMNS["rotations"].start + 3 * BONES.index(bone) + 2] += bend * rates
    cosine, sine = np.cos(bank * rates)[:, None], np.sin(bank * rates)[:, None]
    x, z = (COLUMNS["hips"].start + np.array([0, 3]) + axis for axis in (0, 2))
    result[:, x] = cosine * features[:, x] + sine * features[:, z]
    result[:, z] = cosine * features[:, z] - sine * features[:, x]
    return result


def streamlined(features: Floats, source: Skeleton, target: Skeleton) -> Floats:
    """In air or water, the trunk, tail and legs take the source's directions, however the target stands."""
    clip = ANIMAL.decode(features, target)
    rotations = clip.rotations.copy()
    for chain in ("Spine", "Tail", *target.legs):
        for ours, theirs in zip(target.chain(chain), source.chain(chain), strict=False):
            directions = target.tails[ours] - target.heads[ours], source.tails[theirs] - source.heads[theirs]
            rotations[:, ours] = rotations[:, ours] @ between(*directions)
    positions = forward_kinematics(target, rotations, {target.index("Hips"): clip.path("Hips")})
    posed = ANIMAL.encode(replace(clip, rotations=rotations, positions=positions))
    posed[:, RATES], posed[:, COLUMNS["height"]] = features[:, RATES], features[:, COLUMNS["height"]]
    return posed


def joined(first: Floats, second: Floats, slack: int = 0, overlap: int = OVERLAP) -> tuple[Floats, int]:
    """One motion fading into the other, and the frame where they meet.

    Up to `slack` frames are dropped from the start of `second`, so that its stride falls in with `first`'s.
    """
    leaving = first[-overlap:]
    gaps = [(((second[skip : skip + overlap] - leaving) / SCALES) ** 2).sum() for skip in range(slack + 1)]
    second = second[int(np.argmin(gaps)) :]
    share = ramp(np.linspace(0, 1, overlap + 2)[1:-1])[:, None]
    fade = leaving * (1 - share) + second[:overlap] * share
    return np.concatenate([first[:-overlap], fade, second[overlap:]]), len(first) - overlap // 2


def entered(features: Floats, frames: int) -> Floats:
    """A held posture, such as sitting, reached from a square stand in that many frames."""
    stand = np.zeros(ANIMAL.width)
    stand[COLUMNS["hips"]], stand[COLUMNS["contacts"]] = (1, 0, 0, 0, 1, 0), features[0, COLUMNS["contacts"]]
    wings = COLUMNS["rotations"].start + np.flatnonzero(np.repeat(["Wing" in bone for bone in BONES], 3))
    stand[wings] = features[0, wings]  # neutral wings are spread
    return joined(np.tile(stand, (frames + 3, 1)), features, overlap=frames)[0]
