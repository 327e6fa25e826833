"""The Character panel and its buttons."""

# mypy: disable-error-code="valid-type"

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, PointerProperty, StringProperty
from bpy.types import Context, UILayout

from ..avatar.picture import models
from ..core import limits
from ..core.errors import MotionAvatarError
from ..runtime.memory import free_models
from .operators import JobOperator, status

if TYPE_CHECKING:
    from ..scene.work import Outcome, Request, Work

IDLE_SECONDS = 120  # after which the large model leaves memory


class AvatarSettings(bpy.types.PropertyGroup):
    """Saved as `scene.motion_avatar.avatar`."""

    generator: EnumProperty(
        name="Body",
        items=[
            (
                "auto",
                "Automatic",
                "SDXL and TripoSR once they are installed and work, or else the built-in body",
            ),
            ("built-in", "Built-in", "A stylised body, made at once on any computer"),
            ("picture", "SDXL and TripoSR", "Draw the character, then make a mesh of the drawing"),
            ("own", "My Picture", "Make a mesh of your own picture with TripoSR"),
        ],
    )
    image: StringProperty(
        name="Picture", description="A PNG, JPEG or WebP file of one whole character", subtype="FILE_PATH"
    )
    triangles: IntProperty(
        name="Triangles",
        description="The most that the mesh may have",
        default=limits.TRIANGLES,
        min=limits.FEWEST_TRIANGLES,
        max=limits.MOST_TRIANGLES,
        step=1000,
    )
    texture_size: EnumProperty(
        name="Texture",
        items=[(str(size), f"{size} px", "") for size in limits.TEXTURE_SIZES],
        default=str(limits.TEXTURE_SIZE),
    )
    made_by: StringProperty(description="The generator that made the last character")
    picture: PointerProperty(
        type=bpy.types.Image, description="The last picture, with its background removed"
    )


@dataclass
class Installed:
    """What is on disk, looked up around each job so that drawing the panel reads nothing."""

    ready: bool = False
    to_shape: float = 0.0  # gigabytes still missing for the artist's own pictures
    to_draw: float = 0.0

    def refresh(self) -> None:
        self.ready, self.to_shape, self.to_draw = (
            models.ready(),
            models.gigabytes(models.SHAPING),
            models.gigabytes(),
        )


installed = Installed()


def _free_when_idle() -> float | None:
    return IDLE_SECONDS if status.busy or not free_models() else None


class AvatarOperator(JobOperator):
    def wanted(self, context: Context, request: "Request", built_in: bool = False) -> "Request":
        """The request with this panel's choices."""
        settings = context.scene.motion_avatar.avatar
        generator = "built-in" if built_in else settings.generator
        own = generator == "own"
        if own and not settings.image:
            raise MotionAvatarError("Choose your picture in the Character panel first.")
        installed.refresh()
        if bpy.app.timers.is_registered(_free_when_idle):
            bpy.app.timers.unregister(_free_when_idle)
        bpy.app.timers.register(_free_when_idle, first_interval=IDLE_SECONDS, persistent=True)
        return replace(
            request,
            generator="picture" if own else generator,
            image=settings.image if own else None,
            triangles=settings.triangles,
            texture_size=int(settings.texture_size),
        )

    def finish(self, context: Context, write: "Callable[[], Outcome]") -> set[str]:
        outcome, settings = write(), context.scene.motion_avatar.avatar
        earlier, settings.picture, settings.made_by = settings.picture, outcome.picture, outcome.generator
        if earlier and not earlier.users:
            bpy.data.images.remove(earlier)
        if outcome.picture:
            outcome.picture.preview_ensure()
        return super().finish(context, lambda: outcome)


class MOTION_AVATAR_OT_generate(AvatarOperator):
    """Make a rigged, animated character from the prompt, at the 3D cursor"""

    bl_idname = "motion_avatar.generate"
    bl_label = "Generate"

    built_in: BoolProperty(description="Use the built-in body this time", options={"HIDDEN", "SKIP_SAVE"})

    def begin(self, context: Context, request: "Request") -> "Work":
        from ..scene.operations import create

        return create(self.wanted(context, request, self.built_in))

    def finish(self, context: Context, write: "Callable[[], Outcome]") -> set[str]:
        result = super().finish(context, write)
        for area in context.screen.areas if context.screen else ():
            if area.type == "VIEW_3D" and area.spaces.active.shading.color_type == "MATERIAL":
                area.spaces.active.shading.color_type = "TEXTURE"  # or Solid view shows the character grey
        return result


class MOTION_AVATAR_OT_show_picture(AvatarOperator):
    """See the picture first. Generate then makes its mesh from that picture"""

    bl_idname = "motion_avatar.show_picture"
    bl_label = "Preview"

    again: BoolProperty(description="Move on to the next seed", options={"HIDDEN", "SKIP_SAVE"})

    def begin(self, context: Context, request: "Request") -> "Work":
        from ..scene.generating import show_picture

        self.seed = (request.seed + self.again) % 2**31
        return show_picture(replace(self.wanted(context, request), seed=self.seed))

    def finish(self, context: Context, write: "Callable[[], Outcome]") -> set[str]:
        context.scene.motion_avatar.seed = self.seed
        return super().finish(context, write)


class MOTION_AVATAR_OT_free_memory(bpy.types.Operator):
    """Unload SDXL or TripoSR now, to leave the memory to a render. Two idle minutes do it too"""

    bl_idname = "motion_avatar.free_memory"
    bl_label = "Free Memory"

    def execute(self, context: Context) -> set[str]:
        if not free_models():
            self.report({"WARNING"}, "A model is at work: wait for the job or cancel it.")
            return {"CANCELLED"}
        return {"FINISHED"}


class MOTION_AVATAR_PT_avatar(bpy.types.Panel):
    bl_label = "Character"
    bl_parent_id = "MOTION_AVATAR_PT_main"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_options: ClassVar[set[str]] = {"DEFAULT_CLOSED"}

    @classmethod
    def register(cls) -> None:
        installed.refresh()

    @classmethod
    def unregister(cls) -> None:
        if bpy.app.timers.is_registered(_free_when_idle):
            bpy.app.timers.unregister(_free_when_idle)
        free_models()

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, context.scene.motion_avatar.avatar
        layout.prop(settings, "generator")
        if settings.generator == "own":
            layout.prop(settings, "image", text="", placeholder="PNG, JPEG or WebP")
        layout.prop(settings, "texture_size")
        layout.prop(settings, "triangles")
        if settings.generator != "built-in":
            _picture_buttons(layout, settings.generator)
        if settings.picture:
            layout.box().template_icon(layout.icon(settings.picture), scale=8)
        if settings.made_by:
            layout.label(text=f"Made by: {settings.made_by}")


def _picture_buttons(layout: UILayout, generator: str) -> None:
    own = generator == "own"
    if missing := installed.to_shape if own else installed.to_draw:
        layout.operator("motion_avatar.download_models", icon="IMPORT").group = "own" if own else "all"
        layout.label(text=f"{'TripoSR' if own else 'SDXL and TripoSR'}: {missing:.1f} GB", icon="BLANK1")
    elif generator == "auto" and not installed.ready:
        check = layout.operator(
            "motion_avatar.download_models", text="Check Picture Models", icon="FILE_REFRESH"
        )
        check.group = "all"
    else:
        row = layout.row(align=True)
        row.operator("motion_avatar.show_picture")
        if not own:
            row.operator("motion_avatar.show_picture", text="Roll Again").again = True
        layout.operator("motion_avatar.free_memory", icon="MEMORY")
    if status.error and generator != "auto":
        layout.operator("motion_avatar.generate", text="Use the Built-in Body").built_in = True


CLASSES = (
    AvatarSettings,
    MOTION_AVATAR_OT_generate,
    MOTION_AVATAR_OT_show_picture,
    MOTION_AVATAR_OT_free_memory,
    MOTION_AVATAR_PT_avatar,
)
