"""A clip onto a rig as it stands in the world."""

from dataclasses import replace

import numpy as np

from ..core.clip import Clip, headings
from ..core.stance import Stance
from .arms import fit_arms
from .brought import HIP_TWIST, squared_up, with_contacts
from .carry import carry_over
from .legs import carried
from .planting import plant
from .puppet import HIPS, Puppet
from .root import rooted, without_travel
from .secondary import fold_wings, swing_tail


def play(
    clip: Clip, source: Puppet, target: Puppet, fps: float, pose: Clip | None = None, in_place: bool = False
) -> Clip:
    """The clip on the target's rig with planted feet, from where that stands in `pose` or else at rest."""
    motion, keyed_in_place = on_puppet(clip, source)
    return placed(adapted(motion.resample(fps), source, target), target, pose, in_place or keyed_in_place)


def on_puppet(clip: Clip, source: Puppet) -> tuple[Clip, bool]:
    """A rig's clip on its puppet, travelling and with contacts, and whether it was keyed in place."""
    if len(clip) == 1:
        clip = replace(clip[[0, 0]], contacts=None)
    if clip.contacts is not None:
        return source.read(clip), False
    motion, belt = with_contacts(squared_up(source.read(clip), source), source)
    return motion, bool(belt.any())


def adapted(motion: Clip, source: Puppet, target: Puppet, anchored: bool = False) -> Clip:
    """From one puppet to another, with planted feet. If `anchored`, the body keeps to its track."""
    moved = fold_wings(carry_over(motion, source, target), target, motion, source)
    if target.body_plan == "biped":
        moved = fit_arms(moved, target)
    if "Tail" in target.chains and "Tail" not in source.chains:
        moved = swing_tail(moved, target)
    return plant(moved, target, anchored)


def placed(clip: Clip, puppet: Puppet, pose: Clip | None, in_place: bool) -> Clip:
    """A puppet's clip on its rig, from where that stands in the first frame of `pose`, or else at rest."""
    clip = rooted(clip.moved(-clip.positions[0, HIPS] * (1, 1, 0)), puppet)
    stance = None if pose is None else _posed_stance(pose, puppet)
    return puppet.perform(without_travel(clip) if in_place else clip, stance)


def _posed_stance(pose: Clip, puppet: Puppet) -> Stance:
    bones, rest = puppet.mapped.bones, puppet.stance
    carrier = bones.get("Root", bones["Hips"])
    position = carried(pose, carrier, puppet.mapped.chains["Spine"].points[0])[0]
    heading = float(headings(pose.rotations[:1, carrier], 1)[0])
    if "Root" not in bones and abs(heading) < HIP_TWIST:
        heading = 0
    return Stance(np.append(position[:2], rest.position[2]), rest.heading + heading)
