"""Geometric rules for actions. They caption training motion, and pick the best of several samples."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from ..core.plan import Step
from .features import HUMAN
from .layout import FPS, Layout
from .measures import measure

Ranges = dict[str, list[float | None]]  # measure: [least, most]
MOST_STEERING = 0.3 / FPS  # radians a frame
UNSEEN_ACTIONS = ("fly", "glide", "take off", "slither", "sniff", "bite", "roar", "rear up", "wag tail")
# What a miss costs. The essence counts most, or standing still would beat a turn that is a little untidy.
ESSENCE, RANGE, PREFERENCE = 4.0, 0.5, 0.8


@dataclass(frozen=True)
class Rule:
    """Written for the left side; its mirror image holds for the right."""

    action: str
    ranges: Ranges
    essence: list[str] = field(default_factory=list)  # the measures that make it this action; by default all
    prefers: Ranges = field(default_factory=dict)  # what makes one passing sample better than another
    of: str = ""  # the kinds of animal that it is for, between bars; by default all
    when: str = ""  # a step's words must match this for the rule to judge it
    wordings: list[str] = field(default_factory=list)  # captions for motion that passes
    captioned: str = ""  # only motion whose own captions match this is given the wordings
    seconds: list[float] = field(default_factory=lambda: [2, 3, 4])  # the windows that are tried
    weight: float = 1.0  # its share of the measured captions in training
    lasts: float = 0  # the least seconds for an action that goes on; captures of runs are short
    held: str = ""  # what a step that outlasts the action goes on with; without it the action repeats

    def steer(self, turns: Floats) -> Floats:
        """A take's radians a frame, corrected so that a turn has its angle and a walk does not drift."""
        if self.action == "turn":
            wanted = np.radians(np.mean(np.array(self.ranges["turn"], float)))
            return turns * np.clip(wanted / max(abs(turns.sum()), 1e-6), 0.6, 1.6)
        if (self.ranges.get("turn_range", [None, None])[1] or 360) <= 45:
            return turns - turns.mean().clip(-MOST_STEERING, MOST_STEERING)
        return turns


def shortfall(ranges: Ranges, measures: dict[str, Floats]) -> Floats:
    """0 where every measure is in range, and otherwise the sum of the relative misses."""
    total = np.zeros_like(measures["speed"])
    for name, bounds in ranges.items():
        for bound, sign in zip(bounds, (1, -1), strict=True):
            if bound is not None:
                total += (sign * (bound - measures[name]) / max(abs(bound), 0.1)).clip(0, 1.5)
    return total


@dataclass(frozen=True)
class Rulebook:
    rules: tuple[Rule, ...]
    layout: Layout
    measure: Callable[[Floats], dict[str, Floats]]  # features [N, T, width] to a value for each of the N

    def rule_for(self, step: Step) -> Rule | None:
        """The first rule of the step's action that suits its words. No rule knows two things done at once."""
        words = step.text.lower().strip(" .!")
        if re.search(r"\b(while|whilst|as (he|she|they|it))\b", words):
            return None
        return next(
            (rule for rule in self.rules if rule.action == step.action and re.search(rule.when, words)), None
        )

    def continuation(self, step: Step) -> Step:
        """What a step does once its action is over: the same again, or holding the pose that it ended in."""
        rule = self.rule_for(step)
        if rule is None or not rule.held:
            return step
        return Step(
            next((other.action for other in self.rules if rule.held in other.wordings), ""), rule.held
        )

    def misses(self, step: Step, features: Floats) -> Floats:
        """How far each sample [N, T, width] is from doing what the step says, on the side that it names."""
        rule = self.rule_for(step)
        if rule is None:
            return np.zeros(len(features))
        measured = [
            self.measure(self.layout.mirrored(features) if side == "right" else features)
            for side in sides_of(step)
        ]
        essence = {name: rule.ranges[name] for name in rule.essence or rule.ranges}
        costs = ((ESSENCE, essence), (RANGE, rule.ranges), (PREFERENCE, rule.prefers))
        return np.min(
            [np.sum([cost * shortfall(ranges, own) for cost, ranges in costs], 0) for own in measured], 0
        )


def sides_of(step: Step) -> list[str]:
    """The side that its words name, or else the one that people would use, or both."""
    named = sorted(set(re.findall(r"\b(left|right)\b", step.text.lower())))
    return named or (["right"] if step.action in ("wave", "throw") else ["left", "right"])


@cache
def read_rules(path: Path) -> tuple[Rule, ...]:
    return tuple(Rule(**row) for row in json.loads(path.read_text(encoding="utf-8")))


def human_rules() -> Rulebook:
    return Rulebook(read_rules(Path(__file__).with_name("rules.json")), HUMAN, measure)
