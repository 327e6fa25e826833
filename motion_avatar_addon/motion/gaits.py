"""The ways in which a body gets along, from which one is chosen for a speed."""

from dataclasses import replace

from ..core.plan import Step
from ..core.vocabulary import BODY_PLAN_OF
from .animal.repertoire import actions_of
from .animal.rules import PACES, plain

ON_FOOT = ("walk", "trot", "run")


def gaits_like(step: Step | None, species: str) -> tuple[Step, ...]:
    """All straight ahead: `step` or the usual gait first, then what else moves through the same element."""
    if BODY_PLAN_OF.get(species, species) == "biped":
        usual = [Step("walk", "walks"), Step("run", "runs")]
    else:
        able = actions_of(species)
        actions = [own for own in ON_FOOT if own in able] or [
            next(own for own in ("slither", "swim") if own in able)
        ]
        usual = [plain(action) for action in actions]
    if step and step.action in ("fly", "glide", "swim"):
        usual = [Step(step.action, step.text)]
    others = [
        replace(own, text=own.text + words, speed=speed)
        for own in usual
        for speed, words in ((None, ""), *PACES.items())
    ]
    return (replace(step, count=None, angle=None, seconds=None) if step else others[0], *others)
