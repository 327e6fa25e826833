"""From a prompt to a Plan."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from itertools import count
from typing import TYPE_CHECKING

from ..core.errors import MotionAvatarError
from ..core.limits import check_prompt
from ..core.plan import Looks, Plan
from ..runtime.progress import SILENT, Progress
from ..runtime.store import hub_model, shipped_models
from .answer import THEN, Answer, Context, Edit, StepSpans
from .assembly import USUAL_SECONDS, continued, make_plan, revise_plan
from .cues import DETERMINERS, plain_verbs, stated_species
from .form import Form
from .lexicon import explained, is_common, is_foreign, respelled
from .moves import named_move
from .wording import PASSAGE, Wording, passages, split_words

if TYPE_CHECKING:
    from .model import Planner

Ask = Callable[[Wording, Context | None], Answer]

_EXAMPLE = '"an old woman walks forward, then waves"'
_FOLLOW_UPS = '"make it faster", "now a white one" or "then sit down"'
_NOTHING_FOUND = f"The prompt names no character and no action: describe one in English, like {_EXAMPLE}."
_NO_CHANGE = f"That was not read as a change to the character or its steps: try {_FOLLOW_UPS}."
_ABOUT_THE_CLIP = re.compile(r"make|it|this|that|a|the|clip|animation|now|please|should|be")
_USUAL_PASSES = 12


@dataclass
class Preference:
    """Which model reads prompts in this process."""

    model: str = ""  # a name on the hub or a folder. Empty: ours
    online: bool = False  # whether it may be downloaded


preference = Preference()


def read_prompt(
    prompt: str,
    progress: Progress = SILENT,
    previous: Plan | None = None,
    usual_seconds: float = USUAL_SECONDS,
    planner: "Planner | None" = None,
) -> Plan:
    """With `previous`, the prompt is a follow-up, and "longer" starts from `usual_seconds` a step."""
    wording = _checked_wording(prompt, previous is not None)
    ask = partial(_answer, planner, progress, count())
    if previous is None:
        return _first_plan(prompt, wording, ask)
    if wording.loop is not None and all(_ABOUT_THE_CLIP.fullmatch(word.text) for word in wording.words):
        return replace(previous, warnings=(), loop=wording.loop)
    context = Context(previous.species, tuple(step.action for step in previous.steps))
    plan = revise_plan(previous, wording, ask(wording, context), usual_seconds)
    if replace(plan, warnings=previous.warnings) == previous:
        raise MotionAvatarError(plan.warnings[0] if plan.warnings else _NO_CHANGE)
    return plan


def _checked_wording(prompt: str, follows: bool) -> Wording:
    """Whatever can be refused without the model is refused here."""
    example = _FOLLOW_UPS if follows else _EXAMPLE
    if not prompt.strip():
        wanted = "say what to change" if follows else "describe a character or an action"
        raise MotionAvatarError(f"The prompt is empty: {wanted}, like {example}.")
    check_prompt(prompt)
    if is_foreign(prompt):
        raise MotionAvatarError(f"The planner reads only English: write it like {example}.")
    wording = _wording(prompt)
    if not wording.words and not (follows and (wording.durations or wording.loop is not None)):
        raise MotionAvatarError(_NO_CHANGE if follows else _NOTHING_FOUND)
    return wording


def _wording(prompt: str) -> Wording:
    return explained(split_words(respelled(prompt)))


def _first_plan(prompt: str, wording: Wording, ask: Ask) -> Plan:
    words = [word.text for word in wording.words]
    # A clip's name needs no model. But "a fly" is an insect.
    if words[0] not in DETERMINERS and (plan := _named(wording, 0, "human")):
        return plan
    plan = reduce(continued, (make_plan(part, ask(part, None)) for part in passages(wording)))
    if not plan.subject and not plan.steps:
        # The model makes nothing of "a horse idle".
        species = stated_species(words[:-1])
        if species and (named := _named(wording, len(words) - 1, species)):
            return named
        raise MotionAvatarError(_NOTHING_FOUND)
    if not plan.subject and 1 < len(words) <= PASSAGE and not is_common(words[0]) and not plain_verbs(words):
        # The first word of "pony trots" may be an animal that only "a" would show.
        wording = _wording(f"a {prompt}")
        second = make_plan(wording, ask(wording, None))
        return second if second.species != "human" and second.steps else plan
    return plan


def _named(wording: Wording, first: int, species: str) -> Plan | None:
    """If the words from `first` on are the name of a game's clip."""
    rest = range(first, len(wording.words))
    if move := named_move(wording.quote(rest)):
        step = Edit(THEN, step=StepSpans(move.action, rest))
        return make_plan(wording, Answer(range(first), species, Looks(), (step,), ()))
    return None


def _answer(
    planner: "Planner | None",
    progress: Progress,
    passes: Iterator[int],
    wording: Wording,
    context: Context | None,
) -> Answer:
    def report(label: str) -> None:
        progress(1 - 0.25 ** (next(passes) / _USUAL_PASSES), label)

    report("Loading the planner")
    planner = planner or _preferred(progress)
    writer = planner.writer(wording, context, partial(report, "Reading the prompt"))
    return Form(wording, planner.speller, writer, context).fill()


def _preferred(progress: Progress) -> "Planner":
    if not preference.model:
        return _shipped()
    from .guest import find_guest, load_guest

    return load_guest(find_guest(preference.model, preference.online, progress))


@cache
def _shipped() -> "Planner":
    hub_model("planner")  # a missing model is refused before the wait for torch
    from .model import Tuned

    return Tuned(shipped_models() / "planner")
