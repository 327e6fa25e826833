"""What the ground has to know of the skin: a few points of it that are the lowest in any pose."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np

from ..core.arrays import Bools, Floats, Ints, unit
from ..core.clip import Clip
from ..core.rotations import rotate
from .chains import Chain, arc_lengths
from .puppet import HIPS, Puppet

DIRECTIONS = unit(np.array([way for way in product((-1, -0.35, 0, 0.35, 1), repeat=3) if 1 in np.abs(way)]))
BALL = unit(np.array([way for way in product((-1, 0, 1), repeat=3) if any(way)]))
# A person's radius at each joint, in leg lengths. Their clothes must not hold them off the ground.
PERSON = {"Hips": 0.13, "Spine2": 0.13, "Head": 0.1, "Leg": 0.06, "ForeArm": 0.045}
SAMPLED_FRAMES = 24
BARE = 0.03  # of its size, the radius of an animal that has no mesh


@dataclass(frozen=True)
class Flesh:
    owners: Ints  # [N], the bone that each point follows most
    points: Floats  # [N, 3], in the neutral pose
    blend: Floats  # [J, 4, N], each bone's share of the point, from its head and homogeneous

    def of(self, bones: Iterable[int]) -> "Flesh":
        return self.where(np.isin(self.owners, list(bones)))

    def where(self, kept: Bools) -> "Flesh":
        return Flesh(self.owners[kept], self.points[kept], self.blend[..., kept])

    def posed(self, clip: Clip, axes: slice = np.s_[:]) -> Floats:
        """[T, axes, N]"""
        bones = np.flatnonzero(self.blend[:, 3].any(1))
        moves = np.concatenate([clip.rotations[:, bones, axes], clip.positions[:, bones, axes, None]], -1)
        return np.tensordot(moves, self.blend[bones], ((1, 3), (0, 1)))

    def lowest(self, clip: Clip) -> Floats:
        """[T], infinite where there is no flesh."""
        return self.posed(clip, np.s_[2:])[:, 0].min(1, initial=np.inf)


def measure_flesh(puppet: Puppet, clip: Clip) -> Flesh:
    """For motion that is much like `clip`."""
    skeleton, (points, bones, weights) = puppet.skeleton, _outermost(puppet, clip)
    owners = np.take_along_axis(bones, weights.argmax(1)[:, None], 1)[:, 0]
    if puppet.body_plan == "biped":
        feet = [bone for leg in puppet.legs for bone in skeleton.below(skeleton.names[leg.foot])]
        ends = [
            bone for name in ("Head", "Tail") if name in puppet.chains for bone in puppet.chains[name].bones
        ]
        kept = np.isin(owners, feet + ends)
        for arm in (puppet.chains[name] for name in ("LeftArm", "RightArm") if name in puppet.chains):
            hand, wrist = hand_of(arm), puppet.unfolding.skeleton.heads[hand_of(arm)]
            held = np.linalg.norm(points - wrist, axis=1) > arc_lengths(arm.points)[-1] * (
                0.45 if arm.stations[-1] == 4 else 1
            )
            kept |= (
                np.isin(owners, skeleton.below(skeleton.names[hand])) & ~held
            )  # a sword may dip into the ground
        owners, points, bones, weights = owners[kept], points[kept], bones[kept], weights[kept]
    rest, turns = puppet.unfolding.skeleton.heads, puppet.unfolding.rotations[0]
    offsets = rotate(turns[bones], points[:, None] - rest[bones])
    extra, extra_owners = _stand_ins(puppet, owners)
    blend = np.zeros((len(skeleton.names), len(points) + len(extra), 4))
    shares = np.concatenate([offsets, np.ones_like(offsets[..., :1])], -1) * weights[..., None]
    np.add.at(blend, (bones, np.arange(len(points))[:, None]), shares)
    blend[extra_owners, len(points) + np.arange(len(extra))] = np.column_stack(
        [extra - skeleton.heads[extra_owners], np.ones(len(extra))]
    )
    neutral = blend[..., :3].sum(0) + blend[..., 3].T @ skeleton.heads
    owners = np.append(owners, extra_owners)
    for name in (
        {"Tail", "Neck" if "Neck" in puppet.chains else "Head"} & puppet.chains.keys() if puppet.legs else ()
    ):
        bone = puppet.chains[name].bones[
            0
        ]  # a rump or a breast is the trunk's: no turn of this bone lifts it
        beside = (
            unit(neutral - skeleton.heads[bone]) @ unit(skeleton.tails[bone] - skeleton.heads[bone]) < 0.6
        )
        owners[(owners == bone) & beside & (puppet.body_plan != "biped")] = skeleton.parents[bone]
    return Flesh(owners, neutral, blend.swapaxes(1, 2))


def hand_of(arm: Chain) -> int:
    """Or the forearm, if it has none."""
    return arm.bones[int(np.abs(arm.stations[:-1] - 3).argmin())]


def neutral_vertices(puppet: Puppet) -> Floats:
    bones, pose = puppet.skin.bones, puppet.unfolding
    moved = pose.positions[0, bones] + rotate(
        pose.rotations[0, bones], puppet.vertices[:, None] - pose.skeleton.heads[bones]
    )
    return (moved * puppet.skin.weights[..., None]).sum(1)


def _outermost(puppet: Puppet, clip: Clip) -> tuple[Floats, Ints, Floats]:
    """Each bone's farthest vertices in all directions, and its lowest in the clip: a bent joint bulges."""
    bones, weights, rest = puppet.skin.bones, puppet.skin.weights, puppet.unfolding
    frames = np.unique(np.linspace(0, len(clip) - 1, SAMPLED_FRAMES).astype(int))
    ups = (clip.rotations[frames] @ rest.rotations)[:, :, 2]
    levels = clip.positions[frames, :, 2] - (ups * rest.skeleton.heads).sum(-1)
    owners, kept = np.take_along_axis(bones, weights.argmax(1)[:, None], 1)[:, 0], [np.empty(0, int)]
    for owner in np.unique(owners):
        members = np.flatnonzero(owners == owner)
        points, theirs = puppet.vertices[members], bones[members]
        heights = (
            (np.einsum("tvki,vi->tvk", ups[:, theirs], points) + levels[:, theirs]) * weights[members]
        ).sum(-1)
        kept += [members[heights.argmin(1)], members[(points @ DIRECTIONS.T).argmax(0)]]
    rows = np.unique(np.concatenate(kept))
    return puppet.vertices[rows], bones[rows], weights[rows]


def _stand_ins(puppet: Puppet, fleshed: Ints) -> tuple[Floats, Ints]:
    """Points and their bones, for a person's body and for a rig that has no mesh."""
    skeleton = puppet.skeleton
    found: list[tuple[Floats, int]] = []
    for leg in puppet.legs:
        if not np.isin(fleshed, puppet.chains[leg.name].bones[-3:]).any():
            biped = puppet.body_plan == "biped"
            toes = leg.ball + 0.4 * biped * (leg.ball - leg.ankle)
            heel = leg.ball + 1.4 * biped * (leg.ankle - leg.ball)
            found += [
                (point * (1, 1, 0), bone)
                for point, bone in ((heel, leg.foot), (leg.ball, leg.foot), (toes, leg.end))
            ]
    for bone, (name, head) in enumerate(zip(skeleton.names, skeleton.heads, strict=True)):
        radius = 0.0
        if puppet.body_plan == "biped":
            radius = PERSON.get(name.removeprefix("Left").removeprefix("Right"), 0) * puppet.leg_length
            radius += 0.035 * puppet.leg_length * (name.endswith("Hand") and bone not in fleshed)
        if not len(puppet.vertices) and bone >= HIPS and not name.startswith(("Left", "Right")):
            radius = radius or min(BARE * puppet.size, head[2])
        found += [(point, bone) for point in head + radius * BALL if radius > 0]
    return np.reshape([point for point, _ in found], (-1, 3)), np.array([bone for _, bone in found], int)
