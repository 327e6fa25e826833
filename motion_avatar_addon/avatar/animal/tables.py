"""The tables that describe every animal."""

import tomllib
from pathlib import Path
from typing import Any

from ...core.vocabulary import METRES
from .figure import Row


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))


_LIMBS = _read("limbs")
POSTURES: dict[str, list[Row]] = _LIMBS["postures"]
WINGS: dict[str, Row] = _LIMBS["wings"]
PARTS: dict[str, Row] = _LIMBS["ends"] | _read("parts")
LOOKS: Row = _read("looks")
VARIANTS: dict[str, Row] = _read("variants")
_SHAPES, _COATS = _read("species"), _read("coats")


def merged(row: Row, changes: Row) -> Row:
    """Inner tables merge, or are emptied by false. `parts` that start with + are added to those before."""
    result = row | changes
    for key, value in changes.items():
        if isinstance(row.get(key), dict):
            result[key] = {} if value is False else row[key] | value
    if changes.get("parts", "").startswith("+"):
        result["parts"] = f"{row['parts']} {changes['parts'][1:]}"
    return result


def row_of(name: str) -> Row:
    """A species or a variant, with everything that it inherits through `like` but the morphs of others."""
    if name in VARIANTS:
        return merged(row_of(VARIANTS[name]["like"]) | {"morphs": []}, VARIANTS[name])
    own = {"species": name, "metres": METRES[name], "morphs": _COATS[name].get("morphs", [])}
    return _inherited(_SHAPES, name) | _inherited(_COATS, name) | own


def _inherited(table: dict[str, Row], name: str) -> Row:
    own = table[name]
    return own if name == "animal" else merged(_inherited(table, own.get("like", "animal")), own)
