"""Wording so plain that the grammar does not let the model overlook it."""

import re
from collections.abc import Sequence

from ..core.vocabulary import BODY_PLAN_OF
from .wording import MARKS

_CLAUSE = re.compile(r"(before|after) (s?he|it|they) (?!has|is|was|finishes|stops)\w+(s|ed)")
_WHILE = re.compile(r"whil(e|st) (?!wearing|holding|carrying|being)\w+ing")
_AT_ONCE = re.compile(r"and (\w+ )+(at the same time|simultaneously)\b")
_ALSO_MOVES = re.compile(r"(bear|crab|frog) (crawl|walk|left|right|jump|hug)\b|dog paddle")


def opens_with_a_character(words: Sequence[str]) -> bool:
    """As in "rhino charge", which has no article to show that it is more than an action."""
    return bool(words) and words[0].split()[-1] in BODY_PLAN_OF and not _ALSO_MOVES.match(" ".join(words))


def owed_verbs(words: Sequence[str]) -> set[int]:
    """The verb of "before he sits" has to be in a step."""
    return {at for at in range(2, len(words)) if _CLAUSE.fullmatch(" ".join(words[at - 2 : at + 1]))}


def simultaneous_links(words: Sequence[str]) -> set[int]:
    """The "while" of "runs while waving", and the "and" of "runs and waves at the same time"."""
    links = set()
    for at in range(1, len(words)):
        link = _AT_ONCE.match(" ".join(words[at:]))
        joins = link and not {"and", "then"} & set(link[0].split()[1:])
        if words[at - 1] not in (*MARKS, "a") and (joins or _WHILE.fullmatch(" ".join(words[at : at + 2]))):
            links.add(at)
    return links
