"""The folder of libraries that the add-on brings to Blender's Python."""

import importlib
import platform
import shutil
import sys
import zlib
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from ..core.errors import MotionAvatarError
from ..runtime.progress import Progress
from ..runtime.store import data_folder, megabytes_in, require_space
from .builds import Build, builds, common_pins, locked, name_of
from .wheels import Wheels, unlimited, unpack

OFFLINE = (
    "Blender is offline: turn on Preferences > System > Allow Online Access, "
    "or choose a Data Folder that was set up on another computer."
)
_COMPLETE = "complete.txt"
_LOADED = ("torch", "scipy")  # once imported, they cannot be taken away
_BATCH = 8  # small wheels to a run of pip: the most that Cancel throws away
_DOWNLOADING = 0.8  # its share of the progress

_active: list[str] = []  # what this module has put on sys.path


def installed() -> Build | None:
    return next((build for build in builds() if (folder_of(build) / _COMPLETE).is_file()), None)


def importable() -> bool:
    """Outside Blender they are in the environment, and Set Up has no part in it."""
    return all(find_spec(name) for name in ("scipy", "PIL", "torch", "transformers"))


def activate() -> None:
    """Make the installed libraries importable, now."""
    deactivate()
    if build := installed():
        _active.append(str(folder_of(build)))
        sys.path.insert(0, _active[0])
        importlib.invalidate_caches()
        # We install none, but transformers would import the system's, which crashes Blender's window.
        sys.modules.setdefault("triton", None)  # type: ignore[arg-type]


def deactivate() -> None:
    while _active:
        if (path := _active.pop()) in sys.path:
            sys.path.remove(path)
        if sys.modules.get("triton", True) is None and "torch" not in sys.modules:
            del sys.modules["triton"]


def folder_of(build: Build) -> Path:
    """Its name is short for the sake of Windows, and changes with the pins."""
    return data_folder() / "libraries" / f"{_computer()}-{_checksum(*_common(), *build.pins)}"


def downloaded(choices: Sequence[Build]) -> Build | None:
    """The build whose torch an earlier run got."""
    return next((build for build in choices if Wheels(_downloads()).find(build.pins[0])), None)


def megabytes_left(build: Build) -> tuple[float, float]:
    """To download, and to be stored at the peak."""
    download = max(build.download - sum(path.stat().st_size for path in _downloads().glob("*.whl")) / 1e6, 0)
    return download, download + max(build.unpacked - megabytes_in(folder_of(build)), 0)


def install(choices: Sequence[Build], online: bool, progress: Progress) -> None:
    """Install the first build that can be had. It goes on from wherever an earlier run stopped."""
    build, label = downloaded(choices) or choices[0], "Downloading libraries"
    wheels = Wheels(
        _downloads(),
        lambda: progress(_DOWNLOADING * min(megabytes_in(wheels.folder) / build.download, 1), label),
    )
    if not online and not any(all(map(wheels.find, (*_common(), *each.pins))) for each in choices):
        raise MotionAvatarError(OFFLINE)
    try:
        for start in range(0, len(_common()), _BATCH):
            wheels.download(_common()[start : start + _BATCH])
        label = "Downloading torch"
        build = downloaded(choices) or wheels.download_torch(choices)
        require_space(megabytes_left(build)[1])  # a second choice can be larger
        label = "Downloading CUDA"
        for pin in build.pins[1:]:
            wheels.download([pin])
        _unpack_all(wheels, build, progress.part(_DOWNLOADING, 1))
    except OSError as error:
        reason = str(error.strerror or error).lower()
        raise MotionAvatarError(f"The libraries cannot be written to {data_folder()}: {reason}.") from error
    _delete(keep=folder_of(build))


def remove() -> None:
    if _active and any(name in sys.modules for name in _LOADED):
        raise MotionAvatarError("The libraries are in use: restart Blender, and remove them before any job.")
    deactivate()
    if build := installed():
        (folder_of(build) / _COMPLETE).unlink()
    _delete()


def _unpack_all(wheels: Wheels, build: Build, progress: Progress) -> None:
    pins, done = [*_common(), *build.pins], 0

    def wrote(count: int) -> None:
        nonlocal done
        done += count
        progress(min(done / 1e6 / build.unpacked, 1), "Unpacking libraries")

    for pin in pins:
        if (wheel := wheels.find(pin)) is None:
            raise MotionAvatarError(f"The download of {name_of(pin)} has gone: press Set Up again.")
        unpack(wheel, folder_of(build), wrote)
    (folder_of(build) / _COMPLETE).write_text("\n".join(pins), encoding="utf-8")


def _delete(keep: Path | None = None) -> None:
    """The downloads, and what earlier versions of the add-on installed for this Python."""
    for folder in (data_folder() / "libraries").glob(f"{_computer()}-*"):
        if folder != keep:
            shutil.rmtree(unlimited(folder), ignore_errors=True)


def _downloads() -> Path:
    return data_folder() / "libraries" / f"{_computer()}-wheels"


@cache
def _common() -> list[str]:
    return common_pins(version("numpy"))


def _computer() -> str:
    """Several kinds of Blender can share one data folder."""
    older = _common() != locked("common")
    return _checksum(sys.implementation.cache_tag, sys.platform, platform.machine(), str(older))


def _checksum(*words: str) -> str:
    return f"{zlib.crc32(' '.join(words).encode()):08x}"[:6]
