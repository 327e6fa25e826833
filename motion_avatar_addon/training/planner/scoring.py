"""The planner's accuracy on free-form prompts that its generator did not write."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from ...core.plan import Plan
from ...planner.form import OVERALL, Example, Speller
from ...planner.model import load_model
from ...planner.reader import read_wording
from ...planner.wording import SMALL_WORDS, split_words
from ...runtime.store import hub_model

REFUSED = "-"

_WORKED_EXAMPLES = (
    Example(
        "an old man in a green coat walks forward, then sits down",
        "an old man",
        looks=("male", "old", "green", "coat"),
        steps=(("walk", "walks forward"), ("sit", "sits down")),
    ),
    Example("a tiger leaps in the jungle", "a tiger", "tiger", (), (("jump", "leaps"),), ("in the jungle",)),
    Example("clap twice and turn left", steps=(("clap", "clap twice"), ("turn", "turn left"))),
    Example("a brown pony", "a brown pony", "horse", ("brown", OVERALL)),
    Example("thief, dagger stab", "thief", steps=(("attack", "dagger stab"),)),
    Example(
        "a slim girl wearing blue jeans sprints",
        "a slim girl",
        looks=("female", "child", "slim", "blue", "jeans"),
        steps=(("run", "sprints"),),
    ),
)


@dataclass(frozen=True)
class Labels:
    species: str
    looks: frozenset[str]
    actions: tuple[str, ...]


def read_split(name: str) -> dict[str, Labels]:
    """Each prompt of "test" or "dev" to its labels."""
    lines = (Path(__file__).with_name("splits") / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    split = {}
    for line in lines:
        if not line.startswith("#"):
            prompt, species, looks, actions = (column.strip() for column in line.split("|"))
            split[prompt] = Labels(species, frozenset(_listed(looks)), _listed(actions))
    return split


def labels_of(plan: Plan) -> Labels:
    if not plan.subject and not plan.steps:
        return Labels(REFUSED, frozenset(), ())
    looks = plan.looks
    facts = [looks.sex, looks.age, looks.build, looks.size, looks.colour and f"{looks.colour} {OVERALL}"]
    facts += [f"{part.colour} {part.name}" if part.colour else part.name for part in looks.parts]
    return Labels(plan.species, frozenset(filter(None, facts)), tuple(step.action for step in plan.steps))


def score_planner(adapter: Path | None, split: str = "test") -> dict[str, dict[str, float]]:
    """Scores by group of prompts, for the adapter in a folder, or for the untuned model."""
    right = read_split(split)
    plans = read_all(right, adapter)
    groups = {
        "all": list(right),
        "people": [prompt for prompt in right if right[prompt].species == "human"],
        "animals": [prompt for prompt in right if right[prompt].species not in ("human", REFUSED)],
    }
    return {name: score({prompt: plans[prompt] for prompt in group}, right) for name, group in groups.items()}


def read_all(prompts: Iterable[str], adapter: Path | None) -> dict[str, Plan]:
    """Without an adapter, the model is first shown worked examples."""
    trunk, speller = load_model(adapter), Speller(hub_model("planner"))
    lead = [
        token
        for example in (() if adapter else _WORKED_EXAMPLES)
        for token in speller.question(split_words(example.prompt)) + speller.answer(example)
    ]
    return {prompt: read_wording(split_words(prompt), trunk, speller, lead=lead) for prompt in prompts}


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
    kept = {word.text for step in plan.steps for word in split_words(step.text).words}
    return [] if said & {"no", "not"} else [word in kept for word in said & SMALL_WORDS]


def _listed(column: str) -> tuple[str, ...]:
    return tuple(column.split(", ")) if column else ()
