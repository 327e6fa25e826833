"""A plan's steps as one continuous motion."""

from collections import abc
from dataclasses import replace

from ..core.clip import Clip
from ..core.errors import MotionAvatarError
from ..core.plan import Step
from ..runtime.progress import SILENT, Progress
from .performer import Performer, person
from .sequence import Sequence
from .staging import staged
from .timing import SHORTEST, share_seconds

MOST_HASTE = 1.3  # by which the whole motion is sped up to fit its time


def generate_motion(
    steps: abc.Sequence[Step],
    seconds: float | None = None,
    seed: int = 0,
    progress: Progress = SILENT,
    performer: Performer | None = None,
) -> Clip:
    """A clip on the performer's skeleton, by default a person's, that starts at the origin and faces -Y."""
    performer = performer or person()
    parts = staged(steps, performer.rulebook.body_plan)
    if seconds is None and all(step.seconds for step in parts):
        seconds = sum(step.seconds or 0 for step in parts)
    if seconds is not None and len(parts) > 1:
        _check_fit(steps, SHORTEST * len(parts) / performer.tempo, seconds)
    done = 0
    sequence = Sequence(performer, seed, lambda: progress(done / len(parts), "Generating motion"))
    natural = [sequence.natural_seconds(step) for step in parts]
    for done, step in enumerate(parts):
        left = None if seconds is None else max(seconds - sequence.seconds, 0.1)
        own = float(share_seconds(parts[done:], natural[done:], left)[0])
        sequence.add(step, own, exactly=bool(seconds or step.seconds))
    if seconds is None:
        return sequence.clip()
    sequence.wait_until(seconds)
    clip = sequence.clip()
    _check_fit(steps, clip.seconds, seconds)
    return replace(clip, fps=(len(clip) - 1) / seconds)


def _check_fit(steps: abc.Sequence[Step], needed: float, seconds: float) -> None:
    if needed > MOST_HASTE * seconds:
        what = f"These {len(steps)} steps do" if len(steps) > 1 else f'"{steps[0].text}" does'
        raise MotionAvatarError(f"{what} not fit in {seconds:g} seconds: allow more time.")
