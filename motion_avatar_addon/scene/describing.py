"""Words for a rig's motion, which also name the actions that came without a name worth keeping."""

import re
from typing import TYPE_CHECKING

from ..core.clip import Clip
from .work import safe_name
from .workbench import Workbench

if TYPE_CHECKING:
    from ..motion.describer.describing import Description

# What exporters and capture systems call a clip: "mixamo.com", "Take 001", "ArmatureAction.002", "05_20".
_FILLERS = (
    r"mixamo\.com|armature|action|anim(ation)?|take|unreal|layer|base|scene|clip|default|track|nla|rig|cmu"
)
_NAMELESS = re.compile(rf"({_FILLERS}|[\W\d_])*", re.IGNORECASE)
SURE_ENOUGH = 0.3


def is_nameless(title: str) -> bool:
    return bool(_NAMELESS.fullmatch(title.rpartition("|")[2]))


def described(bench: Workbench, clip: Clip) -> "Description":
    """`clip` is the puppet's, travelling and with contacts."""
    # They load torch.
    from ..motion.describer.describing import describe
    from ..motion.model import model_for

    performer = bench.performer
    model = model_for(performer.rulebook.layout)  # the shipped one: an artist's own has learnt few clips
    features = performer.encode(bench.standard.clip(clip).resample(performer.fps))
    return describe(features, model.folder, model.momask.autoencoder, performer.body, bench.species)


def better_name(title: str, description: "Description") -> str:
    return safe_name(description.name) if description.confidence > SURE_ENOUGH else title
