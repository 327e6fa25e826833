"""Our own weight files: float16 safetensors that carry their format version and configuration."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import nn

from ..core.errors import ModelMissingError
from ..core.files import replacing
from .device import device

FORMAT = "1"

Model = TypeVar("Model", bound=nn.Module)


def save_weights(model: Any, path: Path) -> None:
    config = asdict(model.config) if hasattr(model, "config") else {}
    tensors = {name: value.half().cpu().contiguous() for name, value in model.state_dict().items()}
    with replacing(path, make_folder=True) as scratch:
        save_file(tensors, scratch, {"format": FORMAT, "config": json.dumps(config)})


def load_weights(path: Path, build: Callable[[dict[str, Any]], Model]) -> Model:
    """`build` makes the empty model from the file's configuration."""
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
        if metadata.get("format") != FORMAT:
            raise ModelMissingError(f"{path} was not written by this version of Motion Avatar.")
        model = build(json.loads(metadata["config"]))
        model.load_state_dict(load_file(path))
    except (OSError, SafetensorError) as error:
        raise ModelMissingError(
            f"The model file {path} is missing or damaged: install the add-on again."
        ) from error
    return model.to(device()).eval()
