"""Smoothing of values over frames, which lie along the first axis."""

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from ..core.arrays import Bools, Floats


def between_keys(values: Floats, known: Bools) -> Floats:
    """Keep the known frames, ease between them, and hold the first and last."""
    frames = np.flatnonzero(known)
    if len(frames) < 2:
        return np.zeros_like(values) + values[frames].sum(0)
    return PchipInterpolator(frames, values[frames])(np.arange(len(values)).clip(frames[0], frames[-1]))


def envelope(values: Floats, fps: float, seconds: float = 0.12) -> Floats:
    """A smooth curve that is nowhere under `values`."""
    radius = max(round(seconds * fps), 1)
    return gaussian_filter1d(maximum_filter1d(values, 2 * radius + 1), radius / 2, radius=radius)


def steady(values: Floats, frames: float) -> Floats:
    """Smoothed, but keeping the first and last values and the pace at them."""
    margin = int(4 * frames) + 1
    padded = np.pad(values, [(margin, margin)] + [(0, 0)] * (values.ndim - 1), "reflect", reflect_type="odd")
    return gaussian_filter1d(padded, frames, axis=0)[margin:-margin]
