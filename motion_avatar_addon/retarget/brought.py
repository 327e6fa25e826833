"""Motion that an artist brings: it has no contacts, may face any way, and may not even have a rest pose."""

from dataclasses import replace

import numpy as np

from ..core.arrays import LEFT, UP, Floats, unit
from ..core.clip import Clip, forward_kinematics, headings
from ..core.mesh import Skin
from ..core.rotations import about_z, between, from_6d, inverse, rotate, to_6d, to_rotvec
from ..core.skeleton import SIDES
from .chains import RigMap
from .contacts import seen_contacts, treadmill
from .legs import ball_path, carried
from .mapping import NO_MESH, map_rig
from .puppet import HIPS, Puppet, make_puppet

HIP_TWIST = np.radians(35)  # hips turned less than this belong to someone who still faces the same way


def read_source(clip: Clip, vertices: Floats = NO_MESH, skin: Skin | None = None) -> tuple[Clip, Puppet]:
    """The clip, on a rest pose that makes sense, and the puppet of its rig."""
    mapped = map_rig(clip.skeleton, vertices, skin)
    if mapped.body_plan == "biped" and not len(vertices) and not _stands(mapped):
        clip = _stood_up(clip, mapped)
        mapped = map_rig(clip.skeleton, body_plan="biped")
    return clip, make_puppet(clip.skeleton, vertices, skin, mapped)


def _stands(mapped: RigMap) -> bool:
    lines = [mapped.chains[name].points for name in ("Spine", "LeftLeg", "RightLeg")]
    spine, left, right = (unit(line[-1] - line[0])[2] for line in lines)
    return bool(spine > 0.9 and max(left, right) < -0.75)


def _stood_up(clip: Clip, mapped: RigMap) -> Clip:
    """In some BVH files the pose with no rotations is a heap of bones. The clip's usual one replaces it."""
    rig, bones = clip.skeleton, mapped.bones
    across = clip.positions[:, bones["LeftUpLeg"]] - clip.positions[:, bones["RightUpLeg"]]
    turns = to_6d(about_z(-np.arctan2(across[:, 1], across[:, 0]))[:, None] @ clip.rotations)
    usual = from_6d(turns.mean(0))
    for side in SIDES:  # a foot is flat when its ankle is lowest
        foot = mapped.bones.get(side + "Foot", mapped.chains[side + "Leg"].bones[-1])
        lowest = np.argsort(clip.positions[:, foot, 2])[: len(clip) // 10 + 1]
        below = rig.below(rig.names[foot])
        usual[below] = from_6d(turns[lowest][:, below].mean(0))
    spine = list(mapped.chains["Spine"].bones)
    lean = rotate(usual[spine], np.diff(mapped.chains["Spine"].points, axis=0)).sum(0)
    usual[spine] = between(lean, UP) @ usual[spine]
    hips = usual[spine[0]] @ (rig.heads[bones["LeftUpLeg"]] - rig.heads[bones["RightUpLeg"]])
    usual[spine[0]] = between(hips, LEFT) @ usual[spine[0]]
    heads = forward_kinematics(rig, usual[None], {})[0]
    standing = replace(rig, heads=heads, tails=heads + rotate(usual, rig.tails - rig.heads))
    return replace(clip, skeleton=standing, rotations=clip.rotations @ inverse(usual))


def squared_up(clip: Clip, puppet: Puppet) -> Clip:
    """An artist's clip, facing forward at first, on the floor, and without a leading frame of rest pose."""
    turns = np.linalg.norm(to_rotvec(inverse(clip.rotations[:9][:-1]) @ clip.rotations[1:9]), axis=-1).mean(1)
    if len(turns) > 4 and turns[0] > 0.15 + 5 * turns[1:].max():
        clip = clip[1:]
    heading = headings(clip.rotations[:, puppet.chains["Spine"].bones].mean(1), 1)[0]
    turn = about_z(-heading * (abs(heading) > HIP_TWIST))
    positions = clip.positions @ turn.T
    if not len(puppet.vertices):  # a BVH skeleton hangs from the origin, and its rest pose has no floor
        heights = positions[:, HIPS:, 2] - np.minimum(
            puppet.skeleton.heads[HIPS:, 2], 0.1 * puppet.leg_length
        )
        positions = positions - np.percentile(heights.min(1), 15) * UP
    clip = replace(clip, rotations=turn @ clip.rotations, positions=positions)
    return clip.moved(flight_lift(clip, puppet) * UP)


def flight_lift(clip: Clip, puppet: Puppet) -> float:
    """Flying and swimming are keyed where the body rests, with no thought of a floor. This clears it."""
    free = [
        chain for name, chain in puppet.chains.items() if name.endswith("Wing") or puppet.body_plan == "fish"
    ]
    depth = -min((carried(clip, chain.bones[-1], chain.points[-1])[:, 2].min() for chain in free), default=0)
    upright = clip.rotations[:, HIPS, 2, 2].min() > 0.3
    return depth + 0.3 * puppet.size if upright and depth > 0.03 * puppet.size else 0.0


def with_contacts(clip: Clip, puppet: Puppet, window: float = np.inf) -> tuple[Clip, Floats]:
    """Motion that was keyed in place is made to travel, so that its feet can be planted. Also that travel.

    Its pace is taken to hold for `window` seconds.
    """
    if not puppet.legs:
        return clip, np.zeros((len(clip), 3))
    size = puppet.leg_length
    balls = np.stack([ball_path(clip, leg) - leg.ball[2] * UP for leg in puppet.legs], 1) / size
    heels = (
        np.stack([carried(clip, leg.foot, leg.ankle)[:, 2] - leg.ankle[2] for leg in puppet.legs], 1) / size
    )
    clearances = np.minimum(balls[..., 2], heels) if puppet.body_plan == "biped" else balls[..., 2]
    travel = np.zeros((len(clip), 3))
    if np.linalg.norm(np.ptp(clip.positions[:, HIPS, :2], axis=0)) < 0.5 * size:
        frames = np.arange(len(clip))
        parts = np.array_split(frames, max(round(clip.seconds / window), 1))
        belts = np.array([treadmill(balls[own], clearances[own], clip.fps) for own in parts])
        paces = np.stack([np.interp(frames, [own.mean() for own in parts], axis) for axis in belts.T], 1)
        travel[1:] = -paces[:-1].cumsum(0) / clip.fps
    clip = clip.moved(travel * size)
    speed = np.linalg.norm(np.gradient(clip.positions[:, HIPS, :2], axis=0), axis=1) * clip.fps / size
    contacts = seen_contacts(balls + travel[:, None], heels, clearances, speed, clip.fps)
    return replace(clip, contacts=contacts), travel * size
