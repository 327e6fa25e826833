"""Features played on a body so that planted feet stay put and nothing goes through the ground."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from ...core.arrays import FORWARD, UP, Bools, Floats, spans, unit
from ...core.clip import Clip, forward_kinematics
from ...core.limbs import two_bone_turns
from ...core.rotations import between, rotate
from ...core.skeleton import Skeleton
from ...motion.animal.features import ANIMAL, body_unit
from .multiply import COLUMNS

LONGEST_SLIDE = 0.25  # legs; a planted foot that would go further takes a step
STEP_FRAMES, STEP_HEIGHT = 5, 0.08
LOOSE_CHAINS = ("Neck", "Head", "Tail", "LeftWing", "RightWing", "LeftArm", "RightArm")
CLEARANCE, TRUNK_RADIUS = 0.03, 0.14  # legs
STRAIGHT = 0.03  # of its length; a leg that bulges less takes the usual bend of a front or a hind leg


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
    contacts = down[..., None].repeat(2, -1).astype(float)
    aimed = replace(clip, rotations=_hinged(clip), positions=positions, contacts=contacts)
    return ANIMAL.decode(ANIMAL.encode(aimed), skeleton)  # decoding bends the legs to the balls


def _hinged(clip: Clip) -> Floats:
    """Its rotations with the same ankles, but with each knee bent the way that this body's own knee bends."""
    skeleton, rotations = clip.skeleton, clip.rotations.copy()
    thighs, shins, feet, _ = np.array([skeleton.chain(leg) for leg in skeleton.legs]).T
    thigh, leg = (skeleton.heads[bones] - skeleton.heads[thighs] for bones in (shins, feet))
    backwards = np.array(["Front" in name for name in skeleton.legs]) * 2 - 1  # an elbow, not a knee
    bulge = thigh - unit(leg) * (thigh * unit(leg)).sum(1, keepdims=True)
    bend = unit(bulge - STRAIGHT * np.linalg.norm(leg, axis=1, keepdims=True) * backwards[:, None] * FORWARD)
    goal = clip.positions[:, feet] - clip.positions[:, thighs]
    carriers = rotations[:, np.array(skeleton.parents)[thighs]]
    swing = between(rotate(carriers, leg), goal) @ carriers
    upper, lower = two_bone_turns(
        np.zeros_like(goal), rotate(swing, thigh), rotate(swing, leg), goal, rotate(swing, bend)
    )
    rotations[:, thighs], rotations[:, shins] = upper @ swing, lower @ swing
    return rotations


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
    if skeleton.legs:
        spine = skeleton.chain("Spine")
        floors[spine] = np.minimum(skeleton.heads[spine, 2], TRUNK_RADIUS * body_unit(skeleton))
    trunk = skeleton.chain("Spine") + [bone for leg in skeleton.legs for bone in skeleton.chain(leg)[:2]]
    sunk = (floors[trunk] - clip.positions[:, trunk, 2]).max(1).clip(0)
    lift = gaussian_filter1d(maximum_filter1d(sunk, 5), 1, mode="nearest")
    rotations, positions = clip.rotations.copy(), clip.positions + lift[:, None, None] * UP
    levers = [(bone, bone) for chain in LOOSE_CHAINS for bone in skeleton.chain(chain)]
    if skeleton.legs:  # a nose in the ground lifts the whole neck
        levers.insert(0, (levers[0][0], skeleton.index("Head")))
    for bone, end in levers:
        tip = positions[:, end] + rotate(rotations[:, end], skeleton.tails[end] - skeleton.heads[end])
        span, rise = tip - positions[:, bone], floors[end] - positions[:, bone, 2]
        if (span[:, 2] < rise - 1e-6).any():
            length = np.linalg.norm(span, axis=1)
            rise = np.clip(rise, span[:, 2], length)
            level = np.sqrt((length**2 - rise**2).clip(0) / (length**2 - span[:, 2] ** 2).clip(1e-12))
            turn = between(span, np.column_stack([span[:, :2] * level[:, None], rise]))
            below = skeleton.below(skeleton.names[bone])
            rotations[:, below] = turn[:, None] @ rotations[:, below]
            positions = forward_kinematics(skeleton, rotations, {1: positions[:, 1]})
    balls = [skeleton.chain(leg)[-1] for leg in skeleton.legs]
    positions[:, balls] = clip.positions[:, balls]
    return replace(clip, rotations=rotations, positions=positions)
