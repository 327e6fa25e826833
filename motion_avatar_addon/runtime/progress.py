"""Progress reports, which are also the points at which a job can be cancelled."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """Call it often with a fraction and a label. `report` raises CancelledError to stop the work."""

    report: Callable[[float, str], None] = lambda fraction, label: None
    start: float = 0.0
    stop: float = 1.0

    def __call__(self, fraction: float, label: str) -> None:
        self.report(self._overall(fraction), label)

    def part(self, start: float, stop: float) -> "Progress":
        """The progress of a sub-task that fills this range."""
        return Progress(self.report, self._overall(start), self._overall(stop))

    def _overall(self, fraction: float) -> float:
        return self.start + fraction * (self.stop - self.start)


SILENT = Progress()


def printed() -> Progress:
    """Prints each task as it starts, and a percentage every two seconds while it lasts."""
    shown, shown_at = "", 0.0

    def report(fraction: float, label: str) -> None:
        nonlocal shown, shown_at
        if label != shown or time.monotonic() - shown_at > 2:
            print(f"{label}: {fraction:.0%}" if label == shown else label, file=sys.stderr, flush=True)
            shown, shown_at = label, time.monotonic()

    return Progress(report)
