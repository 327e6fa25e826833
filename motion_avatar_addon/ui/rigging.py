"""The Rig panel and its buttons."""

# mypy: disable-error-code="valid-type"

from math import pi
from typing import TYPE_CHECKING

import bpy
from bpy.props import EnumProperty
from bpy.types import Context

from ..core.skeleton import BODY_PLANS
from .operators import JobOperator

if TYPE_CHECKING:
    from ..scene.work import Request, Work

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


CLASSES = (RigSettings, MOTION_AVATAR_OT_rig_and_animate)
