"""Values over frames, which lie along the first axis."""

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from .arrays import Bools, Floats, ramp, spans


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


def across_gaps(values: Floats, known: Bools, reach: float = np.inf, momentum: float = 0) -> Floats:
    """The known values, carried into each gap from its ends. It is how two motions are made to meet.

    They fade to zero within `reach` frames, or else go straight across. Their pace lasts `momentum` frames.
    """
    filled = values * known.reshape(-1, *[1] * (values.ndim - 1))
    for gap in spans(~known):
        ends = [(end, way) for end, way in ((gap.start - 1, 1), (gap.stop, -1)) if 0 <= end < len(known)]
        width = gap.stop - gap.start + 1 if len(ends) == 2 else np.inf
        for end, way in ends:
            away = way * (np.arange(gap.start, gap.stop) - end)
            share = 1 - away / width if reach == np.inf else ramp(away, min(reach, width), 0)
            filled[gap] += np.multiply.outer(share, values[end])
            if momentum and 0 <= end - way < len(known) and known[end - way]:
                coasting = away * (1 - away / min(3 * momentum, width)).clip(0) ** 2
                filled[gap] += np.multiply.outer(coasting, values[end] - values[end - way])
    return filled
