"""Where models are kept: ours ship with the add-on, and the catalog's come from Hugging Face."""

import json
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from ..core.errors import ModelMissingError, MotionAvatarError
from ..core.files import check_writable
from .progress import SILENT, Progress

HOME_VARIABLE = "MOTION_AVATAR_HOME"
ANOTHER_FOLDER = "choose another Data Folder in the add-on's preferences"


@dataclass(frozen=True)
class HubModel:
    title: str
    repository: str
    revision: str
    licence: str
    megabytes: int
    files: list[str]
    option: str = ""  # of `motion-avatar setup`, without which it is left out

    @property
    def optional(self) -> bool:
        return bool(self.option)

    @property
    def folder(self) -> Path:
        return data_folder() / "models" / self.repository.partition("/")[2]

    @property
    def present(self) -> bool:
        return all((self.folder / name).is_file() for name in self.files)

    @property
    def megabytes_left(self) -> float:
        return 0 if self.present else max(self.megabytes - megabytes_in(self.folder), 1)


def shipped_models() -> Path:
    """The `models` folder: inside the package in the zip and the wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "models" if (package / "models").is_dir() else package.parent / "models"


def data_folder() -> Path:
    """The user's writable folder for whatever set-up fetches or builds."""
    return Path(os.environ.get(HOME_VARIABLE) or Path.home() / ".cache" / "motion-avatar")


def megabytes_in(folder: Path) -> float:
    """It may be written to meanwhile."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                total += Path(parent, name).stat().st_size
    return total / 1e6


def require_space(megabytes: float) -> None:
    """Refuse now, rather than halfway through a download, if the data folder cannot take this much."""
    folder = data_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise MotionAvatarError(f"The data folder {folder} cannot be made: {ANOTHER_FOLDER}.") from error
    check_writable(folder / "models")
    if (free := shutil.disk_usage(folder).free / 1e6) < megabytes:
        raise MotionAvatarError(
            f"This needs {in_words(megabytes)} in {folder}, where {in_words(free)} is free: "
            f"make room, or {ANOTHER_FOLDER}."
        )


def in_words(megabytes: float) -> str:
    return f"{megabytes:.0f} MB" if megabytes < 950 else f"{megabytes / 1000:.1f} GB"


def catalog() -> dict[str, HubModel]:
    entries = json.loads((shipped_models() / "catalog.json").read_text(encoding="utf-8"))
    return {name: HubModel(**entry) for name, entry in entries.items()}


def hub_model(name: str) -> Path:
    """The local folder of the catalog's model `name`. It never downloads."""
    model = catalog()[name]
    if not model.present:
        remedy = "press Set Up, or run `motion-avatar setup`,"
        if model.optional:
            button = (
                "Download Picture Models" if model.option == "pictures" else "Download in the preferences"
            )
            remedy = f"press {button}, or run `motion-avatar setup --{model.option}`,"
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
    from filelock import FileLock, Timeout

    require_space(model.megabytes_left)
    label = f"Downloading {model.title}"
    finished = 0  # bytes, in the files before this one

    def report(done: int) -> None:
        progress(min((finished + done) / 1e6 / model.megabytes, 1), label)

    try:
        with FileLock(model.folder / ".lock", blocking=False):
            for file in model.files:
                if not (model.folder / file).is_file():
                    _download(model, file, report)
                finished += (model.folder / file).stat().st_size
    except Timeout:
        raise ModelMissingError(f"Another program is downloading {model.title}: wait for it.") from None
    except MotionAvatarError:
        raise
    except Exception as error:  # the hub's client lets its transport's own errors through
        raise ModelMissingError(
            f"The model {model.repository} is missing and could not be downloaded: "
            f"check the connection and the free disk space, or copy its files to {model.folder}."
        ) from error


def _download(model: HubModel, file: str, report: Callable[[int], None]) -> None:
    """`hf_hub_download` throws a partial file away and cannot be stopped promptly, so its session is used."""
    from huggingface_hub import constants, get_session, hf_hub_url
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    path = model.folder / file
    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_name(f"{path.name}.{model.revision[:8]}.part")
    url = hf_hub_url(model.repository, file, revision=model.revision)
    with part.open("ab") as output:
        output.truncate(start := max(output.tell() - 1, 0))  # a range that is empty would be refused
        report(start)
        headers = build_hf_headers() | {"Accept-Encoding": "identity"}
        headers |= {"Range": f"bytes={start}-"} if start else {}
        timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
        with get_session().stream("GET", url, headers=headers, timeout=timeout) as response:
            response.raise_for_status()
            if response.status_code != HTTPStatus.PARTIAL_CONTENT:
                output.truncate(start := 0)
            for chunk in response.iter_bytes():
                start += output.write(chunk)
                report(start)
    part.replace(path)
