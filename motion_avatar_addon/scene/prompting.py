"""From a prompt to motion on a standard skeleton."""

from dataclasses import replace

from ..core.clip import Clip
from ..core.errors import MotionAvatarError
from ..core.plan import Plan, Step
from ..core.skeleton import Skeleton
from ..motion.rules import UNSEEN_ACTIONS
from ..runtime.progress import Progress
from ..runtime.store import fetch
from .work import Request, may_download, read_plan

SHORTEST, LONGEST = 0.5, 300  # seconds
IDLE = Step("idle", "stands still")


class Prompting:
    def __init__(self, request: Request) -> None:
        self.planning = read_plan(request.prompt)
        if request.seconds is not None:
            _check_length(request.seconds)
        self.request, self.online = request, may_download()

    def plan(self, progress: Progress) -> Plan:
        plan = self.planning(progress)
        fetch("text-encoder", self.online, progress)
        if self.request.seconds is None and any(step.seconds for step in plan.steps):
            _check_length(sum(step.seconds or SHORTEST for step in plan.steps))
        warnings = [
            f'The motion model has seen nobody {step.action}, so "{step.text}" is its guess.'
            for step in plan.steps
            if step.action in UNSEEN_ACTIONS
        ]
        if plan.body_plan != "biped":
            warnings = [f"The character was read as {plan.species}, but it moves as a person."]
        return replace(plan, steps=plan.steps or (IDLE,), warnings=(*plan.warnings, *warnings))

    def motion(self, plan: Plan, body_plan: str, neutral: Skeleton, progress: Progress) -> Clip:
        """The plan's steps for a rig whose body plan and standard skeleton in a neutral pose are given."""
        # It loads torch, which the main thread must not wait for.
        from ..motion.generator import generate_motion

        return generate_motion(plan.steps, self.request.seconds, self.request.seed, progress)


def _check_length(seconds: float) -> None:
    if not SHORTEST <= seconds <= LONGEST:
        raise MotionAvatarError(
            f"The length has to be from {SHORTEST} to {LONGEST} seconds, not {seconds:g}."
        )
