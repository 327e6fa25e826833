"""The add-on's preferences."""

# mypy: disable-error-code="valid-type"

import bpy
from bpy.props import StringProperty
from bpy.types import Context

ADDON = __name__.rpartition(".ui.")[0]


class Preferences(bpy.types.AddonPreferences):
    bl_idname = ADDON

    planner: StringProperty(
        name="Planner Model",
        description="Another instruct model to read prompts: its name on Hugging Face, or its folder",
    )

    def draw(self, context: Context) -> None:
        self.layout.prop(self, "planner", placeholder="Ours. Or a Hugging Face name, or a folder")


def preferred_planner(context: Context) -> str | None:
    """None where a script has registered the add-on without enabling it, so that it has no preferences."""
    addon = context.preferences.addons.get(ADDON)
    return addon.preferences.planner if addon and addon.preferences else None
