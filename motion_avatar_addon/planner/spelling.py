"""Slips of the keyboard."""

from collections.abc import Iterable

_SOUND_ALIKE = (("ph", "f"), ("ght", "te"), ("ck", "k"), ("c", "s"), ("c", "k"), ("s", "z"), ("y", "ie"))
_VOWELS = "aeiouy"
_LETTERS = "abcdefghijklmnopqrstuvwxyz"


def corrections(words: Iterable[str]) -> dict[str, str]:
    """Likely misspellings to the word meant, the earlier of `words` winning. Some are real words too."""
    known = list(words)
    meant = {slip: word for word in reversed(known) for slip in _slips(word) if len(slip) > 2}
    return {slip: meant[slip] for slip in meant.keys() - known}


def _slips(word: str) -> set[str]:
    """After the first letter: one swapped, dropped, doubled or put in, a wrong vowel, or spelling by ear."""
    slips = {word.replace(right, wrong) for right, wrong in _SOUND_ALIKE}
    for at in range(1, len(word)):
        head, letter, tail = word[:at], word[at], word[at + 1 :]
        slips |= {head + tail[:1] + letter + tail[1:], head + tail, head + letter * 2 + tail}
        if letter in _VOWELS:
            slips |= {head + vowel + tail for vowel in _VOWELS}
        if len(word) > 5:
            slips |= {head + extra + letter + tail for extra in _LETTERS}
    return slips
