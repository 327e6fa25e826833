"""The Clip Set and Batch panels, which make many files in one click."""

# mypy: disable-error-code="valid-type"

from contextlib import suppress
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import bpy
from bpy.props import BoolProperty, CollectionProperty, IntProperty, PointerProperty, StringProperty
from bpy.types import Context, Event, Operator, Panel, UILayout
from bpy_extras.io_utils import ExportHelper, ImportHelper

from ..core.clipsets import GAME_SET, SetClip, load_clip_set, save_clip_set
from ..core.errors import MotionAvatarError
from ..runtime.jobs import Job
from .avatar import AvatarOperator
from .export import ExportOptions, export_options, one_character, report_of, selected_characters, show_report
from .operators import JobOperator, refuse, status

if TYPE_CHECKING:
    from ..scene.work import Request

# Blender 4.5 warns of a path that begins with // unless its property says that it may.
RELATIVE = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()


class ClipRow(bpy.types.PropertyGroup):
    name: StringProperty(name="Name", description="What the clip is called in every character's file")
    prompt: StringProperty(name="Prompt", description="What the character does, in English")
    animal_prompt: StringProperty(name="Animals", description="What an animal does instead, if not the same")
    loop: BoolProperty(name="Loop", description="End in the first pose")
    in_place: BoolProperty(name="In Place", description="Leave out the travel, and report its speed")


class ClipSetSettings(bpy.types.PropertyGroup, ExportOptions):
    """Saved as `scene.motion_avatar_clips`."""

    rows: CollectionProperty(type=ClipRow)
    active: IntProperty(name="Clip")
    folder: StringProperty(
        name="Folder", description="Where the files go", subtype="DIR_PATH", options=RELATIVE
    )
    prompts: StringProperty(
        name="Prompts",
        description="A text file with one prompt on each line",
        subtype="FILE_PATH",
        options=RELATIVE,
    )
    library: BoolProperty(
        name="Clips for the Selected Character", description="Otherwise each line makes a new character"
    )


def _clips(context: Context) -> list[SetClip]:
    rows = context.scene.motion_avatar_clips.rows
    return [SetClip(**{own.name: getattr(row, own.name) for own in fields(SetClip)}) for row in rows]


def _path(text: str, what: str) -> Path:
    if not text.strip() or (text.startswith("//") and not bpy.data.filepath):
        raise MotionAvatarError(f"Choose {what} first.")
    return Path(bpy.path.abspath(text)).expanduser().absolute()


def _load(operator: Operator, context: Context, path: Path) -> set[str]:
    try:
        clips = load_clip_set(path)
    except MotionAvatarError as error:
        return refuse(operator, error)
    settings, status.error = context.scene.motion_avatar_clips, ""
    for clip in clips:
        row = settings.rows.get(clip.name) or settings.rows.add()
        for name, value in asdict(clip).items():
            setattr(row, name, value)
    return {"FINISHED"}


class MOTION_AVATAR_OT_game_set(Operator):
    """Add idle, walk, run, attack, hit and die to the list"""

    bl_idname = "motion_avatar.game_set"
    bl_label = "Game Set"
    bl_options: ClassVar[set[str]] = {"UNDO"}

    def execute(self, context: Context) -> set[str]:
        return _load(self, context, GAME_SET)


class MOTION_AVATAR_OT_load_clip_set(Operator, ImportHelper):
    """Add a file's clips to the list. They replace those of the same name"""

    bl_idname = "motion_avatar.load_clip_set"
    bl_label = "Load Clip Set"
    bl_options: ClassVar[set[str]] = {"UNDO"}

    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def execute(self, context: Context) -> set[str]:
        return _load(self, context, Path(bpy.path.abspath(self.filepath)))


class MOTION_AVATAR_OT_save_clip_set(Operator, ExportHelper):
    """Save the list as a file, for other scenes and for the command line"""

    bl_idname = "motion_avatar.save_clip_set"
    bl_label = "Save Clip Set"
    filename_ext = ".json"

    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def execute(self, context: Context) -> set[str]:
        try:
            save_clip_set(_clips(context), Path(bpy.path.abspath(self.filepath)))
        except MotionAvatarError as error:
            return refuse(self, error)
        return {"FINISHED"}


class MOTION_AVATAR_OT_add_clip(Operator):
    """Add a clip to the list"""

    bl_idname = "motion_avatar.add_clip"
    bl_label = "Add Clip"
    bl_options: ClassVar[set[str]] = {"UNDO"}

    def execute(self, context: Context) -> set[str]:
        settings = context.scene.motion_avatar_clips
        settings.active = len(settings.rows)
        settings.rows.add().name = f"Clip {settings.active + 1}"
        return {"FINISHED"}


class MOTION_AVATAR_OT_remove_clip(Operator):
    """Take the highlighted clip off the list. Actions that were made from it stay"""

    bl_idname = "motion_avatar.remove_clip"
    bl_label = "Remove Clip"
    bl_options: ClassVar[set[str]] = {"UNDO"}

    def execute(self, context: Context) -> set[str]:
        settings = context.scene.motion_avatar_clips
        if settings.active >= len(settings.rows):
            return {"CANCELLED"}
        settings.rows.remove(settings.active)
        settings.active = max(min(settings.active, len(settings.rows) - 1), 0)
        return {"FINISHED"}


class MOTION_AVATAR_OT_apply_clip_set(JobOperator):
    """Give every selected character these clips, and write a file for each"""

    bl_idname = "motion_avatar.apply_clip_set"
    bl_label = "Animate & Export"
    remembers = False

    def begin(self, context: Context, request: "Request") -> Any:
        from ..scene.clipsets import apply_clip_set

        own = context.scene.motion_avatar_clips
        folder, options = _path(own.folder, "a folder for the files"), export_options(own)
        return apply_clip_set(
            selected_characters(context), _clips(context), request, folder, f".{own.format}", options
        )

    def finish(self, context: Context, write: Any) -> set[str]:
        files = write()
        show_report(context, [line for exported in files for line in report_of(exported)])
        self.report({"INFO"}, f"Wrote the clips to {files[0].paths[0].parent}")
        return {"FINISHED"}


class MOTION_AVATAR_OT_batch(AvatarOperator):
    """Write a file for each prompt in the list, with the sidebar's settings. Press it again to resume"""

    bl_idname = "motion_avatar.batch"
    bl_label = "Run Batch"
    bl_options: ClassVar[set[str]] = set()  # the scene stays as it is
    remembers = False

    def begin(self, context: Context, request: "Request") -> Any:
        from ..scene.batches import Batch

        own = context.scene.motion_avatar_clips
        self.batch = Batch(
            _path(own.prompts, "a text file of prompts"),
            _path(own.folder, "a folder for the files"),
            f".{own.format}",
            self.wanted(context, request, built_in=own.library),
            export_options(own),
            one_character(context) if own.library else None,
        )
        return self.batch.next_step()

    def modal(self, context: Context, event: Event) -> set[str]:
        """Each line is a job of its own, since its file is written from the main thread."""
        if event.type == "TIMER" and self.job.done and self.batch.waiting:
            with suppress(MotionAvatarError):  # which is met again below, and ends the batch
                self.job.result()()
                self.job = status.job = Job(self.batch.next_step())
        return super().modal(context, event)

    def finish(self, context: Context, write: Any) -> set[str]:
        write()
        lines = sorted(self.batch.run(), key=lambda line: line.state != "failed")
        show_report(context, [self.batch.summary(), *(line.describe() for line in lines)])
        self.report({"INFO"}, self.batch.summary())
        return {"FINISHED"}


class MOTION_AVATAR_UL_clips(bpy.types.UIList):
    def draw_item(
        self, context: Context, layout: UILayout, data: Any, row: Any, icon: int, active: Any, name: str
    ) -> None:
        layout.prop(row, "name", text="", emboss=False)
        switches = layout.row(align=True)
        switches.prop(row, "loop", text="", icon="FILE_REFRESH")
        switches.prop(row, "in_place", text="", icon="PINNED")


def _draw_output(layout: UILayout, settings: Any, button: str) -> None:
    layout.prop(settings, "folder", text="", placeholder="Folder")
    row = layout.row(align=True)
    row.prop(settings, "preset", text="")
    row.prop(settings, "format", text="")
    layout.prop(settings, "split")
    layout.operator(button, icon="EXPORT")


class MOTION_AVATAR_PT_clip_set(Panel):
    bl_label = "Clip Set"
    bl_parent_id = "MOTION_AVATAR_PT_main"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_options: ClassVar[set[str]] = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, context.scene.motion_avatar_clips
        row = layout.row(align=True)
        row.operator("motion_avatar.game_set")
        for button, icon in (("add_clip", "ADD"), ("remove_clip", "REMOVE")):
            row.operator(f"motion_avatar.{button}", text="", icon=icon)
        for button, icon in (("load_clip_set", "FILE_FOLDER"), ("save_clip_set", "FILE_TICK")):
            row.operator(f"motion_avatar.{button}", text="", icon=icon)
        if settings.rows:
            layout.template_list("MOTION_AVATAR_UL_clips", "", settings, "rows", settings, "active", rows=6)
            clip, column = (
                settings.rows[min(settings.active, len(settings.rows) - 1)],
                layout.column(align=True),
            )
            column.prop(clip, "prompt", text="", placeholder="What they do")
            column.prop(clip, "animal_prompt", placeholder="The same")
            _draw_output(layout, settings, "motion_avatar.apply_clip_set")


class MOTION_AVATAR_PT_batch(Panel):
    bl_label = "Batch"
    bl_parent_id = "MOTION_AVATAR_PT_main"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_options: ClassVar[set[str]] = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        settings = context.scene.motion_avatar_clips
        self.layout.prop(settings, "prompts", text="", placeholder="Text file, a prompt a line")
        self.layout.prop(settings, "library")
        _draw_output(self.layout, settings, "motion_avatar.batch")


CLASSES = (
    ClipRow,
    ClipSetSettings,
    MOTION_AVATAR_OT_game_set,
    MOTION_AVATAR_OT_load_clip_set,
    MOTION_AVATAR_OT_save_clip_set,
    MOTION_AVATAR_OT_add_clip,
    MOTION_AVATAR_OT_remove_clip,
    MOTION_AVATAR_OT_apply_clip_set,
    MOTION_AVATAR_OT_batch,
    MOTION_AVATAR_UL_clips,
    MOTION_AVATAR_PT_clip_set,
    MOTION_AVATAR_PT_batch,
)
PROPERTIES = {(bpy.types.Scene, "motion_avatar_clips"): PointerProperty(type=ClipSetSettings)}
