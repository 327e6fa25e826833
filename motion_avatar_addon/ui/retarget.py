"""The Retarget panel: animation from a file, and the list of which bone plays which."""

# mypy: disable-error-code="valid-type"

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Event, Operator, UILayout

from ..core.errors import MotionAvatarError
from ..core.skeleton import BODY_PLANS, standard_skeleton
from ..scene import bonelist
from ..scene.objects import active_armature, required_armature
from .operators import JobOperator, refuse, status
from .readiness import require_libraries

if TYPE_CHECKING:
    from ..scene.work import Request, Work

AUTOMATIC, NO_BONE = "(automatic)", "(none)"
_items: list[tuple[str, str, str]] = []  # Blender does not keep the strings of a dynamic list alive


class RetargetSettings(bpy.types.PropertyGroup):
    """Saved as `scene.motion_avatar.retarget`."""

    file: StringProperty(
        name="File", description="A BVH, FBX, GLB or glTF file of animation", subtype="FILE_PATH"
    )
    clip: StringProperty(name="Clip", description="The name of one clip in the file. Leave it empty for all")
    show_bones: BoolProperty(
        name="Bones", description="Show which of the rig's bones plays each standard one"
    )


def _label(body_plan: str) -> str:
    return body_plan.replace("_", " ").title()


class MOTION_AVATAR_OT_retarget(JobOperator):
    """Put the file's animation on the active rig"""

    bl_idname = "motion_avatar.retarget"
    bl_label = "Retarget"

    def begin(self, context: Context, request: "Request") -> "Work":
        from ..scene.animating import retarget_file

        settings = context.scene.motion_avatar.retarget
        if not settings.file:
            raise MotionAvatarError("Choose a BVH, FBX or GLB file first.")
        path = Path(bpy.path.abspath(settings.file))
        return retarget_file(required_armature(context), path, settings.clip, request.start, request.in_place)


class BoneListOperator(Operator):
    bl_options: ClassVar[set[str]] = {"UNDO"}

    def edited(self, body_plan: str | None, bones: dict[str, str]) -> tuple[str | None, dict[str, str]]:
        return body_plan, bones

    def execute(self, context: Context) -> set[str]:
        try:
            require_libraries()
            from ..scene.targets import set_bone_list

            armature = required_armature(context)
            set_bone_list(armature, *self.edited(*bonelist.load(armature, bonelist.CHOSEN)))
        except MotionAvatarError as error:
            return refuse(self, error)
        status.error = ""
        return {"FINISHED"}


class MOTION_AVATAR_OT_read_bones(BoneListOperator):
    """Find the active rig's body plan, and which of its bones plays each standard one"""

    bl_idname = "motion_avatar.read_bones"
    bl_label = "Read Bones"

    forget: BoolProperty(name="Forget", description="Drop the choices made by hand", options={"SKIP_SAVE"})

    def edited(self, body_plan: str | None, bones: dict[str, str]) -> tuple[str | None, dict[str, str]]:
        return (None, {}) if self.forget else (body_plan, bones)


class MOTION_AVATAR_OT_choose_body_plan(BoneListOperator):
    """Read the active rig as this body plan"""

    bl_idname = "motion_avatar.choose_body_plan"
    bl_label = "Body Plan"

    body_plan: EnumProperty(
        items=[("AUTO", "Automatic", ""), *((name, _label(name), "") for name in BODY_PLANS)]
    )

    def edited(self, body_plan: str | None, bones: dict[str, str]) -> tuple[str | None, dict[str, str]]:
        if self.body_plan == "AUTO":
            return None, bones
        names = standard_skeleton(self.body_plan, optional=True).names
        return self.body_plan, {name: bone for name, bone in bones.items() if name in names}


def _bone_items(_: Any, context: Context) -> list[tuple[str, str, str]]:
    armature = active_armature(context)
    names = sorted(armature.data.bones.keys()) if armature else []
    _items[:] = [(name, name, "") for name in (AUTOMATIC, NO_BONE, *names)]
    return _items


class MOTION_AVATAR_OT_choose_bone(BoneListOperator):
    """Choose the rig's bone that plays this one"""

    bl_idname = "motion_avatar.choose_bone"
    bl_label = "Choose Bone"
    bl_property = "bone"

    standard: StringProperty(options={"HIDDEN"})
    bone: EnumProperty(items=_bone_items)

    def invoke(self, context: Context, event: Event) -> set[str]:
        context.window_manager.invoke_search_popup(self)
        return {"INTERFACE"}

    def edited(self, body_plan: str | None, bones: dict[str, str]) -> tuple[str | None, dict[str, str]]:
        bones = {name: bone for name, bone in bones.items() if name != self.standard and bone != self.bone}
        if self.bone != AUTOMATIC:
            bones[self.standard] = "" if self.bone == NO_BONE else self.bone
        return body_plan, bones


class MOTION_AVATAR_PT_retarget(bpy.types.Panel):
    bl_label = "Retarget"
    bl_parent_id = "MOTION_AVATAR_PT_main"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_options: ClassVar[set[str]] = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, context.scene.motion_avatar.retarget
        layout.prop(settings, "file", text="", placeholder="BVH, FBX or GLB")
        layout.prop(settings, "clip", text="", placeholder="Every clip")
        layout.operator("motion_avatar.retarget", icon="ACTION")
        if (armature := active_armature(context)) is None:
            layout.label(text="Select a rigged character")
            return
        (wanted, chosen), (body_plan, found) = (
            bonelist.load(armature, key) for key in (bonelist.CHOSEN, bonelist.READING)
        )
        row = layout.row(align=True)
        row.operator_menu_enum(
            "motion_avatar.choose_body_plan", "body_plan", text=_label(body_plan or "body plan")
        )
        row.operator("motion_avatar.read_bones", text="" if body_plan else "Read Bones", icon="FILE_REFRESH")
        if wanted or chosen:
            row.operator("motion_avatar.read_bones", text="", icon="LOOP_BACK").forget = True
        if body_plan:
            icon = "DOWNARROW_HLT" if settings.show_bones else "RIGHTARROW"
            layout.prop(settings, "show_bones", icon=icon, emboss=False)
            if settings.show_bones:
                _draw_bones(layout.column(align=True), body_plan, found, chosen)


def _draw_bones(layout: UILayout, body_plan: str, found: dict[str, str], chosen: dict[str, str]) -> None:
    for name in standard_skeleton(body_plan, optional=True).names:
        row = layout.split(factor=0.45, align=True)
        row.label(text=name, translate=False)
        text, icon = chosen.get(name, found.get(name)) or NO_BONE, "PINNED" if name in chosen else "NONE"
        row.operator("motion_avatar.choose_bone", text=text, icon=icon, translate=False).standard = name


CLASSES = (
    RetargetSettings,
    MOTION_AVATAR_OT_retarget,
    MOTION_AVATAR_OT_read_bones,
    MOTION_AVATAR_OT_choose_body_plan,
    MOTION_AVATAR_OT_choose_bone,
    MOTION_AVATAR_PT_retarget,
)
