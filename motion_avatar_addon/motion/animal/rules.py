"""What an animal's steps come to, and the rules by which takes of them are judged."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ...core.arrays import Floats
from ...core.plan import Step
from ...core.skeleton import Skeleton
from ..rules import Rule, Rulebook, read_rules
from .features import ANIMAL
from .measures import measure
from .repertoire import actions_of, implied_pace, kinds_of, nearest_action

RULES = Path(__file__).with_name("rules.json")
TRAVELLING = ("walk", "run", "trot", "sneak", "crawl", "swim", "fly", "glide", "slither")
SEATED, ALOFT = ("sit", "lie down", "sleep", "die"), ("take off", "fly", "glide")
SIDE = r"\b(left|right)(wards?)?\b"
PACES = {
    "slowly": r"\b(slow\w*|lazi\w+|leisurely|gently)\b",
    "quickly": r"\b(fast\w*|quick\w*|rapid\w*|brisk\w*|swift\w*)\b",
}
PACE_COST = 2.0  # for a take whose speed is off the others' by a factor of e, the wrong way


def suited(steps: Sequence[Step], species: str) -> tuple[tuple[Step, ...], list[str]]:
    """Each step as the nearest that the species, or body plan, can do, and a sentence for each change."""
    kept, warnings = [], []
    for step in steps:
        action = nearest_action(species, step.action)
        if action != step.action:
            pace = implied_pace(species, step.action)
            manner = _manner(step.text + (" quickly" if pace > 1 else " slowly" if pace < 1 else ""))
            name = species.replace("_", " ")
            warnings.append(
                f'The {name} cannot {step.action}, so "{step.text}" became "{_plain(action).text}".'
            )
            step = Step(action, _plain(action).text + manner, step.seconds)
        kept.append(step)
    return tuple(kept), warnings


def bridged(steps: Sequence[Step], species: str) -> tuple[Step, ...]:
    """With the steps that go without saying: it stands up before it walks, and lands before it eats."""
    whole, able = list(steps[:1]), actions_of(species)
    for step in steps[1:]:
        last, flying = whole[-1].action, step.action in ("fly", "glide", "land")
        needed = {
            "stand up": last in SEATED and step.action not in (*SEATED, "stand up"),
            "take off": flying and last not in ALOFT,
            "land": last in ALOFT and not flying,
        }
        whole += [_plain(action) for action, due in needed.items() if due and action in able] + [step]
    return tuple(whole)


@dataclass(frozen=True)
class AnimalRulebook(Rulebook):
    """Any way of travelling may turn to a side, and may be slow or fast."""

    def rule_for(self, step: Step) -> Rule | None:
        rule = super().rule_for(step)
        if rule is None or step.action not in TRAVELLING:
            return rule
        wordings = [words + _manner(step.text).replace("right", "left") for words in rule.wordings]
        if re.search(r"circl|around|turn|" + SIDE, step.text.lower()):
            essence = [*(rule.essence or rule.ranges), "turn"]
            return replace(
                rule, ranges=rule.ranges | {"turn": [40, None]}, essence=essence, wordings=wordings
            )
        essence = rule.essence or list(rule.ranges)
        return replace(
            rule, ranges=rule.ranges | {"turn_range": [None, 40]}, essence=essence, wordings=wordings
        )

    def misses(self, step: Step, features: Floats) -> Floats:
        manner = _manner(step.text) if step.action in TRAVELLING else ""
        haste = ("quickly" in manner) - ("slowly" in manner)
        speeds = np.log(np.linalg.norm(features[..., ANIMAL.columns["step"]], axis=-1).mean(1) + 1e-3)
        return super().misses(step, features) + PACE_COST * (haste * (np.median(speeds) - speeds)).clip(0)


def animal_rules(species: str, skeleton: Skeleton) -> Rulebook:
    kinds = {"", *kinds_of(species)}
    rules = tuple(rule for rule in read_rules(RULES) if kinds.intersection(rule.of.split("|")))
    return AnimalRulebook(rules, ANIMAL, partial(measure, skeleton))


def _plain(action: str) -> Step:
    return Step(
        action, next(r.wordings[0] for r in read_rules(RULES) if r.action == action and not (r.when or r.of))
    )


def _manner(text: str) -> str:
    """Its pace and side, in the words that the model knows best."""
    pace = [word for word, pattern in PACES.items() if re.search(pattern, text.lower())]
    side = re.search(SIDE, text.lower())
    return "".join(f" {words}" for words in [*pace[:1], *([f"to the {side[1]}"] if side else [])])
