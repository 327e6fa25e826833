"""From a prompt to a Plan."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import count, groupby
from typing import TYPE_CHECKING

from ..core.errors import MotionAvatarError
from ..core.plan import Plan
from ..core.vocabulary import ANIMAL_PARTS
from ..runtime.progress import SILENT, Progress
from ..runtime.store import hub_model, shipped_models
from .details import read_step
from .form import Answer, Form, Speller
from .wording import MARKS, SMALL_WORDS, Duration, Wording, split_words

if TYPE_CHECKING:
    from transformers import LlamaModel

MAX_CHARACTERS = 600

_EXAMPLE = '"an old woman walks forward, then waves"'
_NOTHING_FOUND = f"The prompt names no character and no action: write it in English, like {_EXAMPLE}."
_NOT_MADE = "was left out: only one character is made, without props or scenery."
_NOT_A_STEP = "was not read as a step."
_LEADS_INTO_A_STEP = ("then", "and", "next", "finally", ".")
_LINKING = re.compile(
    r"and|n|then|next|first|finally|last(ly)?|later|after(wards?)?|before|followed|that|which|but|so|once|as"
    r"|immediately|suddenly|now|just|also|in(to)?|to|at|by|of|with|an?|the|all|end|s?he|it|they|you|is|please|\d"
)
_USUAL_PASSES = 12


def read_prompt(prompt: str, progress: Progress = SILENT) -> Plan:
    if not prompt.strip():
        raise MotionAvatarError(f"The prompt is empty: describe a character or an action, like {_EXAMPLE}.")
    if len(prompt) > MAX_CHARACTERS:
        raise MotionAvatarError(f"The prompt has {len(prompt):,} characters: shorten it to {MAX_CHARACTERS}.")
    wording = split_words(prompt)
    if not wording.words:
        raise MotionAvatarError(_NOTHING_FOUND)
    progress(0.0, "Loading the planner")
    plan = read_wording(wording, *_shipped_planner(), progress)
    if not plan.subject and not plan.steps:
        raise MotionAvatarError(_NOTHING_FOUND)
    return plan


def read_wording(
    wording: Wording,
    trunk: "LlamaModel",
    speller: Speller,
    progress: Progress = SILENT,
    lead: Sequence[int] = (),
) -> Plan:
    """Read with any model. `lead` goes before the prompt: worked examples, for a model that was not tuned."""
    from .model import Writer

    passes = count()
    writer = Writer(
        trunk,
        [*lead, *speller.question(wording)],
        before_pass=lambda: progress(1 - 0.25 ** (next(passes) / _USUAL_PASSES), "Reading the prompt"),
    )
    return make_plan(wording, Form(wording, speller, writer).fill())


def make_plan(wording: Wording, answer: Answer) -> Plan:
    step_words = [[*step.own, *step.joined] for step in answer.steps]
    warnings = []
    unread = [(span, _NOT_MADE) for span in answer.left_out if _telling(wording, span)]
    for span, reason in [*unread, *((run, _NOT_A_STEP) for run in _passed_over(wording, answer))]:
        earlier = [words for words in step_words if words[0] < span[0]]
        if earlier and all(wording.words[at].text in SMALL_WORDS for at in _telling(wording, span)):
            max(earlier).extend(span)  # a stray "fast" belongs to the step written before it
        else:
            warnings.append(f'"{wording.quote(span)}" {reason}')
    if answer.species == "human":
        misplaced = [part.name for part in answer.looks.parts if part.name in ANIMAL_PARTS]
        warnings += [f'"{name}" was left out: that part is made for animals only.' for name in misplaced]
    seconds: dict[int, float] = {}
    for duration in wording.durations:
        owner = _timed_step(duration, wording, answer)
        if owner is None or owner in seconds or not duration.seconds:
            warnings.append(f"The length of {duration.seconds:g} seconds fits no step and was left out.")
        else:
            seconds[owner] = duration.seconds
    steps = tuple(
        read_step(step.action, wording.quote(step_words[index]), seconds.get(index))
        for index, step in enumerate(answer.steps)
    )
    return Plan(answer.species, wording.quote(answer.subject), answer.looks, steps, tuple(warnings))


def _passed_over(wording: Wording, answer: Answer) -> list[list[int]]:
    """Runs of words among the steps that the answer does not account for, and that do more than link them."""
    spans = [span for step in answer.steps for span in (step.own, step.joined) if span]
    after_subject = [span for span in spans if span.start >= answer.subject.stop]
    if not after_subject:
        return []
    may_end_in_clothes = answer.looks.parts or answer.looks.colour
    stop = max(span.stop for span in after_subject) if may_end_in_clothes else len(wording.words)
    read = set().union(*spans, *answer.left_out)
    runs = []
    for is_read, run in groupby(range(min(span.start for span in after_subject), stop), read.__contains__):
        telling = _telling(wording, run)
        if telling and not is_read:
            runs.append(list(range(telling[0], telling[-1] + 1)))
    return runs


def _telling(wording: Wording, positions: Iterable[int]) -> list[int]:
    """Those of the words that do more than link others."""
    texts = {position: wording.words[position].text for position in positions}
    return [at for at, text in texts.items() if text not in MARKS and not _LINKING.fullmatch(text)]


def _timed_step(duration: Duration, wording: Wording, answer: Answer) -> int | None:
    """The step written before the duration, or the one after it as in "then for 3 seconds he waves"."""
    written = sorted(range(len(answer.steps)), key=lambda index: answer.steps[index].own.start)
    earlier = [index for index in written if answer.steps[index].own.start < duration.position]
    later = written[len(earlier) :]
    if later and (not earlier or wording.words[duration.position - 1].text in _LEADS_INTO_A_STEP):
        return later[0]
    return earlier[-1] if earlier else None


@cache
def _shipped_planner() -> tuple["LlamaModel", Speller]:
    folder = hub_model("planner")  # a missing model is refused before the wait for torch
    from .model import load_model

    return load_model(shipped_models() / "planner"), Speller(folder)
