"""How long each step of a plan lasts, and how fast it is played."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..core.arrays import Floats
from ..core.plan import Step
from .staging import TURNS

SHORTEST = 1.2  # seconds for one of several steps, its join included
SPEEDS = {"slow": 0.75, "fast": 1.3}
TEMPOS = (0.2, 5.0)


def is_rigid(step: Step) -> bool:
    """It is over once its count or its angle is reached, so more time is no use to it."""
    return bool(step.count or (step.action in TURNS and step.angle))


def playing_rate(step: Step, drawn_so: bool) -> float:
    """Less is left to do if the take was `drawn_so`, slow or fast. Nor can a jump fall at another speed."""
    speed = SPEEDS.get(step.speed or "", 1.0) ** (0.4 if drawn_so or step.action == "jump" else 1)
    return speed * float(np.clip(step.tempo, *TEMPOS))


def share_seconds(steps: Sequence[Step], natural: Sequence[float], seconds: float | None) -> Floats:
    """Steps keep the lengths that they state or need, and the others stretch or shrink to make up `seconds`.

    Where that cannot be done, all of them are scaled.
    """
    lengths = np.array([step.seconds or own for step, own in zip(steps, natural, strict=True)], float)
    if seconds is None:
        return lengths
    stated = np.array([bool(step.seconds) for step in steps])
    for fixed in (stated | [is_rigid(step) for step in steps], stated):
        spare = seconds - lengths[fixed].sum()
        if not fixed.all() and spare >= SHORTEST * (~fixed).sum():
            return np.where(fixed, lengths, lengths * spare / lengths[~fixed].sum())
    return lengths * seconds / lengths.sum()


def playing_times(rates: Floats) -> tuple[Floats, float]:
    """For frames that are each played at their own rate, eased from one to the next: the frames to show at
    even times, so that none is skipped, and how many frames at a rate of 1 that takes."""
    lengths = gaussian_filter1d(1 / rates[:-1], 3)
    moments = np.concatenate([[0], np.cumsum(lengths)])
    shown = np.linspace(0, moments[-1], round(moments[-1] / lengths.min()) + 1)
    return np.interp(shown, moments, np.arange(len(rates))), float(moments[-1])
