"""What an animal's steps come to, and the rules by which takes of them are judged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ...core.arrays import Floats
from ...core.plan import TRAVELS, Step
from ...core.skeleton import LEGS, Skeleton
from ...core.vocabulary import BODY_PLAN_OF
from ..rules import Ranges, Rule, Rulebook, read_rules
from ..staging import LATERAL, curves, goes_straight, says
from .features import ANIMAL, BONES
from .measures import measure
from .repertoire import actions_of, implied_pace, kinds_of, nearest_action

RULES = Path(__file__).with_name("rules.json")
SEATED, ALOFT = ("sit", "lie down", "sleep", "die"), ("take off", "fly", "glide")
PACES = {"slow": " slowly", "fast": " quickly"}
PACE_COST = 2.0  # for a take whose speed is off the others' by a factor of e, the wrong way


def suited(steps: Sequence[Step], species: str) -> tuple[tuple[Step, ...], list[str]]:
    """Each step as the nearest that the species, or body plan, can do, and a sentence for each change."""
    kept, warnings = [], []
    for step in steps:
        if step.action == "crouch" and says(step, "dodg"):
            step = replace(step, action="jump")
        action = nearest_action(species, step.action)
        if action != step.action:
            pace = implied_pace(species, step.action)
            speed = step.speed or ("fast" if pace > 1 else "slow" if pace < 1 else None)
            name = species.replace("_", " ")
            warnings.append(
                f'The {name} cannot {step.action}, so "{step.text}" became "{plain(action).text}".'
            )
            step = replace(step, action=action, speed=speed)
            step = replace(step, text=plain(action).text + _manner(step))
        if step.during:
            [during], changes = suited([step.during], species)
            step, warnings = replace(step, during=during), warnings + changes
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
        whole += [plain(action) for action, due in needed.items() if due and action in able] + [step]
    return tuple(whole)


@dataclass(frozen=True, eq=False)
class AnimalRulebook(Rulebook):
    """Any way of travelling may turn to a side, and may be slow or fast."""

    def rule_for(self, step: Step) -> Rule | None:
        rule = super().rule_for(step)
        if rule is None or step.action not in TRAVELS:
            return rule
        wordings = [words + _manner(step).replace("right", "left") for words in rule.wordings]
        # Steering cannot straighten a spine, or bend one: the take must already have the track's shape.
        shape: Ranges = {"turn": [40, None]} if curves(step) else {}
        shape |= {"turn_range": [None, 40]} if goes_straight(step) else {}
        essence = rule.essence or list(rule.ranges)
        return replace(rule, ranges=rule.ranges | shape, essence=essence, wordings=wordings)

    def misses(self, step: Step, features: Floats) -> Floats:
        haste = ((step.speed == "fast") - (step.speed == "slow")) * (step.action in TRAVELS)
        speeds = np.log(np.linalg.norm(features[..., ANIMAL.columns["step"]], axis=-1).mean(1) + 1e-3)
        return super().misses(step, features) + PACE_COST * (haste * (np.median(speeds) - speeds)).clip(0)


def animal_rules(species: str, skeleton: Skeleton) -> Rulebook:
    kinds = {"", *kinds_of(species)}
    rules = tuple(rule for rule in read_rules(RULES) if kinds.intersection(rule.of.split("|")))
    body_plan, free = BODY_PLAN_OF.get(species, species), np.zeros(ANIMAL.width, bool)
    return AnimalRulebook(
        rules, ANIMAL, partial(measure, skeleton), partial(_signals, skeleton), body_plan, free
    )


def _signals(skeleton: Skeleton, features: Floats) -> dict[str, Floats]:
    """Features [N, T, width] to [N, T] for each signal, as a person's are in `motion.signals`."""
    part = ANIMAL.parts(features)
    feet, bends = (part[name].reshape(*features.shape[:2], -1, 3) for name in ("feet", "rotations"))
    legs = [LEGS.index(leg) for leg in skeleton.legs] or [0, 1]
    left, right = legs[: len(legs) // 2], legs[len(legs) // 2 :]
    lifts, apart = (feet[..., 2] + part["height"]).clip(0), feet[:, :, left[0]] - feet[:, :, right[0]]
    neck = [BONES.index(name) for name in BONES if name.startswith(("Neck", "Head"))]
    return {
        "air": lifts[..., legs].min(-1),
        **dict.fromkeys(("foot", "arm", "punch"), (lifts[..., left].max(-1) - 0.05).clip(0)),
        "jaw": np.abs(bends[:, :, BONES.index("Jaw"), 0]),
        "low": (-part["height"][..., 0]).clip(0),
        "gaze": bends[:, :, neck, 2].sum(-1).clip(0),
        "stride": -apart[..., 1],
        "straddle": apart[..., 0],
    }


def plain(action: str) -> Step:
    return Step(
        action, next(r.wordings[0] for r in read_rules(RULES) if r.action == action and not (r.when or r.of))
    )


def _manner(step: Step) -> str:
    """Its pace and the side that it curves to, in the words that the model knows best."""
    side = f" to the {step.direction}" if step.direction in LATERAL and curves(step) else ""
    return PACES.get(step.speed or "", "") + side
