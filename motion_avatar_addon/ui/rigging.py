"""The Rig panel and its buttons."""

# mypy: disable-error-code="valid-type"

from math import pi
from typing import TYPE_CHECKING, ClassVar

import bpy
from bpy.props import EnumProperty
from bpy.types import Context

from ..core.errors import MotionAvatarError
from ..core.skeleton import BODY_PLANS
from ..scene.objects import armature_of
from .operators import JobOperator

if TYPE_CHECKING:
    from ..scene.work import Request, Work

BODY_PLAN = "motion_avatar_body_plan"  # as in scene.armatures, which needs our libraries to load
HEADINGS = {"-Y": 0, "+X": pi / 2, "+Y": pi, "-X": -pi / 2}


def _label(body_plan: str) -> str:
    return body_plan.replace("_", " ").title()


class RigSettings(bpy.types.PropertyGroup):
    """Saved as `scene.motion_avatar.rig`."""

    body_plan: EnumProperty(
        name="Body Plan",
        description="The kind of skeleton to fit",
        items=[
            ("AUTO", "Automatic", "Tell it from the shape"),
            *((name, _label(name), "") for name in BODY_PLANS),
        ],
    )
    facing: EnumProperty(
        name="Facing",
        description="The world axis that the character looks along",
        items=[("AUTO", "Automatic", "Tell it from the shape"), *((axis, axis, "") for axis in HEADINGS)],
    )


def _rig(context: Context, request: "Request | None") -> "Work":
    from ..scene.rigging import rig_and_animate

    settings = context.scene.motion_avatar.rig
    body_plan = None if settings.body_plan == "AUTO" else settings.body_plan
    return rig_and_animate(context.selected_objects, request, body_plan, HEADINGS.get(settings.facing))


class MOTION_AVATAR_OT_rig_and_animate(JobOperator):
    """Rig the selected meshes and animate them from the prompt. A character that has a rig keeps it"""

    bl_idname = "motion_avatar.rig_and_animate"
    bl_label = "Rig & Animate"

    def begin(self, context: Context, request: "Request") -> "Work":
        return _rig(context, request)


class MOTION_AVATAR_OT_rig(JobOperator):
    """Give the selected meshes a skeleton and weights, without animating them"""

    bl_idname = "motion_avatar.rig"
    bl_label = "Rig"

    def begin(self, context: Context, request: "Request") -> "Work":
        if rigged := [obj for obj in context.selected_objects if armature_of(obj)]:
            raise MotionAvatarError(
                f"{rigged[0].name} has a rig: press Rebind, or delete the rig to fit another."
            )
        return _rig(context, None)


class MOTION_AVATAR_OT_rebind(JobOperator):
    """After moving joints in Edit Mode, weight the meshes anew and refit the actions. Locked groups stay"""

    bl_idname = "motion_avatar.rebind"
    bl_label = "Rebind"

    def begin(self, context: Context, request: "Request") -> "Work":
        from ..scene.rebinding import rebind

        edited = [context.edit_object] if context.edit_object else []
        return rebind([*context.selected_objects, *edited])


class MOTION_AVATAR_PT_rig(bpy.types.Panel):
    bl_label = "Rig"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_parent_id = "MOTION_AVATAR_PT_main"
    bl_options: ClassVar[set[str]] = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, context.scene.motion_avatar.rig
        column = layout.column()
        column.use_property_split, column.use_property_decorate = True, False
        column.prop(settings, "body_plan")
        column.prop(settings, "facing")
        row = layout.row(align=True)
        row.operator("motion_avatar.rig", icon="BONE_DATA")
        row.operator("motion_avatar.rebind", icon="FILE_REFRESH")
        armature = context.active_object and armature_of(context.active_object)
        if armature and armature.data and BODY_PLAN in armature.data:
            layout.label(text=f"Rigged as {_label(armature.data[BODY_PLAN])}", icon="ARMATURE_DATA")


CLASSES = (
    RigSettings,
    MOTION_AVATAR_OT_rig_and_animate,
    MOTION_AVATAR_OT_rig,
    MOTION_AVATAR_OT_rebind,
    MOTION_AVATAR_PT_rig,
)
