"""Captions, without a subject, from what a clip was made to show and what it was measured to do."""

import re
import tomllib
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

from ...motion.animal.repertoire import kinds_of
from .labels import Deed

PER_CLIP = 12
LIMB_ACTIONS = ("kick", "punch", "wave")
ALWAYS_SIDED = ("turn", "spin", *LIMB_ACTIONS)  # so their plain words must be learnt from clips with a side

_TABLE = tomllib.loads(Path(__file__).with_name("captions.toml").read_text(encoding="utf-8"))
_COMPLETE = re.compile(r"forward|slowly|quickly|pace$|( \w+){3}")  # too specific or too long for an adverb
_ADVERBS = {name: forms.split("|") for name, forms in _TABLE["adverbs"].items()}


def caption(species: str, deeds: Sequence[Deed], random: np.random.Generator) -> tuple[str, ...]:
    """The plainest wording, then others at random."""
    plainest, *others = _single(species, *deeds) if len(deeds) == 1 else _double(species, *deeds)
    return (plainest, *(others[place] for place in random.permutation(len(others))[: PER_CLIP - 1]))


def is_plain(deed: Deed) -> bool:
    """Whether the bare name of its action describes it."""
    return f"{deed.action}/{deed.manner}" not in _TABLE["unlike"]


def actions_in(text: str) -> set[str]:
    """The actions that a caption names. The longest wording counts: "stands up" is not "stands"."""
    meanings = _meanings()
    wordings = "|".join(sorted(meanings, key=len, reverse=True))
    return {meanings[wording] for wording in re.findall(rf"\b(?:{wordings})\b", text)}


@cache
def _meanings() -> dict[str, str]:
    """Every verb and phrase that means one action above all, and that action."""
    actions: dict[str, set[str]] = defaultdict(set)
    for key, row in (*_TABLE["verbs"].items(), *_TABLE["phrases"].items()):
        for text in row.split("|"):
            actions[text].add(key.partition("/")[0])
    plainest = {row.partition("|")[0]: key for key, row in _TABLE["verbs"].items() if "/" not in key}
    return {text: own.pop() for text, own in actions.items() if len(own) == 1} | plainest


def _entries(table: str, action: str, tags: Sequence[str]) -> list[str]:
    rows = (_TABLE[table].get(f"{action}/{tag}" if tag else action) for tag in tags)
    return [entry for row in rows if row for entry in row.split("|")]


def _wording(species: str, deed: Deed) -> tuple[list[str], list[str]]:
    """Its verbs, and its phrases that stand alone."""
    own = [deed.manner] if deed.manner else []
    short = [text for text in deed.words if not _COMPLETE.search(text)]
    verbs = [*short, *_entries("verbs", deed.action, own)]
    phrases = [*deed.words, *_entries("phrases", deed.action, own)]
    if is_plain(deed):
        tags = ["", species, *kinds_of(species)]
        general = _entries("verbs", deed.action, tags)
        verbs = [*verbs, *general] if deed.manner else [general[0], *verbs, *general]
        phrases += _entries("phrases", deed.action, tags)
    return list(dict.fromkeys(verbs or phrases[:1])), phrases


def _modified(verbs: list[str], forms: list[str], each: int, enough: int) -> list[str]:
    """The first verb takes every form, and the others `each` or as many as make `enough`.

    A verb always takes the same forms, which bounds the number of distinct captions.
    """
    texts = [form.format(verbs[0]) for form in forms]
    for turn in range(len(forms)):
        if turn < each or len(texts) < enough:
            texts += [
                forms[(zlib.crc32(verb.encode()) + turn) % len(forms)].format(verb) for verb in verbs[1:]
            ]
    return texts


@cache
def _single(species: str, deed: Deed) -> list[str]:
    verbs, phrases = _wording(species, deed)
    paced = _entries("verbs", deed.action, [deed.pace]) if deed.pace and is_plain(deed) else []
    texts = verbs + phrases
    if deed.side:
        kind = "limb" if deed.action in LIMB_ACTIONS else "side" if deed.action in ALWAYS_SIDED else "curve"
        wise = "anticlockwise" if deed.side == "left" else "clockwise"
        forms = [form.replace("SIDE", deed.side).replace("WISE", wise) for form in _ADVERBS[kind]]
        if deed.pace:
            both = [forms[0].format(form) for form in _ADVERBS[deed.pace][:4]]
            both += [form.format(_ADVERBS[deed.pace][0]) for form in forms[1:5]]
            texts = _modified(verbs[:4], both, 1, PER_CLIP) + [forms[0].format(verb) for verb in paced]
        else:
            texts = _modified(verbs, forms, 1, PER_CLIP)
        if deed.action in ALWAYS_SIDED:
            texts += _single(species, replace(deed, side=""))
    elif deed.pace:
        texts = _modified(verbs, _ADVERBS[deed.pace], 1, PER_CLIP) + paced
    if len(set(texts)) < PER_CLIP:
        texts += [form.format(text) for form in _ADVERBS["filler"] for text in texts[:3]]
    return list(dict.fromkeys(texts))


@cache
def _double(species: str, first: Deed, second: Deed) -> list[str]:
    def verbs(deed: Deed) -> list[str]:
        general = _entries("verbs", deed.action, [""])
        return [general[0], _entries("verbs", deed.action, [*kinds_of(species)[-3:], ""])[0], general[1]]

    if first.action == second.action:
        return _modified(_entries("verbs", first.action, [""]), _ADVERBS["twice"], 1, PER_CLIP)
    pairs = list(dict.fromkeys(product(verbs(first), verbs(second))))
    forms = _ADVERBS["order"]
    texts = [form.format(*pairs[0]) for form in forms]
    texts += [form.format(*pair) for form in forms[:3] for pair in pairs[1:]]
    return texts[:PER_CLIP]
