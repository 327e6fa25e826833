"""What is done to a prompt before the model reads it: typos put right, rare names explained."""

import re
import tomllib
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from ..core.vocabulary import ACTIONS, BODY_PLAN_OF, COLOURS, PARTS
from .verbs import gerund, present
from .wording import Wording

_SOUND_ALIKE = (("ph", "f"), ("ght", "te"), ("ck", "k"), ("c", "s"), ("c", "k"), ("ly", "ley"))
_VOWELS = "aeiouy"
_LETTERS = re.compile(r"[^\W\d_]+")


def respelled(text: str) -> str:
    """Only slips of the commonest words are put right. The model copes with many others by itself."""
    return _LETTERS.sub(lambda word: _corrections().get(word[0].lower(), word[0]), text)


def explained(wording: Wording) -> Wording:
    """A name that is followed by its kind already, as in "a diamondback rattlesnake", is left alone."""
    words = list(wording.words)
    for at, word in enumerate(words):
        note = _notes().get(word.text)
        if note and not any(after.text.endswith(note) for after in words[at + 1 : at + 2]):
            words[at] = replace(word, text=f"{word.text} {note}")
    return replace(wording, words=tuple(words))


def is_common(word: str) -> bool:
    """Whether it is one of the verbs, colours, parts and small words that most prompts are made of."""
    return word in _corrections().values()


def is_winged(subject: str) -> bool:
    return not set(_LETTERS.findall(subject.lower())).isdisjoint(_lists()["winged"].split())


def is_foreign(prompt: str) -> bool:
    letters = "".join(words := _LETTERS.findall(prompt.lower()))
    if 2 * sum(letter > "\u024f" for letter in letters) > len(letters):  # past the Latin alphabets
        return True
    foreign, english = (
        sum(word in _lists()[name].split() for word in words) for name in ("foreign", "english")
    )
    return foreign > max(english, 1)


@cache
def _lists() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))


@cache
def _notes() -> dict[str, str]:
    tables = _lists()["kinds"] | _lists()["senses"]
    return {name: note for note, names in tables.items() for name in names.split()}


@cache
def _corrections() -> dict[str, str]:
    lists = _lists()
    verbs = [action.split()[0] for action in ACTIONS] + lists["verbs"].split()
    known = lists["others"].split() + [form for verb in verbs for form in (present(verb), verb, gerund(verb))]
    known += " ".join([*BODY_PLAN_OF, *COLOURS, *PARTS]).split()
    meant = {slip: word for word in reversed(known) if word.isalpha() for slip in _slips(word)}
    real = {*known, *lists["real"].split(), *" ".join(lists["kinds"].values()).split()}
    return {slip: word for slip, word in meant.items() if len(slip) > 3 and slip not in real}


def _slips(word: str) -> set[str]:
    """After the first letter: one swapped, dropped or doubled, a wrong vowel, or spelling by ear."""
    slips = {word.replace(right, wrong) for right, wrong in _SOUND_ALIKE}
    for at in range(1, len(word)):
        head, letter, tail = word[:at], word[at], word[at + 1 :]
        slips |= {head + tail[:1] + letter + tail[1:], head + tail, head + letter * 2 + tail}
        if letter in _VOWELS and len(word) > 4:
            slips |= {head + vowel + tail for vowel in _VOWELS}
    return slips
