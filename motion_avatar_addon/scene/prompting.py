"""From a prompt to motion on a standard skeleton."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import bpy

from ..core.clip import Clip
from ..core.errors import MotionAvatarError
from ..core.plan import Plan, Step
from ..core.skeleton import Skeleton
from ..motion.animal.rules import bridged, suited
from ..motion.staging import unhonoured
from ..planner.reader import preference
from ..runtime.progress import Progress
from ..runtime.store import fetch
from .work import Request, ask_planner, may_download

SHORTEST, LONGEST = 0.5, 300  # seconds
IDLE = Step("idle", "stands still")


def use_planner(model: str | PathLike[str] | None) -> None:
    """Read prompts with another instruct model, by its name on the hub or its folder, or with ours again."""
    name = str(model or "").strip()
    preference.model, preference.online = bpy.path.abspath(name), may_download()


class Prompting:
    def __init__(self, request: Request) -> None:
        if request.seconds is not None:
            _check_length(request.seconds)
        self.request, self.online = request, may_download()
        self.model = Path(bpy.path.abspath(str(request.model))).expanduser() if request.model else None

    def plan(self, progress: Progress, body_plan: str | None = None, species: str | None = None) -> Plan:
        """For the rig, if there is one yet. `species` is what earlier prompts called it."""
        plan = ask_planner(self.request.prompt, self.online, progress)
        if species and not plan.subject:
            plan = replace(plan, species=species)
        return self.prepared(plan, progress, body_plan)

    def prepared(self, plan: Plan, progress: Progress, body_plan: str | None = None) -> Plan:
        """The plan, checked, with a warning for all that a rig of this body plan will not do as it says."""
        fetch("text-encoder", self.online, progress)
        if self.request.seconds is None and any(step.seconds for step in plan.steps):
            _check_length(sum(step.seconds or SHORTEST for step in plan.steps))
        body_plan, steps, warnings = body_plan or plan.body_plan, plan.steps or (IDLE,), list(plan.warnings)
        if plan.subject and plan.body_plan != body_plan:
            kind = body_plan.replace("_", " ")
            warnings.append(f"The prompt was read as {plan.species}, but the rig moves as the {kind} it is.")
        # The plan keeps the steps that were asked for, which another species may be able to do.
        done, changes = (steps, []) if body_plan == "biped" else suited(steps, _mover(plan, body_plan))
        warnings += [*changes, *(warning for step in done for warning in unhonoured(step, body_plan))]
        return replace(plan, steps=steps, warnings=tuple(dict.fromkeys(warnings)))

    def motion(self, plan: Plan, body_plan: str, neutral: Skeleton, progress: Progress) -> Clip:
        """The plan's steps for a rig whose body plan and standard skeleton in a neutral pose are given."""
        # They load torch, which the main thread must not wait for.
        from ..motion.animal.performer import animal
        from ..motion.generator import generate_motion
        from ..motion.performer import person

        progress(0, "Loading the motion model")
        if body_plan == "biped":
            steps, performer = plan.steps, person(self.model)
        else:
            mover = _mover(plan, body_plan)
            steps, performer = (
                bridged(suited(plan.steps, mover)[0], mover),
                animal(mover, neutral, self.model),
            )
        return generate_motion(steps, self.request.seconds, self.request.seed, progress, performer)


def _mover(plan: Plan, body_plan: str) -> str:
    """The plan's species if the rig can be one, or else its body plan."""
    return plan.species if plan.body_plan == body_plan else body_plan


def _check_length(seconds: float) -> None:
    if not SHORTEST <= seconds <= LONGEST:
        raise MotionAvatarError(
            f"The length has to be from {SHORTEST} to {LONGEST} seconds, not {seconds:g}."
        )
