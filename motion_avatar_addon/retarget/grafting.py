"""Making new motion meet the poses that have to stay, exactly, and without a planted foot sliding."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ..core.arrays import UP, Bools, Floats, ramp, spans
from ..core.clip import Clip
from ..core.curves import across_gaps, envelope
from ..core.rotations import from_6d, from_rotvec, inverse, to_6d, to_rotvec
from .legs import Leg, ball_path, out_of_reach, reach
from .puppet import HIPS, ROOT, Puppet, reposed
from .root import with_root

MOMENTUM = 0.07  # seconds
DEEPEST_DIP = 0.08  # leg lengths


def bends(clip: Clip) -> Floats:
    """Each bone's rotation from its parent's. That of the hips is from the world."""
    parents = clip.rotations[:, list(clip.skeleton.parents)]
    parents[:, : HIPS + 1] = np.eye(3)
    return inverse(parents) @ clip.rotations


def bent(clip: Clip, turns: Floats, hips: Floats) -> Clip:
    """The reverse of `bends`."""
    rotations = turns.copy()
    for bone, parent in list(enumerate(clip.skeleton.parents))[HIPS + 1 :]:
        rotations[:, bone] = rotations[:, parent] @ turns[:, bone]
    return reposed(clip, rotations, hips)


def grafted(
    new: Clip, old: Clip, fixed: Bools, puppet: Puppet, seconds: float, kept: Collection[int] = ()
) -> Clip:
    """`new`, but as `old` is in the `fixed` frames, and in all frames in the joints of the `kept` bones.

    The difference between them fades within `seconds`, or goes evenly across each gap if that is infinite.
    The root is that of `old`.
    """
    ours, theirs, momentum = bends(new), bends(old), MOMENTUM * new.fps
    errors = across_gaps(to_rotvec(inverse(ours) @ theirs), fixed, seconds * new.fps, momentum)
    turns = ours @ from_rotvec(errors)
    turns[:, list(kept)] = theirs[:, list(kept)]
    hips = new.positions[:, HIPS]
    hips = hips + across_gaps(old.positions[:, HIPS] - hips, fixed, momentum=momentum)
    clip = bent(new, turns, old.positions[:, HIPS] if HIPS in kept else hips)
    legs = [leg for leg in puppet.legs if leg.thigh not in kept]
    if legs:
        goals = [_footing(new, old, fixed, leg, puppet) for leg in legs]
        dipping = (1 - across_gaps(fixed * 1.0, fixed, 0.2 * new.fps)) * (HIPS not in kept)
        clip = footed(clip, legs, goals, puppet, dipping)
    clip = with_root(clip, old.rotations[:, ROOT], old.positions[:, ROOT])
    clip.rotations[fixed], clip.positions[fixed] = old.rotations[fixed], old.positions[fixed]
    return clip


def footed(
    clip: Clip, legs: list[Leg], goals: list[tuple[Floats, Floats]], puppet: Puppet, dipping: Floats
) -> Clip:
    """With each leg's ball [T, 3] and foot [T, 3, 3] as given. The hips may dip by a share in each frame."""
    rotations, rolling = clip.rotations.copy(), puppet.body_plan != "biped"
    for leg, (_, turn) in zip(legs, goals, strict=True):
        if leg.hinged:
            foot = puppet.family(leg.foot)
            rotations[:, foot] = (turn @ inverse(rotations[:, leg.foot]))[:, None] @ rotations[:, foot]
    clip = reposed(clip, rotations)
    short = [
        out_of_reach(clip, leg, ball, rolling) * _down(clip, leg, puppet)
        for leg, (ball, _) in zip(legs, goals, strict=True)
    ]
    dips = envelope(np.max(short, 0).clip(max=DEEPEST_DIP * puppet.leg_length), clip.fps) * dipping
    clip = clip.moved(-dips[:, None] * UP)
    for leg, (ball, _) in zip(legs, goals, strict=True):
        reach(clip, leg, ball, rolling)
    return reposed(clip, clip.rotations)


def _down(clip: Clip, leg: Leg, puppet: Puppet) -> Bools:
    assert clip.contacts is not None
    return clip.contacts[:, puppet.legs.index(leg)].max(-1) > 0.5


def _footing(new: Clip, old: Clip, fixed: Bools, leg: Leg, puppet: Puppet) -> tuple[Floats, Floats]:
    """The foot of `new`, which makes up its difference from `old` while it is in the air."""
    ball, turn, down = ball_path(new, leg), new.rotations[:, leg.foot], _down(new, leg, puppet)
    errors = np.hstack([ball_path(old, leg) - ball, to_rotvec(old.rotations[:, leg.foot] @ inverse(turn))])
    evenly = across_gaps(errors, fixed)
    moves = np.linalg.norm(np.diff(ball, axis=0), axis=1) * ~(down[1:] & down[:-1])
    for gap in spans(~fixed):
        if gap.start and gap.stop < len(fixed):
            first, last = errors[gap.start - 1], errors[gap.stop]
            own, needed = moves[gap.start - 1 : gap.stop], 2 * np.linalg.norm((last - first)[:2])
            clock = np.cumsum(own + max(needed - own.sum(), 1e-9) / len(own))
            done, ends = clock[:-1] / clock[-1], [gap.start - 1, gap.stop]
            body = (old.positions - new.positions)[ends, HIPS, :2]
            stance = np.pad(errors[ends, :2] - body, ((0, 0), (0, 4)))
            room = 2 * np.linalg.norm(stance, axis=1) / max(own.sum(), 1e-9) + 1e-9
            if room.sum() < 1:  # another stance is given up in the first step, and taken up in the last
                first, last = errors[ends] - stance
                kept = np.column_stack([ramp(done, room[0], 0), ramp(1 - done, room[1], 0)]) @ stance
            else:
                kept = np.zeros(1)
            evenly[gap] = first + np.outer(done, last - first) + kept
    # Its height and its tilt belong to the pose, and must not be carried to where it lands.
    evenly[:, 2:5] = across_gaps(errors[:, 2:5], fixed, 0.25 * new.fps, MOMENTUM * new.fps)
    return ball + evenly[:, :3], from_rotvec(evenly[:, 3:]) @ turn


def interpolated(clip: Clip, fixed: Bools) -> Clip:
    """Going evenly from each fixed frame to the next."""
    turns, places = from_6d(across_gaps(to_6d(bends(clip)), fixed)), across_gaps(clip.positions, fixed)
    return with_root(bent(clip, turns, places[:, HIPS]), turns[:, ROOT], places[:, ROOT])


def pasted(clip: Clip, frames: slice, part: Clip) -> Clip:
    rotations, positions = clip.rotations.copy(), clip.positions.copy()
    rotations[frames], positions[frames] = part.rotations, part.positions
    return replace(clip, rotations=rotations, positions=positions)
