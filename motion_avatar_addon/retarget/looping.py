"""Clips of a puppet that can be played round and round."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d
from scipy.spatial.distance import cdist

from ..core.arrays import FORWARD, UP, Floats, ramp
from ..core.clip import Clip, chained, headings, turn_between
from ..core.curves import across_gaps, steady
from ..core.rotations import about_z, from_6d, rotate, to_6d
from .flesh import measure_flesh
from .grafting import bends, bent, footed, grafted
from .legs import ball_path
from .mapping import FINGERS
from .planting import depth
from .puppet import HIPS, Puppet
from .reading import travels
from .root import closes

TRIM, LONGEST_TRIM = 0.4, 3.0  # the share and the seconds that may be cut from either end
LOSS_COST, SHORTNESS_COST, LENGTH_COST, JERK_COST = 1.0, 0.02, 0.15, 0.05  # in the units of a mismatch
SLIGHT_TURN = np.radians(35)  # a cycle that turns less is meant to go straight
STEP_AWAY = 0.25  # legs. A move that ends nearer than this has only shifted its weight
STILLNESS = 0.1  # of the furthest that a clip gets from a pose
SEAMS = (0.045, 0.06, 0.08)  # seconds of smoothing, tried until the seam is not the jerkiest place


@dataclass(frozen=True)
class Cut:
    first: int
    last: int
    mismatch: float  # between their poses: the joints' mean distance, in leg lengths


def best_cut(clip: Clip, puppet: Puppet, frames: int | None = None) -> Cut:
    """Two frames that are alike, between which lies all that the clip does, and about so many `frames`."""
    if closes(clip) and frames is None:
        return Cut(0, len(clip) - 1, 0)
    poses = _poses(clip, puppet)
    trim = max(min(int(TRIM * len(clip)), round(LONGEST_TRIM * clip.fps)), 1)
    early, late = cdist(poses[:trim], poses), cdist(poses[::-1][:trim], poses[::-1])
    mismatch = early[:, ::-1][:, :trim]
    lengths = len(clip) - np.add.outer(np.arange(trim), np.arange(trim))
    costs = mismatch + LOSS_COST * np.add.outer(_lost(early), _lost(late))
    costs += (
        LENGTH_COST * np.abs(np.log(lengths / frames))
        if frames
        else SHORTNESS_COST * (1 - lengths / len(clip))
    )
    jerks = _jerks(clip)
    costs += JERK_COST * np.add.outer(jerks[:trim], jerks[::-1][:trim]) / (jerks.max() + 1e-9)
    first, back = divmod(int(costs.argmin()), trim)
    return Cut(first, len(clip) - 1 - back, float(mismatch[first, back]))


def completed(clip: Clip, puppet: Puppet) -> Clip:
    """Many artists end a cycle on the frame before its first. This adds that."""
    if len(clip) < 4 or closes(clip):
        return clip
    first, before, last = _poses(clip, puppet).reshape(len(clip), 2, -1)[[0, -2, -1], 0]
    missing = np.linalg.norm(2 * last - before - first) < 0.6 * np.linalg.norm(last - first)
    return led_round(clip, puppet, 0, 1) if missing else clip


def _poses(clip: Clip, puppet: Puppet) -> Floats:
    """[T, n]: where the joints are and where they are going, seen from the body."""
    heading = steady(headings(clip.rotations[:, HIPS], 1), 0.2 * clip.fps)
    tips = clip.positions + rotate(clip.rotations, clip.skeleton.tails - clip.skeleton.heads)
    limbs = [
        bone
        for name, own in puppet.chains.items()
        for bone in own.bones
        if name != "Root" and not name.endswith(FINGERS)
    ]
    tips, unturn = tips[:, limbs], about_z(-heading)[:, None]
    parts = (
        rotate(unturn, tips - clip.positions[:, [HIPS]] * (1, 1, 0)),
        rotate(unturn, np.gradient(tips, axis=0)) * 0.08 * clip.fps,
    )
    unit = max(
        puppet.leg_length, 0.45 * np.ptp(puppet.skeleton.tails, axis=0).max()
    )  # a bird's legs are short
    return np.concatenate(parts, 1).reshape(len(clip), -1) / unit / np.sqrt(len(limbs))


def _jerks(clip: Clip) -> Floats:
    """[T]: how abruptly its joints turn about each frame."""
    turns = np.pad(
        bends(clip)[:, HIPS + 1 :], ((2, 1), (0, 0), (0, 0), (0, 0)), "reflect", reflect_type="odd"
    )
    return maximum_filter1d(np.linalg.norm(np.diff(turns, 3, axis=0), axis=(2, 3)).mean(1), 5)


def _lost(distances: Floats) -> Floats:
    """For each number of leading frames, how unlike all the rest the most unusual of them is."""
    nearest = np.minimum.accumulate(distances[:, ::-1], 1)[:, ::-1][:, : len(distances)]
    return np.triu(nearest, 1).max(0)


def closed(clip: Clip, puppet: Puppet) -> Clip:
    """With its last frame in the pose of its first, and a smooth way from one into the other."""
    turn = turn_between(clip.rotations[0, HIPS], clip.rotations[-1, HIPS])
    first, last = clip.positions[[0, -1], HIPS] * (1, 1, 0)
    if abs(turn) < SLIGHT_TURN:
        turn = 0
    if not travels(clip, puppet):
        last = first
    shift = last - about_z(np.array(turn)) @ first
    ends = np.isin(np.arange(len(clip)), [0, len(clip) - 1])
    goal = chained(clip[:-1], clip[:1].moved(shift, turn))
    clip = grafted(clip, goal, ends, puppet, np.inf)
    around, period = repeated(clip, 3), len(clip) - 1
    seams = np.abs((np.arange(len(around)) / period + 0.5) % 1 - 0.5) * clip.seconds
    for seconds in SEAMS:
        around = _smoothed(around, puppet, ramp(seams, 5 * seconds, seconds), seconds)
        jerks = _jerks(around)[period : 2 * period]
        if jerks[[0, -1]].max() < 0.9 * jerks.max():
            break
    return around[period : 2 * period + 1].moved(-shift).moved(np.zeros(3), -turn)


def from_idle(clip: Clip, idle: Clip, puppet: Puppet, returning: bool, seconds: float) -> Clip:
    """It leaves the first pose of `idle` within `seconds`, and may return to it, as a game needs."""
    places = clip.positions[:, HIPS] - idle.positions[0, HIPS]
    frames, away = np.arange(len(clip)), travels(clip, puppet, STEP_AWAY) and seconds < np.inf
    if returning:
        later, fixed = (
            idle[[0] * len(clip)].moved(places[-1 if away else 0] * (1, 1, 0)),
            frames == frames[-1],
        )
    else:  # it has to be its own self again before it hits the ground
        later, fixed = clip, frames >= min(3 * seconds * clip.fps, len(clip) // 3)
    poses = chained(idle[:1].moved(places[0] * (1, 1, 0)), later[1:])
    fixed[0] = True
    clip = grafted(clip, poses, fixed, puppet, seconds)
    if puppet.body_plan == "biped":
        return clip
    free = 1 - across_gaps(
        fixed * 1.0, fixed, 3
    )  # an animal's body is near enough to the floor to go through
    return clip.moved(np.outer(free * depth(clip, puppet, measure_flesh(puppet, clip)), UP))


def trimmed(clip: Clip, puppet: Puppet) -> Clip:
    """Without the stillness before and after what it does."""
    poses = _poses(clip, puppet)
    early, late = (own > STILLNESS * own.max() for own in cdist(poses[[0, -1]], poses))
    return clip[max(int(early.argmax()) - 2, 0) : len(clip) - max(int(late[::-1].argmax()) - 3, 0)]


def unlike(first: Clip, second: Clip, puppet: Puppet) -> float:
    """The mismatch between their first poses."""
    return float(np.linalg.norm(_poses(first[[0, 0]], puppet)[0] - _poses(second[[0, 0]], puppet)[0]))


def led_round(clip: Clip, puppet: Puppet, gap: int, lead: int) -> Clip:
    """Followed by its last pose for `gap` frames, and then by its first `lead` frames where it would be."""
    pace = np.diff(clip.positions[:, HIPS], axis=0)[[0, -1]].mean(0) * (1, 1, 0)
    shift, turn = cycle_move(clip)
    again = (
        clip[:lead].moved(shift + pace * (gap + 1), turn * (abs(turn) > SLIGHT_TURN))
        if travels(clip, puppet)
        else clip[:lead]
    )
    return chained(clip, clip[[-1] * gap], again)


def cycle_move(clip: Clip) -> tuple[Floats, float]:
    """The shift and the turn that take a closed clip's first frame to its last."""
    turn = turn_between(clip.rotations[0, HIPS], clip.rotations[-1, HIPS])
    return (clip.positions[-1, HIPS] - about_z(np.array(turn)) @ clip.positions[0, HIPS]) * (1, 1, 0), turn


def repeated(clip: Clip, times: int) -> Clip:
    """A closed clip, going on from where it ends."""
    rounds, move = [clip], cycle_move(clip)
    while len(rounds) < times:
        rounds.append(rounds[-1].moved(*move))
    return chained(*(own[:-1] for own in rounds), rounds[-1][-1:])


def in_step(clip: Clip, puppet: Puppet) -> Clip:
    """A closed gait, started with its left foot well ahead, and along an axis if it nearly is."""
    if len(puppet.legs) > 1:
        left, right = (ball_path(clip, puppet.legs[own]) for own in (0, len(puppet.legs) // 2))
        ahead = rotate(about_z(steady(headings(clip.rotations[:, HIPS], 1), 0.5 * clip.fps)), FORWARD)
        lead, twice = ((left - right) * ahead).sum(1), repeated(clip, 2)
        jerks = _jerks(chained(clip[:-1], twice))[len(clip) - 1 :][: len(clip)]
        start = int(np.where(lead >= lead.max() - 0.12 * np.ptp(lead), jerks, np.inf).argmin())
        clip = twice[start : start + len(clip)]
    if cycle_move(clip)[1] ** 2 > 1e-6 or not travels(clip, puppet):
        return clip
    x, y, _ = clip.positions[-1, HIPS] - clip.positions[0, HIPS]
    stray = (np.arctan2(y, x) + np.pi / 4) % (np.pi / 2) - np.pi / 4
    return clip.moved(np.zeros(3), -stray * (abs(stray) < SLIGHT_TURN))


def _smoothed(clip: Clip, puppet: Puppet, weights: Floats, seconds: float) -> Clip:
    width = max(seconds * clip.fps, 1)

    def eased(values: Floats) -> Floats:
        smooth = gaussian_filter1d(values, width, axis=0, mode="nearest")
        return values + (weights * (smooth - values).T).T

    def turned(rotations: Floats) -> Floats:
        return from_6d(eased(to_6d(rotations)))

    smooth = bent(clip, turned(bends(clip)), eased(clip.positions[:, HIPS]))
    goals = []
    for foot, leg in enumerate(puppet.legs):
        assert clip.contacts is not None
        ball, down = ball_path(clip, leg), clip.contacts[:, foot].max(-1)
        free = (1 - 2 * gaussian_filter1d(down, width)).clip(0)[:, None] * (1 - down[:, None])
        goals.append((ball + free * (eased(ball) - ball), turned(clip.rotations[:, leg.foot])))
    return footed(smooth, puppet.legs, goals, puppet, weights * 0) if goals else smooth
