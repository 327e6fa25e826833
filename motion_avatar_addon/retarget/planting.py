"""Feet that stay where they land, on a floor at z = 0 that nothing sinks through."""

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from ..core.arrays import UP, Bools, Floats, unit
from ..core.clip import Clip, forward_kinematics
from ..core.rotations import between, from_rotvec, rotate, slerp
from .body import Body, Leg
from .contacts import break_slides, planted, spans

STRAIGHTEST = 0.992  # of its length that planting stretches a bent leg to: the knee snaps beyond it
DEEPEST_DIP = 0.15  # leg lengths that the hips drop to keep a foot in reach
STEP_HEIGHT = 0.03  # leg lengths, the least for a full stride
TOE_BEND, HEEL_RISE = np.radians(50), np.radians(25)
FLESH = {
    "Hips": 0.13,
    "Spine2": 0.13,
    "Head": 0.1,
    "Leg": 0.06,
    "ForeArm": 0.045,
    "Hand": 0.035,
}  # leg lengths


def plant_feet(clip: Clip, body: Body) -> Clip:
    assert clip.contacts is not None
    hips, fps, size = body.bones["Hips"], clip.fps, body.leg_length
    rotations = clip.rotations.copy()
    for leg, contact in zip(body.legs, clip.contacts.swapaxes(0, 1), strict=True):
        _level_foot(rotations, leg, body, gaussian_filter1d(contact.min(1), 0.04 * fps))
    ankles = clip.positions[:, [leg.foot for leg in body.legs]]
    to_balls = np.stack([_from_ankle(rotations, leg, body, leg.ball) for leg in body.legs], 1)
    clearances = ankles[..., 2] - np.stack([_sole_depth(rotations, leg, body) for leg in body.legs], 1)
    speed = np.linalg.norm(np.gradient(clip.positions[:, hips, :2], axis=0), axis=1) * fps
    down = planted(clip.contacts, (ankles + to_balls) / size, clearances / size, speed / size, fps)

    # Move the whole body first, so that the legs have little left to make up.
    shift = _body_shift(ankles + to_balls, clearances, down, fps)
    shift[:, 2] += _envelope(_sinking(clip.positions + shift[:, None], body), fps)
    ankles, clearances = ankles + shift[:, None], clearances + shift[:, None, 2]
    down = break_slides(down, (ankles + to_balls) / size, fps)
    goals = ankles.copy()
    for foot in range(len(body.legs)):
        goals[:, foot] += _foot_shift(
            ankles[:, foot] + to_balls[:, foot], clearances[:, foot], down[:, foot], size
        )

    positions = clip.positions + shift[:, None]
    dips = np.zeros(len(clip))
    for foot, leg in enumerate(body.legs):
        goals[:, foot] += _raise_heel(rotations, positions, leg, body, goals[:, foot], down[:, foot], fps)
        dips = np.maximum(dips, _out_of_reach(positions, leg, goals[:, foot]) * down[:, foot])
    positions[..., 2] -= _envelope(dips.clip(max=DEEPEST_DIP * size), fps)[:, None]
    for foot, leg in enumerate(body.legs):
        _reach(rotations, positions, leg, body, goals[:, foot])
    positions = forward_kinematics(body.skeleton, rotations, {hips: positions[:, hips]})
    # A leg that cannot fold enough leaves its foot under the floor; lifting the body is the last resort.
    depths = [_sole_depth(rotations, leg, body) - positions[:, leg.foot, 2] for leg in body.legs]
    positions[..., 2] += _envelope(np.max(depths, 0).clip(0), fps)[:, None]
    return Clip(body.skeleton, fps, rotations, positions, down[..., None].repeat(2, -1).astype(float))


def _from_ankle(rotations: Floats, leg: Leg, body: Body, point: Floats) -> Floats:
    return rotate(rotations[:, leg.foot], point - body.skeleton.heads[leg.foot])


def _level_foot(rotations: Floats, leg: Leg, body: Body, flatness: Floats) -> None:
    """Lay the foot flat while heel and ball are both down, and bend the toes back as the heel rises."""
    foot = rotations[:, leg.foot].copy()
    upright = (foot[:, 2, 2] - 0.6).clip(0, 0.2) / 0.2  # the feet of someone lying or kneeling are left alone
    foot = slerp(foot, between(foot[..., 2], UP) @ foot, flatness * upright)
    rotations[:, body.skeleton.below(body.skeleton.names[leg.foot])] = foot[:, None]
    if leg.toe is not None:
        ahead = unit((leg.ball - body.skeleton.heads[leg.foot]) * (1, 1, 0))
        pitch = np.arcsin((-rotate(foot, ahead)[:, 2]).clip(0, 1))
        pressed = gaussian_filter1d(maximum_filter1d(flatness, 9), 2)
        bend = from_rotvec(np.cross(ahead, UP) * (pitch.clip(max=TOE_BEND) * pressed)[:, None])
        rotations[:, body.skeleton.below(body.skeleton.names[leg.toe])] = (foot @ bend)[:, None]


def _sole_depth(rotations: Floats, leg: Leg, body: Body) -> Floats:
    """How far the lowest point of the foot is under the ankle."""
    heights = rotations[:, leg.foot, 2] @ (leg.sole - body.skeleton.heads[leg.foot]).T
    toe = rotations[:, leg.foot if leg.toe is None else leg.toe, 2] @ (leg.toe_sole - leg.ball).T
    return -np.minimum(heights.min(1), toe.min(1) + _from_ankle(rotations, leg, body, leg.ball)[:, 2])


def _body_shift(balls: Floats, clearances: Floats, down: Bools, fps: float) -> Floats:
    """[T, 3]: it cancels the slow part of the planted feet's slide, and of their height over the floor."""
    held = (down[1:] & down[:-1])[..., None]
    slide = (np.diff(balls[..., :2], axis=0) * held).sum(1) / held.sum(1).clip(1)
    drift = np.concatenate([np.zeros((1, 2)), gaussian_filter1d(slide, 0.12 * fps, axis=0).cumsum(0)])
    height = _between_keys(np.where(down, clearances, np.inf).min(1), down.any(1))
    return -np.column_stack([drift, gaussian_filter1d(height, 0.12 * fps)])


def _sinking(positions: Floats, body: Body) -> Floats:
    """How far the trunk, knees or arms are through the floor."""
    radii = {
        bone: FLESH.get(name.removeprefix("Left").removeprefix("Right")) for name, bone in body.bones.items()
    }
    depths = [radius * body.leg_length - positions[:, bone, 2] for bone, radius in radii.items() if radius]
    return np.max(depths, 0).clip(0)


def _foot_shift(ball: Floats, clearance: Floats, down: Bools, size: float) -> Floats:
    """[T, 3]: it pins the ball while the foot is down, and eases from one pin to the next while it is up."""
    shift = np.column_stack([np.zeros((len(ball), 2)), -clearance])
    for span in spans(down):
        shift[span, :2] = np.median(ball[span, :2], axis=0) - ball[span, :2]
    shift = _between_keys(shift, down)
    least = np.zeros(len(ball))
    for span in spans(~down):
        if span.start > 0 and span.stop < len(ball):
            pins = (ball + shift)[[span.start - 1, span.stop], :2]
            arc = np.sin(np.linspace(0, np.pi, span.stop - span.start + 2)[1:-1])
            least[span] = arc * min(STEP_HEIGHT * size, 0.2 * float(np.linalg.norm(pins[1] - pins[0])))
    shift[:, 2] = np.maximum(shift[:, 2], least - clearance)
    return shift


def _between_keys(values: Floats, known: Bools) -> Floats:
    """Keep the known frames, ease between them, and hold the first and last."""
    frames = np.flatnonzero(known)
    if len(frames) < 2:
        return np.zeros_like(values) + values[frames].sum(0)
    return PchipInterpolator(frames, values[frames])(np.arange(len(values)).clip(frames[0], frames[-1]))


def _envelope(values: Floats, fps: float) -> Floats:
    """A smooth curve that is nowhere under `values`."""
    radius = max(round(0.12 * fps), 1)
    return gaussian_filter1d(maximum_filter1d(values, 2 * radius + 1), radius / 2, radius=radius)


def _out_of_reach(positions: Floats, leg: Leg, goal: Floats) -> Floats:
    """How far the hip has to drop for the ankle to get to `goal`."""
    hip, knee, ankle = (positions[:, bone] for bone in (leg.thigh, leg.shin, leg.foot))
    longest = STRAIGHTEST * (np.linalg.norm(knee - hip, axis=1) + np.linalg.norm(ankle - knee, axis=1))
    longest = np.maximum(longest, np.linalg.norm(ankle - hip, axis=1))
    across = np.linalg.norm((goal - hip)[:, :2], axis=1)
    return (hip[:, 2] - goal[:, 2] - np.sqrt((longest**2 - across**2).clip(0))).clip(0)


def _raise_heel(
    rotations: Floats, positions: Floats, leg: Leg, body: Body, goal: Floats, down: Bools, fps: float
) -> Floats:
    """Roll a trailing foot over its ball rather than crouch to reach it. Returns how far the ankle moves."""
    to_ball = _from_ankle(rotations, leg, body, leg.ball)
    if leg.toe is None:
        return to_ball * 0
    ahead = unit(to_ball * (1, 1, 0))
    trailing = down & (((positions[:, leg.thigh] - goal) * ahead).sum(1) > -0.15 * body.leg_length)
    pitch = _out_of_reach(positions, leg, goal) * trailing / np.linalg.norm(to_ball, axis=1)
    roll = from_rotvec(np.cross(UP, ahead) * _envelope(pitch.clip(max=HEEL_RISE), fps)[:, None])
    rotations[:, leg.foot] = roll @ rotations[:, leg.foot]
    return to_ball - rotate(roll, to_ball)


def _reach(rotations: Floats, positions: Floats, leg: Leg, body: Body, goal: Floats) -> None:
    """Two-bone inverse kinematics. The knee keeps pointing where it did, and the foot keeps its rotation."""
    hip, knee, ankle = (positions[:, bone] for bone in (leg.thigh, leg.shin, leg.foot))
    upper, lower = np.linalg.norm(knee[0] - hip[0]), np.linalg.norm(ankle[0] - knee[0])
    distance = np.linalg.norm(goal - hip, axis=1, keepdims=True)
    distance = distance.clip(abs(upper - lower) + 0.05 * upper, 0.9995 * (upper + lower))
    line, new_line = unit(ankle - hip), unit(goal - hip)
    pole = knee - hip - 0.1 * upper * rotations[:, leg.thigh, :, 1]  # a straight knee bends forward
    pole = rotate(between(line, new_line), unit(pole - line * (pole * line).sum(1, keepdims=True)))
    along = (upper**2 - lower**2 + distance**2) / (2 * distance)
    new_knee = hip + new_line * along + pole * np.sqrt((upper**2 - along**2).clip(0))

    thigh_turn = between(knee - hip, new_knee - hip)
    shin_turn = between(rotate(thigh_turn, ankle - knee), hip + new_line * distance - new_knee) @ thigh_turn
    thigh, shin, foot = (
        set(body.skeleton.below(body.skeleton.names[bone])) for bone in (leg.thigh, leg.shin, leg.foot)
    )
    for bones, turn in ((list(thigh - shin), thigh_turn), (list(shin - foot), shin_turn)):
        rotations[:, bones] = turn[:, None] @ rotations[:, bones]
