"""A folder of motion weights: MoMask and the flow model, over one autoencoder."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from ..core.errors import MotionAvatarError
from ..runtime.store import shipped_models
from .features import HUMAN
from .flow.network import FlowNetwork
from .flow.sampler import load_flow
from .layout import Layout
from .momask.small import SmallMoMask


@dataclass(frozen=True)
class MotionModel:
    folder: Path
    momask: SmallMoMask

    @cached_property
    def flow(self) -> FlowNetwork:
        return load_flow(self.folder)


@lru_cache(4)
def _load(folder: Path, written: float) -> MotionModel:
    return MotionModel(folder, SmallMoMask.load(folder))


def load_model(folder: Path) -> MotionModel:
    """It stays loaded until it is written again."""
    if not (folder / "masked.safetensors").is_file():
        raise MotionAvatarError(f"{folder} holds no motion model: give the folder that training wrote.")
    return _load(folder, max(path.stat().st_mtime for path in folder.glob("*.safetensors")))


def model_for(layout: Layout, own: Path | None = None) -> MotionModel:
    """The artist's own model, or else the shipped one."""
    person = layout is HUMAN
    model = load_model(own or shipped_models() / ("human-motion" if person else "animal-motion"))
    if model.momask.autoencoder.config.features != layout.width:
        raise MotionAvatarError(
            f"The motion model in {model.folder} is not for {'people' if person else 'animals'}."
        )
    return model
