"""Legs reach for their footholds; wings, fins and arms turn with the chest."""

from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from ....core.arrays import LEFT, UP, Bools, Floats, unit
from ....core.limbs import two_bone_turns
from ....core.rotations import between, from_6d, inverse, rotate, to_6d
from ....core.skeleton import SIDES
from .body import Body, Legs
from .feet import Footing
from .performance import Performance, ease
from .turning import about, keep_above, orient, raised_to

SLIP = 0.004  # leg lengths by which a foot may miss its foothold and still count as planted


def _dot(first: Floats, second: Floats) -> Floats:
    return (first * second).sum(-1)


def shortfall(body: Body, legs: Legs, play: Performance, footing: Footing, hips: Floats) -> Floats:
    """How far [T, L] each hip has to sink for its planted foot to reach, spread over the frames around."""
    span = hips - footing.balls
    height = np.sqrt((legs.reaches**2 - span[..., 0] ** 2 - span[..., 1] ** 2).clip(0))
    planted = (footing.raised < 0.02) & (play.legs["free"] < 0.02)
    short = (span[..., 2] - height).clip(0, 0.7 * body.drop) * planted
    return uniform_filter1d(maximum_filter1d(short, 5, axis=0, mode="nearest"), 5, axis=0, mode="nearest")


def _goals(legs: Legs, play: Performance, footing: Footing, hips: Floats, frames: Floats) -> Floats:
    """The ball of each foot: on the ground, carried by the body, or on its way between the two."""
    goals, free = footing.balls, play.legs["free"].clip(0, 1)[..., None]
    if free.any():
        turn = about(legs.swing_axes, play.legs["swing"]) @ about(legs.splay_axes, play.legs["splay"])
        line = (legs.joints[:, 3] - legs.joints[:, 0]) * (1 - play.legs["fold"][..., None])
        goals = goals + free * (hips + rotate(frames @ turn, line) - goals)
    span = goals - hips
    distance = np.linalg.norm(span, axis=-1)
    span *= (distance.clip(0.2 * legs.lengths, legs.reaches) / distance)[..., None]
    return hips + raised_to(span, legs.joints[:, 3, 2] - hips[..., 2])


def _ankles(legs: Legs, hips: Floats, balls: Floats, foot: Floats) -> Floats:
    """`foot` goes from ball to ankle. It is straightened until the leg reaches, and kept off the ground."""
    length, distance = np.linalg.norm(foot, axis=-1), np.linalg.norm(hips - balls, axis=-1)
    line = (hips - balls) / distance[..., None]
    floor = np.minimum(legs.joints[:, 2, 2], 1.2 * legs.joints[:, 3, 2])
    foot = raised_to(foot, floor - balls[..., 2])
    along = _dot(foot, line)
    across = unit(foot - along[..., None] * line)
    along = np.minimum(np.maximum(along, (distance**2 + length**2 - legs.spans**2) / (2 * distance)), length)
    return balls + along[..., None] * line + np.sqrt(length**2 - along**2)[..., None] * across


def _spread_knees(legs: Legs, hips: Floats, knees: Floats, ankles: Floats, frames: Floats) -> Floats:
    """The turns about the line from hip to ankle that swing sunken knees outward, clear of the ground."""
    axis = unit(ankles - hips)
    middle = hips + axis * _dot(knees - hips, axis)[..., None]
    radius = knees - middle
    sideways = np.cross(axis, radius)
    way = np.where(_dot(sideways, frames[..., 0] * legs.sides[:, None] + UP) < 0, -1, 1)
    cosine, sine = radius[..., 2], way * sideways[..., 2]
    needed = legs.joints[:, 3, 2] - middle[..., 2]
    highest = np.arctan2(sine, cosine) % (2 * np.pi)
    angle = highest - np.arccos((needed / np.maximum(np.hypot(cosine, sine), 1e-9)).clip(-1, 1))
    return about(axis, way * np.where(cosine < needed, angle, 0))


def pose_legs(
    legs: Legs, play: Performance, footing: Footing, hips: Floats, frames: Floats
) -> tuple[Floats, Bools]:
    """Rotations [T, L, 4, 3, 3] and contacts [T, L, 2] of legs whose parents are turned by `frames`."""
    thigh, shin, foot, toe = np.diff(legs.joints, axis=1).swapaxes(0, 1)
    line = thigh + shin + foot
    balls = _goals(legs, play, footing, hips, frames)

    # The whole leg swings towards its goal; a sprawled one rows about the vertical, so its knee stays up.
    wanted = rotate(inverse(frames), balls - hips)
    bearing = np.angle((wanted[..., 0] + 1j * wanted[..., 1]) * (line[:, 0] - 1j * line[:, 1]))
    rowed = about(UP, bearing * legs.sprawled * ease(np.hypot(*wanted.T[:2]).T / legs.lengths * 4))
    swung = frames @ between(rotate(rowed, line), wanted) @ rowed

    # A shortened leg folds like a concertina, which tips its foot.
    shortened = (np.linalg.norm(wanted, axis=-1) / legs.lengths).clip(0, 1)
    fold = (np.arccos(0.85 * shortened) - np.arccos(0.85)) * (1 - legs.sprawled)
    aloft = np.maximum(footing.raised, play.legs["free"].clip(0, 1))
    fold *= 1 - legs.front * np.maximum(aloft, ease(4 * shortened - 2.6))
    flexed = swung @ about(legs.flex_axes, footing.flex - fold)
    ankles = _ankles(legs, hips, balls, -rotate(flexed, foot))

    aimed = between(rotate(swung, thigh + shin), ankles - hips) @ swung
    bend = np.where(legs.sprawled[:, None], UP, np.outer(2 * legs.front - 1, (0, 1, 0)))
    knees, reached = hips + rotate(aimed, thigh), hips + rotate(aimed, thigh + shin)
    upper, lower = (
        turn @ aimed for turn in two_bone_turns(hips, knees, reached, ankles, rotate(aimed, bend))
    )
    knees = hips + rotate(upper, thigh)
    if (knees[..., 2] < legs.joints[:, 3, 2]).any():
        spread = _spread_knees(legs, hips, knees, ankles, frames)
        upper, lower = spread @ upper, spread @ lower
    ankles = hips + rotate(upper, thigh) + rotate(lower, shin)
    feet = between(rotate(flexed, foot), balls - ankles) @ flexed
    balls = ankles + rotate(feet, foot)

    flat, curled = to_6d(about(UP, footing.headings)), to_6d(feet @ about(legs.flex_axes, 0.4 * footing.flex))
    toes = from_6d(flat + ease(1.4 * aloft)[..., None] * (curled - flat))
    toes = keep_above(toes, toe, np.minimum(legs.joints[:, 4, 2], legs.joints[:, 3, 2]) - balls[..., 2])
    planted = (aloft < 0.01) & (np.linalg.norm(balls - footing.balls, axis=-1) < SLIP * legs.lengths)
    heel_down = planted & (ankles[..., 2] - balls[..., 2] < 0.1 * legs.lengths)
    return np.stack([upper, lower, feet, toes], axis=2), np.stack([heel_down, planted], axis=-1)


def _mirrored(rotations: Floats, side: str) -> Floats:
    return rotations if side == "Left" else rotations * np.outer((-1, 1, 1), (-1, 1, 1))


def pose_wings(body: Body, play: Performance, build: dict[str, Any], rotations: Floats) -> None:
    """A wing folds within its own plane, which droops against the flank; then it flaps about the trunk."""
    left = body.skeleton.chain("LeftWing")
    if not left:
        return
    spans, share = body.spans[left], np.linspace(0, 1, len(left))
    backward = np.arctan2(spans[:, 1], spans[:, 0])
    flattening = np.cross(unit(spans), unit(spans * (1, 1, 0)))
    folding = np.radians(build["folded"])[np.round(2 * share).astype(int)] - backward
    for side, sign in zip(SIDES, (1, -1), strict=True):
        leading = sign == play.hand
        spread = (play["spread"] + leading * play["unfurl"]).clip(0, 1)[:, None]
        shut = 1 - spread
        sweep = folding * (shut + spread * play["tuck"][:, None]) + play["sweep"][:, None] * (
            0.6 + 0.4 * share
        )
        flap = (play["flap"] + leading * play["wing"])[:, None] + play["tip"][:, None] * share
        plane = orient(0 * flap, np.radians(build["droop"]) * shut - flap, 0 * flap)
        # The chord lies along the trunk when folded, and along the line of flight when spread.
        pitch = body.incline * np.maximum(shut, play["level"][:, None]) + play["feather"][:, None]
        turn = about(-LEFT, pitch + np.radians(build["rake"]) * shut) @ plane @ about(UP, sweep)
        turn = turn @ about(flattening, shut + 0 * share)
        rotations[:, body.skeleton.chain(f"{side}Wing")] = rotations[:, body.spine[-1:]] @ _mirrored(
            turn, side
        )


def pose_arms(body: Body, play: Performance, rotations: Floats) -> None:
    for side, sign in zip(SIDES, (1, -1), strict=True):
        if bones := body.skeleton.chain(f"{side}Arm"):
            raised = (play["arms"] + (sign == play.hand) * play["arm"])[:, None] * (0, 0.9, 1, 1.1)
            turn = orient(play["arms_out"][:, None] * (0, 1, 0.8, 0.5), 0 * raised, raised)
            rotations[:, bones] = rotations[:, body.spine[-1:]] @ _mirrored(turn, side)
