"""The Edit Motion panel."""

# mypy: disable-error-code="valid-type"

from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty
from bpy.types import Context, Operator, UILayout

from ..core.errors import MotionAvatarError
from ..core.limits import LONGEST_CLIP, MOST_TAKES, SHORTEST_CLIP
from ..core.parts import PARTS
from ..scene import takes
from ..scene.objects import active_armature, required_armature
from ..scene.versions import selected_bones
from .operators import JobOperator, refuse
from .text import columns, paragraph

if TYPE_CHECKING:
    from collections.abc import Callable

    from ..scene.work import Outcome, Request, Work

TOOLS = {  # each one's label, what it does, and what an empty prompt means
    "retake": ("Retake", "Draw a range or some bones again, and leave the rest as it is", "Whatever fits"),
    "fill": ("Fill In", "Draw the motion between your key poses", "Whatever fits"),
    "extend": ("Extend", "Go on from the last frame", "More of the same"),
    "vary": ("Vary", "Draw a variation with the same track and the same ends", ""),
    "follow": ("Follow Curve", "Go along a curve, in a gait that suits the speed", "The playing gait"),
}


class EditSettings(bpy.types.PropertyGroup):
    """Saved as `scene.motion_avatar_edit`."""

    tool: EnumProperty(name="Edit", items=[(name, *row[:2]) for name, row in TOOLS.items()])
    prompt: StringProperty(name="Prompt", description="What the character does there, in English")
    ranged: BoolProperty(name="Frames", description="Change only a range of frames")
    first: IntProperty(name="First", description="The first frame that changes", default=1)
    last: IntProperty(name="Last", description="The last frame that changes", default=30)
    bones: EnumProperty(
        name="Bones",
        items=[
            ("ALL", "Whole Body", ""),
            *((name, name.title(), "") for name in PARTS),
            ("SELECTED", "Selected Bones", "Those that are selected in Pose Mode"),
        ],
    )
    guide: PointerProperty(
        name="Guide", description="An action to follow in place of a prompt", type=bpy.types.Action
    )
    timed: BoolProperty(name="Length", description="Take a set time")
    seconds: FloatProperty(
        name="Seconds", default=3, min=SHORTEST_CLIP, soft_max=30, max=LONGEST_CLIP, step=50, precision=1
    )
    strength: FloatProperty(name="Strength", default=0.5, min=0, max=1, subtype="FACTOR")
    curve: PointerProperty(name="Curve", type=bpy.types.Object, poll=lambda _, obj: obj.type == "CURVE")
    takes: IntProperty(name="Takes", description="How many to flip through", default=1, min=1, max=MOST_TAKES)
    words: StringProperty(description="The last description")


class EditOperator(JobOperator):
    remembers = False


class MOTION_AVATAR_OT_edit(EditOperator):
    """Make a new action from the playing one, which is kept in the NLA"""

    bl_idname = "motion_avatar.edit"
    bl_label = "Edit Motion"

    def begin(self, context: Context, request: "Request") -> "Work":
        from ..scene import edits, following

        own, armature = context.scene.motion_avatar_edit, required_armature(context)
        request = replace(request, prompt=own.prompt, seconds=own.seconds if own.timed else None)
        frames = (own.first, own.last) if own.ranged else None
        if own.tool == "retake":
            bones = (
                None
                if own.bones == "ALL"
                else selected_bones(armature)
                if own.bones == "SELECTED"
                else [own.bones]
            )
            request = replace(request, prompt="") if own.guide else request
            return edits.retake(armature, request, frames, bones, own.guide, own.takes)
        if own.tool == "fill":
            return edits.fill(armature, request, frames, own.takes)
        if own.tool == "extend":
            return edits.extend(armature, request, own.takes)
        if own.tool == "vary":
            return edits.vary(armature, request, own.strength, own.takes)
        return following.follow(armature, own.curve, request)


class MOTION_AVATAR_OT_loop(EditOperator):
    """Make the playing action end in the pose that it begins in"""

    bl_idname = "motion_avatar.loop"
    bl_label = "Loop"

    def begin(self, context: Context, request: "Request") -> "Work":
        from ..scene import edits

        return edits.loop(required_armature(context), replace(request, prompt="", in_place=False))


class MOTION_AVATAR_OT_in_place(EditOperator):
    """Take the travel out of the playing action, for a game to supply"""

    bl_idname = "motion_avatar.in_place"
    bl_label = "In Place"

    def begin(self, context: Context, request: "Request") -> "Work":
        from ..scene import edits

        return edits.in_place(required_armature(context))


class MOTION_AVATAR_OT_describe(EditOperator):
    """Say in words what the playing action does. One with a name such as Take 001 is named after it"""

    bl_idname = "motion_avatar.describe"
    bl_label = "Describe"

    def begin(self, context: Context, request: "Request") -> "Work":
        from ..scene import edits

        return edits.describe(required_armature(context), rename=True)

    def finish(self, context: Context, write: "Callable[[], Outcome]") -> set[str]:
        context.scene.motion_avatar_edit.words = write().words
        return {"FINISHED"}


class MOTION_AVATAR_OT_take(Operator):
    bl_idname = "motion_avatar.take"
    bl_label = "Choose Take"
    bl_options: ClassVar[set[str]] = {"UNDO", "INTERNAL"}

    by: IntProperty(description="How many takes to go on by. 0 keeps the playing one")

    @classmethod
    def description(cls, context: Context, own: bpy.types.OperatorProperties) -> str:
        return (
            "Play another take"
            if own.by
            else "Keep this take, and delete those of the others that you have not touched"
        )

    def execute(self, context: Context) -> set[str]:
        try:
            armature = required_armature(context)
            takes.flip(armature, self.by) if self.by else takes.keep(armature)
        except MotionAvatarError as error:
            return refuse(self, error)
        return {"FINISHED"}


class MOTION_AVATAR_PT_editing(bpy.types.Panel):
    bl_label = "Edit Motion"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_parent_id = "MOTION_AVATAR_PT_main"
    bl_options: ClassVar[set[str]] = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, own, armature = self.layout, context.scene.motion_avatar_edit, active_armature(context)
        row = layout.row(align=True)
        for name in ("loop", "in_place", "describe"):
            row.operator(f"motion_avatar.{name}")
        if own.words:
            paragraph(layout.column(align=True), own.words, columns(context))
        _draw_tool(layout.box(), own)
        if armature and (rivals := takes.takes_of(armature)):
            row = layout.row(align=True)
            row.label(text=f"Take {rivals.index(armature.animation_data.action) + 1} of {len(rivals)}")
            row.operator("motion_avatar.take", text="", icon="TRIA_LEFT").by = -1
            row.operator("motion_avatar.take", text="", icon="TRIA_RIGHT").by = 1
            row.operator("motion_avatar.take", text="Keep").by = 0


def _draw_tool(layout: UILayout, own: EditSettings) -> None:
    def optional(switch: str, *fields: str) -> None:
        row = layout.split(factor=0.38, align=True)
        row.prop(own, switch)
        values = row.row(align=True)
        values.active = getattr(own, switch)
        for name in fields:
            values.prop(own, name, text="" if len(fields) > 1 else "Seconds")

    label, _, placeholder = TOOLS[own.tool]
    layout.prop(own, "tool", text="")
    if own.tool == "vary":
        layout.prop(own, "strength")
    elif not (own.tool == "retake" and own.guide):
        layout.prop(own, "prompt", text="", placeholder=placeholder)
    if own.tool == "retake":
        layout.prop(own, "guide", text="", placeholder="Or an action as the guide")
        layout.prop(own, "bones", text="")
    if own.tool == "follow":
        layout.prop(own, "curve", text="", placeholder="Curve")
    if own.tool in ("retake", "fill"):
        optional("ranged", "first", "last")
    if own.tool in ("extend", "follow"):
        optional("timed", "seconds")
    if own.tool != "follow":
        layout.prop(own, "takes")
    layout.operator("motion_avatar.edit", text=label, icon="ACTION")


CLASSES = (
    EditSettings,
    MOTION_AVATAR_OT_edit,
    MOTION_AVATAR_OT_loop,
    MOTION_AVATAR_OT_in_place,
    MOTION_AVATAR_OT_describe,
    MOTION_AVATAR_OT_take,
    MOTION_AVATAR_PT_editing,
)
PROPERTIES = {(bpy.types.Scene, "motion_avatar_edit"): PointerProperty(type=EditSettings)}
