"""Feet that stay where they land, on a floor at z = 0 that nothing sinks through."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from ..core.arrays import UP, Bools, Floats, ramp, spans, unit
from ..core.clip import Clip
from ..core.curves import between_keys, envelope
from ..core.rotations import between, from_rotvec, rotate, slerp
from .contacts import planted, stepped
from .flesh import Flesh, measure_flesh
from .ground import TOLERANCE, clear_parts, lay_serpent, lifting_turns, swing_up, trunk_lift
from .legs import Leg, ball_path, carried, out_of_reach, reach
from .puppet import HIPS, Puppet, reposed

DEEPEST_DIP = 0.15  # leg lengths that the hips drop to keep a foot in reach
STEP_HEIGHT = 0.03  # leg lengths, the least for a full stride
TOE_BEND, HEEL_RISE, HOCK_RISE = np.radians(50), np.radians(25), np.radians(40)
SOLE = 0.2  # of its leg's height: an animal's flesh under this is its foot, whichever bone it follows


def plant(clip: Clip, puppet: Puppet, anchored: bool = False) -> Clip:
    """`clip` has contacts if the puppet has legs. If `anchored`, the body keeps to its track."""
    flesh = measure_flesh(puppet, clip)
    if puppet.legs:
        return _plant_legs(clip, puppet, flesh, anchored)
    if puppet.body_plan == "serpent":
        clip = lay_serpent(clip, puppet, flesh)
    clip = _raised(clip, trunk_lift(clip, puppet, flesh, np.zeros((len(clip), 0), bool)))
    clip = clear_parts(clip, puppet, flesh)
    return _raised(clip, depth(clip, puppet, flesh))


def _plant_legs(clip: Clip, puppet: Puppet, flesh: Flesh, anchored: bool) -> Clip:
    assert clip.contacts is not None
    legs, fps, size, person = puppet.legs, clip.fps, puppet.leg_length, puppet.body_plan == "biped"
    contacts, soles = clip.contacts, [_sole(puppet, flesh, leg) for leg in legs]
    rotations = clip.rotations.copy()
    flat = gaussian_filter1d(contacts.min(2) if person else contacts[..., 1], 0.04 * fps, axis=0)
    for foot, leg in enumerate(legs):
        _level_foot(rotations, leg, puppet, flat[:, foot])
    clip = reposed(clip, rotations)
    balls, clearances = _feet(clip, legs, soles)
    speed = np.linalg.norm(np.gradient(clip.positions[:, HIPS, :2], axis=0), axis=1) * fps
    # A cartoon's large foot slides and dips more as it rolls than its short leg would explain.
    stride = max(size, 3.5 * float(np.ptp(soles[0].points, axis=0).max()) * person - 0.3 * size)
    down = planted(contacts, balls / stride, clearances / stride, speed / size, fps)

    # Move the whole body first, so that the legs have little left to make up.
    clip = clip.moved(_body_shift(balls, clearances, down, fps) * (UP if anchored else 1))
    clip = _raised(clip, trunk_lift(clip, puppet, flesh, down))
    goals, clearances = _feet(clip, legs, soles)
    down, dips = stepped(down, goals / stride, clearances / stride, speed / size, fps), np.zeros(len(clip))
    for foot, leg in enumerate(legs):
        goal, held = goals[:, foot], down[:, foot]
        goal += _foot_shift(goal, clearances[:, foot], held, size)
        clip = _raise_heel(clip, leg, goal, held, size) if person else _raise_hock(clip, leg, flesh, goal)
        dips = np.maximum(dips, out_of_reach(clip, leg, goal, not person) * held)
    clip = _raised(clip, -envelope(dips.clip(max=DEEPEST_DIP * size), fps))

    clip = _stand(clip, puppet, flesh, soles, goals, down)
    for foot, leg in enumerate(legs if not person else ()):  # the legs of an animal on its side
        bones = puppet.family(leg.thigh)
        free = 1 - envelope(down[:, foot] * 1.0, fps)
        clip = swing_up(clip, puppet, flesh.of(bones), leg.thigh, bones, share=free)
    clip = clear_parts(clip, puppet, flesh)
    # A leg that cannot fold enough leaves its foot under the floor; lifting the body is the last resort.
    feet = flesh.of(bone for sole in soles for bone in sole.owners)
    clip = _raised(clip, depth(clip, puppet, feet if person else measure_flesh(puppet, clip)))
    return replace(clip, contacts=down[..., None].repeat(2, -1).astype(float))


def _feet(clip: Clip, legs: list[Leg], soles: list[Flesh]) -> tuple[Floats, Floats]:
    """The balls [T, legs, 3], and the soles' heights [T, legs]."""
    return np.stack([ball_path(clip, leg) for leg in legs], 1), np.stack(
        [sole.lowest(clip) for sole in soles], 1
    )


def _stand(clip: Clip, puppet: Puppet, flesh: Flesh, soles: list[Flesh], goals: Floats, down: Bools) -> Clip:
    """Bend the legs to their goals. That moves their flesh, and a knee in the ground lifts an animal's body.

    So it takes a few rounds, in which the goals are corrected.
    """
    legs, person, goals = puppet.legs, puppet.body_plan == "biped", goals.copy()
    upper = flesh.of(bone for leg in legs for bone in puppet.chains[leg.name].bones)
    in_sole = np.isin(upper.owners, [bone for sole in soles for bone in sole.owners])
    upper = upper.where(~in_sole | (upper.points[:, 2] > SOLE * puppet.leg_length))
    trunk, borne = (
        flesh.of(puppet.chains["Spine"].bones),
        gaussian_filter1d(down.any(1) * 1.0, 0.1 * clip.fps),
    )
    pressed = np.maximum(down, gaussian_filter1d(down * 1.0, 1, axis=0))
    for _ in range(1 if person else 3):
        posed = _reached(clip, legs, goals, not person)
        balls, heights = _feet(posed, legs, soles)
        for foot, error in enumerate((heights + goals[..., 2] - balls[..., 2]).T):
            goals[:, foot, 2] -= np.minimum(between_keys(error, down[:, foot]) * pressed[:, foot], error)
        if not person:
            clip = _raised(clip, np.maximum(depth(posed, puppet, upper) * borne, depth(posed, puppet, trunk)))
    return _reached(clip, legs, goals, not person)


def _sole(puppet: Puppet, flesh: Flesh, leg: Leg) -> Flesh:
    bones = puppet.chains[leg.name].bones
    foot = np.isin(flesh.owners, bones[bones.index(leg.foot) :])
    if puppet.body_plan == "biped":
        return flesh.where(foot)
    own = np.isin(flesh.owners, bones)
    return flesh.where(own & (flesh.points[:, 2] <= flesh.points[own, 2].min() + SOLE * puppet.leg_length))


def _raised(clip: Clip, heights: Floats) -> Clip:
    return clip.moved(heights[:, None] * UP)


def depth(clip: Clip, puppet: Puppet, flesh: Flesh) -> Floats:
    allowed = 0 if puppet.body_plan == "biped" else TOLERANCE * puppet.size
    return envelope((-flesh.lowest(clip) - allowed).clip(0), clip.fps)


def _reached(clip: Clip, legs: list[Leg], goals: Floats, rolling: bool) -> Clip:
    clip = replace(clip, rotations=clip.rotations.copy())
    for foot, leg in enumerate(legs):
        reach(clip, leg, goals[:, foot], rolling)
    return reposed(clip, clip.rotations)


def _level_foot(rotations: Floats, leg: Leg, puppet: Puppet, flatness: Floats) -> None:
    """Lay a person's foot flat while heel and ball are both down, and bend the toes back as the heel rises.

    Of an animal, only the toes are laid flat.
    """
    chain, person = puppet.chains[leg.name], puppet.body_plan == "biped"
    toes = [bone for bone, station in zip(chain.bones, chain.stations, strict=False) if station >= 3]
    if not (leg.hinged if person else toes):
        return
    bone = leg.foot if person else toes[0]
    foot = rotations[:, bone].copy()
    upright = (foot[:, 2, 2] - 0.6).clip(0, 0.2) / 0.2  # the feet of someone lying or kneeling are left alone
    foot = slerp(foot, between(foot[..., 2], UP) @ foot, flatness * upright * (1 if person else 0.7))
    rotations[:, puppet.family(bone)] = foot[:, None]
    if person and leg.toe is not None:
        ahead = unit((leg.ball - leg.ankle) * (1, 1, 0))
        pitch = np.arcsin((-rotate(foot, ahead)[:, 2]).clip(0, 1))
        pressed = gaussian_filter1d(maximum_filter1d(flatness, 9), 2)
        bend = from_rotvec(np.cross(ahead, UP) * (pitch.clip(max=TOE_BEND) * pressed)[:, None])
        rotations[:, puppet.family(leg.toe)] = (foot @ bend)[:, None]


def _body_shift(balls: Floats, clearances: Floats, down: Bools, fps: float) -> Floats:
    """[T, 3]: it cancels the slow part of the planted feet's slide, and of their height over the floor."""
    held = (down[1:] & down[:-1])[..., None]
    slide = (np.diff(balls[..., :2], axis=0) * held).sum(1) / held.sum(1).clip(1)
    drift = np.concatenate([np.zeros((1, 2)), gaussian_filter1d(slide, 0.12 * fps, axis=0).cumsum(0)])
    lowest, mean = np.where(down, clearances, np.inf).min(1), (clearances * down).sum(1) / down.sum(1).clip(1)
    height = between_keys(lowest if down.shape[1] == 2 else mean, down.any(1))
    return -np.column_stack([drift, gaussian_filter1d(height, 0.12 * fps)])


def pinning(ball: Floats, down: Bools) -> Floats:
    """[T, 2], the shift over the ground that holds a ball still while it is down."""
    shift = np.zeros((len(ball), 2))
    for span in spans(down):
        shift[span] = np.median(ball[span, :2], axis=0) - ball[span, :2]
    return between_keys(shift, down)


def _foot_shift(ball: Floats, clearance: Floats, down: Bools, size: float) -> Floats:
    """[T, 3]: it pins the ball while the foot is down, and eases from one pin to the next while it is up."""
    shift = np.column_stack([pinning(ball, down), between_keys(-clearance, down)])
    least = np.zeros(len(ball))
    for span in spans(~down):
        if span.start > 0 and span.stop < len(ball):
            pins = (ball + shift)[[span.start - 1, span.stop], :2]
            arc = np.sin(np.linspace(0, np.pi, span.stop - span.start + 2)[1:-1])
            least[span] = arc * min(STEP_HEIGHT * size, 0.2 * float(np.linalg.norm(pins[1] - pins[0])))
    shift[:, 2] = np.maximum(shift[:, 2], least - clearance)
    return shift


def _raise_heel(clip: Clip, leg: Leg, goal: Floats, down: Bools, size: float) -> Clip:
    """Roll a trailing foot over its ball rather than crouch to reach it."""
    if leg.toe is None:
        return clip
    to_ball = rotate(clip.rotations[:, leg.foot], leg.ball - leg.ankle)
    ahead = unit(to_ball * (1, 1, 0))
    trailing = down & (((clip.positions[:, leg.thigh] - goal + to_ball) * ahead).sum(1) > -0.15 * size)
    pitch = out_of_reach(clip, leg, goal) * trailing / np.linalg.norm(to_ball, axis=1).clip(1e-6 * size)
    roll = from_rotvec(np.cross(UP, ahead) * envelope(pitch.clip(max=HEEL_RISE), clip.fps)[:, None])
    return _rolled(clip, leg, roll)


def _raise_hock(clip: Clip, leg: Leg, flesh: Flesh, goal: Floats) -> Clip:
    """The long foot of an animal that sits lies on the ground, and not in it."""
    foot = flesh.of(range(leg.foot, leg.foot + 1 if leg.toe is None else leg.toe))
    if not (leg.hinged and len(foot.owners)) or np.all(leg.ball == leg.ankle):
        return clip
    ball = ball_path(clip, leg)
    to_hock = carried(clip, leg.foot, leg.ankle) - ball
    points = foot.posed(clip) + (goal - ball)[..., None]
    roll = lifting_turns(points, goal, to_hock * (1, 1, 0), HOCK_RISE, clip.fps)
    return _rolled(clip, leg, slerp(np.eye(3), roll, ramp(unit(to_hock)[:, 2], 0.5, 0.3)))


def _rolled(clip: Clip, leg: Leg, roll: Floats) -> Clip:
    rotations = clip.rotations.copy()
    bones = np.s_[leg.foot : leg.foot + 1 if leg.toe is None else leg.toe]
    rotations[:, bones] = roll[:, None] @ rotations[:, bones]
    return reposed(clip, rotations)
