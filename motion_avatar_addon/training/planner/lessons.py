"""An example's right answer, walked through the grammar as if the model had written it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ...core.plan import Plan
from ...planner.answer import Answer, Example
from ...planner.assembly import make_plan, revise_plan
from ...planner.form import Form, Speller
from ...planner.wording import split_words


@dataclass(frozen=True)
class Lesson:
    tokens: list[int]  # the question, then the answer
    choices: dict[int, list[int]]  # a position in `tokens` to what the grammar allows there
    answer: Answer


def make_lesson(example: Example, speller: Speller) -> Lesson | None:
    """None where the grammar cannot write the answer, as when a copy uses up the wrong repeat of a word."""
    try:
        return _walked(example, speller)
    except LookupError:
        return None


def dictated(example: Example, speller: Speller, previous: Plan | None = None) -> Plan:
    """The plan that a model which wrote the example's answer would give. LookupError if none can."""
    wording, answer = split_words(example.prompt), _walked(example, speller).answer
    return revise_plan(previous, wording, answer) if previous else make_plan(wording, answer)


def _walked(example: Example, speller: Speller) -> Lesson:
    wording, right = split_words(example.prompt), iter(speller.answer(example))
    tokens, choices = speller.question(wording, example.context), {}

    def dictate(options: Collection[int], guess: Sequence[int]) -> int:
        token = next(right)
        if token not in options:
            raise LookupError
        if len(options) > 1:
            choices[len(tokens)] = list(options)
        tokens.append(token)
        return token

    answer = Form(wording, speller, dictate, example.context).fill()
    return Lesson(tokens, choices, answer)
