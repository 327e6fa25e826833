"""Cutting, joining and retiming features [T, width] of any layout."""

from collections.abc import Callable
from functools import reduce

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from ..core.arrays import Bools, Floats, Ints, ramp
from .layout import Layout

MARGIN = 4  # frames that a cut leaves at either end
EVENT, DOUBTFUL = 0.4, (0.15, 0.6)  # how far a peak stands out, as a share of its signal's range
DAWDLING_COST = 0.006  # for each frame of a stretch that is repeated, in the units of `size`
_RATES = ("turn", "step", "climb", "foot_steps")  # columns that hold the change to the next frame


def mixed(first: Floats, second: Floats, weights: Floats) -> Floats:
    return first + weights[:, None] * (second - first)


def rate_columns(layout: Layout) -> Bools:
    return layout.mask(_RATES)


def scaled(layout: Layout, features: Floats) -> Floats:
    """In units in which the length of a difference is its root mean square over the layout's scales."""
    scales = np.repeat([layout.scales[name] for name in layout.widths], list(layout.widths.values()))
    return features / (scales * np.sqrt(layout.width))


def size(layout: Layout, differences: Floats) -> Floats:
    return np.linalg.norm(scaled(layout, differences), axis=-1)


def roughness(layout: Layout, takes: Floats) -> Floats:
    """The worst change of pace in each take [N, T, width]."""
    return size(layout, np.diff(takes[:, ::2], 2, axis=1)).max(1)


def rewound(layout: Layout, features: Floats) -> Floats:
    """Played backwards."""
    return features[..., ::-1, :] * np.where(rate_columns(layout), -1, 1)


def resampled(layout: Layout, features: Floats, times: Floats) -> Floats:
    """At these frames, which need not be whole. It covers the same ground and turns as far."""
    frames, rates = np.arange(len(features)), rate_columns(layout)
    totals = features.copy()
    totals[:, rates] = np.cumsum(features[:, rates], 0) - features[:, rates]
    result = CubicSpline(frames, totals)(np.clip(times, 0, frames[-1]))
    changes = np.diff(result[:, rates], axis=0)
    result[:, rates] = np.concatenate([changes, changes[-1:]])
    return result


def varied(layout: Layout, features: Floats, swing: float, haste: float) -> Floats:
    """With its quick movements this much wider, and played this much faster."""
    steady = gaussian_filter1d(features, 3, axis=0, mode="nearest")
    times = np.linspace(0, len(features) - 1, round(len(features) / haste))
    return resampled(layout, steady + swing * (features - steady), times)


def softened(features: Floats, start: int, stop: int, width: float = 1.2) -> Floats:
    """Smoothed over this range, and less and less for a few frames on either side."""
    frames = np.arange(len(features))
    weights = ramp((frames - start) / MARGIN + 1) * ramp((stop - frames) / MARGIN + 1)
    return mixed(features, gaussian_filter1d(features, width, axis=0, mode="nearest"), weights)


def seam(first: Floats, second: Floats) -> Floats:
    """How far the start of `second` is from where `first` was going."""
    return second[0] - first[-1] - (first[-1] - first[-2] + second[1] - second[0]) / 2


def spliced(first: Floats, second: Floats) -> Floats:
    """End to end, each giving way by half of the difference between them."""
    whole = np.concatenate([first, second])
    offsets = np.arange(len(whole)) - len(first) + 0.5
    whole += np.outer(-np.sign(offsets) * (1 - ramp(0.5 + np.abs(offsets) / 12)), seam(first, second))
    return softened(whole, len(first), len(first) - 1, 0.8)


def mismatches(layout: Layout, first: Floats, second: Floats) -> Floats:
    """[A, B]: how unlike each frame of one is to each of the other, with those just before and after."""

    def described(features: Floats) -> Floats:
        padded = np.pad(scaled(layout, features), ((2, 2), (0, 0)), mode="edge")
        return np.concatenate([padded[:-4], padded[2:-2], padded[4:]], 1) / np.sqrt(3)

    a, b = described(first), described(second)
    return np.sqrt((np.square(a).sum(1)[:, None] + np.square(b).sum(1) - 2 * a @ b.T).clip(0))


def cheapest(costs: Floats) -> tuple[int, int]:
    row, column = divmod(int(costs.argmin()), costs.shape[1])
    return row, column


def looped(layout: Layout, features: Floats, frames: int) -> Floats:
    """Lengthened to this many frames by repeating a long stretch whose ends are alike."""
    own = np.arange(len(features))
    lengths, near_an_end = own - own[:, None], (own < 2) | (own > len(own) - 3)
    costs = mismatches(layout, features, features) - 0.05 * np.log(lengths.clip(1))
    start, stop = cheapest(
        costs + 10 * (lengths < min(10, len(own) // 2)) + near_an_end + near_an_end[:, None]
    )
    cycle = spliced(features[start:stop], features[start:stop])[(stop - start) // 2 :][: stop - start]
    whole = [features[: (start + stop) // 2], *[cycle] * (frames // len(cycle) + 1)]
    return np.concatenate(whole)[:frames]


def main_movement(layout: Layout, features: Floats) -> Floats:
    """[T]: the pose along the axis on which it varies most, rising from where it starts."""
    poses = scaled(layout, features)[:, ~rate_columns(layout)]
    values = np.linalg.svd(poses - poses.mean(0), full_matrices=False)[0][:, 0]
    return values * (1 if 2 * values[0] < values.min() + values.max() else -1)


def events(signal: Floats, share: float = EVENT) -> Ints:
    """The frames of a signal's peaks. One that is cut off by an end counts."""
    padded = np.pad(signal, 1, constant_values=signal.min())
    return find_peaks(padded, prominence=max(share * float(np.ptp(signal)), 1e-6))[0] - 1


def doubt(signal: Floats) -> float:
    """How hard its events are to count: there are none, or some are faint, or cut off."""
    faint, clear = (len(events(signal, share)) for share in DOUBTFUL)
    level = (signal - signal.min()) / (np.ptp(signal) + 1e-9)
    return faint - clear + 3 * (not clear) + float(level[:2].max() + level[-2:].max())


def recounted(
    layout: Layout, features: Floats, signal: Floats, count: int, join: Callable[[Floats, Floats], Floats]
) -> Floats:
    """With exactly `count` of the signal's events: a stretch that holds one is repeated, or some are cut."""
    frames = np.arange(len(features))
    peaks = events(signal).clip(MARGIN + 1, len(features) - MARGIN - 1)
    if len(peaks) == count:
        return features
    if not len(peaks):
        return reduce(join, [features] * count)
    passed = np.searchsorted(peaks, frames, "right")
    level = (signal - signal.min()) / np.ptp(signal)
    lengths = frames - frames[:, None]
    unfit = 2 * (level - 0.15).clip(0) + 100 * ((frames < MARGIN) | (frames > len(features) - MARGIN))
    costs = mismatches(layout, features, features) + unfit + unfit[:, None] + 10 * (lengths < MARGIN)
    costs += DAWDLING_COST * lengths
    start, stop = cheapest(costs + 1000 * (passed - passed[:, None] != max(len(peaks) - count, 1)))
    if len(peaks) > count:
        return join(features[:start], features[stop:])
    return reduce(
        join, [features[:stop], *[features[start:stop]] * (count - len(peaks) - 1), features[start:]]
    )
