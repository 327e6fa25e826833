"""A stand-in for a rig: its chains as one clean tree, in the neutral pose, at the origin and facing -Y.

Motion is worked out on puppets, so nothing else has to know of a rig's rest pose, helpers or hierarchy.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..core.arrays import FORWARD, Bools, Floats, Ints
from ..core.clip import Clip, forward_kinematics
from ..core.lines import arc_lengths, distances_to_bones
from ..core.mesh import Skin
from ..core.rotations import between, inverse, rotate
from ..core.skeleton import CHAINS, LEGS, PARENT_OF, Skeleton
from ..core.stance import Stance
from .chains import AXIS, Chain, RigMap
from .legs import Leg, carried, describe_leg
from .mapping import NO_MESH, map_rig
from .posture import neutral_pose, standing
from .survey import heaviest

MOST_VERTICES = 40_000
ROOT, HIPS = 0, 1  # of every puppet


@dataclass(frozen=True, eq=False)
class Puppet:
    rig: Skeleton  # in the world
    mapped: RigMap
    stance: Stance  # where the rig rests
    skeleton: Skeleton  # in the neutral pose, with standard names where the rig has such a bone
    chains: dict[str, Chain]  # of that skeleton
    unfolding: Clip  # one frame: the puppet as the rig rests, posed to neutral
    follows: Ints  # for each of the rig's bones, the puppet's that it moves with
    vertices: Floats  # some or all of the rig's, as it rests at the origin
    skin: Skin  # which binds them to the puppet

    @property
    def body_plan(self) -> str:
        return self.mapped.body_plan

    @cached_property
    def owners(self) -> Ints:
        return heaviest(self.skin)

    @cached_property
    def legs(self) -> list[Leg]:
        return [describe_leg(name, self.chains[name], self.body_plan) for name in self.mapped.legs]

    @cached_property
    def size(self) -> float:
        """The length of its axis or its height, whichever is more."""
        axis = sum(arc_lengths(self.chains[name].points)[-1] for name in AXIS if name in self.chains)
        return float(max(axis, self.skeleton.heads[:, 2].max()))

    @cached_property
    def leg_length(self) -> float:
        """Travel scales with it: a person's leg to the ankle, an animal's reach, a quarter of a snake."""
        if self.body_plan == "biped":
            return float(
                np.mean([np.linalg.norm(leg.ankle - self.skeleton.heads[leg.thigh]) for leg in self.legs])
            )
        reaches = [np.linalg.norm(leg.ball - self.skeleton.heads[leg.thigh]) for leg in self.legs]
        return float(np.mean(reaches)) if reaches else self.size / 4

    def family(self, bone: int) -> list[int]:
        """The bone and all its descendants."""
        return self.skeleton.below(self.skeleton.names[bone])

    def read(self, clip: Clip) -> Clip:
        """A clip of the rig. Each bone points at the next joint, even one that hangs from elsewhere."""
        rotations = np.tile(np.eye(3), (len(clip), len(self.skeleton.names), 1, 1))
        positions = np.zeros(rotations.shape[:-1])
        for name, own in self.chains.items():
            if name != "Root":
                chain, bones = self.mapped.chains[name], list(own.bones)
                joints = np.stack(
                    [carried(clip, *joint) for joint in zip(chain.bones, chain.points, strict=False)], 1
                )
                turns = clip.rotations[:, chain.bones]
                if len(bones) > 1 and (self.body_plan != "biped" or name in LEGS):
                    spans = rotate(turns[:, :-1], np.diff(chain.points[:-1], axis=0))
                    turns[:, :-1] = between(spans, np.diff(joints, axis=1)) @ turns[:, :-1]
                turns = self.stance.rotation.T @ turns @ self.stance.rotation
                rotations[:, bones] = turns @ inverse(self.unfolding.rotations[0, bones])
                positions[:, bones] = self.stance.to_local(joints)
        return Clip(self.skeleton, clip.fps, rotations, positions, clip.contacts)

    def perform(self, clip: Clip, stance: Stance | None = None) -> Clip:
        """A clip of the puppet on the rig, played from `stance` or else from where the rig rests."""
        rotations = (clip.rotations @ self.unfolding.rotations)[:, self.follows]
        offsets = self.stance.to_local(self.rig.heads) - self.unfolding.skeleton.heads[self.follows]
        local = replace(
            clip, rotations=rotations, positions=clip.positions[:, self.follows] + rotate(rotations, offsets)
        )
        return (stance or self.stance).place(local, self.rig, self.stance)


def reposed(clip: Clip, rotations: Floats, hips: Floats | None = None) -> Clip:
    """A puppet's clip with other rotations."""
    placed = {HIPS: clip.positions[:, HIPS] if hips is None else hips}
    return replace(clip, rotations=rotations, positions=forward_kinematics(clip.skeleton, rotations, placed))


def make_puppet(
    rig: Skeleton, vertices: Floats = NO_MESH, skin: Skin | None = None, mapped: RigMap | None = None
) -> Puppet:
    """`vertices` are the rig's skin at rest. Without weights, each is taken to follow its nearest bone."""
    mapped = mapped or map_rig(rig, vertices, skin)
    kept = np.s_[:: len(vertices) // MOST_VERTICES + 1]
    stance = rest_stance(rig, vertices, mapped)
    resting, chains = _tree(rig, mapped, stance)
    points = stance.to_local(vertices[kept])
    if skin is None or not skin.weights.any():
        follows = _followers(rig, mapped, resting, chains, stance, np.zeros(len(rig.names), bool))
        bound = Skin(_nearest(resting, points)[:, None], np.ones((len(points), 1)))
    else:
        weighted = np.flatnonzero(skin.weights[kept].any(1))
        points, bones, weights = points[weighted], skin.bones[kept][weighted], skin.weights[kept][weighted]
        follows = _followers(
            rig, mapped, resting, chains, stance, np.isin(np.arange(len(rig.names)), bones[weights > 0])
        )
        bound = Skin(follows[bones], weights)
    unfolding = neutral_pose(resting, chains, mapped.body_plan, points, heaviest(bound))
    heads = unfolding.positions[0]
    neutral = replace(
        resting, heads=heads, tails=heads + rotate(unfolding.rotations[0], resting.tails - resting.heads)
    )
    chains = {
        name: replace(chain, points=np.vstack([heads[list(chain.bones)], neutral.tails[chain.bones[-1]]]))
        for name, chain in chains.items()
    }
    return Puppet(rig, mapped, stance, neutral, chains, unfolding, follows, points, bound)


def rest_stance(rig: Skeleton, vertices: Floats, mapped: RigMap | None = None) -> Stance:
    """Under the hips, at the height of the soles, or of the lowest point of a body that is not standing."""
    mapped = mapped or map_rig(rig, vertices)
    chains = {name: chain for name, chain in mapped.chains.items() if name != "Root"}
    joints = np.concatenate([chain.points for chain in chains.values()])
    lowest = float((vertices if len(vertices) else joints)[:, 2].min())
    size = np.ptp(joints, axis=0).max()
    if not len(vertices) and "Root" in rig.names and -0.1 < (lowest - rig.head("Root")[2]) / size < 0.5:
        lowest = rig.head("Root")[2]
    elif standing(chains, lowest) or mapped.body_plan == "biped":
        feet = np.concatenate([chains[name].points[-3:] for name in mapped.legs])
        reach = 0.35 * arc_lengths(chains[mapped.legs[-1]].points)[-1]
        low = vertices[vertices[:, 2] < feet[:, 2].min() + reach / 2]
        under = np.linalg.norm(low[:, None, :2] - feet[:, :2], axis=2).min(1) < reach
        lowest = float((low[under] if under.any() else feet)[:, 2].min())
    return Stance(np.array([*chains["Spine"].points[0, :2], lowest]), mapped.heading)


def _tree(rig: Skeleton, mapped: RigMap, stance: Stance) -> tuple[Skeleton, dict[str, Chain]]:
    """The puppet as the rig rests."""
    reach = np.ptp(np.concatenate([chain.points for chain in mapped.chains.values()]), axis=0).max() / 7
    lines = {name: stance.to_local(chain.points) for name, chain in mapped.chains.items()}
    lines["Root"] = np.array([0 * FORWARD, -reach * FORWARD])
    chains = {"Root": Chain((ROOT,), lines["Root"], np.arange(2.0))}
    standard = {bone: name for name, bone in mapped.bones.items()}
    names, parents = ["Root"], [-1]
    plays: dict[int, int] = {}
    for name, chain in mapped.chains.items():
        if name != "Root":
            bones = tuple(range(len(names), len(names) + len(chain.bones)))
            parents += [_holder(rig, name, chain, lines[name][0], chains, plays), *bones[:-1]]
            names += [standard.get(bone, f"{name}.{place}") for place, bone in enumerate(chain.bones)]
            plays |= dict(zip(chain.bones, bones, strict=True))
            chains[name] = Chain(bones, lines[name], chain.stations)
    heads, tails = (
        np.concatenate([chain.points[ends] for chain in chains.values()]) for ends in np.s_[:-1, 1:]
    )
    return Skeleton(tuple(names), tuple(parents), heads, tails), chains


def _holder(
    rig: Skeleton, name: str, chain: Chain, start: Floats, chains: dict[str, Chain], plays: dict[int, int]
) -> int:
    """A limb hangs from the bone that it does in the rig, if that is in the body, or from the nearest."""
    if name in ("Spine", "Tail"):
        return ROOT if name == "Spine" else HIPS
    if name.endswith(("Leg", "Arm", "Wing")):
        above = rig.parents[chain.bones[0]]
        while above >= 0 and above not in plays:
            above = rig.parents[above]
        spine = chains["Spine"]
        nearest = np.linalg.norm((spine.points[1:] + spine.points[:-1]) / 2 - start, axis=1).argmin()
        return plays.get(above, HIPS if name in ("LeftLeg", "RightLeg") else spine.bones[nearest])
    bone = CHAINS[name][0]
    while not (owners := [other for other in chains if PARENT_OF[bone] in CHAINS[other]]):
        bone = PARENT_OF[bone]
    return chains[owners[0]].bones[-1]


def _followers(
    rig: Skeleton, mapped: RigMap, puppet: Skeleton, chains: dict[str, Chain], stance: Stance, fleshed: Bools
) -> Ints:
    """A bone outside the chains moves with what its limbs hang from, its parent, or the nearest bone."""
    follows = np.full(len(rig.names), -1)
    for name, chain in mapped.chains.items():
        follows[list(chain.bones)] = chains[name].bones
    for name in mapped.legs:  # the other toes move with the one in the chain
        toe = mapped.chains[name].bones[-1]
        if mapped.chains[name].stations[-2] == 3 and rig.parents[toe] in mapped.chains[name].bones:
            ball, hock = mapped.chains[name].points[[-2, -3]]
            near = np.linalg.norm(rig.heads - ball, axis=1) < 0.5 * np.linalg.norm(ball - hock)
            follows[near & (follows < 0) & (np.array(rig.parents) == rig.parents[toe])] = follows[toe]
    holders: list[set[int]] = [set() for _ in range(len(rig.names) + 1)]
    for bone, parent in reversed(list(enumerate(rig.parents))):
        holders[parent] |= holders[bone] if follows[bone] < 0 else {puppet.parents[follows[bone]]}
    nearest = _nearest(puppet, stance.to_local((rig.heads + rig.tails) / 2))
    adrift = np.append(follows <= ROOT, True)  # it hangs from no part of the body
    for bone, parent in enumerate(rig.parents):
        if follows[bone] < 0:
            above = follows[parent] if parent >= 0 else ROOT
            adrift[bone] = adrift[parent] and (bool(holders[bone]) or not fleshed[bone])
            if -1 in holders[bone]:
                follows[bone] = ROOT
            elif holders[bone] and (above == ROOT or len(holders[bone]) == 1):
                follows[bone] = max(min(holders[bone]), HIPS)
            else:
                follows[bone] = nearest[bone] if adrift[parent] and not adrift[bone] else above
    return follows


def _nearest(skeleton: Skeleton, points: Floats) -> Ints:
    """For each point the nearest bone but the root."""
    return HIPS + distances_to_bones(points, skeleton.heads[HIPS:], skeleton.tails[HIPS:]).argmin(1)
