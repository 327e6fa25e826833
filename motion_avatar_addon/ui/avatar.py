"""The Character panel and its buttons."""

# mypy: disable-error-code="valid-type"

from collections.abc import Callable
from typing import TYPE_CHECKING

import bpy
from bpy.types import Context

from .operators import JobOperator

if TYPE_CHECKING:
    from ..scene.work import Outcome, Request, Work


class AvatarSettings(bpy.types.PropertyGroup):
    """Saved as `scene.motion_avatar.avatar`."""


class MOTION_AVATAR_OT_generate(JobOperator):
    """Make a rigged, animated character from the prompt, at the 3D cursor"""

    bl_idname = "motion_avatar.generate"
    bl_label = "Generate"

    def begin(self, context: Context, request: "Request") -> "Work":
        from ..scene.operations import create

        return create(request)

    def finish(self, context: Context, write: "Callable[[], Outcome]") -> set[str]:
        result = super().finish(context, write)
        for area in context.screen.areas if context.screen else ():
            if area.type == "VIEW_3D" and area.spaces.active.shading.color_type == "MATERIAL":
                area.spaces.active.shading.color_type = "TEXTURE"  # or Solid view shows the character grey
        return result


CLASSES = (AvatarSettings, MOTION_AVATAR_OT_generate)
