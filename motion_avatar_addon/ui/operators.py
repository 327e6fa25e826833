"""The buttons. A click runs the slow phase on a thread, and a script's call runs it at once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import bpy
from bpy.types import Context, Event, Operator

from ..core.errors import CancelledError, MotionAvatarError
from ..runtime.jobs import Job
from ..runtime.progress import SILENT
from ..scene.saved import RECORD
from .preferences import preferred_planner
from .readiness import redraw, require_libraries

if TYPE_CHECKING:
    from ..scene.work import Outcome, Request, Work


@dataclass
class Status:
    """What the panel shows. It is not part of the scene, so that a refusal changes nothing."""

    job: "Job[Callable[[], Outcome]] | None" = None
    error: str = ""

    @property
    def busy(self) -> bool:
        return self.job is not None and not self.job.cancelled


status = Status()


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def stop_job(*_: Any) -> None:
    if status.job:
        status.job.cancel()
        status.job.wait()
    status.job, status.error = None, ""


def refuse(operator: Operator, error: MotionAvatarError) -> set[str]:
    status.error = str(error)
    operator.report({"ERROR"}, str(error))
    return {"CANCELLED"}


class JobOperator(Operator):
    bl_options: ClassVar[set[str]] = {"UNDO"}
    remembers = True  # that the sidebar's prompt and settings made the action

    def begin(self, context: Context, request: "Request") -> "Work":
        raise NotImplementedError

    def execute(self, context: Context) -> set[str]:
        try:
            return self.finish(context, self._read(context)(SILENT))
        except MotionAvatarError as error:
            return refuse(self, error)

    def invoke(self, context: Context, event: Event) -> set[str]:
        try:
            self.job = status.job = Job(self._read(context))
        except MotionAvatarError as error:
            return refuse(self, error)
        self.shown = ("", 0)
        self.scene_uid = context.scene.session_uid
        self.timer = context.window_manager.event_timer_add(0.1, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> set[str]:
        if event.type != "TIMER":
            return {"PASS_THROUGH"}
        if self.shown != (shown := (self.job.label, int(20 * self.job.fraction))):
            self.shown = shown
            redraw()
        if not self.job.cancelled and not self.job.done:
            return {"PASS_THROUGH"}
        try:
            if self.job.cancelled:
                raise CancelledError
            if context.scene.session_uid != self.scene_uid:
                raise MotionAvatarError("The scene was switched during the job, so nothing was changed.")
            return self.finish(context, self.job.result())
        except CancelledError:
            return {"CANCELLED"}
        except MotionAvatarError as error:
            return refuse(self, error)
        finally:
            self.cancel(context)
            redraw()

    def cancel(self, context: Context) -> None:
        """Blender also calls this when it opens another file or quits."""
        self.job.cancel()
        context.window_manager.event_timer_remove(self.timer)

    def _read(self, context: Context) -> "Work":
        if status.busy:  # not left to poll: a button under the pointer would stay disabled after the job
            raise MotionAvatarError("A job is already running: wait for it or cancel it.")
        require_libraries()
        from ..scene.prompting import use_planner
        from ..scene.record import remembered
        from ..scene.work import Request

        status.error = ""
        settings = context.scene.motion_avatar
        seconds = settings.seconds if settings.fixed_length else None
        if (planner := preferred_planner(context)) is not None:
            use_planner(planner)
        model = settings.official if settings.method == "official" else settings.model
        request = Request(settings.prompt, settings.seed, seconds, settings.start, settings.in_place)
        request = replace(request, model=model, method=settings.method, loop=settings.loop)
        work = self.begin(context, request)
        return remembered(work, request) if self.remembers else work

    def finish(self, context: Context, write: "Callable[[], Outcome]") -> set[str]:
        from .steps import show_steps  # it builds on this module

        outcome, settings = write(), context.scene.motion_avatar
        status.error = ""
        if plan := outcome.plan:
            settings.reading, settings.warnings = "\n".join(plan.describe()), "\n".join(plan.warnings)
            if RECORD in getattr(outcome.target, "data", ()):
                show_steps(outcome.target)
        return {"FINISHED"}


class MOTION_AVATAR_OT_cancel(Operator):
    """Stop the job and leave the scene as it is"""

    bl_idname = "motion_avatar.cancel"
    bl_label = "Cancel"

    def execute(self, context: Context) -> set[str]:
        if status.job:
            status.job.cancel()
        return {"FINISHED"}


CLASSES = (MOTION_AVATAR_OT_cancel,)
