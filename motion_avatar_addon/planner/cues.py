"""Wording so plain that the grammar does not let the model overlook it."""

import re
from collections.abc import Sequence

from ..core.vocabulary import BODY_PLAN_OF
from .wording import MARKS

DETERMINERS = ("a", "an", "the", "my", "this", "one")

_CLAUSE = re.compile(r"(before|after) (s?he|it|they) (?!has|is|was|finishes|stops)\w+(s|ed)")
_WHILE = re.compile(r"whil(e|st) (?!wearing|holding|carrying|being)\w+ing")
_AT_ONCE = re.compile(r"and (\w+ )+(at the same time|simultaneously)\b")
_ALSO_MOVES = re.compile(r"(bear|crab|frog) (crawl|walk|left|right|jump|hug)\b|dog paddle")
_STATE = re.compile(
    r"(?!half|not|if|though|while|when)\S+ (asleep|airborne|aloft|seated)($| [,.]| (on|in|at|by|under)\b)"
)
_ANIMAL_VERB = re.compile(  # at the start of a clause
    r"(duck|ram|crane) (under|down|behind|for|the(?! size)|an?|into|through|low|(, |and )?(then|next))\b"
    r"|duck and \w+( (left|right|forward|back\w*|away))?($| [,.]| then)|duck (twice|, \w+ ,)"
    r"|(snake|worm) (through|into|along)\b"
)
_OPENS_A_CLAUSE = (*MARKS, "first", "then", "and", "next", "now", "please", "quickly")
_ADDS = re.compile(r"(\S+ ){0,2}(add|append|insert|include|plus|also|give|then|throw in|(end|finish) with)\b")
_REPLACES = re.compile(
    r"\b(instead|replace|rather|place of|not|don't|no|swap|switch|reverse|change|only|just|drop|remove|delete"
    r"|skip|cut|lose|ditch|scrap|forget|out|rid|without|stop)\b"
)


def opens_with_a_character(words: Sequence[str]) -> bool:
    """As in "rhino charge", which has no article to show that it is more than an action."""
    named = bool(words) and words[0].split()[-1] in BODY_PLAN_OF and 0 not in plain_verbs(words)
    return named and not _ALSO_MOVES.match(" ".join(words))


def stated_species(subject: Sequence[str]) -> str | None:
    """The species of a subject that is nothing but its name."""
    name = " ".join(word for word in subject if word not in DETERMINERS)
    return name if name in BODY_PLAN_OF else None


def states(words: Sequence[str]) -> set[int]:
    """The "asleep" of "dragon asleep" is a step of its own."""
    return {at for at in range(1, len(words)) if _STATE.match(" ".join(words[at - 1 :]))}


def plain_verbs(words: Sequence[str]) -> set[int]:
    """Words that look like part of a character, but are what it does: a state, or "duck and cover"."""
    opening = (at for at in range(len(words)) if not at or words[at - 1] in _OPENS_A_CLAUSE)
    return states(words) | {at for at in opening if _ANIMAL_VERB.match(" ".join(words[at:]))}


def only_adds(words: Sequence[str]) -> bool:
    """A follow-up such as "add a bow", which must leave the other steps where they are."""
    said = " ".join(words)
    return bool(_ADDS.match(said)) and not _REPLACES.search(said)


def steps_mentioned(words: Sequence[str], actions: Sequence[str]) -> list[str]:
    """Those of the plan's actions that a follow-up points at, as in "make the kick a roll"."""
    return [action for action in actions if f" the {action} " in f" {' '.join(words)} "]


def owed_verbs(words: Sequence[str]) -> set[int]:
    """The verb of "before he sits" has to be in a step."""
    clauses = {at for at in range(2, len(words)) if _CLAUSE.fullmatch(" ".join(words[at - 2 : at + 1]))}
    return clauses | plain_verbs(words)


def simultaneous_links(words: Sequence[str]) -> set[int]:
    """The "while" of "runs while waving", and the "and" of "runs and waves at the same time"."""
    links = set()
    for at in range(1, len(words)):
        link = _AT_ONCE.match(" ".join(words[at:]))
        joins = link and not {"and", "then"} & set(link[0].split()[1:])
        if words[at - 1] not in (*MARKS, "a") and (joins or _WHILE.fullmatch(" ".join(words[at : at + 2]))):
            links.add(at)
    return links
