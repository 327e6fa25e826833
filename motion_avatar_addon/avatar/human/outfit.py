"""Decide everything about a person: the Plan first, then the role that its subject names, then the seed."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from ...core.arrays import Floats
from ...core.plan import Looks, Plan
from ...core.vocabulary import SEXES
from ..assets import table
from ..paint import rgb
from .body import PHYSIQUE, Physique
from .garment import GARMENTS

T = TypeVar("T")
Row = dict[str, Any]

_WARDROBE = table("wardrobe")
_SLOT_OF = {name: slot for slot, names in _WARDROBE["slots"].items() for name in names}
# What a role or the seed may not add once the prompt has filled a slot, as it would hide or crowd that.
_RULES_OUT = {"top": ("gown", "outer"), "bottom": ("gown",), "gown": ("top", "bottom", "outer"), "outer": ()}
_NAMED_STYLES = {"long hair": "long", "ponytail": "ponytail", "bun": "bun", "bald": "bald"}
_HAIR_PARTS = ("hair", "short hair", *_NAMED_STYLES)
_SHORT_BEARD = 0.014


@dataclass(frozen=True)
class Hair:
    style: str  # a row of hairstyles.json, or "bald"
    colour: Floats
    beard: float  # its length below the chin; 0 for none
    moustache: bool
    beard_colour: Floats


@dataclass(frozen=True)
class Person:
    physique: Physique
    skin: Floats
    eyes: Floats
    hair: Hair
    worn: dict[str, Floats]  # garments, footwear, hats and accessories, with their colours
    prints: dict[str, tuple[str, ...]]  # further fabric marks, by garment


def describe(plan: Plan, rng: np.random.Generator) -> Person:
    looks = plan.looks
    asked = {part.name: part.colour for part in looks.parts}
    words = re.findall("[a-z]+", plan.subject.lower())
    role: Row = next(
        (row for word in words for row in _WARDROBE["roles"] if word in row["words"].split()), {}
    )

    sex = looks.sex or _implied_sex(asked) or role.get("sex") or _pick(rng, SEXES)
    age = looks.age or role.get("age") or _pick(rng, ("young", "adult"))
    complexion = _pick(rng, _WARDROBE["complexions"])
    skin = asked.get("skin") or role.get("skin") or complexion["skin"]
    if skin in _WARDROBE["skins"]:
        complexion = _WARDROBE["complexions"][_WARDROBE["skins"][skin]]
        skin = complexion["skin"]
    height = PHYSIQUE["ages"][age]["height"][sex] * PHYSIQUE["sizes"][looks.size or "average"]
    physique = Physique(
        sex,
        age,
        looks.build or role.get("build", "average"),
        height * rng.uniform(0.985, 1.015),
        tuple(complexion["ancestry"]),
        {name: rng.uniform(-0.3, 0.3) for name in PHYSIQUE["varied"]},
    )
    outfit = role or _pick(
        rng, [row for row in _WARDROBE["everyday"] if not {sex, age} & set(row.get("not", ()))]
    )
    worn = _clothes(looks, outfit["wears"], _pick(rng, _WARDROBE["palettes"]))
    prints = {name: tuple(marks) for name, marks in outfit.get("prints", {}).items() if name not in asked}
    if "suit" in worn:
        prints["shirt"] = ("tie",) if sex == "male" else ()
    eyes = rgb(asked.get("eyes") or _pick(rng, complexion["eyes"]))
    return Person(physique, rgb(skin), eyes, _hair(asked, role, physique, complexion, rng), worn, prints)


def _pick(rng: np.random.Generator, choices: Sequence[T]) -> T:
    return choices[rng.integers(len(choices))]


def _implied_sex(asked: dict[str, str | None]) -> str | None:
    if {"beard", "moustache"} & set(asked):
        return "male"
    return "female" if {"dress", "skirt"} & set(asked) else None


def _hair(
    asked: dict[str, str | None], role: Row, physique: Physique, complexion: Row, rng: np.random.Generator
) -> Hair:
    kind = "short hair" if "short hair" in asked else "old" if physique.age == "old" else "any"
    style = _pick(rng, _WARDROBE["hairstyles"][physique.sex][kind])
    if "short hair" not in asked and not ("hair" in asked and role.get("hair") == "bald"):
        style = role.get("hair", style)
    for part, named in _NAMED_STYLES.items():
        style = named if part in asked else style

    whiskers = asked.get("beard") or asked.get("moustache")
    natural = _pick(rng, _WARDROBE["grey hair"] if physique.age == "old" else complexion["hair"])
    colour = next((asked[part] for part in _HAIR_PARTS if asked.get(part)), None) or whiskers or natural
    beard = role.get("beard", _SHORT_BEARD if rng.random() < 0.2 else 0.0)
    if "beard" in asked:
        beard = beard or 2 * _SHORT_BEARD
    elif physique.sex == "female" or physique.age in ("child", "teen") or "moustache" in asked:
        beard = 0.0
    return Hair(style, rgb(colour), beard, beard > 0 or "moustache" in asked, rgb(whiskers or colour))


def _clothes(looks: Looks, outfit: dict[str, str], palette: dict[str, str]) -> dict[str, Floats]:
    """Until the end a colour is a word: a palette's entry, a vocabulary colour or "#rrggbb"."""
    usual = _WARDROBE["usual"]
    # A wizard's "hat" is a wizard's hat.
    own_kind = {name.split()[-1]: name for name in outfit if _SLOT_OF.get(name) == "head"}
    asked = {own_kind.get(part.name, part.name): part.colour for part in looks.parts if part.name in usual}
    filled = {_SLOT_OF[name] for name in asked if name in _SLOT_OF}
    closed = filled.union(*(_RULES_OUT.get(slot, ()) for slot in filled))
    worn = {name: colour for name, colour in outfit.items() if _SLOT_OF.get(name) not in closed}
    worn |= {name: outfit.get(name, "usual") for name in asked}
    worn = {name: usual[name] if colour == "usual" else colour for name, colour in worn.items()}
    stated = {name: colour for name, colour in asked.items() if colour}

    if looks.colour:
        stated |= dict.fromkeys(_outermost_first(worn.keys() - stated.keys())[:1], looks.colour)
    if "suit" in worn:
        worn = {name: worn[name] for name in worn if name in asked or name not in GARMENTS or name == "suit"}
        worn = _completed(worn, {"shirt": "#ecebe6", "trousers": "suit", "shoes": "#2a2220"})
    worn = _completed(worn, {"t-shirt": "main", "trousers": "dark", "shoes": "leather"})
    # One strong colour is enough: once a garment has it, those beneath turn quiet.
    loud = [name for name in _outermost_first(worn) if name in stated or worn[name] == "main"]
    worn |= {name: "pale" if _SLOT_OF[name] == "top" else "dark" for name in loud[1:]}

    colours = {name: stated.get(name) or palette.get(colour, colour) for name, colour in worn.items()}
    return {name: rgb(colours.get(colour, colour)) for name, colour in colours.items()}


def _outermost_first(names: Collection[str]) -> list[str]:
    return [name for name in reversed(GARMENTS) if name in names]


def _completed(worn: dict[str, str], basics: dict[str, str]) -> dict[str, str]:
    """Add those of the basics whose place is still bare."""
    slots = {_SLOT_OF.get(name) for name in worn}
    slots |= {"top", "bottom"} if "gown" in slots else set()
    return worn | {name: colour for name, colour in basics.items() if _SLOT_OF[name] not in slots}
