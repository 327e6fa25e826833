"""Work on a thread of its own, which the main thread polls. The work must not touch bpy."""

import sys
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from ..core.errors import CancelledError, MotionAvatarError
from .memory import is_out_of_memory
from .progress import Progress

Result = TypeVar("Result")

_OUT_OF_MEMORY = "The job ran out of memory: close other programs or rendered views, or ask for less at once."
_SWITCH_SECONDS = 0.001  # the window waits this long for the interpreter at each panel that it draws
_one_at_a_time = threading.Lock()  # a cancelled job may still be winding down when the next starts


class Job(Generic[Result]):
    def __init__(self, work: Callable[[Progress], Result]) -> None:
        self.fraction, self.label = 0.0, "Starting"
        self.cancelled = False
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._run, args=(work,), name="Motion Avatar job")
        self._thread.start()

    @property
    def done(self) -> bool:
        return not self._thread.is_alive()

    def cancel(self) -> None:
        """The work stops at its next progress report."""
        self.cancelled = True

    def wait(self) -> None:
        self._thread.join()

    def result(self) -> Result:
        """Wait for the work, and return or raise what it did."""
        self.wait()
        if self.cancelled:
            raise CancelledError("Cancelled.")
        if self._error:
            raise self._error
        return self._result

    def _run(self, work: Callable[[Progress], Result]) -> None:
        with _one_at_a_time:
            usual = sys.getswitchinterval()
            sys.setswitchinterval(_SWITCH_SECONDS)
            try:
                self._result = work(Progress(self._report))
            except BaseException as error:
                self._error = MotionAvatarError(_OUT_OF_MEMORY) if is_out_of_memory(error) else error
            finally:
                sys.setswitchinterval(usual)

    def _report(self, fraction: float, label: str) -> None:
        if self.cancelled:
            raise CancelledError("Cancelled.")
        self.fraction, self.label = fraction, label
