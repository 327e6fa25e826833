"""Features played on a body so that planted feet stay put and nothing goes through the ground."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from ...core.arrays import UP, Bools, Floats, spans
from ...core.clip import Clip, forward_kinematics
from ...core.rotations import between, rotate
from ...core.skeleton import Skeleton
from ...motion.animal.features import ANIMAL, body_unit
from .multiply import COLUMNS

LONGEST_SLIDE = 0.25  # legs; a planted foot that would go further takes a step
STEP_FRAMES, STEP_HEIGHT = 5, 0.08
LOOSE_CHAINS = ("Neck", "Head", "Tail", "LeftWing", "RightWing", "LeftArm", "RightArm")
CLEARANCE = 0.03  # legs


def settled(features: Floats, skeleton: Skeleton, on_land: bool) -> Clip:
    features = features.copy()
    features[:, COLUMNS["contacts"]] = features[:, COLUMNS["contacts"]] > 0.5
    clip = ANIMAL.decode(features, skeleton)
    if not on_land:
        return clip
    clip = _above_ground(clip)
    if not skeleton.legs:
        return clip
    assert clip.contacts is not None
    positions, down = clip.positions.copy(), clip.contacts[..., 1] > 0.5
    for leg, name in enumerate(skeleton.legs):
        _hold(positions[:, skeleton.chain(name)[-1]], down[:, leg], body_unit(skeleton))
    aimed = replace(clip, positions=positions, contacts=down[..., None].repeat(2, -1).astype(float))
    return ANIMAL.decode(ANIMAL.encode(aimed), skeleton)  # decoding bends the legs to the balls


def _hold(ball: Floats, down: Bools, size: float) -> None:
    """Change one foot's path and contacts in place. Its swings take up what its stances give."""
    offsets, pending = np.zeros((len(ball), 2)), spans(down)
    while pending:
        span = pending.pop()
        path = ball[span, :2]
        if len(path) > STEP_FRAMES + 3 and np.ptp(path, axis=0).max() > LONGEST_SLIDE * size:
            covered = np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()
            halfway = int(np.searchsorted(covered, covered[-1] / 2)) - STEP_FRAMES // 2
            start = span.start + min(max(halfway, 1), len(path) - STEP_FRAMES - 1)
            step = slice(start, start + STEP_FRAMES)
            down[step] = False
            ball[step, 2] += STEP_HEIGHT * size * np.sin(np.linspace(0, np.pi, STEP_FRAMES + 2)[1:-1])
            pending += [slice(span.start, step.start), slice(step.stop, span.stop)]
        else:
            offsets[span] = path.mean(0) - path
    if down.any():
        for axis in range(2):
            ball[:, axis] += np.interp(np.arange(len(ball)), np.flatnonzero(down), offsets[down, axis])


def _above_ground(clip: Clip) -> Clip:
    """The trunk is lifted out of the ground, and necks, tails, wings and arms bend to lie on it."""
    skeleton = clip.skeleton
    floors = np.minimum(skeleton.tails[:, 2], CLEARANCE * body_unit(skeleton))
    trunk = skeleton.chain("Spine") + [bone for leg in skeleton.legs for bone in skeleton.chain(leg)[:2]]
    sunk = (floors[trunk] - clip.positions[:, trunk, 2]).max(1).clip(0)
    lift = gaussian_filter1d(maximum_filter1d(sunk, 5), 1, mode="nearest")
    rotations, positions = clip.rotations.copy(), clip.positions + lift[:, None, None] * UP
    for bone in (bone for chain in LOOSE_CHAINS for bone in skeleton.chain(chain)):
        span = rotate(rotations[:, bone], skeleton.tails[bone] - skeleton.heads[bone])
        rise = floors[bone] - positions[:, bone, 2]
        if (span[:, 2] < rise - 1e-6).any():
            length = np.linalg.norm(span[0])
            rise = np.clip(rise, span[:, 2], length)
            level = np.sqrt((length**2 - rise**2).clip(0) / (length**2 - span[:, 2] ** 2).clip(1e-12))
            turn = between(span, np.column_stack([span[:, :2] * level[:, None], rise]))
            below = skeleton.below(skeleton.names[bone])
            rotations[:, below] = turn[:, None] @ rotations[:, below]
            positions = forward_kinematics(skeleton, rotations, {1: positions[:, 1]})
    balls = [skeleton.chain(leg)[-1] for leg in skeleton.legs]
    positions[:, balls] = clip.positions[:, balls]
    return replace(clip, rotations=rotations, positions=positions)
