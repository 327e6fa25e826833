"""What the ground has to know of the skin: a few points of it that are the lowest in any pose."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np

from ..core.arrays import Bools, Floats, Ints, unit
from ..core.clip import Clip
from ..core.lines import arc_lengths
from ..core.rotations import rotate
from .chains import Chain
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
    skeleton, rest, rows = puppet.skeleton, puppet.unfolding, _outermost(puppet, clip)
    if puppet.body_plan == "biped":
        rows = rows[_extremities(puppet, rows)]
    bones, weights = puppet.skin.bones[rows], puppet.skin.weights[rows]
    offsets = rotate(rest.rotations[0, bones], puppet.vertices[rows, None] - rest.skeleton.heads[bones])
    extra, theirs = _stand_ins(puppet, puppet.owners[rows])
    owners = np.append(puppet.owners[rows], theirs)
    blend = np.zeros((len(skeleton.names), len(owners), 4))
    np.add.at(
        blend, (bones, np.arange(len(rows))[:, None]), np.insert(offsets, 3, 1, axis=2) * weights[..., None]
    )
    blend[theirs, np.arange(len(rows), len(owners))] = np.insert(extra - skeleton.heads[theirs], 3, 1, axis=1)
    points = blend[..., :3].sum(0) + blend[..., 3].T @ skeleton.heads
    if puppet.legs and puppet.body_plan != "biped":
        for name in {"Tail", "Neck" if "Neck" in puppet.chains else "Head"} & puppet.chains.keys():
            bone = puppet.chains[name].bones[0]  # a rump or a breast is the trunk's: no turn of this lifts it
            along = unit(points - skeleton.heads[bone]) @ unit(skeleton.tails[bone] - skeleton.heads[bone])
            owners[(owners == bone) & (along < 0.6)] = skeleton.parents[bone]
    return Flesh(owners, points, blend.swapaxes(1, 2))


def _extremities(puppet: Puppet, rows: Ints) -> Bools:
    """Which of these vertices are a person's feet, head, tail or hands. A sword may dip into the ground."""
    chains, owners = puppet.chains, puppet.owners[rows]
    tops = [leg.foot for leg in puppet.legs] + [
        chains[name].bones[0] for name in ("Head", "Tail") if name in chains
    ]
    kept = np.isin(owners, [bone for top in tops for bone in puppet.family(top)])
    for arm in (chains[name] for name in ("LeftArm", "RightArm") if name in chains):
        hand, reach = hand_of(arm), arc_lengths(arm.points)[-1] * (0.45 if arm.stations[-1] == 4 else 1)
        near = np.linalg.norm(puppet.vertices[rows] - puppet.unfolding.skeleton.heads[hand], axis=1) < reach
        kept |= np.isin(owners, puppet.family(hand)) & near
    return kept


def hand_of(arm: Chain) -> int:
    """Or the forearm, if it has none."""
    return arm.bones[int(np.abs(arm.stations[:-1] - 3).argmin())]


def neutral_vertices(puppet: Puppet) -> Floats:
    bones, pose = puppet.skin.bones, puppet.unfolding
    moved = pose.positions[0, bones] + rotate(
        pose.rotations[0, bones], puppet.vertices[:, None] - pose.skeleton.heads[bones]
    )
    return (moved * puppet.skin.weights[..., None]).sum(1)


def _outermost(puppet: Puppet, clip: Clip) -> Ints:
    """Each bone's farthest vertices in all directions, and its lowest in the clip: a bent joint bulges."""
    bones, weights, rest = puppet.skin.bones, puppet.skin.weights, puppet.unfolding
    frames = np.unique(np.linspace(0, len(clip) - 1, SAMPLED_FRAMES).astype(int))
    ups = (clip.rotations[frames] @ rest.rotations)[:, :, 2]
    levels = clip.positions[frames, :, 2] - (ups * rest.skeleton.heads).sum(-1)
    owners, kept = puppet.owners, [np.empty(0, int)]
    for owner in np.unique(owners):
        members = np.flatnonzero(owners == owner)
        points, theirs = puppet.vertices[members], bones[members]
        heights = (
            (np.einsum("tvki,vi->tvk", ups[:, theirs], points) + levels[:, theirs]) * weights[members]
        ).sum(-1)
        kept += [members[heights.argmin(1)], members[(points @ DIRECTIONS.T).argmax(0)]]
    return np.unique(np.concatenate(kept))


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
            radius = radius or np.clip(head[2], 0.01 * BARE * puppet.size, BARE * puppet.size)
        found += [(point, bone) for point in head + radius * BALL if radius > 0]
    return np.reshape([point for point, _ in found], (-1, 3)), np.array([bone for _, bone in found], int)
