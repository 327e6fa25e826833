"""The terse form that the model fills in, and the grammar that keeps it valid.

For "an old woman in a red coat walks through the park slowly, then waves while sitting":

     an old woman: human female old red coat
     walks+ slowly: walk
     waves: wave& sitting: sit
    ; through the park<|im_end|>

A follow-up is answered with edits. For "a white one that runs instead of trotting, and no jump":

    : fox white overall
     instead trot: runs: run
     drop jump
    <|im_end|>

The subject, the steps and what was left out are copied from the prompt. Every other word is the vocabulary's.
Reading and training both walk this grammar, and differ only in who picks each token.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache
from typing import Protocol

from tokenizers import Tokenizer

from ..core.plan import Looks, Part
from ..core.vocabulary import ACTIONS, AGES, BODY_PLAN_OF, BUILDS, COLOURS, PARTS, SEXES, SIZES
from ..runtime.store import hub_model
from . import cues
from .answer import (
    ALL,
    CHANGE,
    EDITS,
    OVERALL,
    PLACES,
    SWAP,
    THEN,
    UNSAID,
    WITHOUT,
    WORDLESS,
    Answer,
    Context,
    Edit,
    Example,
    Line,
    StepSpans,
)
from .wording import MARKS, Wording, split_words

BEGIN, END = "<|im_start|>", "<|im_end|>"
LABEL, JOIN, DURING, LINE, LEFT_OUT = ":", "+", "&", "\n", ";"
MAX_EDITS = 8

TRAITS = {"sex": SEXES, "age": AGES, "build": BUILDS, "size": SIZES}
_RESPELLED = {"short": "small"}  # no label may be the start of another, as this is of "short hair"
_TAKING_AWAY = ("instead", "drop", "only", SWAP)
_UNSPACED = (BEGIN, END, LABEL, JOIN, DURING, LINE, LEFT_OUT, *MARKS)


class Picker(Protocol):
    def __call__(self, options: Collection[int], guess: Sequence[int], /) -> int:
        """The next token, one of `options`. `guess` is what may well be written from here on."""


def spaced(word: str) -> str:
    return word if word in _UNSPACED else f" {word}"


def question_words(wording: Wording, context: Context | None) -> list[str]:
    so_far = [context.species, LABEL, *context.actions, LEFT_OUT] if context else []
    return [*so_far, *(word.text for word in wording.words)]


def answer_words(example: Example) -> list[str]:
    def copy(text: str) -> list[str]:
        return [word.text for word in split_words(text).words]

    def step(line: Line) -> list[str]:
        joined = [JOIN, *copy(line.joined)] if line.joined else []
        action = [LABEL, line.action] if line.action else []
        return [*copy(line.own), *joined, *action, *([DURING, *step(line.during)] if line.during else [])]

    looks = [_RESPELLED.get(label, label) for label in example.looks]
    words = [*copy(example.subject), LABEL, example.species, *looks, LINE]
    for line in example.lines:
        if example.context:
            words += [line.verb] if line.verb in (THEN, SWAP) else [line.verb, line.target]
            words += [LABEL] if line.own else []
        words += [*step(line), LINE]
    for text in example.left_out:
        words += [LEFT_OUT, *copy(text)]
    return [*words, END]


class Speller:
    """Words to tokens. Each word is spelled alone, so a copy has the same tokens as its original."""

    def __init__(self, encode: Callable[[str], Sequence[int]]) -> None:
        self.word = cache(lambda text: tuple(encode(spaced(text))))

    @staticmethod
    def ours() -> "Speller":
        tokenizer = Tokenizer.from_file(str(hub_model("planner") / "tokenizer.json"))
        return Speller(lambda text: tokenizer.encode(text).ids)

    def label(self, name: str) -> tuple[int, ...]:
        return self.word(_RESPELLED.get(name, name))

    def question(self, wording: Wording, context: Context | None = None) -> list[int]:
        return [
            token for text in [BEGIN, *question_words(wording, context), LINE] for token in self.word(text)
        ]

    def answer(self, example: Example) -> list[int]:
        return [token for text in answer_words(example) for token in self.word(text)]


class Form:
    """One prompt's form. It ends whatever is picked, because each line uses up words or labels."""

    def __init__(
        self, wording: Wording, speller: Speller, pick: Picker, context: Context | None = None
    ) -> None:
        self._context = context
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
        self._joinable: set[int] = set()
        self._first: set[int] = set()  # a state that the subject begins in
        self._texts = texts = [word.text for word in wording.words]
        self._owed, self._links = cues.owed_verbs(texts), cues.simultaneous_links(texts)
        self._unused -= self._links
        self._named = not context and cues.opens_with_a_character(texts)

    def fill(self) -> Answer:
        unnamed = [] if self._named else [LABEL]
        naming = self._unused - cues.plain_verbs(self._texts)
        subject, _ = self._copy(naming, ends=[LABEL], instead=unnamed, guess=self._tokens)
        self._joinable = set(self._word_at) - set(subject)
        self._first = cues.states(self._texts) & {subject.stop}
        so_far = self._context.species if self._context else "human"
        known = cues.stated_species([self._texts[word] for word in subject]) if subject else so_far
        species = self._choose([known] if known else BODY_PLAN_OF, likely=known or so_far)
        looks = self._looks()
        edits: list[Edit] = []
        while isinstance(line := self._edit(edits) if self._context else self._next_step(), Edit):
            edits.append(line)
        mark, left_out = line, []
        while mark == LEFT_OUT:
            span, mark = self._copy(self._unused, ends=[LEFT_OUT, END], instead=[END])
            left_out.append(span)
        return Answer(subject, species, looks, tuple(edits), tuple(filter(None, left_out)))

    def _next_step(self) -> Edit | str:
        """A line of a first prompt's answer, or the mark that ends them."""
        endings = [] if self._owed & self._unused else [LEFT_OUT, END]
        own, mark = self._copy(self._first & self._unused or self._unused, [LABEL, JOIN], instead=endings)
        return Edit(THEN, step=self._step(own, mark)) if own else mark

    def _edit(self, earlier: Sequence[Edit]) -> Edit | str:
        """A line of a follow-up's answer, or the mark that ends them."""
        barred = _TAKING_AWAY if cues.only_adds(self._texts) else ()
        verbs = [verb for verb in (EDITS if self._has_words() else (SWAP, *WORDLESS)) if verb not in barred]
        verb = self._choose([*(verbs if len(earlier) < MAX_EDITS else ()), LEFT_OUT, END])
        if verb in (LEFT_OUT, END):
            return verb
        target = UNSAID if verb in (THEN, SWAP) else self._choose(self._targets(verb))
        if verb in (SWAP, *WORDLESS):
            self._choose([LINE])
            return Edit(verb, target)
        self._choose([LABEL])
        if verb == CHANGE:
            return Edit(verb, target, StepSpans("", self._copy(self._unused, ends=[LINE])[0]))
        return Edit(verb, target, self._step(*self._copy(self._unused, ends=[LABEL, JOIN])))

    def _targets(self, verb: str) -> list[str]:
        """A target that the plan lacks is allowed as a rule, so that the artist can be told of it."""
        so_far = self._context.actions if self._context else ()
        if cues.only_adds(self._texts):
            return [*PLACES, *so_far]
        mentioned = cues.steps_mentioned(self._texts, so_far) if verb == "instead" else []
        return [target for target in (*PLACES, *ACTIONS) if target != ALL or not mentioned]

    def _step(self, own: range, mark: str, alone: bool = False) -> StepSpans:
        """The rest of a step's line, after its own words and the mark that ended them."""
        joined = self._copy(self._joinable, ends=[LABEL])[0] if mark == JOIN else range(0)
        action = self._choose(ACTIONS)
        endings = [LINE, DURING] if self._has_words() and not alone else [LINE]
        if DURING in endings and own.stop in self._links and own.stop + 1 in self._unused:
            endings = [DURING]
        if self._choose(endings, likely=endings[0]) == LINE:
            return StepSpans(action, own, joined)
        return StepSpans(action, own, joined, self._step(*self._copy(self._unused, [LABEL]), alone=True))

    def _has_words(self) -> bool:
        return not all(self._is_mark[word] for word in self._unused)

    def _looks(self) -> Looks:
        open_traits = {label: trait for trait, labels in TRAITS.items() for label in labels}
        open_parts = [*PARTS, OVERALL]
        said: dict[str, str | None] = {}
        parts = []
        colours = [*COLOURS, WITHOUT] if self._context else list(COLOURS)
        while open_parts:
            uncoloured = [part for part in open_parts if part != OVERALL]
            label = self._choose([LINE, *open_traits, *colours, *uncoloured])
            if label == LINE:
                break
            if label in open_traits:
                said[open_traits[label]] = label
                open_traits = {other: trait for other, trait in open_traits.items() if trait not in said}
                continue
            colour, part = (label, self._choose(open_parts)) if label in colours else (None, label)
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
        return min(left, key=lambda label: len(left[label]))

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
