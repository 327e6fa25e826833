"""The root bone of a puppet's clip, which sits on the ground and carries the travel."""

from dataclasses import replace

import numpy as np

from ..core.arrays import Floats
from ..core.clip import Clip, headings, turn_between
from ..core.curves import steady
from ..core.rotations import about_z
from .puppet import HIPS, ROOT, Puppet

SAME_POSE = 0.02  # the largest difference in a rotation's matrix, which is about radians
STRAIGHT, LUNGE = 0.25, 1.5  # legs or radians by which a cycle may leave its root: under way, and on the spot


def rooted(clip: Clip, puppet: Puppet) -> Clip:
    """The root follows the hips over the ground, without their sway. In a cycle it goes at a steady pace."""
    names = puppet.skeleton.names
    trunk = [bone for bone, name in enumerate(names) if name.startswith(("Hips", "Spine", "Neck", "Tail"))]
    heading = headings(clip.rotations[:, [HIPS] if puppet.legs else trunk].mean(1), 0.05 * clip.fps)
    heading = steady(heading - heading[0], 0.25 * clip.fps)
    travel = steady(clip.positions[:, HIPS] * (1, 1, 0), 0.2 * clip.fps)
    if closes(clip):
        turn = turn_between(clip.rotations[0, HIPS], clip.rotations[-1, HIPS])
        turn += 2 * np.pi * round((heading[-1] - turn) / (2 * np.pi))
        heading += np.linspace(0, turn - heading[-1], len(clip))
        slack = STRAIGHT if np.linalg.norm(travel[-1] - travel[0]) > 0.01 * puppet.leg_length else LUNGE
        heading, travel = _evened(heading, slack), _evened(travel, slack * puppet.leg_length)
    return with_root(clip, about_z(heading), travel)


def rerooted(clip: Clip, puppet: Puppet, like: Clip, frame: int = 0) -> Clip:
    """The root follows the hips, and in this frame is where it is in the first of `like`."""
    clip = rooted(clip, puppet)
    turns, places = clip.rotations[:, ROOT] @ clip.rotations[frame, ROOT].T, clip.positions[:, ROOT]
    return with_root(
        clip, turns @ like.rotations[0, ROOT], places + turns @ (like.positions[0, ROOT] - places[frame])
    )


def with_root(clip: Clip, turns: Floats, places: Floats) -> Clip:
    rotations, positions = clip.rotations.copy(), clip.positions.copy()
    rotations[:, ROOT], positions[:, ROOT] = turns, places
    return replace(clip, rotations=rotations, positions=positions)


def without_travel(clip: Clip) -> Clip:
    return clip.moved((clip.positions[0, ROOT] - clip.positions[:, ROOT]) * (1, 1, 0))


def speed_of(clip: Clip) -> float:
    """Of the root over the ground, on average."""
    return float(np.linalg.norm(np.diff(clip.positions[:, ROOT, :2], axis=0), axis=1).sum()) / clip.seconds


def closes(clip: Clip) -> bool:
    """Whether it ends in the pose that it began in, wherever that is."""
    first, last = clip.rotations[[0, -1], HIPS:]
    turn = about_z(np.array(turn_between(first[0], last[0])))
    return bool(np.abs(turn @ first - last).max() < SAME_POSE)


def _evened(values: Floats, slack: float) -> Floats:
    line = np.linspace(values[0], values[-1], len(values))
    return line if np.abs(values - line).max() < slack else values
