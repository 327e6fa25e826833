"""The Rig panel and its buttons."""

# mypy: disable-error-code="valid-type"

from typing import TYPE_CHECKING

import bpy
from bpy.types import Context

from .operators import JobOperator

if TYPE_CHECKING:
    from ..scene.work import Request, Work


class RigSettings(bpy.types.PropertyGroup):
    """Saved as `scene.motion_avatar.rig`."""


class MOTION_AVATAR_OT_rig_and_animate(JobOperator):
    """Rig the selected meshes and animate them from the prompt. A character that has a rig keeps it"""

    bl_idname = "motion_avatar.rig_and_animate"
    bl_label = "Rig & Animate"

    def begin(self, context: Context, request: "Request") -> "Work":
        from ..scene.operations import rig_and_animate

        return rig_and_animate(context.selected_objects, request)


CLASSES = (RigSettings, MOTION_AVATAR_OT_rig_and_animate)
