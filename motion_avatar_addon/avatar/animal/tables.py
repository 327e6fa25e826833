"""The tables that describe every animal."""

import tomllib
from pathlib import Path
from typing import Any

from .figure import Row


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))


_LIMBS = _read("limbs")
POSTURES: dict[str, list[Row]] = _LIMBS["postures"]
WINGS: dict[str, Row] = _LIMBS["wings"]
PARTS: dict[str, Row] = _LIMBS["ends"] | _read("parts")
ROWS: dict[str, Row] = _read("species")


def merged(row: Row, changes: Row) -> Row:
    """Inner tables merge, and `parts` that start with + are added to those before."""
    inner = {key: row.get(key, {}) | value for key, value in changes.items() if isinstance(value, dict)}
    if changes.get("parts", "").startswith("+"):
        inner["parts"] = f"{row['parts']} {changes['parts'][1:]}"
    return row | changes | inner


def row_of(name: str) -> Row:
    """A row with everything that it inherits through `like`."""
    own = ROWS[name]
    return own if name == "animal" else merged(row_of(own.get("like", "animal")), own)
