"""The same motion on another puppet, whatever its proportions and however many bones its chains have."""

import numpy as np

from ..core.arrays import UP, Floats, unit
from ..core.clip import Clip, forward_kinematics
from ..core.errors import MotionAvatarError
from ..core.lines import arc_lengths, points_at
from ..core.rotations import between, from_6d, inverse, rotate, slerp, to_6d
from ..core.skeleton import LEGS, Skeleton
from .chains import Chain, template
from .legs import ball_path, reach
from .puppet import HIPS, Puppet, make_puppet, reposed


def transfer(clip: Clip, target: Skeleton) -> Clip:
    """From one rig to another by their bones alone, with no regard for the ground."""
    source, puppet = make_puppet(clip.skeleton), make_puppet(target)
    return puppet.perform(carry_over(source.read(clip), source, puppet))


def carry_over(clip: Clip, source: Puppet, target: Puppet, scale: float | None = None) -> Clip:
    """Bones take the source's change from neutral, and travel scales with the legs.

    So a person's limbs point as the source's do. An animal's feet go where the source's go.
    """
    surplus = target.body_plan == "biped" and len(source.legs) > 2
    if surplus or not set(target.mapped.legs) <= set(source.mapped.legs):
        plans = (puppet.body_plan.replace("_", " ") for puppet in (source, target))
        raise MotionAvatarError("The motion of a {} does not fit a {}: their legs differ.".format(*plans))
    skeleton = target.skeleton
    if scale is None:
        scale = target.leg_length / source.leg_length if target.legs else target.size / source.size
    rotations = np.tile(np.eye(3), (len(clip), len(skeleton.names), 1, 1))
    for name, chain in target.chains.items():
        bones = list(chain.bones)
        if name in source.chains:
            shares = _shares(source.body_plan, name, source.chains[name], chain)
            rotations[:, bones] = from_6d(shares @ to_6d(clip.rotations[:, source.chains[name].bones]))
        else:
            rotations[:, bones] = rotations[:, [skeleton.parents[bones[0]]]]
    if "Neck" in target.chains and "Neck" not in source.chains and "Head" in target.chains:
        neck, head = (list(target.chains[name].bones) for name in ("Neck", "Head"))
        rotations[:, neck] = slerp(rotations[:, neck], rotations[:, head], 0.5)
    for leg in target.legs:
        if leg.strict:  # the mean of two bones that fold onto each other is no guide: its goal will aim it
            upper = list(range(leg.thigh, leg.foot + (not leg.hinged)))
            rotations[:, upper] = rotations[:, [skeleton.parents[leg.thigh]]]
    if "Tail" in target.chains and "Tail" in source.chains and target.legs:
        _hang_tail(rotations, source, target)

    if target.body_plan == "biped":
        hips = _pelvis(clip, source, target, scale, rotations[:, HIPS])
    else:
        extra = skeleton.heads[HIPS] - scale * source.skeleton.heads[HIPS]
        hips = scale * clip.positions[:, HIPS] + rotate(rotations[:, HIPS], extra)
    contacts = clip.contacts
    if contacts is not None:
        contacts = contacts[:, [source.mapped.legs.index(name) for name in target.mapped.legs]]
    moved = Clip(
        skeleton, clip.fps, rotations, forward_kinematics(skeleton, rotations, {HIPS: hips}), contacts
    )
    if target.body_plan == "biped":
        return moved
    trunk = from_6d(to_6d(rotations[:, target.chains["Spine"].bones]).mean(1))
    for leg in target.legs:
        theirs = source.legs[source.mapped.legs.index(leg.name)]
        extra = leg.ball - skeleton.heads[HIPS] - scale * (theirs.ball - source.skeleton.heads[HIPS])
        goal = hips + scale * (ball_path(clip, theirs) - clip.positions[:, HIPS]) + rotate(trunk, extra)
        reach(moved, leg, goal)
    return reposed(moved, rotations, hips)


def _shares(body_plan: str, name: str, source: Chain, target: Chain) -> Floats:
    """[target bones, source bones]: each takes the mean of what lies along it.

    The joints of a limb stay sharp, while many bones that follow a few round their corners.
    """
    standard = arc_lengths(template(body_plan, name))
    theirs, ours = source.stations, target.stations
    if name in ("Neck", "Tail") or name.endswith("Wing"):  # body plans differ in how many stations these have
        ours = ours * theirs[-1] / ours[-1]
    limb = name in LEGS or name.endswith("Arm")
    theirs, ours = (np.interp(at, np.arange(len(standard)), standard) for at in (theirs, ours))
    starts, stops = ours[:-1], ours[1:]
    if limb:  # a bone in the middle of a shin, such as a twist bone, belongs to that alone
        starts = starts.clip(max=theirs[-1] * (1 - 1e-6))
        stops = stops.clip(theirs[0] + 1e-6 * theirs[-1])
    else:
        middles = (starts + stops) / 2
        coarse = np.interp(middles, (theirs[1:] + theirs[:-1]) / 2, np.diff(theirs))
        wider = np.where(coarse > np.diff(ours) * 1.001, coarse, np.diff(ours)) / 2
        starts, stops = middles - wider, middles + wider
    shares = (np.minimum(stops[:, None], theirs[1:]) - np.maximum(starts[:, None], theirs[:-1])).clip(0)
    shares[np.arange(len(shares)), np.abs(starts[:, None] - theirs[:-1]).argmin(1)] += 1e-12
    return shares / shares.sum(1, keepdims=True)


def _hang_tail(rotations: Floats, source: Puppet, target: Puppet) -> None:
    """A tail that rests straight out and is let down in every clip must not curl one that hangs at rest."""
    ours, theirs = (puppet.chains["Tail"] for puppet in (target, source))
    bones, spans = list(ours.bones), unit(np.diff(ours.points, axis=0))
    stations = ours.stations * theirs.stations[-1] / ours.stations[-1]
    line = points_at(stations, theirs.stations, theirs.points)
    alignment = between(spans, np.diff(line, axis=0))
    relative = (inverse(rotations[:, [HIPS]]) @ rotations[:, bones]).mean(0)
    if np.abs(alignment - np.eye(3)).max() > 0.5:
        options = [slerp(np.eye(3), alignment, share) for share in np.linspace(0, 1, 6)]
        rotations[:, bones] @= max(
            options, key=lambda option: (rotate(relative @ option, spans) * spans).sum()
        )


def _pelvis(clip: Clip, source: Puppet, target: Puppet, scale: float, turn: Floats) -> Floats:
    """The hips of a person whose hip joints are as high over the ankles, in leg lengths, as the source's."""
    pelvis = clip.positions[:, [leg.thigh for leg in source.legs]].mean(1)
    theirs, ours = (UP * np.mean([leg.ankle[2] for leg in puppet.legs]) for puppet in (source, target))
    to_hips = target.skeleton.heads[HIPS] - target.skeleton.heads[[leg.thigh for leg in target.legs]].mean(0)
    return (pelvis - theirs) * scale + ours + rotate(turn, to_hips)
