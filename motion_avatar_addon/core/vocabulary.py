"""The words that a Plan is made of."""

import json
from pathlib import Path

_TABLE = json.loads(Path(__file__).with_name("vocabulary.json").read_text(encoding="utf-8"))

BODY_PLAN_OF: dict[str, str] = {
    species: body_plan for body_plan, members in _TABLE["species_by_body_plan"].items() for species in members
}
METRES: dict[str, float] = _TABLE["metres"]  # an adult's length or its height, whichever is more
ACTIONS: tuple[str, ...] = tuple(_TABLE["actions"])
SEXES: tuple[str, ...] = tuple(_TABLE["sexes"])
AGES: tuple[str, ...] = tuple(_TABLE["ages"])
BUILDS: tuple[str, ...] = tuple(_TABLE["builds"])
SIZES: tuple[str, ...] = tuple(_TABLE["sizes"])
HUMAN_PARTS: tuple[str, ...] = tuple(_TABLE["human_parts"])
ANIMAL_PARTS: tuple[str, ...] = tuple(_TABLE["animal_parts"])
PARTS = HUMAN_PARTS + ANIMAL_PARTS  # a prompt may give any of them to any species
COLOURS: dict[str, str] = _TABLE["colours"]  # name to sRGB hex
