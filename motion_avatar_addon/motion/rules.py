"""Geometric rules for actions. They caption training motion, and pick the best of several samples."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from ..core.arrays import Bools, Floats
from ..core.plan import GAITS, TRAVELS, Step
from .editing import doubt, main_movement, rewound
from .features import HUMAN
from .footsteps import Stride, best_stride
from .layout import Layout
from .measures import measure
from .posture import as_shown
from .signals import signals, upper_body
from .staging import LATERAL, TURNS, curves, goes_straight, says
from .steering import TURN, course

Ranges = dict[str, list[float | None]]  # measure: [least, most]
Values = dict[str, Floats]
# What a miss costs. The essence counts most, or standing still would beat a turn that is a little untidy.
ESSENCE, RANGE, PREFERENCE = 4.0, 0.5, 0.8
CLEAR_LEAD = 0.4  # by which one side's signal passes the other's, as a share of their sum
SMALLEST_TURN = 70  # degrees. Captures hold few that are smaller, so those are scaled down from this
RIGHT_HANDED = ("wave", "throw", "drink", "eat")
# The signals that peak once each time that an action is done, and those that show which limb does it.
PULSES = {
    **{"jump": "air", "kick": "foot", "punch": "punch", "throw": "throw", "wave": "swing", "clap": "clap"},
    **{"bow": "lean", "pick up": "lean", "crouch": "low", "bite": "jaw", "roar": "jaw"},
}
LIMBS = {"kick": "foot", "punch": "punch", "throw": "throw", "jump": "support", "kneel": "knee"}


@dataclass(frozen=True)
class Rule:
    """Written for the left side; its mirror image holds for the right."""

    action: str
    ranges: Ranges
    essence: list[str] = field(default_factory=list)  # the measures that make it this action; by default all
    prefers: Ranges = field(default_factory=dict)  # what makes one passing sample better than another
    of: str = ""  # the kinds of animal that it is for, between bars; by default all
    given: dict[str, list[str | None]] = field(default_factory=dict)  # what a step's fields must be among
    least: dict[str, float] = field(default_factory=dict)  # and what its count or angle must reach
    when: str = ""  # its words must match this too: for what no field holds
    wordings: list[str] = field(default_factory=list)  # captions for motion that passes
    fallbacks: list[str] = field(default_factory=list)  # words to draw with, for a rule too loose to caption
    captioned: str = ""  # only motion whose own captions match this is given the wordings
    seconds: list[float] = field(default_factory=lambda: [2, 3, 4])  # the windows that are tried
    weight: float = 1.0  # its share of the measured captions in training
    lasts: float = 0  # the least seconds for an action that goes on; captures of runs are short
    held: str = ""  # what a step that outlasts the action goes on with; without it the action repeats

    def suits(self, step: Step) -> bool:
        return (
            self.action == step.action
            and all(getattr(step, name) in values for name, values in self.given.items())
            and all((getattr(step, name) or 0) >= value for name, value in self.least.items())
            and says(step, self.when)
        )


def shortfall(ranges: Ranges, measures: Values) -> Floats:
    """0 where every measure is in range, and otherwise the sum of the relative misses."""
    total = np.zeros_like(measures["speed"])
    for name, bounds in ranges.items():
        for bound, sign in zip(bounds, (1, -1), strict=True):
            if bound is not None:
                total += (sign * (bound - measures[name]) / max(abs(bound), 0.1)).clip(0, 1.5)
    return total


@dataclass(frozen=True, eq=False)
class Rulebook:
    rules: tuple[Rule, ...]
    layout: Layout
    measure: Callable[[Floats], Values]  # features [N, T, width] to a value for each of the N
    signals: Callable[[Floats], Values]  # and to [N, T]. "air", "stride" and "straddle" are needed
    body_plan: str
    free: Bools  # the columns of what bears no weight
    as_shown: Callable[[Floats], Floats] = np.asarray  # one take, without what its clip would not show

    def rule_for(self, step: Step) -> Rule | None:
        """The first rule that suits the step."""
        rule = next((rule for rule in self.rules if rule.suits(step)), None)
        if rule and step.action == "turn" and step.angle:
            angle = max(step.angle, SMALLEST_TURN)
            return replace(rule, ranges=rule.ranges | {"turn": [0.85 * angle, 1.2 * angle]})
        return rule

    def continuation(self, step: Step) -> Step:
        """What a step does once its action is over: the same again, or holding the pose that it ended in."""
        rule = self.rule_for(step)
        if rule is None or not rule.held:
            return step
        return Step(
            next((other.action for other in self.rules if rule.held in other.wordings), ""), rule.held
        )

    def signal(self, name: str, features: Floats) -> Floats:
        """[T], for one take."""
        return self.signals(features[None])[name][0]

    def pulse(self, step: Step, features: Floats) -> Floats:
        """[T]: it peaks each time that the take does the action."""
        features = self.as_shown(features)
        found = self.signals(np.stack([features, self.layout.mirrored(features)]))
        name = PULSES.get(step.action, "")
        return found[name].max(0) if name in found else main_movement(self.layout, features)

    def stride(self, features: Floats) -> Stride | None:
        sideways = abs(float(np.sin(course(features)))) > 0.75
        gap = self.signal("straddle" if sideways else "stride", features)
        return best_stride(self.layout, features, gap, sideways)

    def misses(self, step: Step, features: Floats) -> Floats:
        """[2, N]: how far each take [N, T, width] is from doing the step, as it is and mirrored."""
        both = np.concatenate([features, self.layout.mirrored(features)])
        costs = self._action_misses(step, both) + self._side_misses(step, both)
        if step.action in TRAVELS:
            costs += _course_misses(step, both)
        on_the_left, side = costs.reshape(2, -1), side_of(step)
        if side is None:
            on_the_left = on_the_left.min(0) + np.array([[0], [1e-3]])
        return on_the_left[:: -1 if side == "right" else 1] + self._count_misses(step, features)

    def _action_misses(self, step: Step, features: Floats) -> Floats:
        rule = self.rule_for(step)
        if rule is None:
            return np.zeros(len(features))
        if step.action in TRAVELS and step.direction == "backward" and "direction" not in rule.given:
            features = rewound(self.layout, features)
        measures = self.measure(features)
        essence = {name: rule.ranges[name] for name in rule.essence or rule.ranges}
        costs = ((ESSENCE, essence), (RANGE, rule.ranges), (PREFERENCE, rule.prefers))
        return np.sum([cost * shortfall(ranges, measures) for cost, ranges in costs], 0, float)

    def _side_misses(self, step: Step, both: Floats) -> Floats:
        """For takes and then their mirror images: the left limb must do more, and the body go its way."""
        costs = np.zeros(len(both))
        if step.action in (*TRAVELS, *TURNS) or not (step.side or step.direction):
            return costs
        found = {name: values.max(1) + values.mean(1) for name, values in self.signals(both).items()}

        def lead(name: str, against: str = "") -> Floats:
            if name not in found:
                return np.full(len(both), CLEAR_LEAD)
            other = found[against] if against else np.roll(found[name], len(both) // 2)
            return (found[name] - other) / (found[name] + other + 0.05)

        leads = []
        if step.side == "both":
            costs += (np.abs(lead(_limb(step))) - CLEAR_LEAD / 2).clip(0) * ESSENCE
        elif step.side:
            leads.append(lead(_limb(step)))
        if step.action != "jump" and step.direction in LATERAL:
            way = lead("gaze" if step.action == "look around" else "left")
            leads.append(way if side_of(step) == step.direction else -way)
        elif step.action != "jump" and step.direction in ("forward", "backward"):
            leads.append(lead("backward", "forward") * (1 if step.direction == "backward" else -1))
        for weight, own in zip((ESSENCE, 1), leads, strict=False):
            costs += weight * ((CLEAR_LEAD - own).clip(0) + (own <= 0))
        return costs

    def _count_misses(self, step: Step, features: Floats) -> Floats:
        if not step.count:
            return np.zeros(len(features))
        if step.action in GAITS:
            return np.array([stride.cost if (stride := self.stride(take)) else ESSENCE for take in features])
        return np.array([PREFERENCE * doubt(self.pulse(step, take)) for take in features])


def side_of(step: Step) -> str | None:
    """The side that decides whether a take is mirrored."""
    if step.action in (*TRAVELS, *TURNS):
        return step.direction if step.direction in LATERAL else None
    usual = "right" if step.action in RIGHT_HANDED else None
    return next((side for side in (step.side, step.direction) if side in LATERAL), usual)


def _limb(step: Step) -> str:
    if step.action not in LIMBS and says(step, r"\b(legs?|foot|feet|knees?|paws?)\b"):
        return "support" if says(step, r"\bon\b") else "foot"
    return LIMBS.get(step.action, "arm")


def _course_misses(step: Step, features: Floats) -> Floats:
    """Going left may be done facing ahead or sideways: steering makes up the rest."""
    angles, heading = course(features), np.degrees(features[..., TURN].cumsum(1))
    along = {"forward": np.cos(angles), "start": np.cos(angles), "backward": -np.cos(angles)}
    along |= dict.fromkeys(LATERAL, np.maximum(np.cos(angles), np.sin(angles)))
    costs = ESSENCE * (1 - along.get(step.direction or "", np.ones(len(features)))).clip(0, 1)
    if curves(step):
        return costs + RANGE * (1 - heading[:, -1] / 45).clip(0, 2)
    return costs + goes_straight(step) * RANGE * (np.ptp(heading, axis=1) / 60 - 0.6).clip(0, 2)


@cache
def read_rules(path: Path) -> tuple[Rule, ...]:
    return tuple(Rule(**row) for row in json.loads(path.read_text(encoding="utf-8")))


def human_rules() -> Rulebook:
    rules = read_rules(Path(__file__).with_name("rules.json"))
    return Rulebook(rules, HUMAN, measure, signals, "biped", upper_body(), as_shown)
