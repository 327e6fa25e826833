"""What a character was asked to be and to do, kept on its armature so that it is saved with the file."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

from bpy.types import Object

from ..core.errors import MotionAvatarError
from ..core.plan import Plan
from ..runtime.progress import Progress
from .saved import RECORD, from_text, to_text
from .work import Outcome, Request, Work


@dataclass(frozen=True)
class Record:
    plan: Plan
    motion: Request  # that the playing action was made by
    body: Request | None = None  # that the mesh was made by. None for the artist's own

    def store(self, armature: Object) -> None:
        armature.data[RECORD] = to_text(asdict(self))


def load_record(armature: Object) -> Record:
    if RECORD not in armature.data:
        raise MotionAvatarError(f"{armature.name} has no plan to change yet: animate it from a prompt first.")

    def read(fields: dict[str, Any]) -> Record:
        body = fields["body"] and Request(**fields["body"])
        return Record(Plan.from_dict(fields["plan"]), Request(**fields["motion"]), body)

    return from_text(armature.data[RECORD], armature.name, read)


def remembered(work: Work, request: Request) -> Work:
    """The same work, which also leaves a record on the rig if it animates one from the request's prompt."""

    def compute(progress: Progress) -> Callable[[], Outcome]:
        write = work(progress)
        return lambda: _remember(write(), request)

    return compute


def _remember(outcome: Outcome, request: Request) -> Outcome:
    if not (outcome.plan and outcome.action):
        return outcome
    record = Record(outcome.plan, request, request if outcome.generator else None)
    try:
        earlier = load_record(outcome.target)
    except MotionAvatarError:
        earlier = None
    if earlier and earlier.body:  # new steps leave a generated character who it was
        plan = replace(earlier.plan, steps=outcome.plan.steps, warnings=outcome.plan.warnings)
        record = Record(plan, request, earlier.body)
    record.store(outcome.target)
    return outcome
