"""The same pose on another humanoid, whatever its rest pose and proportions. Both face -Y at rest."""

import numpy as np

from ..core.arrays import Floats
from ..core.clip import Clip, forward_kinematics
from ..core.rotations import between, rotate, slerp
from ..core.skeleton import SIDES, Skeleton
from .mapping import map_bones

# Each of these points along the source's limb, from its own joint to the one named.
AIMED_AT = {"Arm": "ForeArm", "ForeArm": "Hand", "UpLeg": "Leg", "Leg": "Foot"}
SPINE = ("Hips", "Spine", "Spine1", "Spine2")


def leg_length(skeleton: Skeleton) -> float:
    bones = map_bones(skeleton)
    joints = skeleton.heads[[[bones[side + name] for name in ("UpLeg", "Leg", "Foot")] for side in SIDES]]
    return float(np.linalg.norm(np.diff(joints, axis=1), axis=-1).sum(1).mean())


def transfer(clip: Clip, target: Skeleton) -> Clip:
    """Limbs take the source's directions, the trunk and feet its change from rest. Travel scales by legs."""
    ours, theirs = map_bones(target), map_bones(clip.skeleton)
    turns = {name: clip.rotations[:, bone] for name, bone in theirs.items() if name != "Root"}
    for below, name, above in zip(SPINE, SPINE[1:], SPINE[2:], strict=False):
        if name not in turns and below in turns and above in turns:
            turns[name] = slerp(turns[below], turns[above], 0.5)
    for name, alignment in _rest_alignments(clip.skeleton, target).items():
        if name in turns:
            turns[name] = turns[name] @ alignment

    rotations = np.tile(np.eye(3), (len(clip), len(target.names), 1, 1))
    driven = {ours[name]: turn for name, turn in turns.items() if name in ours}
    for bone, parent in enumerate(target.parents):
        if bone in driven:
            rotations[:, bone] = driven[bone]
        elif parent >= 0:
            rotations[:, bone] = rotations[:, parent]

    hips = ours["Hips"]
    pelvis = clip.positions[:, [theirs[side + "UpLeg"] for side in SIDES]].mean(1)
    pelvis = (pelvis - _ankle_level(clip.skeleton)) * leg_length(target) / leg_length(clip.skeleton)
    pelvis_at_rest = target.heads[[ours[side + "UpLeg"] for side in SIDES]].mean(0)
    origin = pelvis + _ankle_level(target) + rotate(rotations[:, hips], target.heads[hips] - pelvis_at_rest)
    return Clip(
        target, clip.fps, rotations, forward_kinematics(target, rotations, {hips: origin}), clip.contacts
    )


def _ankle_level(skeleton: Skeleton) -> Floats:
    """Where the ankles are over a floor at z = 0. A BVH skeleton hangs from the origin, and has no floor."""
    return np.array([0, 0, max(skeleton.heads[map_bones(skeleton)["LeftFoot"], 2], 0)])


def _rest_alignments(source: Skeleton, target: Skeleton) -> dict[str, Floats]:
    """Per standard bone, the turn that takes the target's rest pose to the source's."""
    ours, theirs = map_bones(target), map_bones(source)
    alignments: dict[str, Floats] = {}
    for side in SIDES:
        for name, child in AIMED_AT.items():
            # Starting from the upper limb's turn keeps a bent elbow or knee from gaining twist.
            upper = next((alignments[side + a] for a, b in AIMED_AT.items() if b == name), np.eye(3))
            start = target.heads[ours[side + child]] - target.heads[ours[side + name]]
            end = source.heads[theirs[side + child]] - source.heads[theirs[side + name]]
            alignments[side + name] = between(upper @ start, end) @ upper
        alignments[side + "Hand"] = alignments[side + "ForeArm"]
    return alignments
