"""The Retarget panel and its buttons."""

# mypy: disable-error-code="valid-type"

from typing import TYPE_CHECKING

import bpy

if TYPE_CHECKING:
    pass


class RetargetSettings(bpy.types.PropertyGroup):
    """Saved as `scene.motion_avatar.retarget`."""


CLASSES = (RetargetSettings,)
