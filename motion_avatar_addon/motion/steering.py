"""Bending a take's track to its step's direction and angle. The feet are planted afterwards.

Angles are radians to the left, and lengths are the layout's: about one leg.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..core.arrays import Floats, ramp, spans
from ..core.plan import TRAVELS, Step
from .editing import mixed
from .layout import FPS, Layout
from .staging import LATERAL, TURNS, circles, curves, goes_straight

TURN, STEP = 0, slice(1, 3)  # every layout's first columns
WAYS = {"forward": (0, -1), "backward": (0, 1), "left": (1, 0), "right": (-1, 0)}
TURNING_RATE = np.radians(70) / FPS  # the mean of a bend in a gait
LAP = 8 * FPS  # frames
STRAY = np.radians(60)  # an action that turns further is taken to mean it
LEAP = 0.55  # the least that a jump in some direction covers


def course(features: Floats) -> Floats:
    """The angle from the heading to the way that each take [..., T, width] travels."""
    step = features[..., STEP].mean(-2)
    return np.arctan2(step[..., 0], -step[..., 1])


def wrapped(angle: float) -> float:
    return (angle + np.pi) % (2 * np.pi) - np.pi


def way_home(layout: Layout, features: Floats) -> tuple[float, float]:
    """The distance from the last frame to the first, and the turn that would face it."""
    if not len(features):
        return 0, 0
    x, y = layout.track(layout.parts(features))[1][-1]
    return float(np.hypot(x, y)), wrapped(np.arctan2(-x, y) - features[:, TURN].sum())


def steered(step: Step, features: Floats, air: Floats) -> Floats:
    """`air` [T] is how far the body is off the ground."""
    features = features.copy()
    turned = float(features[:, TURN].sum())
    sign = {"left": 1, "right": -1}.get(step.direction or "", 1 if turned >= 0 else -1)
    if step.action in TURNS:
        laps = max(round(abs(turned) / (2 * np.pi)), 1)
        return _turned(features, sign * (np.radians(step.angle) if step.angle else 2 * np.pi * laps))
    if step.action in TRAVELS:
        features[:, TURN] = _bent(step, features, sign)
        return features
    if abs(turned) < STRAY or (step.action == "jump" and (step.angle or step.direction)):
        features[:, TURN] -= turned * _shares(np.abs(features[:, TURN]))
    return _leapt(step, features, air, sign) if step.action == "jump" else features


def homed(layout: Layout, features: Floats, start: int) -> Floats:
    """Steered from frame `start` on toward the place of the first frame."""
    features = features.copy()
    place, heading = layout.track(layout.parts(features))[1][start], features[:start, TURN].sum()
    offset, rate = float(course(features[start:])), 0.0
    sway = (
        gaussian_filter1d(features[start:, TURN], 6, mode="nearest").cumsum()
        - features[start:, TURN].cumsum()
    )
    for frame, swayed in enumerate(sway, start):
        error = wrapped(np.arctan2(-place[0], place[1]) - heading - swayed - offset)
        pull = np.clip(0.15 * error, -2 * TURNING_RATE, 2 * TURNING_RATE) * ramp(np.hypot(*place) / 0.4 - 1)
        rate += 0.35 * (pull - rate)
        (x, y), cosine, sine = features[frame, STEP], np.cos(heading), np.sin(heading)
        place = place + np.array([cosine * x - sine * y, sine * x + cosine * y])
        features[frame, TURN] += rate
        heading += features[frame, TURN]
    return features


def _shares(weights: Floats) -> Floats:
    weights = gaussian_filter1d(weights, 2, mode="constant") + 1e-9
    return weights / weights.sum()


def _turned(features: Floats, angle: float) -> Floats:
    """The correction goes where the take turns anyway. A much smaller turn also moves the limbs less."""
    share = np.clip(1.3 * abs(angle) / (abs(features[:, TURN].sum()) + 1e-6), 0.6, 1)
    ends = mixed(features[:1], features[-1:], np.linspace(0, 1, len(features)))
    features[:, STEP] *= share
    features[:, STEP.stop :] = (ends + share * (features - ends))[:, STEP.stop :]
    own = (np.sign(angle) * features[:, TURN]).clip(0) + 1e-4 * np.hanning(len(features))
    features[:, TURN] += (angle - features[:, TURN].sum()) * _shares(own)
    return features


def _bent(step: Step, features: Floats, sign: int) -> Floats:
    """The turn of each frame. The take's own sway is kept, and its slow turning replaced."""
    turns, frames = features[:, TURN], np.arange(len(features))
    if not (goes_straight(step) or curves(step)):
        return turns
    sway = turns - gaussian_filter1d(turns, 8 if step.direction in LATERAL or curves(step) else 14)
    if curves(step):
        usual = 360 * max(round(len(frames) / LAP), 1) if circles(step) else 90
        return sway + sign * np.radians(step.angle or usual) / len(frames)
    if step.direction not in LATERAL:
        return sway
    angle = wrapped(sign * np.pi / 2 - float(course(features)))  # a sidestep needs none
    lasting = min(max(abs(angle) / TURNING_RATE, FPS / 2), 0.6 * len(frames))
    return sway + angle * (abs(angle) > 0.3) * np.diff(ramp((frames + 1) / lasting), prepend=0)


def _leapt(step: Step, features: Floats, air: Floats, sign: int) -> Floats:
    """A jump turns and travels while it is off the ground, where no foot can slide."""
    for flight in spans(air - air.min() > 0.2 * np.ptp(air)):
        aloft = np.zeros(len(features))
        aloft[flight] = 1
        shares = gaussian_filter1d(aloft, 1.3, mode="constant")
        shares /= shares.sum()
        if step.angle:
            features[:, TURN] += sign * np.radians(step.angle) * shares
        elif step.direction in WAYS:
            way, gone = np.array(WAYS[step.direction]), features[flight, STEP].sum(0)
            features[:, STEP] += np.outer(shares, way * max(gone @ way, LEAP) - gone)
    return features
