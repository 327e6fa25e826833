"""Which picture models are here, and whether they have passed their self-check. It loads no library."""

import json
from pathlib import Path

from ...core.files import replacing
from ...runtime.store import catalog, data_folder

SHAPING = ("background-remover", "triposr")  # enough for the artist's own pictures
DRAWING = ("sdxl", "sdxl-lightning", "sdxl-vae")


def installed(names: tuple[str, ...] = SHAPING + DRAWING) -> bool:
    models = catalog()
    return all(models[name].present for name in names)


def gigabytes(names: tuple[str, ...] = SHAPING + DRAWING) -> float:
    """Still to be downloaded."""
    models = catalog()
    return sum(models[name].megabytes for name in names if not models[name].present) / 1000


def ready() -> bool:
    """Whether SDXL with TripoSR is the default generator."""
    return installed() and _record().is_file() and _record().read_bytes() == _fingerprint()


def record_check(passed: bool) -> None:
    if passed:
        with replacing(_record(), make_folder=True) as draft:
            draft.write_bytes(_fingerprint())
    else:
        _record().unlink(missing_ok=True)


def _record() -> Path:
    return data_folder() / "picture-check.json"


def _fingerprint() -> bytes:
    """A pass holds for these revisions, at these sizes."""
    models = catalog()
    sizes = {
        f"{models[name].revision}/{file}": (models[name].folder / file).stat().st_size
        for name in SHAPING + DRAWING
        for file in models[name].files
    }
    return json.dumps(sizes, indent=1).encode()
