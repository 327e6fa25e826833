"""Legs of three bones and a toe, reaching for their footholds."""

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from ....core.arrays import UP, Bools, Floats, ramp, unit
from ....core.limbs import two_bone_turns
from ....core.rotations import between, from_6d, inverse, rotate, to_6d
from .body import Body, Legs
from .feet import Footing
from .performance import Performance
from .turning import about, keep_above, raised_to

TIGHTEST_WRIST = np.radians(135)
SLIP = 0.004  # leg lengths by which a foot may miss its foothold and still count as planted


def _dot(first: Floats, second: Floats) -> Floats:
    return (first * second).sum(-1)


def shortfall(body: Body, legs: Legs, play: Performance, footing: Footing, hips: Floats) -> Floats:
    """How far [T, L] each hip has to sink for its planted foot to reach, spread over the frames around."""
    span = hips - footing.balls
    height = np.sqrt((legs.reaches**2 - span[..., 0] ** 2 - span[..., 1] ** 2).clip(0))
    planted = (footing.raised < 0.02) & (play.legs["free"] < 0.02)
    short = (span[..., 2] - height).clip(0, 0.7 * body.drop) * planted
    frames = 3 if play.stride and play.stride.duty.min() < 0.5 else 5
    spread = maximum_filter1d(short, frames, axis=0, mode="nearest")
    return uniform_filter1d(spread, frames, axis=0, mode="nearest")


def _ground(legs: Legs, play: Performance) -> Floats:
    """The height [T, L] that stops each leg. Limp, sprawled ones ignore it, and the body rolls over them."""
    return (
        -legs.lengths * legs.sprawled * play.legs["free"].clip(0, 1) * (3 * play["limp"][:, None]).clip(0, 1)
    )


def _goals(legs: Legs, play: Performance, footing: Footing, hips: Floats, carried: Floats) -> Floats:
    """The ball of each foot: on the ground, turned by `carried` with the body, or on its way between."""
    free = play.legs["free"].clip(0, 1)
    line = (1 - play.legs["fold"])[..., None] * (legs.joints[:, 3] - legs.joints[:, 0])
    span = footing.balls - hips
    span += free[..., None] * (rotate(carried, line) - span)
    # A foot that folds under needs room for its toe to pass.
    room = legs.toes * np.sin(np.pi * free) * (3 * (play.legs["flex"].max(0) - 1)).clip(0, 1.2)
    distance = np.linalg.norm(span, axis=-1)
    # A lifted foreleg stops short of folding its upper arm right over.
    nearest = np.maximum(0.25 * legs.lengths, legs.spans[0] * legs.front * np.maximum(free, footing.raised))
    span *= (distance.clip(nearest, legs.reaches) / distance)[..., None]
    floor = _ground(legs, play) + legs.joints[:, 3, 2] + room - hips[..., 2]
    span[..., 2] += (floor - span[..., 2]).clip(0) * (1 - legs.sprawled * free)
    return hips + raised_to(span, floor, carried @ UP * -legs.sprawled[:, None])


def _ankles(legs: Legs, hips: Floats, balls: Floats, foot: Floats, ground: Floats) -> Floats:
    """`foot` goes from ball to ankle. It tips until the bones above span the rest, clear of the ground."""
    length, distance = np.linalg.norm(foot, axis=-1), np.linalg.norm(hips - balls, axis=-1)
    line = (hips - balls) / distance[..., None]
    along = _dot(foot, line)
    across = unit(foot - along[..., None] * line)
    most, least = ((distance**2 + length**2 - span**2) / (2 * distance) for span in legs.spans)
    along = along.clip(least, np.where(legs.front, length, most)).clip(-length, length)
    foot = along[..., None] * line + np.sqrt(length**2 - along**2)[..., None] * across
    floor = ground + np.minimum(legs.joints[:, 2, 2], 1.2 * legs.joints[:, 3, 2])
    return balls + raised_to(foot, floor - balls[..., 2])


def _spread_knees(
    legs: Legs, hips: Floats, knees: Floats, ankles: Floats, frames: Floats, floor: Floats
) -> Floats:
    """The turns about the line from hip to ankle that swing sunken knees outward, clear of the ground."""
    axis = unit(ankles - hips)
    middle = hips + axis * _dot(knees - hips, axis)[..., None]
    radius = knees - middle
    sideways = np.cross(axis, radius)
    preference = _dot(unit(sideways), frames[..., 0] * legs.sides[:, None] + 1.5 * UP)
    cosine, sine = radius[..., 2], np.sign(preference) * sideways[..., 2]
    needed = floor - middle[..., 2]
    highest = (np.arctan2(sine, cosine) + np.pi / 2) % (2 * np.pi) - np.pi / 2
    angle = highest - np.arccos((needed / np.maximum(np.hypot(cosine, sine), 1e-9)).clip(-1, 1))
    angle = np.where(cosine < needed, angle.clip(0, 1.3), 0) * (3 * preference).clip(-1, 1)
    return about(axis, uniform_filter1d(angle, 3, axis=0, mode="nearest"))


def _toes(legs: Legs, play: Performance, footing: Footing, feet: Floats, balls: Floats) -> Floats:
    """Flat on the ground when planted. In a step they curl, as far as there is room under the ball."""
    toe = legs.joints[:, 4] - legs.joints[:, 3]
    depth = _ground(legs, play) + np.minimum(legs.joints[:, 4, 2], legs.joints[:, 3, 2]) - balls[..., 2]
    flat, curled = about(UP, footing.headings), feet @ about(legs.flex_axes, footing.flex * legs.toe_share)
    cosine = _dot(rotate(flat, toe), rotate(curled, toe)) / legs.toes**2
    room = 1.15 * (balls[..., 2] - legs.joints[:, 3, 2]) / legs.toes
    stepping = np.minimum(ramp(1.2 * footing.raised), room / np.arccos(cosine.clip(-1, 0.99)))
    amount = np.maximum(stepping, play.legs["free"]).clip(0, 1)[..., None]
    return keep_above(from_6d(to_6d(flat) * (1 - amount) + to_6d(curled) * amount), toe, depth)


def pose_legs(
    legs: Legs, play: Performance, footing: Footing, hips: Floats, frames: Floats
) -> tuple[Floats, Bools]:
    """Rotations [T, L, 4, 3, 3] and contacts [T, L, 2] of legs whose parents are turned by `frames`."""
    thigh, shin, foot, _ = np.diff(legs.joints, axis=1).swapaxes(0, 1)
    line, free, ground = thigh + shin + foot, play.legs["free"].clip(0, 1), _ground(legs, play)
    if free.any():
        frames = (
            frames @ about(legs.swing_axes, play.legs["swing"]) @ about(legs.splay_axes, play.legs["splay"])
        )
    balls = _goals(legs, play, footing, hips, frames)

    # The whole leg swings towards its goal; a sprawled one rows about the vertical, so its knee stays up.
    wanted = rotate(inverse(frames), balls - hips)
    bearing = (wanted[..., 0] + 1j * wanted[..., 1]) * (line[:, 0] - 1j * line[:, 1]) / legs.lengths**2
    rowed = about(UP, np.angle(bearing) * legs.sprawled * (1 - free) * ramp(5 * bearing.real))
    swung = frames @ between(rotate(rowed, line), wanted) @ rowed

    # A shortened leg folds like a concertina, which tips its foot.
    shortened = (np.linalg.norm(wanted, axis=-1) / legs.lengths).clip(0, 1)
    fold = (np.arccos(0.85 * shortened) - np.arccos(0.85)) * (1 - legs.sprawled)
    aloft = np.maximum(footing.raised, free)
    fold *= 1 - legs.front * np.maximum(aloft, ramp(4 * shortened - 2.6))
    flex = np.minimum(footing.flex, TIGHTEST_WRIST - np.arccos(shortened)) * legs.foot_share
    flexed = swung @ about(legs.flex_axes, flex - fold)
    ankles = _ankles(legs, hips, balls, -rotate(flexed, foot), ground)

    aimed = between(rotate(swung, thigh + shin), ankles - hips) @ swung
    bend = rotate(aimed, np.where(legs.sprawled[:, None], UP, np.outer(2 * legs.front - 1, (0, 1, 0))))
    knees, reached = hips + rotate(aimed, thigh), hips + rotate(aimed, thigh + shin)
    upper, lower = (turn @ aimed for turn in two_bone_turns(hips, knees, reached, ankles, bend))
    knees = hips + rotate(upper, thigh)
    floor = ground + legs.joints[:, 3, 2]
    if (knees[..., 2] < floor).any():
        spread = _spread_knees(legs, hips, knees, ankles, frames, floor)
        upper, lower = spread @ upper, spread @ lower
    ankles = hips + rotate(upper, thigh) + rotate(lower, shin)
    feet = between(rotate(flexed, foot), balls - ankles) @ flexed
    balls = ankles + rotate(feet, foot)

    planted = (aloft < 0.01) & (np.linalg.norm(balls - footing.balls, axis=-1) < SLIP * legs.lengths)
    heel_down = planted & (ankles[..., 2] - balls[..., 2] < 0.1 * legs.lengths)
    rotations = np.stack([upper, lower, feet, _toes(legs, play, footing, feet, balls)], axis=2)
    return rotations, np.stack([heel_down, planted], axis=-1)
