"""The Export button, and a panel that says what was last written."""

# mypy: disable-error-code="valid-type"

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Event, Object
from bpy_extras.io_utils import ExportHelper

from ..core.errors import MotionAvatarError
from ..core.names import character_stem
from ..scene.objects import armature_of
from .operators import JobOperator, refuse
from .text import columns, paragraph

if TYPE_CHECKING:
    from ..scene.exporting import Export, Exported
    from ..scene.work import Request

MOST_LINES = 24  # of the report


class ExportOptions:
    """What the Export button, clip sets and batches all let the artist choose."""

    preset: EnumProperty(
        name="For",
        items=[
            ("unity", "Unity", "Metres. Every person gets the same hierarchy, in a T-pose"),
            ("unreal", "Unreal", "Centimetres with Z up"),
            ("godot", "Godot", "Metres. Loops are marked in their names"),
        ],
    )
    format: EnumProperty(
        name="Format",
        items=[
            ("fbx", "FBX", ""),
            ("glb", "GLB", ""),
            ("bvh", "BVH", "Motion alone, in a file for each clip"),
        ],
    )
    split: BoolProperty(
        name="A File for Each Clip",
        description="Write the character once, and each clip beside it without meshes",
    )
    animation_only: BoolProperty(name="Animation Only", description="Leave out the meshes")


def export_options(chosen: Any, in_place: bool = False) -> "Export":
    from ..scene.exporting import Export

    return Export(chosen.preset, in_place, chosen.split, chosen.animation_only)


def selected_characters(context: Context) -> list[Object]:
    armatures = {armature_of(obj) for obj in context.selected_objects} - {None}
    return sorted(armatures, key=lambda armature: armature.name)


def one_character(context: Context) -> Object:
    if len(armatures := selected_characters(context)) != 1:
        raise MotionAvatarError("Select one rigged character to export.")
    return armatures[0]


def show_report(context: Context, lines: list[str]) -> None:
    more = [f"And {len(lines) - MOST_LINES} more lines"] * (len(lines) > MOST_LINES)
    context.window_manager.motion_avatar_exported = "\n".join(lines[:MOST_LINES] + more)


def report_of(exported: "Exported") -> list[str]:
    others = f" and {len(exported.paths) - 1} more" * (len(exported.paths) > 1)
    return [exported.paths[0].name + others, *exported.describe()]


class MOTION_AVATAR_OT_export(JobOperator, ExportHelper, ExportOptions):
    """Write the selected character and its motion for a game engine"""

    bl_idname = "motion_avatar.export"
    bl_label = "Export"
    bl_options: ClassVar[set[str]] = {"PRESET"}
    remembers = False
    if TYPE_CHECKING:
        filepath: str

    filter_glob: StringProperty(default="*.fbx;*.glb;*.bvh", options={"HIDDEN"})
    clips: EnumProperty(
        name="Clips",
        items=[
            ("shown", "As Shown", "One clip: what the viewport plays, with its NLA and its controls"),
            ("all", "All", "A clip for each of the character's actions"),
            ("none", "None", "The character alone"),
        ],
    )
    in_place: BoolProperty(name="In Place", description="Leave out the root's travel, and report its speed")

    @property
    def filename_ext(self) -> str:
        return f".{self.format}"

    def draw(self, context: Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        for name in ("preset", "format", "clips", "in_place", "split", "animation_only"):
            self.layout.prop(self, name)

    def invoke(self, context: Context, event: Event) -> set[str]:
        try:
            name = character_stem(one_character(context).name) + self.filename_ext
        except MotionAvatarError as error:
            return refuse(self, error)
        self.filepath = str(Path(self.filepath or bpy.data.filepath or name).with_name(name))
        return ExportHelper.invoke(self, context, event)

    def execute(self, context: Context) -> set[str]:
        """The file browser ends here, and then the files are written on a thread."""
        return super().invoke(context, None) if self.options.is_invoke else super().execute(context)

    def begin(self, context: Context, request: "Request") -> Any:
        from ..scene.exporting import ALL, export_character

        clips = {"shown": None, "all": ALL, "none": ()}[self.clips]
        armature, path = one_character(context), Path(bpy.path.abspath(self.filepath)).absolute()
        return export_character(armature, path, export_options(self, self.in_place), clips)

    def finish(self, context: Context, exported: Any) -> set[str]:
        show_report(context, report_of(exported))
        self.report({"INFO"}, f"Wrote {', '.join(map(str, exported.paths))}")
        return {"FINISHED"}


class MOTION_AVATAR_PT_exported(bpy.types.Panel):
    bl_label = "Last Export"
    bl_parent_id = "MOTION_AVATAR_PT_main"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(context.window_manager.motion_avatar_exported)

    def draw(self, context: Context) -> None:
        column = self.layout.column(align=True)
        for line in context.window_manager.motion_avatar_exported.splitlines():
            paragraph(column, line, columns(context) + 2)


CLASSES = (MOTION_AVATAR_OT_export, MOTION_AVATAR_PT_exported)
PROPERTIES = {(bpy.types.WindowManager, "motion_avatar_exported"): StringProperty(options={"SKIP_SAVE"})}
