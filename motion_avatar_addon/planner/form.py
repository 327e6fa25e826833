"""The terse form that the model fills in, and the grammar that keeps it valid.

For "an old woman in a red coat walks through the park slowly, then waves":

     an old woman: human female old red coat
     walks+ slowly: walk
     waves: wave
    ; through the park<|im_end|>

The subject, the steps and what was left out are copied from the prompt. Every other word is the vocabulary's.
Reading and training both walk this grammar, and differ only in who picks each token.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Protocol

from tokenizers import Tokenizer

from ..core.plan import Looks, Part
from ..core.vocabulary import ACTIONS, AGES, BODY_PLAN_OF, BUILDS, COLOURS, PARTS, SEXES, SIZES
from .wording import MARKS, Wording, split_words

BEGIN, END = "<|im_start|>", "<|im_end|>"
LABEL, JOIN, LINE, LEFT_OUT = ":", "+", "\n", ";"
OVERALL = "overall"  # stands for a part after a colour that is said of the whole character

TRAITS = {"sex": SEXES, "age": AGES, "build": BUILDS, "size": SIZES}
_RESPELLED = {"short": "small"}  # no label may be the start of another, as this is of "short hair"
_UNSPACED = (BEGIN, END, LABEL, JOIN, LINE, LEFT_OUT, *MARKS)


class Picker(Protocol):
    def __call__(self, options: Collection[int], guess: Sequence[int], /) -> int:
        """The next token, one of `options`. `guess` is what may well be written from here on."""


@dataclass(frozen=True)
class StepSpans:
    action: str
    own: range  # positions of words that belong to no other step
    joined: range = range(
        0
    )  # more words, from anywhere: "walks" for the second step of "walks left, then right"


@dataclass(frozen=True)
class Answer:
    subject: range
    species: str
    looks: Looks
    steps: tuple[StepSpans, ...]
    left_out: tuple[range, ...]


@dataclass(frozen=True)
class Example:
    """A prompt and its right answer, with the copied parts as text."""

    prompt: str
    subject: str = ""
    species: str = "human"
    looks: tuple[str, ...] = ()  # labels in the form's order: "female", "red", "coat"
    steps: tuple[tuple[str, ...], ...] = ()  # each is an action, its own words and perhaps joined words
    left_out: tuple[str, ...] = ()


class Speller:
    """Words to tokens. Each word is spelled alone, so a copy has the same tokens as its original."""

    def __init__(self, model_folder: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(model_folder / "tokenizer.json"))
        self.word = cache(self._word)

    def _word(self, text: str) -> tuple[int, ...]:
        return tuple(self._tokenizer.encode(text if text in _UNSPACED else f" {text}").ids)

    def label(self, name: str) -> tuple[int, ...]:
        return self.word(_RESPELLED.get(name, name))

    def question(self, wording: Wording) -> list[int]:
        texts = [BEGIN, *(word.text for word in wording.words), LINE]
        return [token for text in texts for token in self.word(text)]

    def answer(self, example: Example) -> list[int]:
        def copy(text: str) -> list[tuple[int, ...]]:
            return [self.word(word.text) for word in split_words(text).words]

        spelled = [*copy(example.subject), *map(self.label, [LABEL, example.species, *example.looks, LINE])]
        for action, own, *joined in example.steps:
            spelled += copy(own)
            for text in joined:
                spelled += [self.word(JOIN), *copy(text)]
            spelled += map(self.label, [LABEL, action, LINE])
        for text in example.left_out:
            spelled += [self.word(LEFT_OUT), *copy(text)]
        return [token for tokens in [*spelled, self.word(END)] for token in tokens]


class Form:
    """One prompt's form. It ends whatever is picked, because each line uses up words or labels."""

    def __init__(self, wording: Wording, speller: Speller, pick: Picker) -> None:
        self._speller = speller
        self._pick = pick
        self._is_mark = [word.text in MARKS for word in wording.words]
        self._tokens: list[int] = []
        self._word_at: list[int] = []  # for each token
        self._starts: list[int] = []  # for each word, its first token
        for position, word in enumerate(wording.words):
            tokens = speller.word(word.text)
            self._starts.append(len(self._tokens))
            self._tokens += tokens
            self._word_at += [position] * len(tokens)
        self._unused = set(range(len(wording.words)))

    def fill(self) -> Answer:
        subject, _ = self._copy(self._unused, ends=[LABEL], instead=[LABEL], guess=self._tokens)
        species = self._choose(BODY_PLAN_OF if subject else ["human"], likely="human")
        looks = self._looks()
        steps = []
        while True:
            own, mark = self._copy(self._unused, ends=[LABEL, JOIN], instead=[LEFT_OUT, END])
            if not own:
                break
            joined = range(0)
            if mark == JOIN:
                joined, _ = self._copy(set(self._word_at) - set(subject), ends=[LABEL])
            steps.append(StepSpans(self._choose(ACTIONS), own, joined))
            self._choose([LINE])
        left_out = []
        while mark == LEFT_OUT:
            span, mark = self._copy(self._unused, ends=[LEFT_OUT, END], instead=[END])
            left_out.append(span)
        return Answer(subject, species, looks, tuple(steps), tuple(filter(None, left_out)))

    def _looks(self) -> Looks:
        open_traits = {label: trait for trait, labels in TRAITS.items() for label in labels}
        open_parts = [*PARTS, OVERALL]
        said: dict[str, str | None] = {}
        parts = []
        while open_parts:
            uncoloured = [part for part in open_parts if part != OVERALL]
            label = self._choose([LINE, *open_traits, *COLOURS, *uncoloured])
            if label == LINE:
                break
            if label in open_traits:
                said[open_traits[label]] = label
                open_traits = {other: trait for other, trait in open_traits.items() if trait not in said}
                continue
            colour, part = (label, self._choose(open_parts)) if label in COLOURS else (None, label)
            open_parts.remove(part)
            if part == OVERALL:
                said["colour"] = colour
            else:
                parts.append(Part(part, colour))
        return Looks(**said, parts=tuple(parts))

    def _choose(self, labels: Iterable[str], likely: str | None = None) -> str:
        left = {label: self._speller.label(label) for label in labels}
        guess = left[likely] if likely else ()
        while all(left.values()):
            token = self._pick({tokens[0] for tokens in left.values()}, guess)
            left = {label: tokens[1:] for label, tokens in left.items() if tokens[0] == token}
            guess = ()
        return next(iter(left))

    def _copy(
        self, allowed: set[int], ends: Sequence[str], instead: Sequence[str] = (), guess: Sequence[int] = ()
    ) -> tuple[range, str]:
        """Whole words in a row from those `allowed`, then one of `ends`; or no words and one of `instead`."""
        # The same words may stand in several places, so every place that fits so far is followed.
        starts = [self._starts[word] for word in sorted(allowed) if not self._is_mark[word]]
        length = 0
        while True:
            going = [start for start in starts if self._may_go_on(start + length, allowed)]
            whole = [self._words(start, length) for start in starts if self._may_end(start + length)]
            marks = (ends if whole else ()) if length else instead
            mark_of = {self._speller.word(mark)[0]: mark for mark in marks}
            if length:
                guess = self._tokens[starts[0] + length :]
            token = self._pick({self._tokens[start + length] for start in going} | set(mark_of), guess)
            if token in mark_of:
                span = max(whole, key=self._unused.issuperset) if length else range(0)
                self._unused -= set(span)
                return span, mark_of[token]
            starts = [start for start in going if self._tokens[start + length] == token]
            length += 1

    def _may_go_on(self, index: int, allowed: set[int]) -> bool:
        if index == len(self._tokens):
            return False
        word = self._word_at[index]
        return word in allowed and (not self._is_mark[word] or word + 1 in allowed)

    def _may_end(self, index: int) -> bool:
        between_words = index == len(self._tokens) or self._word_at[index] != self._word_at[index - 1]
        return between_words and not self._is_mark[self._word_at[index - 1]]

    def _words(self, start: int, length: int) -> range:
        return range(self._word_at[start], self._word_at[start + length - 1] + 1)
