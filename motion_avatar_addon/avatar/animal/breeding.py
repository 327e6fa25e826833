"""Decide everything about an animal: its species, the variant that its subject names, the seed, the Plan."""

import re

import numpy as np

from ...core.plan import Looks, Plan
from ...core.skeleton import standard_skeleton
from ...core.vocabulary import BODY_PLAN_OF, COLOURS
from .figure import Row
from .palette import colour
from .tables import LOOKS, PARTS, VARIANTS, merged, row_of
from .variety import individual, scaled

_END_OF_NOUN = re.compile(r" (?:with|without|in|of|on|from|that|who|which|wearing|named|called|cub|chick)\b")


def describe(plan: Plan, seed: int, rng: np.random.Generator) -> Row:
    row, looks = _kind(plan), plan.looks
    tint = looks.colour or next((p.colour for p in looks.parts if p.name in LOOKS["coat"] and p.colour), None)
    morphs: list[Row] = [{}] if tint else [{}, *row["morphs"]]
    row = merged(row, morphs[seed % len(morphs)])
    row = merged(row, row["young"]) if looks.age == "child" else row
    row = _recoloured(row, tint) if tint else row
    warmth = 1 + rng.uniform(-0.05, 0.05) + rng.uniform(-0.025, 0.025) * np.array([1, 0, -1])
    coat = np.clip(colour(row, "coat") * warmth * 255, 0, 255).astype(np.uint8)
    row = merged(_grown(individual(row, rng), looks), {"colours": {"coat": f"#{coat.tobytes().hex()}"}})
    for part in looks.parts:
        row = _with_part(row, part.name, part.colour) or row
    return row


def unhonoured(plan: Plan) -> list[str]:
    """A sentence for each of the Plan's parts that the built-in body cannot show, or cannot move."""
    row = _kind(plan)
    missing = [part.name for part in plan.looks.parts if _with_part(row, part.name, part.colour) is None]
    warnings = [f'The built-in {plan.species} cannot show "{name}".' for name in missing]
    winged = any(part.name == "wings" for part in plan.looks.parts)
    if winged and not standard_skeleton(plan.body_plan, optional=True).chain("LeftWing"):
        warnings.append(f"The wings of a {plan.species} get no bones, so they stay still.")
    return warnings


def _kind(plan: Plan) -> Row:
    """The variant with the longest name in the subject, or else the species.

    A variant of another species must be the subject's main noun: a bull terrier is no bull.
    """
    subject = " ".join(re.findall("[a-z]+", plan.subject.lower()))
    noun_phrase = _END_OF_NOUN.split(subject)[0]

    def fits(name: str, word: str) -> bool:
        species = row_of(name)["species"]
        if plan.species in subject and word in plan.species.split():  # the mouse in "a sand mouse"
            return False
        return species == plan.species or (
            BODY_PLAN_OF[species] == BODY_PLAN_OF[plan.species] and noun_phrase.endswith(word)
        )

    words = [(word, name) for name, row in VARIANTS.items() for word in (name, *row.get("words", ()))]
    named = [(len(word), name) for word, name in words if f" {word} " in f" {subject} " and fits(name, word)]
    return row_of(max(named)[1] if named else plan.species)


def _recoloured(row: Row, name: str) -> Row:
    """A red fox keeps its own coat, a red horse is a chestnut, and a red dragon is as red as paint."""
    if name in row["own_colours"].split():
        return row
    coat = LOOKS["fur_colours" if row["mammal"] else "skin_colours"].get(name, COLOURS[name])
    row = merged(merged(row, row["dyed"]), {"colours": {"coat": coat}})
    if row["keeps_belly"]:
        return row
    dark = colour(row, "coat").max() < 0.3
    return merged(row, {"colours": {"belly": "coat+0.08" if dark else "coat+0.55"}})


def _grown(row: Row, looks: Looks) -> Row:
    for word in (looks.age, looks.build, looks.size):
        general = LOOKS["traits"].get(word, {})
        traits = general | general.get(row["posture"], {})
        if row["posture"] == "none":  # a swimmer's or a serpent's head is the end of its body
            traits["head"] = traits.get("girth", 1) * traits.get("head", 1) ** 0.3
        row = scaled(row, traits) | {"metres": row["metres"] * traits.get("metres", 1)}
    ruled_out = {"child": {"adult", "male", "female"}}.get(looks.age or "", set())
    ruled_out |= {"female": {"male"}, "male": {"female"}}.get(looks.sex or "", set())
    parts = []
    for entry in row["parts"].split():
        name, _, scale = entry.partition("*")
        if PARTS[name].get("only") not in ruled_out:
            budding = looks.age == "child" and PARTS[name].get("kind") == "horns"
            parts.append(f"{name}*{0.5 * float(scale or 1)}" if budding else entry)
    return row | {"parts": " ".join(parts)}


def _with_part(row: Row, name: str, tint: str | None) -> Row | None:
    """The row with a part grown or put on, and in its colour. None where the body has no place for it."""
    if name in LOOKS["coat"]:
        return row
    wish = LOOKS["parts"].get(name)
    if wish is None or BODY_PLAN_OF[row["species"]] in wish.get("not_on", ()):
        return None
    present = {PARTS[entry.partition("*")[0]].get("kind") for entry in row["parts"].split()}
    present |= {key for key in ("stripes", "wings", "beak") if row[key]}
    present |= {"spots"} if "kind" in row["spots"] else set()
    present |= {"tail"} if row["tail"][0] else set()
    if name not in present:
        if "adds" not in wish:
            return None
        row = merged(row, wish["adds"])
        for key in (row["foot"], row["posture"], BODY_PLAN_OF[row["species"]]):
            row = merged(row, wish.get("where", {}).get(key, {}))
        if wish.get("dark") and colour(row, "coat").max() < 0.35:
            row = merged(row, {"colours": {name: "white"}})
    kept = [entry for entry in row["parts"].split() if entry.partition("*")[0] not in wish.get("hides", ())]
    row = row | {"parts": " ".join(kept)}
    if not tint:
        return row
    painted = {key: dict.fromkeys(wish.get(key, ()), COLOURS[tint]) for key in ("colours", "paint")}
    return merged(row, painted)
