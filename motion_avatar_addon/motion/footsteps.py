"""A counted number of footsteps, made from one stride of a gait. The model cannot count."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import find_peaks

from ..core.arrays import Bools, Floats, ramp
from .editing import mismatches, mixed, rate_columns, resampled
from .layout import Layout

RAMP = 8  # frames to get going, and to stop
LAST_STEP = 0.62  # of a full one. The feet stay apart, since closing them would be one more step
SETTLING = 8  # frames in which the rest of the body comes to stand
LEAST_STRIDE = 0.12  # by which the gap between the feet has to vary


@dataclass(frozen=True)
class Stride:
    """A cycle that closes, from the frame at which `gap` is greatest."""

    features: Floats
    gap: Floats  # by how much the left foot is ahead, or for a sidestep how far apart the feet are
    sideways: bool
    cost: float


def best_stride(layout: Layout, features: Floats, gap: Floats, sideways: bool) -> Stride | None:
    """Of the take's cycles, the one that closes best and is among its longest."""
    peaks = find_peaks(gap, prominence=max(0.4 * float(np.ptp(gap)), LEAST_STRIDE), distance=5)[0]
    if len(peaks) < 2:
        return None
    starts, stops = peaks[:-1], peaks[1:]
    reaches = np.array([gap[[a, b]].min() - gap[a:b].min() for a, b in zip(starts, stops, strict=True)])
    costs = mismatches(layout, features[starts], features[stops]).diagonal() + 1 - reaches / np.ptp(gap)
    costs += ((stops - starts) / 36 - 1).clip(0)  # it holds a pause
    start, stop = starts[costs.argmin()], stops[costs.argmin()]
    shares = np.linspace(-0.5, 0.5, stop - start, endpoint=False)
    cycle = features[start:stop] - np.outer(shares, features[stop] - features[start])
    cycle[:, layout.columns["turn"]] -= cycle[:, layout.columns["turn"]].mean()
    return Stride(cycle, gap[start:stop], sideways, float(costs.min()))


def paced(
    layout: Layout, stride: Stride, count: int, stance: Floats, gap: float, rest: Floats, free: Bools
) -> Floats:
    """`count` footsteps from the pose `stance`, whose feet have this gap, to a halt.

    A sidestep counts once for both feet. `rest` is a standing pose, which the `free` columns end in.
    """
    cycle, turning_point = len(stride.gap), int(stride.gap.argmin())
    closing, opening = stride.gap[:turning_point], stride.gap[turning_point:]
    closed, opened = int((closing > gap).sum()), turning_point + int((opening < gap).sum())
    if stride.sideways:
        start, stop = opened - 1, count * cycle + min(closed + 1, turning_point)
    else:
        cycles, half = divmod(count + (gap < 0), 2)  # a foot falls wherever the gap is least or greatest
        start, stop = (opened if gap < 0 else closed) - 1, cycles * cycle + half * turning_point
    start = max(start, 0)

    moving = max(stop - start, 2) + RAMP
    frames = np.arange(2 + moving + SETTLING) - 2.0
    rates = np.minimum(ramp((frames + 1) / RAMP), ramp((moving - frames) / RAMP))
    times = start + (stop - start) * np.cumsum(rates) / rates.sum()
    gait = resampled(layout, np.tile(stride.features, (stop // cycle + 2, 1)), times)

    share = 1 - (1 - LAST_STEP * (not stride.sideways)) * ramp((frames - moving + RAMP + 4) / (RAMP + 2))
    halted = mixed(rest[None], gait, share)
    halted[:, free] = mixed(halted, rest[None], ramp((frames - moving + 6) / (SETTLING + 4)))[:, free]
    result = mixed(stance[None], halted, ramp(frames / (RAMP - 1)))
    travel, contacts = rate_columns(layout), layout.columns["contacts"]
    result[:, travel] = gait[:, travel] * share[:, None] ** 2
    lifted = ramp(frames / 2) * ramp((moving - 2 - frames) / 3)
    result[:, contacts] = mixed(rest[None], gait, lifted)[:, contacts]
    return result
