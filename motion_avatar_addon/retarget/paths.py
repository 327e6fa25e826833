"""A gait bent along a curve. The ground is bent and not the body, so a planted foot stays planted."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..core.arrays import FORWARD, LEFT, Floats
from ..core.clip import Clip
from ..core.lines import arc_lengths
from ..core.rotations import about_z, from_rotvec, rotate
from .chains import AXIS
from .contacts import overlapped
from .grafting import footed
from .legs import ball_path
from .looping import cycle_move, repeated
from .planting import pinning
from .puppet import HIPS, Puppet, reposed
from .root import with_root

STRIDES, STRIDE_POWER = (0.55, 1.15), 0.4  # a change of speed goes partly into the length of the stride
SAMPLES = 16  # of the curve, to a leg's length
STEEPEST_LEAN = np.radians(18)
PULL = 10.8  # gravity, in a person's leg lengths a second squared


@dataclass(frozen=True)
class Course:
    """A curve by the distance along it over the ground. Past its ends it goes straight on, or round."""

    distances: Floats
    points: Floats
    angles: Floats  # [n, 3]: heading, its change by distance, and slope
    lap: float | None  # by how much a closed one turns

    @staticmethod
    def through(points: Floats, leg_length: float) -> "Course":
        along = arc_lengths(points[:, :2])
        distances = np.linspace(0, along[-1], int(np.clip(SAMPLES * along[-1] / leg_length, 8, 200_000)))
        even, spacing = _sampled(distances, along, points), distances[1]
        closed = bool(np.linalg.norm(points[0] - points[-1]) < 1e-3 * along[-1])
        margin = min(int(4 * leg_length / spacing) + 1, 4 * len(even))
        moves = np.pad(np.diff(even, axis=0), ((margin, margin), (0, 0)), "wrap" if closed else "edge")
        heading = np.unwrap(np.arctan2(moves[:, 0], -moves[:, 1]))
        angles = np.stack([heading, np.gradient(heading) / spacing, np.arctan2(moves[:, 2], spacing)], 1)
        angles = gaussian_filter1d(angles, 0.4 * leg_length / spacing, axis=0, mode="nearest")[margin:][
            : len(even)
        ]
        rounded = gaussian_filter1d(moves, 0.12 * leg_length / spacing, axis=0, mode="nearest") - moves
        even[1:] += rounded.cumsum(0)[margin:][: len(even) - 1] - rounded[:margin].sum(0)
        return Course(distances, even, angles, angles[-1, 0] - angles[0, 0] if closed else None)

    @property
    def length(self) -> float:
        return float(self.distances[-1])

    def at(self, distances: Floats) -> tuple[Floats, Floats]:
        """The points and the angles there."""
        if self.lap is not None:
            laps, distances = np.divmod(distances, self.length)
        points, angles = (_sampled(distances, self.distances, own) for own in (self.points, self.angles))
        if self.lap is not None:
            return points, angles + np.multiply.outer(laps, (self.lap, 0, 0))
        beyond = distances - distances.clip(0, self.length)
        return points + beyond[..., None] * (about_z(angles[..., 0]) @ FORWARD), angles


def along(cycle: Clip, puppet: Puppet, course: Course, seconds: float) -> tuple[Clip, Floats]:
    """A closed gait that goes straight, from one end of the course to the other. Also its frame for each."""
    shift = cycle_move(cycle)[0]
    reach, facing = float(np.linalg.norm(shift)), float(np.arctan2(shift[0], -shift[1]))
    stride = (
        np.clip((course.length / seconds * cycle.seconds / reach) ** STRIDE_POWER, *STRIDES)
        if puppet.legs
        else 1
    )
    cycles = course.length / (stride * reach)
    cycles = cycles if course.lap is None else max(round(cycles), 1)
    steps, margin = (
        max(round(seconds * cycle.fps), 1),
        round(cycle.fps),
    )  # so that the ends are not special
    times = np.arange(-margin, steps + margin + 1) / steps * cycles * (len(cycle) - 1)
    cycle = cycle.moved(np.zeros(3), -facing)
    cycle = cycle.moved(-np.array([cycle.positions[:, HIPS, 0].mean(), cycle.positions[0, HIPS, 1], 0]))
    rounds, own = np.divmod(times, len(cycle) - 1)
    clip = repeated(cycle, 3).at(own + len(cycle) - 1).moved(np.outer(rounds - 1, reach * FORWARD))
    stride, speed = course.length / (cycles * reach), course.length / seconds / puppet.leg_length

    aloft = cycle.contacts is None or not cycle.contacts.any()
    altitude = aloft * max(cycle.positions[:, HIPS, 2].mean() - puppet.skeleton.heads[HIPS, 2], 0)

    def bent(points: Floats) -> tuple[Floats, Floats]:
        places, angles = course.at(-stride * points[..., 1])
        places[..., 2] -= places[..., 2].clip(0, altitude)  # what flies is on a raised curve, not over it
        return places + rotate(about_z(angles[..., 0]), points * (1, 0, 1)), angles

    hips, _ = bent(clip.positions[:, HIPS])
    middles = clip.positions + rotate(clip.rotations, (clip.skeleton.tails - clip.skeleton.heads) / 2)
    upright = puppet.body_plan == "biped"
    middles = clip.positions[:, [HIPS]] + (middles - clip.positions[:, [HIPS]]) * (not upright) / stride
    heading, bend, slope = np.moveaxis(bent(middles)[1][:, _leaders(puppet)], -1, 0)
    lean = np.arctan(speed**2 * bend * puppet.leg_length / PULL).clip(-STEEPEST_LEAN, STEEPEST_LEAN)
    turns = (
        about_z(heading)
        @ from_rotvec(-slope[..., None] * LEFT * (not upright))
        @ from_rotvec(-lean[..., None] * FORWARD)
    )
    moved = reposed(clip, turns @ clip.rotations, hips)
    goals = []
    down = None if clip.contacts is None else overlapped(clip.contacts.max(-1) > 0.5)
    for foot, leg in enumerate(puppet.legs):
        ball = ball_path(clip, leg)
        ball[:, :2] += 0 if down is None else pinning(ball, down[:, foot])  # it fell between frames
        ball, angles = bent(ball)
        tilt = about_z(angles[:, 0]) @ from_rotvec(-angles[:, 2:] * LEFT)
        goals.append((ball, tilt @ clip.rotations[:, leg.foot]))
    moved = footed(moved, puppet.legs, goals, puppet, np.ones(len(clip))) if goals and not aloft else moved
    places, angles = course.at(np.linspace(0, course.length, steps + 1))
    return with_root(moved[margin:-margin], about_z(angles[:, 0] - facing), places), own[margin:-margin]


def _leaders(puppet: Puppet) -> list[int]:
    """The bone of the body's axis whose turn each bone takes."""
    axis = {bone for name in AXIS if name in puppet.chains for bone in puppet.chains[name].bones}
    leaders: list[int] = []
    for bone, parent in enumerate(puppet.skeleton.parents):
        leaders.append(bone if bone in axis or parent < 0 else leaders[parent])
    return leaders


def _sampled(wanted: Floats, given: Floats, values: Floats) -> Floats:
    return np.stack([np.interp(wanted, given, column) for column in values.T], -1)
