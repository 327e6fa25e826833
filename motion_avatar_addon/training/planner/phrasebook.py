"""The phrase tables, and the English needed to draw from them."""

import re
import tomllib
from functools import cache
from pathlib import Path
from random import Random
from typing import Literal

from ...planner.verbs import gerund, past, present

Tense = Literal["base", "present", "past", "gerund", "noun"]

_CHOICE = re.compile(r"\(([^()]*)\)")
_SLOT = re.compile(r"\$([a-z]+)")
_PRONOUNS = ("they", "them", "self")


@cache
def tables() -> dict[str, dict[str, list[str]]]:
    """Table, then label, to its entries in all the files."""
    merged: dict[str, dict[str, list[str]]] = {}
    for path in sorted(Path(__file__).with_name("phrases").glob("*.toml")):
        for name, table in tomllib.loads(path.read_text(encoding="utf-8")).items():
            for label, text in table.items():
                merged.setdefault(name, {}).setdefault(label, []).extend(re.split(r"[|\n]", text))
    return merged


def expand(pattern: str, random: Random) -> str:
    """Make every choice and fill every slot but the pronouns."""

    def fill(slot: re.Match[str]) -> str:
        return slot[0] if slot[1] in _PRONOUNS else expand(random.choice(tables()["slots"][slot[1]]), random)

    while _CHOICE.search(pattern):
        pattern = _CHOICE.sub(lambda choice: random.choice(choice[1].split("/")), pattern)
    return " ".join(_SLOT.sub(fill, pattern).split())


def draw(table: str, random: Random, label: str | None = None) -> tuple[str, str]:
    """A label and a phrase for it."""
    [(label, entry)] = random.choices(*_weighted(table, label))
    return label, expand(entry, random)


@cache
def _weighted(table: str, only: str | None) -> tuple[list[tuple[str, str]], list[float]]:
    """An entry that opens with a choice of many words is drawn more often, or each would hardly be seen."""
    pairs = [(label, entry) for label, entries in tables()[table].items() for entry in entries]
    pairs = [pair for pair in pairs if only in (None, pair[0])]
    openings = [_CHOICE.match(entry) for _, entry in pairs]
    return pairs, [len(opening[1].split("/")) ** 0.85 if opening else 1.0 for opening in openings]


def inflect(phrase: str, tense: Tense) -> str:
    return re.sub(r"(?:^|\*)([a-z]+)", lambda verb: _inflect_verb(verb[1], tense), phrase)


def _inflect_verb(verb: str, tense: Tense) -> str:
    match tense:
        case "present":
            return present(verb)
        case "past":
            return tables()["pasts"].get(verb, [past(verb)])[0]
        case "gerund":
            return gerund(verb)
    return verb


def mistype(word: str, random: Random) -> str:
    """Swap, drop, double or replace a letter after the first."""
    at = random.randrange(1, len(word) - 1)
    head, letter, after, tail = word[:at], word[at], word[at + 1], word[at + 2 :]
    slip = random.choice("aeiou") if letter in "aeiou" else letter * 2
    return head + random.choice([after + letter, after, slip + after]) + tail
