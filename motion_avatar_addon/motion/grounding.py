"""Standing a person's clip on the floor, and finding when the feet are down."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..core.arrays import Floats
from ..core.clip import Clip
from .features import FPS, HUMAN


def grounded(rotations: Floats, hips: Floats) -> Clip:
    """A clip at FPS on the standard skeleton, raised or lowered to the floor, with its contacts."""
    floor = np.percentile(_clearances(HUMAN.pose(rotations, hips))[:, 1:].min(1), 15)
    clip = HUMAN.pose(rotations, hips - (0, 0, floor))
    return replace(clip, contacts=_contacts(clip))


def _clearances(clip: Clip) -> Floats:
    """Each joint's height over where it would be if it rested on the floor."""
    return clip.positions[..., 2] - np.minimum(clip.skeleton.heads[:, 2], 0.08)


def _contacts(clip: Clip) -> Floats:
    """A heel or ball is down when it is low and slow. Captured feet slide more the faster the body goes."""
    speeds = np.linalg.norm(np.gradient(clip.positions, axis=0), axis=-1) * FPS
    limit = 0.25 + 0.3 * gaussian_filter1d(speeds[:, clip.skeleton.index("Hips")], 3)[:, None]
    down = (speeds[:, HUMAN.feet] < limit) & (_clearances(clip)[:, HUMAN.feet] < 0.07)
    return down.reshape(len(clip), -1, 2).astype(float)
