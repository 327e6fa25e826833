"""When each foot is planted. Lengths are in leg lengths, and arrays are [T, feet, ...]."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from ..core.arrays import Bools, Floats, spans

SHORTEST_LIFT = 0.12  # seconds
FLIGHT_HEIGHT = 0.035
RESTING, RUNNING = 0.2, 2.2  # a second, of a foot and of the hips
LONGEST_SLIDE = 0.3


def planted(contacts: Floats, balls: Floats, clearances: Floats, speed: Floats, fps: float) -> Bools:
    """From the model's contacts [T, feet, 2] and the geometry.

    A body that is neither running nor in the air always has half of its feet down, whatever the contacts say.
    """
    # A long foot dips through the floor as it pushes off, which must not make the others look raised.
    lowest = clearances.min(1, keepdims=True)
    floor = np.maximum(lowest, min(np.percentile(lowest, 75), 0))
    slips, above_lowest = _slips(balls, fps), clearances - floor
    slow = uniform_filter1d(slips, max(round(0.3 * fps), 1), axis=0) < RESTING
    half = balls.shape[1] // 2
    # The feet of a long body are far apart, so an error in its pitch leaves some well over the others.
    level = above_lowest < (2.5 if half == 1 else 6) * FLIGHT_HEIGHT
    down = ((contacts.max(-1) > 0.5) | (slow & (clearances < 2 * FLIGHT_HEIGHT))) & level
    down = _borne(down, np.zeros_like(down), balls, clearances, speed, fps)
    for foot, path in zip(down.T, balls.swapaxes(0, 1), strict=True):
        for lift in spans(~foot):
            inside = lift.start > 0 and lift.stop < len(foot)
            if inside and lift.stop - lift.start < SHORTEST_LIFT * fps:
                foot[lift] = np.linalg.norm(path[lift.stop] - path[lift.start - 1]) < 0.1
    return overlapped(down)


def stepped(down: Bools, balls: Floats, clearances: Floats, speed: Floats, fps: float) -> Bools:
    """With a step for each foot that cannot be held. An animal stands on other feet meanwhile."""
    broken = _break_slides(down, balls, fps)
    if down.shape[1] == 2:
        return broken
    return overlapped(_borne(broken, down & ~broken, balls, clearances, speed, fps))


def _borne(down: Bools, barred: Bools, balls: Floats, clearances: Floats, speed: Floats, fps: float) -> Bools:
    """Where a walking body has too few feet down, the slowest and lowest join them, and tend to stay."""
    down, half = down.copy(), down.shape[1] // 2
    costs = _slips(balls, fps) + 20 * clearances + 100 * barred
    pace = (
        speed if half == 1 else np.full_like(speed, np.percentile(speed, 75)).clip(speed / 1.5, speed * 1.5)
    )
    for gap in spans(down.sum(1) < half):
        walking = pace[gap].max() < RUNNING and (half == 1 or speed[gap].min() > RESTING)
        if walking and np.sort(clearances[gap], 1)[:, half - 1].max() < 2 * FLIGHT_HEIGHT:
            for frame in range(gap.start, gap.stop):
                staying = down[max(frame - 1, 0)] * speed[frame] * (half > 1)
                down[frame, (costs[frame] - staying - 1e3 * down[frame]).argsort()[:half]] = True
    return down


def overlapped(down: Bools) -> Bools:
    """Feet that take over land a frame before the others leave."""
    half = down.shape[1] // 2
    down = down.copy()
    for frame in range(1, len(down)):
        if (
            down[frame].sum() >= half > (down[frame] & down[frame - 1]).sum()
            and down[frame - 1].sum() >= half
        ):
            down[frame] |= down[frame - 1]
    return down


def _break_slides(down: Bools, balls: Floats, fps: float) -> Bools:
    """A planted foot that travels too far to be held takes a step where it moves fastest."""
    down, slips = down.copy(), _slips(balls, fps)
    half_step = max(round(0.15 * fps), 1)
    for foot in range(down.shape[1]):
        pending = spans(down[:, foot])
        while pending:
            span = pending.pop()
            if (
                span.stop - span.start < 3
                or np.linalg.norm(np.ptp(balls[span, foot, :2], axis=0)) < LONGEST_SLIDE
            ):
                continue
            supported = np.delete(down[span], foot, axis=1).sum(1) >= down.shape[1] // 2
            middle = span.start + int((slips[span, foot] * (0.2 + supported)).argmax())
            start, stop = max(middle - half_step, span.start), min(middle + half_step + 1, span.stop)
            down[start:stop, foot] = False
            pending += [slice(span.start, start), slice(stop, span.stop)]
    return down


def treadmill(balls: Floats, clearances: Floats, fps: float) -> Floats:
    """[3], the speed at which the ground goes by under motion that was keyed in place, or else zero."""
    low = clearances < FLIGHT_HEIGHT + np.minimum(clearances.min(0), FLIGHT_HEIGHT)
    velocities = (np.diff(balls, axis=0) * (fps, fps, 0))[low[1:] & low[:-1]]
    belt = np.median(velocities, axis=0) if len(velocities) else np.zeros(3)
    return belt * (np.linalg.norm(belt) > RESTING)


def seen_contacts(balls: Floats, heels: Floats, clearances: Floats, speed: Floats, fps: float) -> Floats:
    """[T, feet, 2] for motion that brings none. `heels` are the ankles' heights over those at rest."""
    slow = _slips(balls * (1, 1, 0), fps) < 0.3 + 0.35 * speed[:, None]
    down = slow & (clearances < 2 * FLIGHT_HEIGHT)
    return np.stack([down & (np.abs(heels - clearances) < 0.02), down], -1).astype(float)


def _slips(balls: Floats, fps: float) -> Floats:
    return np.linalg.norm(np.gradient(balls, axis=0), axis=-1) * fps
