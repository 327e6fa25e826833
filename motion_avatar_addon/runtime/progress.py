"""Progress reports, which are also the points at which a job can be cancelled."""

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
