"""The Make Editable panel."""

# mypy: disable-error-code="valid-type"

from typing import TYPE_CHECKING, ClassVar

import bpy
from bpy.props import BoolProperty, FloatProperty
from bpy.types import Action, Context, Object

from ..core.errors import MotionAvatarError
from ..scene import layers
from ..scene.objects import active_armature
from .operators import JobOperator

if TYPE_CHECKING:
    from ..scene.work import Request, Work


def _editable(armature: Object | None) -> Action | None:
    """The editable action that is playing, by itself or under its corrections."""
    data = armature and armature.animation_data
    action = data and not data.use_tweak_mode and (layers.editable_of(data.action) or data.action)
    return action if action and layers.EDITABLE in action else None


class MOTION_AVATAR_OT_make_editable(JobOperator):
    """Give the playing action foot and hand IK controls, fewer keys, and a layer for corrections"""

    bl_idname = "motion_avatar.make_editable"
    bl_label = "Make Editable"
    remembers = False

    def begin(self, context: Context, request: "Request") -> "Work":
        from ..scene.editable import editable_work

        if (armature := active_armature(context)) is None:
            raise MotionAvatarError("Select a rigged character first.")
        return editable_work(armature, context.scene.motion_avatar_tolerance)


class MOTION_AVATAR_OT_choose_layer(bpy.types.Operator):
    """Choose where new keys go. While you work on the motion's own keys, the corrections do not show"""

    bl_idname = "motion_avatar.choose_layer"
    bl_label = "Choose Layer"
    bl_options: ClassVar[set[str]] = {"UNDO", "INTERNAL"}

    corrections: BoolProperty()

    def execute(self, context: Context) -> set[str]:
        armature = active_armature(context)
        if (editable := _editable(armature)) is None:
            return {"CANCELLED"}
        layers.choose_layer(armature, editable, self.corrections)
        return {"FINISHED"}


class MOTION_AVATAR_PT_editable(bpy.types.Panel):
    bl_label = "Controls"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_parent_id = "MOTION_AVATAR_PT_editing"
    bl_options: ClassVar[set[str]] = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, armature = self.layout, active_armature(context)
        layout.prop(context.scene, "motion_avatar_tolerance")
        layout.operator("motion_avatar.make_editable", icon="CON_KINEMATIC")
        if armature and (editable := _editable(armature)):
            row, correcting = layout.row(align=True), armature.animation_data.action != editable
            for label, corrections in (("Motion", False), ("Corrections", True)):
                chosen = corrections == correcting
                row.operator(
                    "motion_avatar.choose_layer", text=label, depress=chosen
                ).corrections = corrections
            bone = context.active_pose_bone
            if bone and layers.CONTROL in bone.bone and layers.SWITCH in bone:
                layout.prop(bone, f'["{layers.SWITCH}"]', slider=True)
            figures, column = editable[layers.EDITABLE], layout.column(align=True)
            column.active = False
            column.label(text=f"{figures['share']:.0%} of the keys kept")
            column.label(text=f"Within {figures['cm']:.2f} cm and {figures['degrees']:.1f}\u00b0")
            if figures["without_ik"]:
                column.label(text=f"IK is off on {figures['without_ik']} squashed limbs", icon="INFO")


CLASSES = (MOTION_AVATAR_OT_make_editable, MOTION_AVATAR_OT_choose_layer, MOTION_AVATAR_PT_editable)
PROPERTIES = {
    (bpy.types.Scene, "motion_avatar_tolerance"): FloatProperty(
        name="Tolerance (cm)",
        description="How far a joint may stray when keys are removed, on a character 1.8 m long or tall",
        default=layers.TOLERANCE,
        min=layers.LEAST_TOLERANCE,
        max=layers.MOST_TOLERANCE,
        step=10,
        options=set(),
    )
}
