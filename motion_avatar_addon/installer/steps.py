"""What Set Up still has to do, and doing it. The small models come first, the picture models on request."""

import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from ..avatar import assets
from ..avatar.picture.models import DRAWING, SHAPING
from ..core.errors import MotionAvatarError
from ..runtime import hardware
from ..runtime.hardware import DeviceReport
from ..runtime.memory import free_models
from ..runtime.progress import Progress
from ..runtime.store import catalog, data_folder, fetch, require_space
from . import libraries
from .builds import choose_builds

OPTIONAL = {"own": SHAPING, "all": SHAPING + DRAWING, "official": ("clip",)}
_FINISHING = 150  # baking and checking take about as long as downloading this many megabytes


@dataclass(frozen=True)
class Needs:
    """In megabytes."""

    torch: str  # the build's title, or nothing if the libraries are here
    libraries: float
    models: float
    space: float
    begun: bool


def required() -> list[str]:
    return [name for name, model in catalog().items() if not model.optional]


def models_ready() -> bool:
    return not _left(required()) and assets.ready()


def needs(with_libraries: bool, use_gpu: bool) -> Needs:
    """It asks the graphics driver, which can take a moment."""
    models = _left(required())
    if not with_libraries:
        return Needs("", 0, models, models, libraries.installed() is not None)
    choices = choose_builds(use_gpu)
    build = libraries.downloaded(choices) or choices[0]
    download, space = libraries.megabytes_left(build)
    return Needs(build.title, download, models, space + models, download < build.download)


def set_up_blender(with_libraries: bool, use_gpu: bool, online: bool, progress: Progress) -> None:
    """Everything, ending with a run of each small model, so that the first Generate is a warm one."""
    wanted = needs(with_libraries, use_gpu)
    if wanted.space:
        require_space(wanted.space)
    total = wanted.libraries + wanted.models + (1 + with_libraries) * _FINISHING
    checking = 1 - _FINISHING / 2 / total
    fetching = (wanted.libraries + _FINISHING) / total if with_libraries else 0
    if with_libraries:
        libraries.install(choose_builds(use_gpu), online, progress.part(0, fetching))
        libraries.activate()
    set_up_models(online, progress.part(fetching, checking))
    _check(progress.part(checking, 1), pictures=False)


def set_up_models(
    online: bool, progress: Progress, pictures: str | None = None, official: bool = False
) -> None:
    """Fetch the models and bake the built-in human. The picture models, "all" or "own", are also checked."""
    if pictures not in (None, "all", "own"):
        raise MotionAvatarError(f"The picture models to download are all or own, not {pictures}.")
    names = [*required(), *OPTIONAL["official"] * official, *OPTIONAL.get(pictures or "", ())]
    left = _left(names)
    if left and online:
        require_space(left)
    done, total = 0.0, left + _FINISHING / 2
    for name in names:
        model = catalog()[name]
        if remaining := model.megabytes_left:  # its own progress counts what is already here
            done += remaining
            fetch(name, online, progress.part((done - model.megabytes) / total, done / total))
    if not assets.ready():
        assets.prepare(progress.part(done / total, 1))
    if pictures:
        _check(progress.part(done / total, 1), pictures=True)


def remove_models(names: Sequence[str]) -> None:
    if not free_models():
        raise MotionAvatarError("A model is at work: wait for the job or cancel it.")
    for name in names:
        if (folder := catalog()[name].folder).exists():
            try:
                shutil.rmtree(folder)
            except OSError as error:
                raise MotionAvatarError(f"{folder} cannot be removed: close what is using it.") from error


def remember_device() -> None:
    """For the next start of Blender, whose sidebar names the device before torch is loaded."""
    if hardware.in_use:
        with suppress(OSError):  # a studio's shared folder may be read-only
            _device_file().write_text(json.dumps(asdict(hardware.in_use)), encoding="utf-8")


def remembered_device() -> DeviceReport | None:
    try:
        return DeviceReport(**json.loads(_device_file().read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError):
        return None


def _device_file() -> Path:
    return data_folder() / "device.json"


def _left(names: Sequence[str]) -> float:
    models = catalog()
    return sum(models[name].megabytes_left for name in names)


def _check(progress: Progress, pictures: bool) -> None:
    progress(0, "Loading the libraries")
    from .. import doctor

    for finding in doctor.examine(progress, doctor.PICTURE_CHECKS if pictures else doctor.SMALL_CHECKS):
        if finding.state == doctor.FAILS:
            raise MotionAvatarError(f"{finding.name} failed its check. {finding.detail}")
    remember_device()
