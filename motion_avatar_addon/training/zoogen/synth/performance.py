"""A move played once: its keys eased and varied, its rhythms added, as channels over time."""

from dataclasses import dataclass

import numpy as np

from ....core.arrays import Floats, Ints, ramp
from ....motion.layout import FPS
from .body import Body, Legs
from .script import BODY_CHANNELS, CHANNELS, COLUMN, LEG_CHANNELS, LEG_GROUPS, Gait, Move

FASTEST = 2.5  # cycles a second: the motion model's tokens come five to a second
SHORTEST, LONGEST = 2.0, 6.0
LATERAL = [COLUMN[name] for name in ("roll", "yaw", "bend", "twist", "look", "tilt", "wag", "wrap", "coil")]
LATERAL += [COLUMN["sway"], COLUMN["sidle"]]
ROCKING = [COLUMN["pitch"], COLUMN["arch"]]
# How much a channel differs from one performance to the next, as a share of its keyed value.
_VARIED = dict.fromkeys(("neck", "head", "look", "tilt", "jaw", "wag", "bend", "arch", "surge"), 0.25)
_VARIED |= {
    "pitch": 0.12,
    "tail": 0.12,
    "rear": 0.1,
    "speed": 0.15,
    "rise": 0.3,
    "altitude": 0.2,
    "flap": 0.15,
}
VARIATION = np.array([_VARIED.get(name, 0.0) for name in CHANNELS])
# Slow drift that keeps a held pose alive, in radians or leg lengths.
DRIFT = {"neck": 0.06, "head": 0.06, "look": 0.09, "tilt": 0.04, "tail": 0.1, "wag": 0.14, "arms": 0.1}
DRIFT |= {"sway": 0.008, "surge": 0.008, "arch": 0.015}
# How far each performance of a cycle carries itself differently.
CARRIAGE = {"neck": 0.15, "head": 0.1, "tail": 0.22, "curl": 0.2, "arms": 0.2, "reach": 0.1}


@dataclass(frozen=True, eq=False)
class Stride:
    """The gait of one performance."""

    gait: Gait
    hertz: float
    start: float  # the cycles done at time 0
    footfalls: Floats  # [L]
    duty: Floats  # [L]
    speed: float
    clearance: float


@dataclass(frozen=True, eq=False)
class Performance:
    times: Floats  # [T]
    values: Floats  # [T, C]
    legs: dict[str, Floats]  # [T, L] for each of the legs' channels
    keys: Floats  # [K, C]
    leg_keys: dict[str, Floats]  # [K, L]
    key: Ints  # [T], the key that each frame follows
    progress: Floats  # [T], from 0 to 1 on the way to the next key
    hand: float  # 1 as written, -1 mirrored
    turn: float
    stride: Stride | None

    def __getitem__(self, channel: str) -> Floats:
        return self.values[:, COLUMN[channel]]

    def add(self, channel: str, amount: Floats) -> None:
        self.values[:, COLUMN[channel]] += amount


def _interpolate(times: Floats, keys: Floats, key: Ints, progress: Floats) -> Floats:
    """Monotone cubics, which ease at every extreme and hold: PCHIP, without scipy's cost of setting it up."""
    gaps = np.diff(times)[:, None]
    slopes = np.diff(keys, axis=0) / gaps
    product, tangents = slopes[:-1] * slopes[1:], np.zeros_like(keys)
    np.divide(2 * product, slopes[:-1] + slopes[1:], out=tangents[1:-1], where=product > 0)
    u = progress[:, None]
    bulge = gaps[key] * u * (1 - u) * ((1 - u) * tangents[key] - u * tangents[key + 1])
    return keys[key] + (keys[key + 1] - keys[key]) * ramp(u) + bulge


def _leg_names(legs: Legs, hand: float) -> list[str]:
    return [("l" if side == hand else "r") + pair for side, pair in zip(legs.sides, legs.pairs, strict=True)]


def _by_leg(values: Floats, legs: Legs | None, hand: float) -> dict[str, Floats]:
    """Each leg's channels: the sum over the groups that it belongs to."""
    if legs is None:
        return {}
    wider = {"l": "left", "r": "right", "f": "front", "m": "mid", "n": "mid", "h": "hind"}
    groups = [("legs", name, wider[name[0]], wider[name[1]]) for name in _leg_names(legs, hand)]
    members = np.array([[group in own for own in groups] for group in LEG_GROUPS], float)
    grouped = values[:, len(BODY_CHANNELS) :].reshape(len(values), len(LEG_CHANNELS), -1)
    return dict(zip(LEG_CHANNELS, grouped.swapaxes(0, 1) @ members, strict=True))


def _stride(
    legs: Legs, gait: Gait, hertz: float, start: float, pace: float, hand: float, rng: np.random.Generator
) -> Stride:
    footfalls = np.array([gait.footfalls[name] for name in _leg_names(legs, hand)])
    duty = np.where(legs.front, *gait.duty) * pace**-0.12 + rng.uniform(-0.015, 0.015)
    sweep = gait.sweep * min(pace**0.4, 1.12) * rng.uniform(0.92, 1.06)
    speed = float((sweep * legs.lengths / duty).min() * hertz)
    clearance = gait.clearance * pace**0.4 * rng.uniform(0.8, 1.25)
    return Stride(gait, hertz, start, footfalls + rng.normal(0, 0.006, len(duty)), duty, speed, clearance)


def _key_times(body: Body, move: Move, pace: float, turn: float, rng: np.random.Generator) -> Floats:
    gaps = np.diff(move.times) * rng.uniform(0.88, 1.14, len(move.times) - 1) * rng.uniform(0.92, 1.1)
    gaps *= pace ** (-0.25 if move.leaps else -0.7)
    if move.turns:
        gaps *= max(abs(turn) / move.turns, 0.4) ** 0.6
        for rhythm in move.rhythms:
            if rhythm.gait and body.legs:  # long bodies on short legs need more steps to come round
                radii = np.linalg.norm(body.legs.joints[:, 3] - body.centre, axis=-1) / body.legs.lengths
                steps = abs(turn) * radii.max() * max(rhythm.gait.duty) / rhythm.gait.sweep
                gaps *= max(1, 1.6 * steps / (rhythm.hertz * pace**0.5) / gaps.sum())
    return np.concatenate([[0], gaps.cumsum()])


def _drift(times: Floats, cyclic: bool, tail_play: float, rng: np.random.Generator) -> Floats:
    """[T, C]. A move that is played once drifts from its first pose and back to its last."""
    hertz, phases = rng.uniform(0.1, 0.55, (2, len(DRIFT))), rng.random((2, len(DRIFT)))
    waves = np.sin(2 * np.pi * (times[:, None, None] * hertz + phases)).mean(1)
    drift = np.zeros((len(times), len(CHANNELS)))
    drift[:, [COLUMN[name] for name in DRIFT]] = waves * list(DRIFT.values()) * rng.uniform(0.5, 1.3)
    if cyclic:
        carriage = rng.uniform(-1, 1, len(CARRIAGE)) * list(CARRIAGE.values())
        drift[:, [COLUMN[name] for name in CARRIAGE]] += carriage
    else:
        drift *= ramp(np.minimum(times, times[-1] - times) / 0.5)[:, None]
    drift[:, [COLUMN[name] for name in ("tail", "curl", "wag", "arch")]] *= tail_play
    return drift


def perform(
    body: Body, move: Move, rng: np.random.Generator, pace: float, turn: float, seconds: float | None
) -> Performance:
    """A move that is played once is hurried to fit `seconds`, or holds its last pose until then."""
    hand = float(np.sign(turn) or rng.choice((-1, 1)))
    turn = (turn or hand * move.turns) if move.steers else 0.0
    if move.cyclic:
        seconds = seconds or rng.uniform(3, 5)
        key_times, keys = np.array([0, seconds]), move.keys[[0, 0]]
    else:
        key_times, keys = _key_times(body, move, pace, turn, rng), move.keys.copy()
        seconds = seconds or float(np.clip(key_times[-1] + 0.1, SHORTEST, LONGEST))
    times = np.arange(max(round(seconds * FPS), 2) + 1) / FPS
    key_times *= min(1, times[-1] / key_times[-1])
    keys[:, : len(CHANNELS)] *= 1 + VARIATION * rng.uniform(-1, 1, len(CHANNELS))
    keys[:, COLUMN["speed"]] *= pace if move.cyclic else pace**0.5
    place = np.interp(times, key_times, np.arange(len(key_times)))
    key = np.minimum(place.astype(int), len(key_times) - 2)
    values, strengths = np.hsplit(_interpolate(key_times, keys, key, place - key), [len(CHANNELS)])

    stride = None
    for rhythm, strength in zip(move.rhythms, strengths.T, strict=True):
        hertz = min(rhythm.hertz * pace**0.5 * rng.uniform(0.9, 1.1), FASTEST)
        start = rng.random()
        if move.downbeat is not None:
            start = -hertz * float(np.interp(move.downbeat, move.times, key_times))
        cycles = (start + hertz * times)[:, None]
        waves = np.cos(2 * np.pi * rhythm.harmonics * (cycles - rhythm.peaks))
        waves *= rng.uniform(0.8, 1.2, len(rhythm.peaks)) * pace**0.25
        # A harmonic that is too quick for the tokens is damped.
        waves *= (1 - 2 * (rhythm.harmonics * hertz / FASTEST - 1)).clip(0.35, 1)
        flown = (((cycles - rhythm.flight[0]) % 1) / rhythm.flight[1]).clip(0, 1)
        leap = 4 * flown * (1 - flown) * rhythm.airborne
        swings = waves @ rhythm.amplitudes
        if rhythm.gait and body.legs:
            # A long body on short legs rocks less, or its chest would hit the ground.
            swings[:, ROCKING] *= np.clip(1.25 * body.legs.lengths.min() / body.trunk, 0.45, 1)
            stride = _stride(body.legs, rhythm.gait, hertz, start, pace, hand, rng)
        values += strength[:, None] * (rhythm.pose + swings + leap)
    vigour = rng.uniform(0.8, 1.2) * pace**0.5
    for *moments, height in move.leaps:
        flown = np.interp(times, np.interp(moments, move.times, key_times), (0, 1))
        values[:, COLUMN["altitude"]] += 4 * height * vigour * flown * (1 - flown)
    alive = (1 - values[:, [COLUMN["limp"]]]).clip(0, 1)
    values += alive * _drift(times, move.cyclic, body.build.tail_play, rng)
    values[:, LATERAL] *= hand
    keys = keys[:, : len(CHANNELS)]
    legs, leg_keys = _by_leg(values, body.legs, hand), _by_leg(keys, body.legs, hand)
    return Performance(times, values, legs, keys, leg_keys, key, place - key, hand, turn, stride)
