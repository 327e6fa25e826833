"""Rigs that are driven through constraints: which bones to key, and where each has to be."""

from dataclasses import dataclass

import numpy as np
from bpy.types import Constraint, Object

from ..core.arrays import Floats, ramp, unit
from ..core.errors import MotionAvatarError
from ..core.rotations import from_rotvec, inverse, rotate
from ..core.skeleton import Skeleton
from ..retarget.chains import RigMap
from . import rigify

FOLLOWING = (
    "IK",
    "COPY_LOCATION",
    "COPY_ROTATION",
    "COPY_TRANSFORMS",
    "DAMPED_TRACK",
    "TRACK_TO",
    "LOCKED_TRACK",
    "STRETCH_TO",
)
HARMLESS = ("LIMIT_", "COPY_SCALE", "MAINTAIN_VOLUME", "FLOOR")
OWN_CONSTRAINT = (
    "Follow IK Controls"  # the name of those that Make Editable adds, which a new action turns off
)


@dataclass(frozen=True)
class Controls:
    follows: dict[str, int]  # the bones that may be keyed, and the clip's bone that each moves with
    wanted: set[str]  # those that are keyed even if they stay at rest
    poles: dict[str, int]  # those that turn a knee, and the bone under that knee
    direct: bool  # every one follows its parent as usual, so that no pose has to be evaluated


def find_controls(armature: Object, skeleton: Skeleton, mapped: RigMap) -> Controls:
    """The bones themselves, and their constraints' targets. A rig that would hide the motion is refused."""
    if rigify.is_generated(armature):
        follows = rigify.controls(armature, skeleton, mapped)
        knees = {skeleton.parents[bone]: bone for chain in mapped.chains.values() for bone in chain.bones[1:]}
        poles = {
            name: knees[bone]
            for name, bone in follows.items()
            if bone in knees and rigify.turns_knee(armature, name)
        }
        return Controls(follows, {name for name in follows if not name.startswith("f_")}, poles, False)
    chained = {bone for chain in mapped.chains.values() for bone in chain.bones}
    follows = {name: bone for bone, name in enumerate(skeleton.names)}
    wanted = {
        skeleton.names[bone]
        for name, chain in mapped.chains.items()
        if not name.endswith(("Thumb", "Index", "Middle", "Ring", "Pinky"))
        for bone in chain.bones
    }
    direct, poles = True, {}
    for index, name in enumerate(skeleton.names):
        bone = armature.pose.bones[name]
        others = [c for c in bone.constraints if not c.name.startswith(OWN_CONSTRAINT)]
        active = [c for c in others if c.enabled and c.influence and not c.type.startswith(HARMLESS)]
        plain = bone.bone.use_inherit_rotation and bone.bone.use_local_location
        direct &= plain and not active
        reaches = (
            any(c.type == "IK" and c.chain_count != 1 for c in active) and skeleton.parents[index] in chained
        )
        if index not in chained and not reaches:
            if active:  # it belongs to the mechanism
                del follows[name]
            continue
        for constraint in active:
            for target, leader in _leaders(armature, skeleton, index, constraint, chained).items():
                if skeleton.index(target) not in chained:
                    follows[target] = leader
                    wanted.add(target)
                    if (
                        target == getattr(constraint, "pole_subtarget", None)
                        and leader == skeleton.parents[index]
                    ):
                        poles[target] = index
    return Controls(follows, wanted, poles, direct)


def _leaders(
    armature: Object, skeleton: Skeleton, owner: int, constraint: Constraint, chained: set[int]
) -> dict[str, int]:
    """The constraint's targets, and the bone that each has to move with for it to change nothing."""
    name = skeleton.names[owner]
    targets = [(getattr(constraint, "target", None), getattr(constraint, "subtarget", ""))]
    if getattr(constraint, "pole_target", None):
        targets.append((constraint.pole_target, constraint.pole_subtarget))
    if constraint.type not in FOLLOWING or any(
        obj != armature or bone not in skeleton.names for obj, bone in targets
    ):
        raise MotionAvatarError(
            f"The constraint {constraint.name} on the bone {name} would hide the motion: turn it off."
        )
    if constraint.type != "IK":
        return {targets[0][1]: owner}
    top = owner
    for _ in range((constraint.chain_count or len(skeleton.names)) - 1):
        top = max(skeleton.parents[top], 0)
    after = [bone for bone in chained if skeleton.parents[bone] == owner and constraint.use_tail]
    return dict(zip((bone for _, bone in targets), (after[0] if after else owner, top), strict=False))


def control_poses(
    armature: Object, matrix: Floats, moves: Floats, skeleton: Skeleton, controls: Controls
) -> dict[str, Floats]:
    """[T, 4, 4] in the armature's space for the controls and the clip's bones, from their world `moves`."""
    bones, poses = armature.data.bones, {}
    for name, leader in ({name: bone for bone, name in enumerate(skeleton.names)} | controls.follows).items():
        move = (
            _in_plane(moves, skeleton, leader, controls.poles[name])
            if name in controls.poles
            else moves[:, leader]
        )
        poses[name] = np.linalg.inv(matrix) @ move @ matrix @ np.array(bones[name].matrix_local)
    return poses


def _in_plane(moves: Floats, skeleton: Skeleton, upper: int, lower: int) -> Floats:
    """The upper bone's move, twisted so that the joint is a plain hinge, as an IK solver has it."""
    along, onward = (unit(skeleton.tails[bone] - skeleton.heads[bone]) for bone in (upper, lower))
    turn = moves[:, upper, :3, :3]
    at_rest, posed = (
        np.cross(along, onward),
        np.cross(along, rotate(inverse(turn) @ moves[:, lower, :3, :3], onward)),
    )
    angles = np.arctan2(np.cross(at_rest, posed) @ along, posed @ at_rest)
    angles *= (
        ramp(np.linalg.norm(posed, axis=1), 0.02, 0.2)
        * ramp(np.abs(angles), 2.6, 2)
        * (np.linalg.norm(at_rest) > 1e-3)
    )
    twist = np.tile(np.eye(4), (len(moves), 1, 1))
    twist[:, :3, :3] = from_rotvec(along * angles[:, None])
    twist[:, :3, 3] = skeleton.heads[upper] - rotate(twist[:, :3, :3], skeleton.heads[upper])
    return moves[:, upper] @ twist
