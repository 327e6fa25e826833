"""What each animal can do. Species belong to kinds, which form a tree that includes the body plans.

Wherever a species is asked for, the name of a body plan stands for a typical animal of that plan.
"""

import json
from functools import cache
from pathlib import Path

from ...core.vocabulary import ACTIONS, BODY_PLAN_OF

_TABLE = json.loads(Path(__file__).with_name("repertoire.json").read_text(encoding="utf-8"))
_KINDS = _TABLE["kinds"]
_KIND_OF = BODY_PLAN_OF | {name: kind for kind, row in _KINDS.items() for name in row.get("species", ())}


@cache
def kinds_of(species: str) -> tuple[str, ...]:
    """From the narrowest to the widest: a horse is equine, hoofed, a quadruped, legged and an animal."""
    kinds = [_KIND_OF.get(species, species)]
    while parent := _KINDS[kinds[-1]].get("is"):
        kinds.append(parent)
    return tuple(kinds)


def actions_of(species: str) -> list[str]:
    """The actions that suit it, in the vocabulary's order."""
    able: set[str] = set()
    for kind in reversed(kinds_of(species)):
        able = able.union(_KINDS[kind].get("can", ())).difference(_KINDS[kind].get("cannot", ()))
    return [action for action in ACTIONS if action in able]


def nearest_action(species: str, action: str) -> str:
    """`action` itself if it suits the species, or else the most similar one that does."""
    able = actions_of(species)
    return next((other for other in (action, *_TABLE["nearest"].get(action, ())) if other in able), "idle")


def implied_pace(species: str, action: str) -> float:
    """How fast the nearest action goes to stand in for this one: a snake's run is a fast slither."""
    return 1.0 if action in actions_of(species) else _TABLE["paces"].get(action, 1.0)
