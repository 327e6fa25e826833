"""The add-on's preferences: where things are kept, and each model with its size, licence and state."""

# mypy: disable-error-code="valid-type"

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, UILayout

from ..runtime.store import in_words
from .readiness import ADDON, Row, open_data_folder, preference, readiness
from .text import columns

SECTIONS = (  # the models' option, its heading, and the group that the buttons name
    ("", "Always needed", ""),
    ("pictures", "For characters made from pictures", "all"),
    ("official", "For the official MoMask", "official"),
)


def _changed(preferences: "Preferences", context: Context) -> None:
    from .operators import stop_job  # it builds on this module
    from .setup import refresh

    stop_job()
    open_data_folder()
    refresh()


class Preferences(bpy.types.AddonPreferences):
    bl_idname = ADDON

    folder: StringProperty(
        name="Data Folder",
        description="Where the libraries and models are kept, on any drive. "
        "For a computer that is offline, choose a copy of a folder that was set up on another",
        subtype="DIR_PATH",
        update=_changed,
    )
    use_gpu: BoolProperty(
        name="Use the GPU",
        description="Have Set Up install the large build of torch for an NVIDIA card, if there is one",
        default=True,
        update=_changed,
    )
    planner: StringProperty(
        name="Planner Model",
        description="Another instruct model to read prompts: its name on Hugging Face, or its folder",
    )

    def draw(self, context: Context) -> None:
        from .setup import draw_job, draw_set_up

        layout = self.layout
        layout.prop(self, "folder", placeholder=readiness.folder)
        layout.prop(self, "planner", placeholder="Ours. Or a Hugging Face name, or a folder")
        if not readiness.has_libraries:
            layout.prop(self, "use_gpu")
        (draw_job if readiness.ready else draw_set_up)(layout, columns(context) - 10)
        if build := readiness.build:
            column = _section(layout, "Libraries", remove="libraries")
            _draw_row(
                column, Row(f"torch for {build.title}, and others", build.unpacked, "Various", "Installed")
            )
        for option, heading, group in SECTIONS:
            rows = [row for row in readiness.rows if row.option == option]
            missing = readiness.has_libraries and any(row.state != "Installed" for row in rows)
            begun = any(row.state != "Not installed" for row in rows)
            column = _section(layout, heading, download=group * missing, remove=group * begun)
            for row in rows:
                _draw_row(column, row)


def _section(layout: UILayout, heading: str, download: str = "", remove: str = "") -> UILayout:
    box = layout.box()
    row = box.row()
    row.label(text=heading)
    buttons = row.row()
    buttons.alignment = "RIGHT"
    if download:
        buttons.operator("motion_avatar.download_models", text="Download", icon="IMPORT").group = download
    if remove:
        buttons.operator("motion_avatar.remove", icon="TRASH").group = remove
    return box.column(align=True)


def _draw_row(layout: UILayout, row: Row) -> None:
    split = layout.split(factor=0.36)
    split.active = row.state in ("Built in", "Installed")
    split.label(text=row.title, icon="CHECKMARK" if split.active else "BLANK1")
    cells = split.row()
    for text in (in_words(row.megabytes), row.licence, row.state):
        cells.label(text=text)


def preferred_planner(context: Context) -> str | None:
    return preference("planner", None)
