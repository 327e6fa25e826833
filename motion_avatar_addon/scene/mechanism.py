"""The keys that give a rig's controls their poses, when those hang from constraints and drivers."""

from collections.abc import Collection

import bpy
import numpy as np
from bpy.types import Object, PoseBone
from mathutils import Matrix

from ..core.arrays import Floats
from .standin import stand_in

ROUNDS, SETTLED = (
    8,
    0.01,
)  # a mechanism has settled when no control moves more, in radians or tenths of the rig


def solve_controls(armature: Object, poses: dict[str, Floats], names: Collection[str]) -> dict[str, Floats]:
    """The basis [T, 4, 4] that gives each of these controls its pose.

    Some hang from a mechanism that other controls drive, so each frame is evaluated until those have settled.
    """
    bases = {name: np.empty_like(poses[name]) for name in names}
    unit_length = np.ptp([bone.head_local for bone in armature.data.bones], axis=0).max() / 10
    with stand_in(armature, names) as (double, graph):
        bones = [double.pose.bones[name] for name in names]
        hangs = [_Hang(bone, poses) for bone in bones]
        loose = [hang for hang in hangs if hang.driven or hang.anchor != hang.parent]
        for frame in range(len(next(iter(bases.values())))):
            wanted = {"": Matrix()} | {name: Matrix(pose[frame]) for name, pose in poses.items()}
            for hang in hangs:
                hang.aim(wanted, unit_length)
            for _ in range(ROUNDS if loose else 0):
                graph.update()
                shown = double.evaluated_get(graph).pose.bones
                if max(hang.observe(shown).aim(wanted, unit_length) for hang in loose) < SETTLED:
                    break
            for bone in bones:
                bases[bone.name][frame] = bone.matrix_basis
    return bases


class _Hang:
    """How a control hangs from the nearest bone above it whose pose is known, as that was last seen."""

    def __init__(self, bone: PoseBone, known: Collection[str]) -> None:
        self.bone, self.parent = bone, bone.parent.name if bone.parent else ""
        self.anchor = next((above.name for above in bone.parent_recursive if above.name in known), "")
        self.driven = bool(self.parent) and any(
            constraint.type == "COPY_ROTATION"
            and constraint.owner_space == "LOCAL"
            and constraint.mix_mode != "REPLACE"
            for constraint in bone.constraints
        )
        self.mechanism, self.added = (
            Matrix(),
            Matrix(),
        )  # from the anchor to the parent; what a constraint adds

    def observe(self, shown: bpy.types.bpy_prop_collection) -> "_Hang":
        parent = _rigid(shown[self.parent].matrix)
        self.mechanism = _rigid(shown[self.anchor].matrix).inverted() @ parent if self.anchor else parent
        if self.driven:
            self.added = self._convert(self.bone.matrix_basis, parent).inverted() @ _rigid(
                shown[self.bone.name].matrix
            )
        return self

    def aim(self, wanted: dict[str, Matrix], unit_length: float) -> float:
        """Returns how much the basis changed."""
        goal = wanted[self.bone.name] @ self.added.inverted()
        basis = _rigid(self._convert(goal, wanted[self.anchor] @ self.mechanism, invert=True))
        change = self.bone.matrix_basis.inverted_safe() @ basis
        self.bone.matrix_basis = basis
        return change.to_quaternion().angle + change.to_translation().length / unit_length

    def _convert(self, matrix: Matrix, parent: Matrix, invert: bool = False) -> Matrix:
        rest = self.bone.bone
        above = (
            {"parent_matrix": parent, "parent_matrix_local": rest.parent.matrix_local} if rest.parent else {}
        )
        return rest.convert_local_to_pose(matrix, rest.matrix_local, invert=invert, **above)


def _rigid(matrix: Matrix) -> Matrix:
    return Matrix.LocRotScale(matrix.to_translation(), matrix.to_quaternion(), None)
