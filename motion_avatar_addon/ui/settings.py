"""What the sidebar remembers, saved with the scene."""

# mypy: disable-error-code="valid-type"

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty

from .avatar import AvatarSettings
from .retarget import RetargetSettings
from .rigging import RigSettings


class Settings(bpy.types.PropertyGroup):
    prompt: StringProperty(
        name="Prompt",
        description="Who the character is and what they do, in English",
        default="an old woman in a red coat walks forward, then waves",
    )
    follow_up: StringProperty(
        name="Change", description="What to change about the selected character, in English"
    )
    seed: IntProperty(name="Seed", description="Another seed gives another character and another take", min=0)
    fixed_length: BoolProperty(
        name="Length", description="Fill a set time. Otherwise each step takes its own"
    )
    seconds: FloatProperty(name="Seconds", default=6, min=0.5, soft_max=30, max=300, step=50, precision=1)
    start: IntProperty(
        name="Start Frame", description="The frame on which the motion begins", default=1, min=0
    )
    in_place: BoolProperty(name="In Place", description="Leave out the travel, for a game to supply")
    loop: BoolProperty(name="Loop", description="End in the first pose, so that it can play round and round")
    method: EnumProperty(
        name="Method",
        items=[
            ("auto", "Both Models", "The best of MoMask's refined drafts and the diffusion model's takes"),
            ("momask", "MoMask", "Our small MoMask alone"),
            ("diffusion", "Diffusion", "Our diffusion model alone"),
            ("official", "Official MoMask", "The published checkpoints, for people only"),
        ],
    )
    official: StringProperty(
        name="Checkpoints", description="The published zip, or its folder", subtype="FILE_PATH"
    )
    model: StringProperty(
        name="Model",
        description="A folder of motion weights that you trained. Empty: the shipped ones",
        subtype="DIR_PATH",
    )
    avatar: PointerProperty(type=AvatarSettings)
    rig: PointerProperty(type=RigSettings)
    retarget: PointerProperty(type=RetargetSettings)
    reading: StringProperty(description="How the last prompt was read, a line each")
    warnings: StringProperty(description="What was left out of it, a line each")
