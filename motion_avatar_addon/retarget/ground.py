"""A body on the floor at z = 0: its trunk rests on it when it lies, and its other parts bend out of it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..core.arrays import FORWARD, UP, Bools, Floats, ramp, unit
from ..core.clip import Clip
from ..core.curves import envelope
from ..core.rotations import between, from_rotvec, rotate, slerp
from ..core.skeleton import SIDES
from .chains import Chain
from .flesh import Flesh, hand_of
from .legs import Leg, reach
from .puppet import HIPS, Puppet, reposed

TOLERANCE = 0.002  # of the body's size, the depth to which skin may sink
WIDEST, NOD = np.radians(80), np.radians(45)  # that a part, and a neck or a head, is turned out of the ground
LYING, STANDING = 0.47, 0.6  # of its height on its feet, the trunk of a body that is surely lying or not
SLITHER = 0.015  # of its length: the parts of a snake that are no higher than this are on the ground


def trunk_lift(clip: Clip, puppet: Puppet, flesh: Flesh, down: Bools) -> Floats:
    """[T], how far the body has to rise to be out of the ground, or to sink to lie on it."""
    if puppet.body_plan == "biped":
        names = puppet.skeleton.names
        bearing = [
            bone for bone, name in enumerate(names) if name.endswith(("Hips", "Spine2", "Head", "Leg"))
        ]
        elbows = [
            names.index(side + "ForeArm")
            for side in SIDES
            if side + "Hand" in names and side + "ForeArm" in names
        ]
        body = flesh.of(bearing + elbows)
        return envelope((-body.lowest(clip)).clip(0), clip.fps)
    spine = list(puppet.chains["Spine"].bones)
    trunk = spine[:1] if puppet.body_plan == "serpent" else spine
    gap = (flesh.of(trunk) if np.isin(flesh.owners, trunk).any() else flesh).lowest(clip)
    standing = max(puppet.skeleton.heads[spine, 2].mean(), 1e-3 * puppet.size)
    height = clip.positions[:, spine, 2].mean(1) / standing
    rolled = ramp(clip.rotations[:, spine, 2, 2].mean(1), 0.5, 0.25)
    toppled = rolled * ramp(gap / puppet.leg_length, 0.7, 0.5)
    unborne = ~down.any(1) * np.maximum(toppled, ramp(height, 0.9, 0.75))
    still = ramp(np.abs(np.gradient(height)) * clip.fps, 1.5, 0.5)
    lying = gaussian_filter1d(np.maximum(unborne * still, ramp(height, STANDING, LYING)), 0.1 * clip.fps)
    lift = -gaussian_filter1d(lying * gap.clip(0), 0.05 * clip.fps)
    return lift + envelope((-gap - lift).clip(0), clip.fps)


def lay_serpent(clip: Clip, puppet: Puppet, flesh: Flesh) -> Clip:
    """Put the belly on the ground wherever it is near it: small errors of pitch add up along a snake."""
    rotations, skeleton = clip.rotations.copy(), puppet.skeleton
    over = clip.positions[:, HIPS:, 2] - skeleton.heads[HIPS:, 2]
    floating = np.percentile(over, 25, axis=1).clip(0)
    floating *= ramp(floating / puppet.size, 4 * SLITHER, 2 * SLITHER)

    def settled(heights: Floats, joint: Floats, within: float) -> Floats:
        around = flesh.points[np.abs(flesh.points[:, 1] - joint[1]) < within, 2]
        over = (heights - floating - joint[2]).clip(0)
        belly = (joint[2] - around.min()).clip(0) if len(around) else joint[2]
        return belly + over * ramp(over / puppet.size, SLITHER, 3 * SLITHER)

    lengths, hips = np.linalg.norm(skeleton.tails - skeleton.heads, axis=1), clip.positions[:, HIPS].copy()
    hips[:, 2] = settled(hips[:, 2], skeleton.heads[HIPS], lengths[HIPS] / 2)
    for names in (("Spine", "Neck"), ("Tail",)):
        height = hips[:, 2]
        for bone in (bone for name in names if name in puppet.chains for bone in puppet.chains[name].bones):
            span, length = (
                rotate(rotations[:, bone], skeleton.tails[bone] - skeleton.heads[bone]),
                lengths[bone],
            )
            end = settled(clip.positions[:, bone, 2] + span[:, 2], skeleton.tails[bone], length / 2)
            rise = (end - height).clip(-length, length)
            level = unit(span * (1, 1, 0)) * np.sqrt(length**2 - rise**2)[:, None]
            rotations[:, bone] = between(span, level + rise[:, None] * UP) @ rotations[:, bone]
            height = height + rise
    return reposed(clip, rotations, hips)


def clear_parts(clip: Clip, puppet: Puppet, flesh: Flesh) -> Clip:
    """A tail comes to lie along the ground, and a neck, a wing or an animal's arm swings up out of it."""
    chains = puppet.chains
    for names in [("Tail",)] + [("Spine", "Neck", "Head")] * (puppet.body_plan == "serpent"):
        bones = [bone for name in names if name in chains for bone in chains[name].bones]
        for bone, after in zip(bones, [*bones[1:], -1], strict=False):
            # It also lifts the near half of the next bone, which no turn of that one can.
            ends = puppet.skeleton.heads[after], puppet.skeleton.tails[after]
            near = (flesh.points - np.mean(ends, 0)) @ (ends[1] - ends[0]) < 0
            own = flesh.where((flesh.owners == bone) | ((flesh.owners == after) & near))
            clip = swing_up(clip, puppet, own, bone, [bone])
    for name in ("Neck", "Head", "Tail", "LeftWing", "RightWing", "LeftArm", "RightArm"):
        if name not in chains:
            continue
        if name.endswith("Arm") and puppet.body_plan == "biped":
            clip = _prop_hand(clip, puppet, flesh, chains[name])
        else:
            bone = chains[name].bones[int(name.endswith("Arm") and chains[name].stations[1] == 1)]
            moved, widest = puppet.family(bone), NOD if name in ("Neck", "Head") else WIDEST
            clip = swing_up(clip, puppet, flesh.of(moved), bone, moved, widest)
    return clip


def _prop_hand(clip: Clip, puppet: Puppet, flesh: Flesh, arm: Chain) -> Clip:
    """A hand that meets the ground bends back at the wrist, and then the elbow gives."""
    skeleton, hand = puppet.skeleton, hand_of(arm)
    moved = puppet.family(hand)
    clip = swing_up(clip, puppet, flesh.of(moved), hand, moved)
    depth = envelope((-flesh.of(moved).lowest(clip)).clip(0), clip.fps)
    if not depth.any() or not {1, 2, 3} <= {*arm.stations[:-1]}:
        return clip
    upper, lower = (arm.bones[list(arm.stations).index(station)] for station in (1, 2))
    wrist = skeleton.heads[hand]
    clip = replace(clip, rotations=clip.rotations.copy())
    limb = Leg(
        "", upper, lower, hand, None, wrist, wrist, np.cross(unit(wrist - skeleton.heads[upper]), -FORWARD)
    )
    reach(clip, limb, clip.positions[:, hand] + depth[:, None] * UP)
    return reposed(clip, clip.rotations)


def swing_up(
    clip: Clip,
    puppet: Puppet,
    flesh: Flesh,
    bone: int,
    moved: Sequence[int],
    widest: float = WIDEST,
    share: Floats | float = 1.0,
) -> Clip:
    """Turn the bones `moved` about the head of `bone`, just enough to take `flesh` out of the ground."""
    if not (flesh.lowest(clip) < -TOLERANCE * puppet.size).any():
        return clip
    points, pivot = flesh.posed(clip), clip.positions[:, bone]
    # A part that hangs straight down goes the way that it lies from the middle of the body.
    outward = flesh.points.mean(0) - puppet.chains["Spine"].points.mean(0)
    outward = unit(rotate(clip.rotations[:, puppet.skeleton.parents[bone]], outward) * (1, 1, 0))
    away = unit(points.mean(2) - pivot) * (1, 1, 0) + 0.3 * outward
    turns = lifting_turns(points, pivot, gaussian_filter1d(away, 0.05 * clip.fps, axis=0), widest, clip.fps)
    rotations = clip.rotations.copy()
    rotations[:, moved] = slerp(np.eye(3), turns, share)[:, None] @ rotations[:, moved]
    return reposed(clip, rotations)


def lifting_turns(points: Floats, pivot: Floats, away: Floats, widest: float, fps: float) -> Floats:
    """[T, 3, 3] that raise the side `away` of `pivot` until the `points` [T, 3, N] are over z = 0."""
    away, offsets = unit(away), points - pivot[..., None]
    out, up = np.einsum("tk,tkn->tn", away, offsets), offsets[:, 2]
    radius = np.hypot(out, up) + 1e-12
    needed = np.arcsin((-pivot[:, 2:] / radius).clip(-1, 1)) - np.arctan2(up, out)
    leverage = ramp(radius / radius.max(1, keepdims=True), 0.15, 0.4) * ramp(out / radius, -0.6, -0.2)
    angles = (needed.clip(0, widest) * leverage * (points[:, 2] < 0)).max(1)
    return from_rotvec(np.cross(away, UP) * envelope(angles, fps, 0.17)[:, None])
