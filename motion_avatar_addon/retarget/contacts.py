"""When each foot is planted."""

import numpy as np
from scipy.ndimage import find_objects, label, uniform_filter1d

from ..core.arrays import Bools, Floats

SHORTEST_LIFT = 0.12  # seconds
FLIGHT_HEIGHT = 0.035  # leg lengths
RESTING, RUNNING = 0.2, 2.2  # leg lengths a second, of a foot and of the hips
LONGEST_SLIDE = 0.3  # leg lengths


def spans(mask: Bools) -> list[slice]:
    """The runs of true values."""
    return [span for (span,) in find_objects(label(mask)[0])]


def planted(contacts: Floats, balls: Floats, clearances: Floats, speed: Floats, fps: float) -> Bools:
    """[T, feet], from the model's contacts [T, feet, 2] and the geometry, in leg lengths.

    Someone who is neither running nor in the air always has a foot down, whatever the contacts say.
    """
    slips, above_lowest = _slips(balls, fps), clearances - clearances.min(1, keepdims=True)
    resting = (uniform_filter1d(slips, round(0.3 * fps), axis=0) < RESTING) & (clearances < 2 * FLIGHT_HEIGHT)
    down = ((contacts.max(-1) > 0.5) | resting) & (above_lowest < 2.5 * FLIGHT_HEIGHT)
    bearing = (slips + 20 * clearances).argmin(1)
    for gap in spans(~down.any(1)):
        height = clearances[gap].min(1)
        if speed[gap].max() < RUNNING and height.max() < 2 * FLIGHT_HEIGHT:
            down[np.arange(len(down))[gap], bearing[gap]] = True
    for foot, path in zip(down.T, balls.swapaxes(0, 1), strict=True):
        for lift in spans(~foot):
            inside = lift.start > 0 and lift.stop < len(foot)
            if inside and lift.stop - lift.start < SHORTEST_LIFT * fps:
                foot[lift] = np.linalg.norm(path[lift.stop] - path[lift.start - 1]) < 0.1
    down[1:] |= down[:-1] & (down[1:].any(1) & ~(down[1:] & down[:-1]).any(1))[:, None]  # both, as they swap
    return down


def break_slides(down: Bools, balls: Floats, fps: float) -> Bools:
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
            supported = np.delete(down[span], foot, axis=1).any(1)
            middle = span.start + int((slips[span, foot] * (0.2 + supported)).argmax())
            start, stop = max(middle - half_step, span.start), min(middle + half_step + 1, span.stop)
            down[start:stop, foot] = False
            pending += [slice(span.start, start), slice(stop, span.stop)]
    return down


def _slips(balls: Floats, fps: float) -> Floats:
    return np.linalg.norm(np.gradient(balls, axis=0), axis=-1) * fps
