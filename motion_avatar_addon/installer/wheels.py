"""Downloading wheels with pip, and unpacking them. `install.py` uses it too, so it runs on Python 3.9."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

from ..core.errors import MotionAvatarError
from .builds import Build, name_of

INDEX_VARIABLE = "MOTION_AVATAR_TORCH_INDEX"  # a mirror of PyTorch's index
_TORCH_INDEX = "https://download.pytorch.org/whl"
# A distribution's Blender leaves sys.executable empty if its Python is not on the PATH.
_UNLISTED = f"{sys.base_prefix}/bin/python3.{sys.version_info.minor}"
_POLL_SECONDS = 0.2
_CHUNK = 1 << 22
_HEADERS = "torch/include/"  # thousands of files that only a compiler reads


class NotOfferedError(MotionAvatarError):
    """No index that could be reached has the wheel."""


class Wheels:
    """A folder of downloaded wheels. Each is either whole or absent, so a run that is killed can go on."""

    def __init__(self, folder: Path, tick: Callable[[], None] = lambda: None, python: str = "") -> None:
        """`tick` is called several times a second during a download, and stops it by raising."""
        self.folder, self.tick, self.python = folder, tick, python or sys.executable or _UNLISTED

    def find(self, pin: str) -> Path | None:
        start = f"{name_of(pin).replace('-', '_')}-{pin.rpartition('=')[2]}-".lower()
        return next((path for path in self.folder.glob("*.whl") if path.name.lower().startswith(start)), None)

    def download_torch(self, choices: Sequence[Build]) -> Build:
        """The first of these builds that can be had. pip's own sources are asked before PyTorch's index."""
        index = (os.environ.get(INDEX_VARIABLE) or _TORCH_INDEX).rstrip("/")
        tries: list[tuple[Build, tuple[str, ...]]] = []
        for build in choices:
            tries.append((build, ()))
            if "+" in build.torch:
                tries.append((build, ("--index-url", f"{index}/{build.name}")))
        for build, options in tries:
            try:
                self.download(build.pins[:1], *options)
                break
            except NotOfferedError:
                if (build, options) == tries[-1]:
                    raise
        return build

    def download(self, pins: Sequence[str], *options: str) -> None:
        missing = [pin for pin in pins if not self.find(pin)]
        if not missing:
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        for stale in self.folder.glob("part-*"):
            shutil.rmtree(stale, ignore_errors=True)
        scratch = Path(tempfile.mkdtemp(prefix="part-", dir=self.folder))
        try:
            self._pip(scratch, "--dest", str(scratch), *options, *missing)
            for wheel in scratch.glob("*.whl"):
                wheel.replace(self.folder / wheel.name)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def _pip(self, scratch: Path, *arguments: str) -> None:
        command = [self.python, "-m", "pip", "download", "--no-deps", "--only-binary", ":all:", *arguments]
        # Its temporary files stay on the chosen drive, where their growth is the progress.
        settings = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch)) | {
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_NO_CACHE_DIR": "1",
            "PIP_NO_INPUT": "1",
            "PIP_REQUIRE_VIRTUALENV": "0",
            "PYTHONUTF8": "1",
        }
        log = self.folder / "pip.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                env=os.environ | settings,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        try:
            while process.poll() is None:
                self.tick()
                time.sleep(_POLL_SECONDS)
        finally:
            process.kill()
            process.wait()
        if process.returncode:
            raise _refusal(log)


def _refusal(log: Path) -> MotionAvatarError:
    said = log.read_text(encoding="utf-8", errors="replace")
    if "No module named pip" in said:
        return MotionAvatarError(
            "This Blender uses the system's Python, which has no pip: "
            "install the system's package python3-pip or python-pip, then press Set Up again."
        )
    if "No space left" in said:
        return MotionAvatarError("The drive filled up during the download: make room and press Set Up again.")
    if wanted := re.search(r"No matching distribution found for (\S+)", said):
        if "connection broken" in said:
            return NotOfferedError(f"The package index cannot be reached: check the connection ({log}).")
        return NotOfferedError(f"The package index has no {wanted[1]} for this computer ({log}).")
    return MotionAvatarError(f"The download broke off: check the connection and press Set Up again ({log}).")


def unpack(wheel: Path, folder: Path, wrote: Callable[[int], None]) -> None:
    """Files that are already there in full are kept. `wrote` is told the bytes as they go by.

    `pip install --target` cannot do this: it neither resumes, nor reports, nor merges NVIDIA's wheels,
    which share their folders.
    """
    folder = unlimited(folder)
    try:
        with zipfile.ZipFile(wheel) as archive:
            for member in archive.infolist():
                path = Path(os.path.normpath(folder / member.filename))
                if member.is_dir() or member.filename.startswith(_HEADERS) or folder not in path.parents:
                    continue
                if path.is_file() and path.stat().st_size == member.file_size:
                    wrote(member.file_size)
                    continue
                path.parent.mkdir(parents=True, exist_ok=True)
                with archive.open(member) as source, path.open("wb") as target:
                    while chunk := source.read(_CHUNK):
                        wrote(target.write(chunk))
    except (zipfile.BadZipFile, zlib.error) as error:
        wheel.unlink()
        raise MotionAvatarError(f"The download {wheel.name} was damaged: press Set Up again.") from error


def unlimited(folder: Path) -> Path:
    """The form in which Windows takes paths of over 260 characters, as some of torch's licences have."""
    path = os.path.abspath(folder)  # noqa: PTH100
    return Path("\\\\?\\" + path if os.name == "nt" and not path.startswith("\\\\") else path)
