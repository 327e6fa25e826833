"""A clip onto a rig as it stands in the world."""

from dataclasses import replace

import numpy as np

from ..core.arrays import UP, Floats
from ..core.clip import Clip, headings
from ..core.mesh import Skin
from ..core.rotations import about_z, inverse, rotate, to_rotvec
from ..core.skeleton import Skeleton
from ..core.stance import Stance
from .arms import fit_arms
from .carry import carry_over
from .contacts import seen_contacts, treadmill
from .curves import steady
from .legs import ball_path, carried
from .planting import plant
from .puppet import HIPS, ROOT, Puppet, make_puppet
from .puppet import rest_stance as rest_stance
from .secondary import fold_wings, swing_tail

HIP_TWIST = np.radians(35)  # hips turned less than this belong to someone who still faces the same way


def retarget(
    clip: Clip,
    skeleton: Skeleton,
    vertices: Floats,
    fps: float,
    pose: Clip | None = None,
    in_place: bool = False,
    skin: Skin | None = None,
) -> Clip:
    """`clip` on `skeleton` with planted feet. `vertices` are its skin at rest, and `skin` their weights.

    It starts where the rig stands in the first frame of `pose`, or else at rest.
    """
    return play(clip, make_puppet(clip.skeleton), make_puppet(skeleton, vertices, skin), fps, pose, in_place)


def play(
    clip: Clip, source: Puppet, target: Puppet, fps: float, pose: Clip | None = None, in_place: bool = False
) -> Clip:
    """`retarget` between rigs that are mapped already. A clip without contacts is taken for an artist's."""
    if len(clip) == 1:
        clip = replace(
            clip, rotations=clip.rotations[[0, 0]], positions=clip.positions[[0, 0]], contacts=None
        )
    motion, belt = source.read(clip), np.zeros(3)
    if clip.contacts is None:
        motion, belt = _with_contacts(_squared_up(motion, source), source)
    motion = motion.resample(fps)
    moved = fold_wings(carry_over(motion, source, target), target, motion, source)
    if target.body_plan == "biped":
        moved = fit_arms(moved, target)
    if "Tail" in target.chains and "Tail" not in source.chains:
        moved = swing_tail(moved, target)
    moved = _carry(plant(moved, target), target, in_place or bool(belt.any()))
    return target.perform(moved, None if pose is None else _posed_stance(pose, target))


def _squared_up(clip: Clip, puppet: Puppet) -> Clip:
    """An artist's clip, facing forward at first, on the floor, and without a leading frame of rest pose."""
    turns = np.linalg.norm(to_rotvec(inverse(clip.rotations[:9][:-1]) @ clip.rotations[1:9]), axis=-1).mean(1)
    if len(turns) > 4 and turns[0] > 0.15 + 5 * turns[1:].max():
        clip = clip.cut(1, len(clip))
    heading = headings(clip.rotations[:, puppet.chains["Spine"].bones].mean(1), 1)[0]
    turn = about_z(-heading * (abs(heading) > HIP_TWIST))
    positions = clip.positions @ turn.T
    if not len(puppet.vertices):  # a BVH skeleton hangs from the origin, and its rest pose has no floor
        heights = positions[:, HIPS:, 2] - np.minimum(
            puppet.skeleton.heads[HIPS:, 2], 0.1 * puppet.leg_length
        )
        positions = positions - np.percentile(heights.min(1), 15) * UP
    return replace(clip, rotations=turn @ clip.rotations, positions=positions)


def _with_contacts(clip: Clip, puppet: Puppet) -> tuple[Clip, Floats]:
    """Motion that was keyed in place is made to travel, so that its feet can be planted. Also its speed."""
    if not puppet.legs:
        return clip, np.zeros(3)
    size, times = puppet.leg_length, np.arange(len(clip))[:, None, None] / clip.fps
    balls = np.stack([ball_path(clip, leg) - leg.ball[2] * UP for leg in puppet.legs], 1) / size
    heels = (
        np.stack([carried(clip, leg.foot, leg.ankle)[:, 2] - leg.ankle[2] for leg in puppet.legs], 1) / size
    )
    clearances = np.minimum(balls[..., 2], heels) if puppet.body_plan == "biped" else balls[..., 2]
    stays = np.linalg.norm(np.ptp(clip.positions[:, HIPS, :2], axis=0)) < 0.5 * size
    belt = treadmill(balls, clearances, clip.fps) * stays
    positions = clip.positions - belt * size * times
    speed = np.linalg.norm(np.gradient(positions[:, HIPS, :2], axis=0), axis=1) * clip.fps / size
    contacts = seen_contacts(balls - belt * times, heels, clearances, speed, clip.fps)
    return replace(clip, positions=positions, contacts=contacts), belt


def _posed_stance(pose: Clip, puppet: Puppet) -> Stance:
    bones, rest = puppet.mapped.bones, puppet.stance
    carrier = bones.get("Root", bones["Hips"])
    position = carried(pose, carrier, puppet.mapped.chains["Spine"].points[0])[0]
    heading = float(headings(pose.rotations[:1, carrier], 1)[0])
    if "Root" not in bones and abs(heading) < HIP_TWIST:
        heading = 0
    return Stance(np.append(position[:2], rest.position[2]), rest.heading + heading)


def _carry(clip: Clip, puppet: Puppet, in_place: bool) -> Clip:
    """Start at the origin, and let the root follow the hips over the ground, without their sway."""
    travel = clip.positions[:, HIPS] * (1, 1, 0)
    positions, rotations = clip.positions - travel[0], clip.rotations.copy()
    travel = steady(travel - travel[0], 0.2 * clip.fps)
    axis = (
        [HIPS]
        if puppet.legs
        else [
            bone
            for bone, name in enumerate(puppet.skeleton.names)
            if name.startswith(("Hips", "Spine", "Neck", "Tail"))
        ]
    )
    heading = headings(clip.rotations[:, axis].mean(1), 0.05 * clip.fps)
    rotations[:, ROOT], positions[:, ROOT] = about_z(steady(heading - heading[0], 0.25 * clip.fps)), travel
    return replace(clip, rotations=rotations, positions=positions - in_place * travel[:, None])
