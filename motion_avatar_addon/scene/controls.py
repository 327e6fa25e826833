"""Rigs that are driven through constraints: which bones to key, and what the keys have to be."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Constraint, Object, PoseBone
from mathutils import Matrix

from ..core.arrays import Floats
from ..core.errors import MotionAvatarError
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
ROUNDS, SETTLED = 8, 1e-3  # a mechanism has settled when no control has to move more of its length than this


@dataclass(frozen=True)
class Controls:
    follows: dict[str, int]  # the bones that may be keyed, and the clip's bone that each moves with
    wanted: set[str]  # those that are keyed even if they stay at rest
    direct: bool  # every one follows its parent as usual, so that no pose has to be evaluated


def find_controls(armature: Object, skeleton: Skeleton, mapped: RigMap) -> Controls:
    """The bones themselves, and the targets of their constraints. A rig that would hide the motion is refused."""
    if rigify.is_generated(armature):
        follows = rigify.controls(armature, skeleton, mapped)
        return Controls(follows, {name for name in follows if not name.startswith("f_")}, False)
    chained = {bone for chain in mapped.chains.values() for bone in chain.bones}
    follows = {name: bone for bone, name in enumerate(skeleton.names)}
    wanted = {
        skeleton.names[bone]
        for name, chain in mapped.chains.items()
        if not name.endswith(("Thumb", "Index", "Middle", "Ring", "Pinky"))
        for bone in chain.bones
    }
    direct = True
    for index, name in enumerate(skeleton.names):
        bone = armature.pose.bones[name]
        active = [
            c for c in bone.constraints if c.enabled and c.influence and not c.type.startswith(HARMLESS)
        ]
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
    return Controls(follows, wanted, direct)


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


def solve_controls(armature: Object, poses: dict[str, Floats]) -> dict[str, Floats]:
    """Each control's basis [T, 4, 4] for its pose [T, 4, 4] in the armature's space.

    Controls hang from mechanisms that other controls drive, so each frame is evaluated until it settles.
    """
    bases = {name: np.empty_like(pose) for name, pose in poses.items()}
    with _stand_in(armature) as (double, graph):
        order = sorted(
            (double.pose.bones[name] for name in poses), key=lambda bone: len(bone.parent_recursive)
        )
        above = {
            bone.name: next((up.name for up in bone.parent_recursive if up.name in poses), None)
            for bone in order
        }
        for frame in range(len(next(iter(poses.values())))):
            wanted = {name: Matrix(pose[frame]) for name, pose in poses.items()}
            for turn in range(ROUNDS):
                shown = double.evaluated_get(graph).pose.bones
                steps = {name: wanted[name] @ shown[name].matrix.inverted_safe() for name in poses}
                moved = max(
                    _aim(bone, wanted[bone.name], shown, None if turn else steps.get(above[bone.name] or ""))
                    for bone in order
                )
                if moved < SETTLED:
                    break
                graph.update()
            for bone in order:
                bases[bone.name][frame] = bone.matrix_basis
    return bases


def _aim(bone: PoseBone, wanted: Matrix, shown: bpy.types.bpy_prop_collection, step: Matrix | None) -> float:
    """Give the bone the basis for this pose, where its parent is about to take `step`. Returns the change."""
    spaces = {}
    if bone.parent:
        parent = shown[bone.parent.name].matrix
        spaces = {
            "parent_matrix": parent if step is None else step @ parent,
            "parent_matrix_local": bone.parent.bone.matrix_local,
        }
    basis = bone.bone.convert_local_to_pose(wanted, bone.bone.matrix_local, invert=True, **spaces)
    location, rotation = basis.to_translation() * (not bone.bone.use_connect), basis.to_quaternion()
    change = (location - bone.location).length / bone.length + (
        rotation.to_matrix() @ bone.matrix_basis.to_3x3().transposed()
    ).to_quaternion().angle
    bone.matrix_basis = Matrix.LocRotScale(location, rotation, None)
    return change


@contextmanager
def _stand_in(armature: Object) -> Iterator[tuple[Object, bpy.types.Depsgraph]]:
    """A copy without its actions or meshes, in a scene of its own: only the bones are evaluated."""
    scene, double = bpy.data.scenes.new("Solving"), armature.copy()
    try:
        if double.animation_data:
            double.animation_data.action, double.animation_data.use_nla = None, False
        double.parent, double.hide_viewport = None, False
        scene.collection.objects.link(double)
        scene.view_layers[0].update()
        yield double, scene.view_layers[0].depsgraph
    finally:
        bpy.data.batch_remove([double, scene])
