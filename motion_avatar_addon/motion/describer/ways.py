"""Which way a stretch of motion goes and turns. It is measured, in legs and degrees, and not learnt."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from ...core.arrays import Floats
from ..layout import FPS
from ..steering import STEP, TURN, WAYS

SLOWEST = 0.12  # legs a second
STEP_ASIDE, LEAP = 0.25, 0.4
STAYING = "on the spot"
BEND, ABOUT, CIRCLE = 45, 135, 270
SHARP = 0.65  # of a bend falls within two seconds, or else it is a curve
CHANGE = 1.5 * FPS  # frames' worth of evidence that a new course needs, lest a sway count as one
WORDS = {"forward": "forward", "backward": "backward", "left": "to the left", "right": "to the right"}


@dataclass(frozen=True)
class Way:
    says: str
    name: str
    frames: int


def runs(scores: Floats, cost: float) -> list[tuple[int, int, int]]:
    """(choice, start, stop) along the best path through scores [T, choices], where a change costs this."""
    best, came_from = np.zeros(scores.shape[1]), np.zeros(scores.shape, int)
    for time, row in enumerate(scores):
        came_from[time] = np.where(best >= best.max() - cost, np.arange(len(best)), best.argmax())
        best = np.maximum(best, best.max() - cost) + row
    found, choice, stop = [], int(best.argmax()), len(scores)
    for time in reversed(range(len(scores))):
        if not time or came_from[time, choice] != choice:
            found.append((choice, time, stop))
            choice, stop = int(came_from[time, choice]), time
    return found[::-1]


def path(features: Floats) -> list[Way]:
    """One for each course that a gait takes in turn."""
    velocity = uniform_filter1d(features[:, STEP], FPS // 2, axis=0, mode="nearest") * FPS
    along = (
        velocity @ np.array([*WAYS.values()]).T / np.linalg.norm(velocity, axis=1, keepdims=True).clip(0.3)
    )
    parts = [(list(WAYS)[way], features[start:stop]) for way, start, stop in runs(along, CHANGE)]
    return [_course(way, part) for way, part in parts]


def leap(features: Floats) -> list[Way]:
    gone = np.array([*WAYS.values()]) @ features[:, STEP].sum(0)
    way, heading = list(WAYS)[gone.argmax()], _heading(features)
    if abs(heading[-1]) > ABOUT:
        return [Way(f"and turns {turn(features)[0].says}", "turn", len(features))]
    return [Way(WORDS[way], way, len(features)) if gone.max() > LEAP else Way("", "", len(features))]


def turn(features: Floats) -> list[Way]:
    heading = _heading(features)
    if abs(heading[-1]) < max(float(np.ptp(heading)), BEND) / 2:
        return [Way("", "", len(features))]
    side = _side(heading)
    return [
        Way(f"around to the {side}" if abs(heading[-1]) > ABOUT else f"to the {side}", side, len(features))
    ]


def _course(way: str, features: Floats) -> Way:
    frames, heading = len(features), _heading(features)
    turned, side = abs(heading[-1]), _side(heading)
    if features[:, STEP].sum(0) @ WAYS[way] < min(SLOWEST * frames / FPS, STEP_ASIDE):
        return Way(STAYING if turned < BEND else f"{STAYING} and turns {side}", "", frames)
    if way in ("left", "right"):
        return Way(f"sideways {WORDS[way]}", f"sideways {way}", frames)
    sharp = np.ptp(np.lib.stride_tricks.sliding_window_view(heading, min(2 * FPS, frames)), axis=1).max()
    if turned > CIRCLE and sharp < SHARP * CIRCLE:
        words, name = f"in a circle to the {side}", f"in a {side} circle"
    elif sharp > ABOUT:
        words, name = "and turns around", "and turn around"
    elif turned > BEND:
        words = f"and turns {side}" if sharp > SHARP * turned else f"in a curve to the {side}"
        name = f"and turn {side}"
    elif np.ptp(heading) > 2 * BEND:
        words, name = "along a winding path", ""
    else:
        return Way(way, way, frames)
    if way == "backward":
        return Way(f"backward {words}", way, frames)
    return Way(f"forward {words}" if words.startswith("and") else words, name, frames)


def _heading(features: Floats) -> Floats:
    """From where it faces at first, less the sway of a stride."""
    heading = uniform_filter1d(np.degrees(features[:, TURN].cumsum()), FPS // 3, mode="nearest")
    return heading - heading[0]


def _side(heading: Floats) -> str:
    return "left" if heading[-1] > 0 else "right"
