"""Where models are kept: ours ship with the add-on, and the catalog's come from Hugging Face."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import CancelledError, ModelMissingError
from .progress import SILENT, Progress

HOME_VARIABLE = "MOTION_AVATAR_HOME"


@dataclass(frozen=True)
class HubModel:
    repository: str
    revision: str
    licence: str
    megabytes: int
    files: list[str]
    optional: bool = False  # ordinary set-up leaves it out

    @property
    def folder(self) -> Path:
        return data_folder() / "models" / self.repository.partition("/")[2]

    @property
    def present(self) -> bool:
        return all((self.folder / name).is_file() for name in self.files)


def shipped_models() -> Path:
    """The `models` folder: inside the package in the zip and the wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "models" if (package / "models").is_dir() else package.parent / "models"


def data_folder() -> Path:
    """The user's writable folder for whatever set-up fetches or builds."""
    return Path(os.environ.get(HOME_VARIABLE) or Path.home() / ".cache" / "motion-avatar")


def catalog() -> dict[str, HubModel]:
    entries = json.loads((shipped_models() / "catalog.json").read_text(encoding="utf-8"))
    return {name: HubModel(**entry) for name, entry in entries.items()}


def hub_model(name: str) -> Path:
    """The local folder of the catalog's model `name`. It never downloads."""
    model = catalog()[name]
    if not model.present:
        remedy = "run `motion-avatar setup`"
        if model.optional:
            remedy = "press Download Picture Models, or run `motion-avatar setup --pictures`,"
        raise ModelMissingError(f"The model {model.repository} is missing: {remedy} while online.")
    return model.folder


def damaged(name: str) -> ModelMissingError:
    folder = catalog()[name].folder
    return ModelMissingError(
        f"The model in {folder} is damaged or is not the right one: delete that folder and download it again."
    )


def fetch(name: str, online: bool, progress: Progress = SILENT) -> None:
    """Download the catalog's model `name` unless it is here. A download that was cut off goes on."""
    model = catalog()[name]
    if model.present:
        return
    if not online:
        raise ModelMissingError(
            f"The model {model.repository} is missing and Blender is offline: "
            "turn on Preferences > System > Allow Online Access and try again."
        )
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    label = f"Downloading {model.folder.name} ({model.megabytes} MB)"
    finished = 0  # bytes, in the files before this one

    class Bar(tqdm):  # type: ignore[type-arg,unused-ignore]
        def __init__(self, *_: Any, initial: int = 0, **__: Any) -> None:
            super().__init__(disable=True)
            self.done = finished + initial

        def update(self, n: float | None = 1) -> None:
            self.done += int(n or 0)
            progress(min(self.done / 1e6 / model.megabytes, 1), label)

    try:
        for file in sorted(model.files, key=lambda name: name.endswith(".safetensors")):
            hf_hub_download(
                model.repository, file, revision=model.revision, local_dir=model.folder, tqdm_class=Bar
            )
            finished += (model.folder / file).stat().st_size
    except CancelledError:
        raise
    except Exception as error:  # the hub's client lets its transport's own errors through
        raise ModelMissingError(
            f"The model {model.repository} is missing and could not be downloaded: "
            f"check the connection and the free disk space, or copy its files to {model.folder}."
        ) from error
