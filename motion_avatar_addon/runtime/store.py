"""Where models are kept: ours ship with the add-on, and the catalog's come from Hugging Face."""

import json
import os
from pathlib import Path

from ..core.errors import ModelMissingError


def shipped_models() -> Path:
    """The `models` folder: inside the package in the zip and the wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "models" if (package / "models").is_dir() else package.parent / "models"


def data_folder() -> Path:
    """The user's writable folder for whatever set-up builds."""
    return Path(os.environ.get("MOTION_AVATAR_HOME") or Path.home() / ".cache" / "motion-avatar")


def hub_model(name: str) -> Path:
    """The local folder of the catalog's model `name`. It never downloads."""
    from huggingface_hub import snapshot_download

    entry = json.loads((shipped_models() / "catalog.json").read_text(encoding="utf-8"))[name]
    try:
        return Path(snapshot_download(entry["repository"], allow_patterns=entry["files"], local_files_only=True))
    except FileNotFoundError as error:
        raise ModelMissingError(f"The model {entry['repository']} is not downloaded.") from error
