"""The Motion Avatar tab of the 3D view's sidebar."""

import textwrap

import bpy
from bpy.types import Context

from .operators import status
from .readiness import readiness
from .steps import planned
from .text import columns, paragraph


class MOTION_AVATAR_PT_main(bpy.types.Panel):
    bl_label = "Motion Avatar"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Motion Avatar"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return readiness.ready

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, context.scene.motion_avatar
        width = columns(context)

        layout.prop(settings, "prompt", text="", placeholder="Who, and what they do")
        if len(settings.prompt) > width + 6:  # the field shows only one line
            echo = layout.column(align=True)
            echo.active = False
            paragraph(echo, textwrap.shorten(settings.prompt, 6 * width, placeholder="\u2026"), width + 4)

        column = layout.column(align=True)
        column.prop(settings, "seed")
        column.prop(settings, "start")
        row = layout.row()
        row.prop(settings, "fixed_length")
        length = row.row()
        length.active = settings.fixed_length
        length.prop(settings, "seconds", text="Seconds")
        row = layout.row()
        row.prop(settings, "loop")
        row.prop(settings, "in_place")
        column = layout.column(align=True)
        column.prop(settings, "method", text="")
        if settings.method == "official":
            column.prop(settings, "official", text="", placeholder="humanml3d_models.zip")
            paragraph(column, "Trained on non-commercial data.", width, "ERROR")
        else:
            column.prop(settings, "model", text="", placeholder="Shipped weights")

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
            paragraph(box, status.error, width - 2, "ERROR")
        elif settings.reading and not planned(context):  # or else the Plan panel shows it
            box = layout.box().column(align=True)
            box.label(text="Read as", icon="INFO")
            for line in settings.reading.splitlines():
                paragraph(box, line, width + 2)
            for line in settings.warnings.splitlines():
                paragraph(box, line, width - 2, "ERROR")
