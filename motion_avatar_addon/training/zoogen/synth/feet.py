"""Where each foot is on the ground, and how it steps from one foothold to the next."""

from dataclasses import dataclass

import numpy as np

from ....core.arrays import Floats, ramp, unit
from .body import Body, Legs
from .performance import Performance, Stride
from .script import COLUMN
from .travel import Path, carry
from .trunk import slant

FULL_STEP = 0.25  # leg lengths; a shorter step is lifted less


@dataclass(frozen=True, eq=False)
class Footing:
    """Arrays over frames and legs."""

    balls: Floats  # [T, L, 3]
    headings: Floats
    flex: Floats  # radians that the foot folds back
    raised: Floats  # 0 when planted, up to 1 in mid-swing


def _shuffle(body: Body, legs: Legs, play: Performance) -> tuple[Floats, Floats]:
    """The stance [T, L, 3] of the keys, reached by a step of each side in turn, and its arc [T, L]."""
    stances = np.repeat(legs.joints[None, :, 3], len(play.keys), axis=0)
    stances[..., 0] += play.leg_keys["out"] * legs.sides * legs.lengths
    stances[..., 1] -= play.leg_keys["ahead"] * legs.lengths
    sitting = slant(body, play.keys[:, COLUMN["chest"]], play.keys[:, COLUMN["rump"]]).clip(0)
    stances[..., 1] += body.trunk * (1 - np.cos(sitting))[:, None] * legs.front
    step = np.diff(stances, axis=0)[play.key]
    progress = ((play.progress[:, None] - 0.4 * (legs.sides != play.hand)) / 0.6).clip(0, 1)
    size = (np.linalg.norm(step, axis=-1) / (FULL_STEP * legs.lengths)).clip(0, 1)
    return stances[play.key] + step * ramp(progress)[..., None], 4 * progress * (1 - progress) * size


def _stand(body: Body, play: Performance, path: Path, stance: Floats) -> tuple[Floats, Floats]:
    """Feet stay where they began until they are carried, and then land where they will end."""
    carried = play.legs["free"] > 0.95
    landed = carried.cumsum(0) > carried.sum(0) / 2
    places, headings = path.at(np.where(landed, play.times[-1], 0))
    return carry(body, stance, places, headings), headings


def _drawn_in(legs: Legs, play: Performance, stride: Stride) -> Floats:
    """How far [L, 3] sprawled feet move in, so that they can reach the far end of every stride."""
    line = legs.joints[:, 3] - legs.joints[:, 0]
    half = (
        np.outer(stride.duty, np.abs([play["sidle"][0], play["go"][0], 0])) * stride.speed / stride.hertz / 2
    )
    furthest = (line + np.sign(line) * half) * (1, 1, 0)
    excess = np.linalg.norm(furthest, axis=-1) - 0.95 * np.sqrt(legs.reaches**2 - line[:, 2] ** 2)
    return -unit(furthest) * (excess.clip(0) * legs.sprawled * half.any())[:, None]


def _walk(body: Body, legs: Legs, play: Performance, stride: Stride, path: Path, stance: Floats) -> Footing:
    """Each foothold lies where the foot would stand halfway through its time on the ground."""
    cycles = stride.start + stride.hertz * play.times[:, None] - stride.footfalls
    count = np.floor(cycles)
    swing = ((cycles - count - stride.duty) / (1 - stride.duty)).clip(0, 1)
    middle = (count + stride.duty / 2 + stride.footfalls - stride.start) / stride.hertz
    places, headings = path.at(np.stack([middle, middle + 1 / stride.hertz]))
    last, following = carry(body, stance + _drawn_in(legs, play, stride), places, headings)
    size = np.linalg.norm(following - last, axis=-1) / (FULL_STEP * legs.lengths)
    size = np.maximum(size, play["march"][:, None]).clip(0, 1)
    gone = ramp(swing)
    balls = last + (following - last) * gone[..., None]
    arc = np.sin(np.pi * swing**0.85) * size
    balls[..., 2] += stride.clearance * legs.lengths.min() * arc
    flex = np.radians(np.where(legs.front, *stride.gait.flex)) * np.sin(np.pi * swing**0.75) ** 2 * size
    flex *= (1 + play["chest"][:, None]).clip(0.2, 1)  # there is no room to fold a foot under a low body
    return Footing(balls, headings[0] + (headings[1] - headings[0]) * gone, flex, arc)


def place_feet(body: Body, legs: Legs, play: Performance, path: Path) -> Footing:
    stance, arc = _shuffle(body, legs, play)
    up = play.legs["up"].clip(0) + 0.09 * arc
    stance[..., 2] += up * legs.lengths
    raised, flex = (up / 0.15).clip(0, 1), play.legs["flex"] + 0.35 * arc * (1 - play["limp"][:, None])
    if play.stride is None:
        return Footing(*_stand(body, play, path, stance), flex, raised)
    walk = _walk(body, legs, play, play.stride, path, stance)
    return Footing(walk.balls, walk.headings, walk.flex + flex, np.maximum(walk.raised, raised))
