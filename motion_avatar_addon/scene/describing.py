"""Words for a rig's motion, which also name the actions that came without a name worth keeping."""

import re
from typing import TYPE_CHECKING

from ..core.clip import Clip
from .workbench import Workbench

if TYPE_CHECKING:
    from ..motion.describer.describing import Description

# What exporters and capture systems call a clip: "mixamo.com", "Take 001", "ArmatureAction.002", "05_20".
_FILLERS = (
    r"mixamo\.com|armature|action|anim(ation)?|take|unreal|layer|base|scene|clip|default|track|nla|rig|cmu"
)
_NAMELESS = re.compile(rf"({_FILLERS}|[\W\d_])*", re.IGNORECASE)


def is_nameless(title: str) -> bool:
    return bool(_NAMELESS.fullmatch(title.rpartition("|")[2]))


def described(bench: Workbench, clip: Clip) -> "Description":
    """`clip` is the puppet's, travelling and with contacts."""
    from ..motion.describer.describing import describe  # it loads torch

    performer = bench.performer
    features = performer.encode(bench.standard.clip(clip).resample(performer.fps))
    return describe(
        features, performer.model.folder, performer.model.momask.autoencoder, performer.body, bench.species
    )
