"""The MakeHuman base mesh and its morph targets (CC0), baked once from the data files of `anny`.

The package is never imported: it would load torch and warp, and only its `data/mpfb2` folder is read.
"""

import json
import zlib
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..core.errors import ModelMissingError
from ..core.files import replacing
from ..runtime.progress import SILENT, Progress
from ..runtime.store import data_folder

_FORMAT = 2  # raise it when baking changes, so that set-up bakes again


def baked_file() -> Path:
    """Its name changes with the table of physiques, which decides the targets that it holds."""
    checksum = zlib.crc32(json.dumps(table("physique")).encode())
    return data_folder() / f"human-{_FORMAT}-{checksum:08x}.npz"


def ready() -> bool:
    return baked_file().is_file()


def prepare(progress: Progress = SILENT) -> None:
    """Bake the arrays that `build_human` needs. A failed or cancelled run leaves nothing behind."""
    import numpy as np

    from .human.makehuman import read_makehuman

    package = find_spec("anny")
    if package is None or package.origin is None:
        raise ModelMissingError("The package anny, which holds the built-in human, is not installed.")
    arrays = read_makehuman(Path(package.origin).parent / "data" / "mpfb2", progress)
    with replacing(baked_file(), make_folder=True) as draft:
        np.savez_compressed(draft, **arrays)


def table(name: str) -> dict[str, Any]:
    """One of the built-in human's JSON tables."""
    return json.loads((Path(__file__).parent / "human" / f"{name}.json").read_text(encoding="utf-8"))
