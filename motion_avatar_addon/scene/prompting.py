"""From a prompt to a plan, and to the model that performs it."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import bpy

from ..core.errors import MotionAvatarError
from ..core.limits import SHORTEST_CLIP, check_seconds
from ..core.plan import Plan, Step
from ..core.skeleton import Skeleton
from ..core.vocabulary import BODY_PLAN_OF
from ..motion.animal.rules import suited
from ..motion.momask.checkpoints import check_official
from ..motion.staging import IDLE, unhonoured
from ..planner.reader import preference
from ..runtime.progress import Progress
from ..runtime.store import fetch
from .work import METHODS, Request, ask_planner, may_download

if TYPE_CHECKING:
    from ..motion.performer import Performer

MODELS = {"auto": "momask+diffusion", "official": "official momask"}  # as actions record them


def use_planner(model: str | PathLike[str] | None) -> None:
    """Read prompts with another instruct model, by its name on the hub or its folder, or with ours again."""
    name = str(model or "").strip()
    preference.model, preference.online = bpy.path.abspath(name), may_download()


class Prompting:
    def __init__(self, request: Request) -> None:
        if request.seconds is not None:
            check_seconds(request.seconds)
        self.request, self.online = request, may_download()
        self.model = Path(bpy.path.abspath(str(request.model))).expanduser() if request.model else None
        if request.method not in METHODS:
            raise MotionAvatarError(f"There is no method {request.method!r}: choose {', '.join(METHODS)}.")
        if request.method == "official":
            check_official(self.model)

    def facts(self, seed: int) -> dict[str, str]:
        """What an action records of its making."""
        model = MODELS.get(self.request.method, self.request.method)
        return {
            "prompt": self.request.prompt,
            "model": f"{model} ({self.model.name})" if self.model else model,
            "seed": str(seed),
        }

    def plan(self, progress: Progress, body_plan: str | None = None, species: str | None = None) -> Plan:
        """For the rig, if there is one yet. `species` is what earlier prompts called it."""
        plan = ask_planner(self.request.prompt, self.online, progress)
        if species and not plan.subject:
            plan = replace(plan, species=species)
        return self.prepared(plan, progress, body_plan)

    def prepared(self, plan: Plan, progress: Progress, body_plan: str | None = None) -> Plan:
        """The plan, checked, with a warning for all that a rig of this body plan will not do as it says."""
        if self.request.seconds is None and any(step.seconds for step in plan.steps):
            check_seconds(sum(step.seconds or SHORTEST_CLIP for step in plan.steps))
        body_plan, steps, warnings = body_plan or plan.body_plan, plan.steps or (IDLE,), list(plan.warnings)
        if plan.subject and plan.body_plan != body_plan:
            kind = body_plan.replace("_", " ")
            warnings.append(f"The prompt was read as {plan.species}, but the rig moves as the {kind} it is.")
        # The plan keeps the steps that were asked for, which another species may be able to do.
        done, changes = suited_steps(steps, mover(plan.species, body_plan))
        warnings += [*changes, *(warning for step in done for warning in unhonoured(step, body_plan))]
        return replace(plan, steps=steps, warnings=tuple(dict.fromkeys(warnings)))

    def performer(self, species: str, skeleton: Skeleton, progress: Progress) -> "Performer":
        """For an animal, `skeleton` is the rig's as a standard one in the neutral pose."""
        progress(0, "Loading the motion model")
        # They load torch, which the main thread must not wait for.
        from ..motion.animal.performer import animal
        from ..motion.performer import person

        human, method = BODY_PLAN_OF.get(species, species) == "biped", self.request.method
        if method == "official" and not human:
            raise MotionAvatarError("The official MoMask moves only people: choose another method.")
        fetch("text-encoder", self.online, progress)
        return person(self.model, method) if human else animal(species, skeleton, self.model, method)


def mover(species: str | None, body_plan: str) -> str:
    """The species if the rig can be one, or else its body plan."""
    return species if species and BODY_PLAN_OF.get(species) == body_plan else body_plan


def suited_steps(steps: tuple[Step, ...], species: str) -> tuple[tuple[Step, ...], list[str]]:
    return (steps, []) if BODY_PLAN_OF.get(species, species) == "biped" else suited(steps, species)
