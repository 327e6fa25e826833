"""A clip onto a rig as it stands in the world."""

from dataclasses import replace

import numpy as np

from ..core.arrays import Floats
from ..core.clip import Clip, headings
from ..core.mesh import Skin
from ..core.rotations import about_z
from ..core.skeleton import Skeleton
from ..core.stance import Stance
from .arms import fit_arms
from .brought import HIP_TWIST, read_source, squared_up, with_contacts
from .carry import carry_over
from .curves import steady
from .legs import carried
from .planting import plant
from .puppet import HIPS, ROOT, Puppet, make_puppet
from .secondary import fold_wings, swing_tail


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
    return play(*read_source(clip), make_puppet(skeleton, vertices, skin), fps, pose, in_place)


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
        motion, belt = with_contacts(squared_up(motion, source), source)
    motion = motion.resample(fps)
    moved = fold_wings(carry_over(motion, source, target), target, motion, source)
    if target.body_plan == "biped":
        moved = fit_arms(moved, target)
    if "Tail" in target.chains and "Tail" not in source.chains:
        moved = swing_tail(moved, target)
    moved = _carry(plant(moved, target), target, in_place or bool(belt.any()))
    return target.perform(moved, None if pose is None else _posed_stance(pose, target))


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
