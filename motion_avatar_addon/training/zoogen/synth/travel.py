"""Where the animal goes: the path of its centre, or the track that a serpent lays and follows."""

from dataclasses import dataclass

import numpy as np

from ....core.arrays import Floats, ramp
from ....motion.layout import FPS
from .body import Body
from .performance import Performance

MARGIN = 2 * FPS  # frames of path before and after the clip, for the footholds there
GRAVITY = 15.0  # in sizes a second squared, for an animal as large as a wolf


@dataclass(frozen=True, eq=False)
class Path:
    """Ground points are complex numbers x + iy, so that turning left by a is a product with exp(ia)."""

    times: Floats
    places: Floats
    headings: Floats

    def at(self, times: Floats) -> tuple[Floats, Floats]:
        return np.interp(times, self.times, self.places), np.interp(times, self.times, self.headings)


def carry(body: Body, points: Floats, places: Floats, headings: Floats) -> Floats:
    """Where rest points [..., 3] go when the body's centre is at `places`, facing `headings`."""
    ground = places + (points[..., 0] + 1j * (points[..., 1] - body.centre[1])) * np.exp(1j * headings)
    return np.stack(np.broadcast_arrays(ground.real, ground.imag + body.centre[1], points[..., 2]), axis=-1)


def _integral(rates: Floats) -> Floats:
    return (rates.cumsum() - (rates + rates[0]) / 2) / FPS


def follow_path(body: Body, play: Performance) -> Path:
    """Travel as the channels say, and look, bend and lean into the turn."""
    velocity = -1j * play["speed"] * body.size
    if play.stride:
        velocity = velocity + (play["sidle"] - 1j * play["go"]) * play.stride.speed
    speed = np.abs(velocity)
    steering = play["steer"] if play["steer"].any() else speed
    rate = play.turn * steering / max(_integral(steering)[-1], 1e-9)
    play.add("look", (0.35 * np.interp(play.times + 0.25, play.times, rate)).clip(-0.7, 0.7))
    play.add("bend", (rate * body.trunk / np.maximum(speed, 1.6 * body.trunk)).clip(-0.6, 0.6))
    banking = 1 + 2.5 * play["level"].clip(0, 1)
    lean = np.arctan(-velocity.imag * rate * banking / (GRAVITY * body.size))
    play.add("roll", lean.clip(-0.3 * banking, 0.3 * banking))
    play.add("altitude", _integral(play["rise"]))

    frames = np.arange(-MARGIN, len(rate) + MARGIN)
    inside = frames.clip(0, len(rate) - 1)
    headings = _integral(rate[inside])
    headings -= headings[MARGIN]
    places = _integral(velocity[inside] * np.exp(1j * headings))
    return Path(frames / FPS, places - places[MARGIN], headings)


def follow_track(body: Body, play: Performance, rng: np.random.Generator) -> tuple[Path, Floats]:
    """A serpent's path, and the yaw [T, J] that lays each bone along the curve that its head has drawn."""
    length = 3 * body.size
    ahead = np.zeros(len(body.spans))  # how far along the body each bone's middle is from the hips
    for bones, way in (([*body.spine, *body.neck, body.head], 1), (body.tail, -1)):
        shares = np.linalg.norm(body.spans[bones], axis=-1) / length
        ahead[bones] = way * (shares.cumsum() - shares / 2)
    gone = _integral(play["speed"]) / 3
    nose = ahead[body.head]
    waves, swing = rng.uniform(1.55, 1.9), np.radians(body.build.winding) * rng.uniform(0.85, 1.1)
    start = rng.random() if play["speed"][0] else rng.uniform(0.2, 0.3)

    def course(distance: Floats) -> Floats:
        return play.turn * ramp((distance - nose) / max(gone[-1] - nose, 0.3))

    def weave(distance: Floats) -> Floats:
        return play.hand * swing * np.sin(2 * np.pi * (waves * distance + start))

    marks = np.linspace(0, max(gone[-1], 1e-6), 200)
    steps = -1j * np.exp(1j * (course(marks) + weave(marks))) * marks[1] * length
    places = np.interp(gone, marks, steps.cumsum() - (steps + steps[0]) / 2)
    headings = course(gone)

    # The raised part and the head point where it is going.
    forepart = (ahead / nose).clip(0, 1)
    loose = 1 - ramp(np.abs(play["rear"]) / 0.7)[:, None] * ramp(2.5 * forepart - 0.2)
    loose *= (1 - play["straight"])[:, None] * (1 - 0.6 * ramp(5 * forepart - 4))
    along = gone[:, None] + ahead
    coil = play["coil"][:, None] * ahead * (1 + 0.7 * ahead)
    yaws: Floats = course(along) + weave(along) * loose + coil
    return Path(play.times, places, headings), yaws - headings[:, None]
