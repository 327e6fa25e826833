"""The Motion Avatar tab of the 3D view's sidebar."""

import textwrap

import bpy
from bpy.types import Context, UILayout

from .operators import status

CHARACTER_WIDTH, MARGINS = 6.4, 75  # pixels at a scale of 1


class MOTION_AVATAR_PT_main(bpy.types.Panel):
    bl_label = "Motion Avatar"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Motion Avatar"

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, context.scene.motion_avatar
        width = max(
            int((context.region.width / context.preferences.system.ui_scale - MARGINS) / CHARACTER_WIDTH), 12
        )

        layout.prop(settings, "prompt", text="", placeholder="Who, and what they do")
        if len(settings.prompt) > width + 6:  # the field shows only one line
            echo = layout.column(align=True)
            echo.active = False
            _paragraph(echo, textwrap.shorten(settings.prompt, 6 * width, placeholder="\u2026"), width + 4)

        column = layout.column(align=True)
        column.prop(settings, "seed")
        column.prop(settings, "start")
        row = layout.row()
        row.prop(settings, "fixed_length")
        length = row.row()
        length.active = settings.fixed_length
        length.prop(settings, "seconds", text="Seconds")
        layout.prop(settings, "in_place")
        layout.prop(settings, "model", placeholder="Shipped")

        buttons = layout.column()
        buttons.scale_y = 1.4
        buttons.operator("motion_avatar.generate", icon="OUTLINER_OB_ARMATURE")
        buttons.operator("motion_avatar.rig_and_animate", icon="ARMATURE_DATA")
        buttons.operator("motion_avatar.export", icon="EXPORT")

        if status.job and status.busy:  # under the buttons, so that a late click on Cancel lands on nothing
            buttons.separator()
            buttons.progress(factor=status.job.fraction, text=status.job.label)
            buttons.operator("motion_avatar.cancel", icon="X")
        elif status.error:
            box = layout.box().column(align=True)
            box.alert = True
            _paragraph(box, status.error, width - 2, "ERROR")
        elif settings.reading:
            box = layout.box().column(align=True)
            box.label(text="Read as", icon="INFO")
            for line in settings.reading.splitlines():
                _paragraph(box, line, width + 2)
            for line in settings.warnings.splitlines():
                _paragraph(box, line, width - 2, "ERROR")


def _paragraph(layout: UILayout, text: str, width: int, icon: str = "NONE") -> None:
    for line in textwrap.wrap(text, width):
        layout.label(text=line, icon=icon, translate=False)
        icon = icon if icon == "NONE" else "BLANK1"
