"""The planner's accuracy on free-form prompts that its generator did not write."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from ...core.errors import MotionAvatarError
from ...core.plan import Looks, Part, Plan, Step
from ...planner.answer import OVERALL
from ...planner.guest import find_guest, load_guest
from ...planner.model import Planner, Tuned
from ...planner.reader import read_prompt
from ...planner.wording import SMALL_WORDS, split_words
from ...runtime.progress import printed
from ...runtime.store import hub_model

REFUSED = "-"


@dataclass(frozen=True)
class Labels:
    species: str
    looks: frozenset[str]
    actions: tuple[str, ...]


def read_split(name: str) -> dict[str, Labels]:
    """Each prompt of "test" or "dev" to its labels."""
    return {
        prompt: Labels(species, frozenset(_listed(looks)), _listed(actions))
        for prompt, species, looks, actions in _rows(name)
    }


def labels_of(plan: Plan) -> Labels:
    if not plan.subject and not plan.steps:
        return Labels(REFUSED, frozenset(), ())
    return Labels(plan.species, frozenset(_facts(plan.looks)), tuple(map(_actions, plan.steps)))


def score_planners(adapter: Path, other: str | None = None) -> dict[str, dict[str, float]]:
    """Test scores by group of prompts, for the adapter in a folder and for another model or ours untuned."""
    right, table = read_split("test"), {}
    groups = {
        "all": list(right),
        "people": [prompt for prompt in right if right[prompt].species == "human"],
        "animals": [prompt for prompt in right if right[prompt].species not in ("human", REFUSED)],
    }
    guest = find_guest(other, True, printed()) if other else hub_model("planner")
    for name, planner in (("tuned", Tuned(adapter)), (other or "untuned", load_guest(guest))):
        plans = read_all(right, planner)
        for group, prompts in groups.items():
            table[f"{name}, {group}"] = score({prompt: plans[prompt] for prompt in prompts}, right)
        turns = [
            follow_up(before, said, planner) == after for before, said, after in read_dialogues("dialogue")
        ]
        table[f"{name}, follow-ups"] = {"all": fmean(turns)}
    return table


def read_all(prompts: Iterable[str], planner: Planner) -> dict[str, Plan]:
    """A refusal is an empty plan."""
    plans = {}
    for prompt in prompts:
        try:
            plans[prompt] = read_prompt(prompt, planner=planner)
        except MotionAvatarError:
            plans[prompt] = Plan()
    return plans


def read_dialogues(name: str) -> list[tuple[Plan, str, str]]:
    """The plan so far, what is said next, and the plan after it in the split's notation."""
    return [(_plan(before), said, after) for before, said, after in _rows(name)]


def follow_up(before: Plan, said: str, planner: Planner) -> str:
    """The plan after it, in the notation of the dialogue split."""
    try:
        plan = read_prompt(said, previous=before, planner=planner)
    except MotionAvatarError:
        return REFUSED
    return f"{plan.species}: {', '.join(_facts(plan.looks))}: {', '.join(map(_marked, plan.steps))}"


def _plan(notation: str) -> Plan:
    species, looks, actions = (column.strip() for column in notation.split(":"))
    colour, _, part = looks.partition(" ")
    if part == OVERALL:
        known = Looks(colour=colour)
    elif part:
        known = Looks(parts=(Part(part, colour),))
    else:
        known = Looks(sex=looks or None)
    return Plan(species, f"a {species}", known, tuple(Step(action, action) for action in _listed(actions)))


def _marked(step: Step) -> str:
    detail = step.side or step.direction or step.count or (step.seconds and f"{step.seconds:g}")
    return _actions(step) + ">" * (step.tempo > 1) + "<" * (step.tempo < 1) + (f"={detail}" if detail else "")


def _actions(step: Step) -> str:
    return f"{step.action} & {step.during.action}" if step.during else step.action


def _facts(looks: Looks) -> list[str]:
    facts = [looks.sex, looks.age, looks.build, looks.size, looks.colour and f"{looks.colour} {OVERALL}"]
    facts += [f"{part.colour} {part.name}" if part.colour else part.name for part in looks.parts]
    return [fact for fact in facts if fact]


def _rows(name: str) -> list[list[str]]:
    lines = (Path(__file__).with_name("splits") / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [[column.strip() for column in line.split("|")] for line in lines if not line.startswith("#")]


def score(plans: dict[str, Plan], labels: dict[str, Labels]) -> dict[str, float]:
    """Shares from 0 to 1."""
    pairs = [(labels_of(plan), labels[prompt]) for prompt, plan in plans.items()]
    shared_facts = sum(len(read.looks & right.looks) for read, right in pairs)
    return {
        "species": fmean(read.species == right.species for read, right in pairs),
        "actions": fmean(read.actions == right.actions for read, right in pairs),
        "looks": fmean(read.looks == right.looks for read, right in pairs),
        "looks F1": 2 * shared_facts / sum(len(read.looks) + len(right.looks) for read, right in pairs),
        "all": fmean(read == right for read, right in pairs),
        "small words": fmean(kept for prompt, plan in plans.items() for kept in _small_words(prompt, plan)),
    }


def _small_words(prompt: str, plan: Plan) -> list[bool]:
    """For each word of side, direction or speed, whether a step has it. A denied one need not be kept."""
    said = {word.text for word in split_words(prompt).words}
    kept = {word.text for step in plan.steps for word in split_words(step.words).words}
    return [] if said & {"no", "not"} else [word in kept for word in said & SMALL_WORDS]


def _listed(column: str) -> tuple[str, ...]:
    return tuple(column.split(", ")) if column else ()
