"""Steps from the terse names of game clips: "SwordAttack_01" is "attacks with a sword"."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..core.vocabulary import ACTIONS
from .verbs import gerund, present

Name = frozenset[str]

_TABLE = tomllib.loads(Path(__file__).with_name("moves.toml").read_text(encoding="utf-8"))
WEAPONS = frozenset(_TABLE["weapons"].split())
_FILLERS = frozenset(_TABLE["fillers"].split())
_WAYS, _PACES = (
    {word: phrase for phrase, words in _TABLE[name].items() for word in words.split()}
    for name in ("ways", "paces")
)
_SHOT = ("bow", "crossbow", "arrow", "pistol", "gun", "handgun", "revolver", "rifle", "shotgun")
_SIDED = ("punch", "kick", "wave", "throw")  # "left" names the limb, and not a way to go
_TAKE_NUMBER = re.compile(r"(?<!\d)(?<!x)(?<!x )[\s_#.-]*(0?\d|0\d\d)$")  # as in "attack_02"
_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])")


@dataclass(frozen=True)
class Move:
    action: str
    text: str


def named_move(text: str) -> Move | None:
    """The move that all of `text` names. What is a verb phrase already keeps its words."""
    text = " ".join(text.strip(" .!").split())
    words = re.findall(r"[^\W_]+|,", _CAPITAL.sub(" ", _TAKE_NUMBER.sub("", text)).lower())
    name = _name(words)
    move = _moves("plain").get(name) or _qualified(name)
    if move is None or len(name) < sum(word not in _FILLERS for word in words):  # a word stands twice
        return None
    verb = move.text.split()[0]
    is_a_phrase = verb in (words[0], _participles().get(words[0])) and verb.endswith("s")
    return Move(move.action, text) if is_a_phrase and "idle" not in name else move


def is_participle(word: str) -> bool:
    """Whether it is the -ing form of a move's verb."""
    return word in _participles()


def _qualified(name: Name) -> Move | None:
    """A name with up to one weapon, one way and one pace."""
    weapons, ways, paces = (sorted(name.intersection(table)) for table in (WEAPONS, _WAYS, _PACES))
    if max(len(weapons), len(ways), len(paces)) > 1:
        return None
    bare = name.difference(weapons, ways, paces)
    move = _moves("plain").get(bare)
    if weapons:
        weapon = f"{'an' if weapons[0][0] in 'aeiou' else 'a'} {weapons[0]}"
        if move and move.text == "attacks" and weapons[0] in _SHOT:
            bare = frozenset(["shoot"])
        if armed := _moves("armed").get(bare):
            move = Move(armed.action, armed.text.format(weapon))
        elif move and move.action not in ("get hit", "pick up"):  # "sword hit" may be given or taken
            move = Move(move.action, f"{move.text} with {weapon}")
        else:
            return None
    if move is None or (ways and move.action in _SIDED):
        return None
    return Move(
        move.action, " ".join([move.text, *map(_WAYS.__getitem__, ways), *map(_PACES.__getitem__, paces)])
    )


def _name(words: list[str]) -> Name:
    return frozenset(words) - _FILLERS


@cache
def _listed(kind: str) -> list[tuple[Move, list[str]]]:
    """Each move of "plain" or "armed" with its names. A later one wins a name."""
    actions = [
        (Move(action, re.sub(r"^\w+", lambda verb: present(verb[0]), action)), [action]) for action in ACTIONS
    ]
    return actions * (kind == "plain") + [
        (Move(action, phrase), re.split(r"[|\n]", names))
        for action, phrases in _TABLE[kind].items()
        for phrase, names in phrases.items()
    ]


@cache
def _participles() -> dict[str, str]:
    """As "running" to "runs"."""
    listed = _listed("plain") + _listed("armed")
    verbs = {(name.split()[0], move.text.split()[0]) for move, names in listed for name in names}
    return {gerund(verb): said for verb, said in verbs if present(verb) == said}


@cache
def _moves(kind: str) -> dict[Name, Move]:
    """A phrase is a name for itself, and so is its -ing form."""
    gerund_of = {said: participle for participle, said in _participles().items()}
    table = {}
    for move, names in _listed(kind):
        verb, _, rest = move.text.replace("{}", "").partition(" ")
        for name in (*names, f"{verb} {rest}", f"{gerund_of.get(verb, verb)} {rest}"):
            table[_name(name.split())] = move
    return table
