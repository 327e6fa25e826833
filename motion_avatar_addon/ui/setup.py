"""The Set Up panel, which is the whole tab until it is done, and the panel that names the device."""

# mypy: disable-error-code="valid-type"

from collections.abc import Callable
from dataclasses import astuple
from functools import partial
from typing import Any, ClassVar

import bpy
from bpy.props import EnumProperty
from bpy.types import Context, Event, Operator, Panel, UILayout

from ..core.errors import MotionAvatarError
from ..installer import libraries, steps
from ..runtime.progress import Progress, printed
from ..runtime.store import in_words
from .avatar import installed
from .operators import JobOperator, status
from .readiness import ADDON, open_data_folder, preference, readiness, redraw, require_libraries
from .text import columns, paragraph

GROUPS = [
    ("all", "Picture models", "SDXL and TripoSR"),
    ("own", "TripoSR", "What your own pictures need"),
    ("official", "CLIP", "What the official MoMask needs"),
]


def refresh() -> None:
    readiness.refresh()
    installed.refresh()
    redraw()


class Chore(JobOperator):
    """A long job that leaves the scene alone."""

    bl_options: ClassVar[set[str]] = set()

    def chore(self, online: bool) -> Callable[[Progress], None]:
        raise NotImplementedError

    def _read(self, context: Context) -> Any:
        if status.busy:
            raise MotionAvatarError("A job is already running: wait for it or cancel it.")
        status.error = ""
        work = self.chore(bpy.app.online_access or not bpy.app.binary_path)
        return (lambda _: work(printed())) if bpy.app.background else work

    def execute(self, context: Context) -> set[str]:
        try:
            return super().execute(context)
        finally:
            refresh()

    def finish(self, context: Context, write: Any) -> set[str]:
        return {"FINISHED"}

    def cancel(self, context: Context) -> None:
        """However the job ends, it may have changed what is on the disk."""
        super().cancel(context)
        job = self.job

        def when_stopped() -> float | None:
            if not job.done:
                return 0.1
            refresh()
            return None

        bpy.app.timers.register(when_stopped, persistent=True)


class MOTION_AVATAR_OT_set_up(Chore):
    """Download the libraries and the small models. It can be cancelled, and then goes on from there"""

    bl_idname = "motion_avatar.set_up"
    bl_label = "Set Up"

    def chore(self, online: bool) -> Callable[[Progress], None]:
        open_data_folder()  # another Blender may have done it
        return partial(steps.set_up_blender, not readiness.has_libraries, preference("use_gpu", True), online)


class MOTION_AVATAR_OT_download_models(Chore):
    """Download those of these models that are missing. Picture models are then checked on this computer"""

    bl_idname = "motion_avatar.download_models"
    bl_label = "Download Picture Models"

    group: EnumProperty(items=GROUPS, options={"HIDDEN", "SKIP_SAVE"})

    def chore(self, online: bool) -> Callable[[Progress], None]:
        require_libraries()
        official = self.group == "official"
        return partial(
            steps.set_up_models, online, pictures=None if official else self.group, official=official
        )


class MOTION_AVATAR_OT_doctor(Chore):
    """Run each installed model on a known input, and say what works"""

    bl_idname = "motion_avatar.doctor"
    bl_label = "Doctor"

    def chore(self, online: bool) -> Callable[[Progress], None]:
        require_libraries()
        readiness.findings = []

        def examine(progress: Progress) -> None:
            from .. import doctor

            readiness.findings = [astuple(finding) for finding in doctor.examine(progress)]
            steps.remember_device()

        return examine


class MOTION_AVATAR_OT_remove(Operator):
    """Delete these from the disk. They can be downloaded again"""

    bl_idname = "motion_avatar.remove"
    bl_label = "Remove"

    group: EnumProperty(items=[*GROUPS, ("libraries", "Libraries", "")], options={"HIDDEN", "SKIP_SAVE"})

    def invoke(self, context: Context, event: Event) -> set[str]:
        return context.window_manager.invoke_confirm(self, event, title="Delete them from the disk?")

    def execute(self, context: Context) -> set[str]:
        try:
            if status.job and not status.job.done:
                raise MotionAvatarError("A job is running: wait for it or cancel it.")
            if self.group == "libraries":
                libraries.remove()
            else:
                steps.remove_models(steps.OPTIONAL[self.group])
        except MotionAvatarError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        finally:
            refresh()
        return {"FINISHED"}


def draw_set_up(layout: UILayout, width: int) -> None:
    needs = readiness.needs
    if readiness.obstacle:
        paragraph(layout.column(align=True), readiness.obstacle, width - 2, "ERROR")
        return
    button = layout.column()
    button.scale_y = 1.4
    button.operator(
        "motion_avatar.set_up", text="Resume Set Up" if needs and needs.begun else "Set Up", icon="IMPORT"
    )
    if needs and needs.space:
        sizes = layout.column(align=True)
        sizes.active = False
        if needs.torch:
            _size(sizes, f"Libraries, {needs.torch}", needs.libraries)
        _size(sizes, "Models", needs.models)
        _size(sizes, "Disk space", needs.space)
        if not bpy.app.online_access and not status.error:
            box = layout.box().column(align=True)
            paragraph(box, "Blender is offline, and Set Up has to download.", width - 2, "INTERNET_OFFLINE")
            box.prop(bpy.context.preferences.system, "use_online_access")
    draw_job(layout, width)


def draw_job(layout: UILayout, width: int) -> None:
    if status.job and status.busy:
        column = layout.column()
        column.scale_y = 1.4
        column.progress(factor=status.job.fraction, text=f"{status.job.label}, {status.job.fraction:.0%}")
        column.operator("motion_avatar.cancel", icon="X")
    elif status.error:
        box = layout.box().column(align=True)
        box.alert = True
        paragraph(box, status.error, width - 2, "ERROR")


def _size(layout: UILayout, name: str, megabytes: float) -> None:
    split = layout.split(factor=0.68)
    split.label(text=name)
    size = split.row()
    size.alignment = "RIGHT"
    size.label(text=in_words(megabytes))


class MOTION_AVATAR_PT_set_up(Panel):
    bl_label = "Motion Avatar"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Motion Avatar"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return not readiness.ready

    def draw_header_preset(self, context: Context) -> None:
        self.layout.operator(
            "preferences.addon_show", text="", icon="PREFERENCES", emboss=False
        ).module = ADDON

    def draw(self, context: Context) -> None:
        draw_set_up(self.layout, columns(context))


class MOTION_AVATAR_PT_device(Panel):
    bl_label = ""
    bl_parent_id = "MOTION_AVATAR_PT_main"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_options: ClassVar[set[str]] = {"DEFAULT_CLOSED"}

    def draw_header(self, context: Context) -> None:
        name = readiness.device.name.removeprefix("NVIDIA ") if readiness.device else ""
        self.layout.label(text=f"Device: {name}" if name else "Device")

    def draw(self, context: Context) -> None:
        layout, width = self.layout, columns(context)
        if readiness.device and readiness.device.passed_over:
            paragraph(layout.column(align=True), readiness.device.passed_over, width + 2)
        row = layout.row(align=True)
        row.operator("motion_avatar.doctor")
        row.operator("preferences.addon_show", text="Models").module = ADDON
        column = layout.column(align=True)
        for name, state, detail in readiness.findings:
            if state == "FAILS":
                paragraph(column, f"{name} fails. {detail}", width - 2, "ERROR")
            else:
                column.label(text=f"{name}: {state}", icon="CHECKMARK" if state == "works" else "REMOVE")


CLASSES = (
    MOTION_AVATAR_OT_set_up,
    MOTION_AVATAR_OT_download_models,
    MOTION_AVATAR_OT_doctor,
    MOTION_AVATAR_OT_remove,
    MOTION_AVATAR_PT_set_up,
    MOTION_AVATAR_PT_device,
)
