"""From a prompt to a Plan."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from typing import TYPE_CHECKING

from ..core.errors import MotionAvatarError
from ..core.plan import Plan
from ..runtime.progress import SILENT, Progress
from ..runtime.store import hub_model, shipped_models
from .answer import Context
from .assembly import USUAL_SECONDS, make_plan, revise_plan
from .form import Form
from .lexicon import explained, is_common, is_foreign, respelled
from .wording import split_words

if TYPE_CHECKING:
    from .model import Planner

MAX_CHARACTERS = 600

_EXAMPLE = '"an old woman walks forward, then waves"'
_FOLLOW_UPS = '"make it faster", "now a white one" or "then sit down"'
_NOTHING_FOUND = f"The prompt names no character and no action: describe one in English, like {_EXAMPLE}."
_NO_CHANGE = f"That was not read as a change to the character or its steps: try {_FOLLOW_UPS}."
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
    if not prompt.strip():
        wanted = f"say what to change, like {_FOLLOW_UPS}" if previous else ""
        raise MotionAvatarError(
            f"The prompt is empty: {wanted or f'describe a character or an action, like {_EXAMPLE}'}."
        )
    if len(prompt) > MAX_CHARACTERS:
        raise MotionAvatarError(f"The prompt has {len(prompt):,} characters: shorten it to {MAX_CHARACTERS}.")
    if is_foreign(prompt):
        raise MotionAvatarError(
            f"The planner reads only English: write it like {_FOLLOW_UPS if previous else _EXAMPLE}."
        )
    wording = explained(split_words(respelled(prompt)))
    if not wording.words and not (previous and wording.durations):
        raise MotionAvatarError(_NO_CHANGE if previous else _NOTHING_FOUND)
    progress(0.0, "Loading the planner")
    planner, passes = planner or _preferred(progress), count()
    context = Context(previous.species, tuple(step.action for step in previous.steps)) if previous else None
    writer = planner.writer(
        wording, context, lambda: progress(1 - 0.25 ** (next(passes) / _USUAL_PASSES), "Reading the prompt")
    )
    answer = Form(wording, planner.speller, writer, context).fill()
    if previous is None:
        plan = make_plan(wording, answer)
        if not plan.subject and not plan.steps:
            raise MotionAvatarError(_NOTHING_FOUND)
        if not plan.subject and " " in prompt.strip() and not is_common(wording.words[0].text):
            return _with_article(prompt, progress, planner) or plan
        return plan
    plan = revise_plan(previous, wording, answer, usual_seconds)
    if replace(plan, warnings=previous.warnings) == previous:
        raise MotionAvatarError(plan.warnings[0] if plan.warnings else _NO_CHANGE)
    return plan


def _with_article(prompt: str, progress: Progress, planner: "Planner") -> Plan | None:
    """A second reading of "pony trots", whose first word may be an animal that only "a" would show."""
    wording = explained(split_words(respelled(f"a {prompt}")))
    writer = planner.writer(wording, None, lambda: progress(1, "Reading the prompt"))
    plan = make_plan(wording, Form(wording, planner.speller, writer, None).fill())
    return plan if plan.species != "human" and plan.steps else None


def _preferred(progress: Progress) -> "Planner":
    if not preference.model:
        return _shipped()
    from .guest import find_guest, load_guest

    return load_guest(find_guest(preference.model, preference.online, progress))


@cache
def _shipped() -> "Planner":
    hub_model("planner")  # a missing model is refused before the wait for torch
    from .model import load_tuned

    return load_tuned(shipped_models() / "planner")
