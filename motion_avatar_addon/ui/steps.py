"""The Plan panel: a follow-up in words, and the steps as a list to edit."""

# mypy: disable-error-code="valid-type"

from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar

import bpy
from bpy.props import CollectionProperty, EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context, Object, Operator, UILayout

from ..core.errors import MotionAvatarError
from ..core.plan import Plan
from ..core.vocabulary import ACTIONS
from ..scene.objects import armature_of
from ..scene.saved import RECORD, saved_plan
from .avatar import AvatarOperator
from .operators import JobOperator
from .text import columns, paragraph

if TYPE_CHECKING:
    from collections.abc import Callable

    from ..scene.work import Outcome, Request, Work

AUTO = "auto"


def _read_again(row: Any, context: Context) -> None:
    row.action = AUTO


class StepRow(bpy.types.PropertyGroup):
    words: StringProperty(name="Words", description="What the character does", update=_read_again)
    action: EnumProperty(
        name="Action",
        items=[(AUTO, "Auto", "Read from the words"), *((name, name.capitalize(), "") for name in ACTIONS)],
    )
    seconds: FloatProperty(
        name="Seconds",
        description="0 leaves the length to the motion model",
        min=0,
        max=300,
        step=50,
        precision=1,
    )
    origin: IntProperty(description="The plan's step that it was made from", default=-1)


class StepList(bpy.types.PropertyGroup):
    """Saved as `armature.motion_avatar`. Apply turns it into the plan."""

    rows: CollectionProperty(type=StepRow)
    active: IntProperty(name="Step")
    source: StringProperty(description="The record that the rows were made from")


def planned(context: Context) -> Object | None:
    """The active character's armature, if it has a plan."""
    armature = context.active_object and armature_of(context.active_object)
    return armature if armature and armature.type == "ARMATURE" and RECORD in armature.data else None


def show_steps(armature: Object) -> None:
    steps = armature.data.motion_avatar
    plan = saved_plan(armature.data[RECORD], armature.name)
    steps.rows.clear()
    for origin, step in enumerate(plan.steps):
        row = steps.rows.add()
        row.words, row.action, row.seconds, row.origin = step.words, step.action, step.seconds or 0, origin
    steps.source, steps.active = armature.data[RECORD], min(steps.active, max(len(plan.steps) - 1, 0))


def _character(context: Context) -> Object:
    if not (armature := planned(context)):
        raise MotionAvatarError("Select a character that was animated from a prompt.")
    return armature


class MOTION_AVATAR_OT_revise(AvatarOperator):
    """Change the character or its motion as the words say. Only what they affect is made again"""

    bl_idname = "motion_avatar.revise"
    bl_label = "Change"
    remembers = False

    def begin(self, context: Context, request: "Request") -> "Work":
        from ..scene.revising import revise

        settings = context.scene.motion_avatar
        body = None if settings.avatar.generator == "own" else self.wanted(context, request)
        return revise(_character(context), settings.follow_up, body)

    def finish(self, context: Context, write: "Callable[[], Outcome]") -> set[str]:
        outcome = write()
        context.scene.motion_avatar.follow_up = ""
        return (AvatarOperator if outcome.generator else JobOperator).finish(self, context, lambda: outcome)


class MOTION_AVATAR_OT_apply_steps(JobOperator):
    """Animate the character with the steps in the list, and the seed that it had"""

    bl_idname = "motion_avatar.apply_steps"
    bl_label = "Apply Steps"
    remembers = False

    def begin(self, context: Context, request: "Request") -> "Work":
        from ..scene.revising import apply_steps, edited

        armature = _character(context)
        steps = armature.data.motion_avatar
        if steps.source != armature.data[RECORD]:
            raise MotionAvatarError("The list is not this character's plan: press Show Steps first.")
        was = dict(enumerate(saved_plan(steps.source, armature.name).steps))
        return apply_steps(
            armature,
            [
                edited(
                    was.get(row.origin),
                    row.words,
                    "" if row.action == AUTO else row.action,
                    round(row.seconds, 3) or None,
                )
                for row in steps.rows
            ],
        )


class MOTION_AVATAR_OT_edit_steps(Operator):
    bl_idname = "motion_avatar.edit_steps"
    bl_label = "Edit Steps"
    bl_options: ClassVar[set[str]] = {"UNDO", "INTERNAL"}
    HELP: ClassVar[dict[str, str]] = {
        "ADD": "Add a step after this one",
        "REMOVE": "Remove this step",
        "UP": "Do this step earlier",
        "DOWN": "Do this step later",
        "RESET": "Show the steps as they were last animated",
    }

    edit: EnumProperty(items=[(name, name.capitalize(), text) for name, text in HELP.items()])

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        return cls.HELP[properties.edit]

    @classmethod
    def poll(cls, context: Context) -> bool:
        armature = planned(context)
        return armature is not None and not armature.data.library

    def execute(self, context: Context) -> set[str]:
        armature = _character(context)
        steps = armature.data.motion_avatar
        at = steps.active
        if self.edit == "RESET":
            show_steps(armature)
        elif self.edit == "REMOVE":
            steps.rows.remove(at)
            steps.active = max(min(at, len(steps.rows) - 1), 0)
        else:
            if self.edit == "ADD":
                steps.rows.add().words = "stands still"
            source = len(steps.rows) - 1 if self.edit == "ADD" else at
            steps.active = max(min(at + (-1 if self.edit == "UP" else 1), len(steps.rows) - 1), 0)
            steps.rows.move(source, steps.active)
        return {"FINISHED"}


@lru_cache(maxsize=4)
def _shown(record: str, name: str) -> Plan | str:
    """The plan, or why it cannot be read."""
    try:
        return saved_plan(record, name)
    except MotionAvatarError as error:
        return str(error)


class MOTION_AVATAR_UL_steps(bpy.types.UIList):
    def draw_item(
        self, context: Context, layout: UILayout, steps: Any, row: Any, icon: int, owner: Any, name: str
    ) -> None:
        plan = _shown(steps.source, "")
        warned = isinstance(plan, Plan) and any(
            f'"{text}"' in warning for warning in plan.warnings for text in row.words.split(" while ")
        )
        layout.prop(row, "words", text="", emboss=False, icon="ERROR" if warned else "DOT")

    def draw_filter(self, context: Context, layout: UILayout) -> None:
        """Sorting would hide the order."""


class MOTION_AVATAR_PT_plan(bpy.types.Panel):
    bl_label = "Plan"
    bl_parent_id = "MOTION_AVATAR_PT_main"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"

    @classmethod
    def register(cls) -> None:
        bpy.types.Armature.motion_avatar = bpy.props.PointerProperty(type=StepList)

    @classmethod
    def unregister(cls) -> None:
        del bpy.types.Armature.motion_avatar

    @classmethod
    def poll(cls, context: Context) -> bool:
        return planned(context) is not None

    def draw(self, context: Context) -> None:
        layout, armature, width = self.layout, _character(context), columns(context)
        plan = _shown(armature.data[RECORD], armature.name)
        if isinstance(plan, str):
            paragraph(layout.column(align=True), plan, width - 2, "ERROR")
            return
        talk = layout.column(align=True)
        talk.prop(
            context.scene.motion_avatar, "follow_up", text="", placeholder="Faster, a white one, then sit"
        )
        talk.operator("motion_avatar.revise", icon="FILE_REFRESH")
        lines = layout.column(align=True)
        for line in plan.describe()[: -len(plan.steps) or None]:
            paragraph(lines, line, width + 2)
        if armature.data.motion_avatar.source == armature.data[RECORD]:
            _draw_steps(layout, armature.data.motion_avatar, plan, width)
        else:  # a script has animated it since, and drawing may not write
            layout.operator("motion_avatar.edit_steps", text="Show Steps").edit = "RESET"
        if plan.warnings:
            box = layout.box().column(align=True)
            for warning in plan.warnings:
                paragraph(box, warning, width - 2, "ERROR")


def _draw_steps(layout: UILayout, steps: Any, plan: Plan, width: int) -> None:
    both = layout.row()
    both.template_list("MOTION_AVATAR_UL_steps", "", steps, "rows", steps, "active", rows=4)
    side = both.column(align=True)
    for edit, icon in (("ADD", "ADD"), ("REMOVE", "REMOVE"), ("UP", "TRIA_UP"), ("DOWN", "TRIA_DOWN")):
        side.operator("motion_avatar.edit_steps", text="", icon=icon).edit = edit
    if 0 <= steps.active < len(steps.rows):
        row = steps.rows[steps.active]
        fields = layout.row(align=True)
        fields.prop(row, "action", text="")
        fields.prop(row, "seconds")
        step = plan.steps[row.origin] if 0 <= row.origin < len(plan.steps) else None
        if step and step.words == row.words:
            details = layout.column(align=True)
            details.active = False
            paragraph(details, ", ".join(step.details()), width + 2)
    buttons = layout.row(align=True)
    buttons.operator("motion_avatar.apply_steps", icon="CHECKMARK")
    buttons.operator("motion_avatar.edit_steps", text="", icon="LOOP_BACK").edit = "RESET"


CLASSES = (
    StepRow,
    StepList,
    MOTION_AVATAR_OT_revise,
    MOTION_AVATAR_OT_apply_steps,
    MOTION_AVATAR_OT_edit_steps,
    MOTION_AVATAR_UL_steps,
    MOTION_AVATAR_PT_plan,
)
