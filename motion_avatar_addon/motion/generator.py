"""A plan's steps as one continuous motion."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.clip import Clip
from ..core.errors import MotionAvatarError
from ..core.plan import Step
from ..runtime.progress import SILENT, Progress
from .layout import FPS
from .momask.length import MOST_TOKENS
from .performer import Performer, person
from .sequence import CONTEXT, JOIN, TokenSequence
from .timing import TOKENS_PER_SECOND, repeats, share_tokens

MOST_HASTE = 1.3  # by which motion is sped up to fit its time


def generate_motion(
    steps: Sequence[Step],
    seconds: float | None = None,
    seed: int = 0,
    progress: Progress = SILENT,
    performer: Performer | None = None,
) -> Clip:
    """A clip on the performer's skeleton, by default a person's, that starts at the origin and faces -Y."""
    steps = [single for step in steps for single in repeats(step)]
    if seconds is None and all(step.seconds for step in steps):
        seconds = sum(step.seconds or 0 for step in steps)
    performer = performer or person()
    sequence, tempo = TokenSequence(performer, seed), performer.tempo
    natural = [sequence.natural_length(step) for step in steps]
    least = [
        round(rule.lasts * TOKENS_PER_SECOND * tempo) if (rule := performer.rulebook.rule_for(step)) else 0
        for step in steps
    ]
    wanted = np.maximum(natural, least) + JOIN * (np.arange(len(steps)) > 0)
    lengths = share_tokens(steps, wanted, seconds, tempo)
    needed = sum(lengths) / TOKENS_PER_SECOND / tempo
    if seconds is not None and len(steps) > 1 and needed > MOST_HASTE * seconds:
        raise MotionAvatarError(
            f"These {len(steps)} steps do not fit in {seconds:g} seconds: allow more time."
        )
    for step, own, stop in zip(steps, natural, np.cumsum(lengths).tolist(), strict=True):
        add = sequence.begin
        while (left := stop - len(sequence.ids)) > 0:
            progress(len(sequence.ids) / sum(lengths), "Generating motion")
            add(step, left if left <= min(1.3 * own + JOIN, MOST_TOKENS - CONTEXT) else own)
            add = sequence.prolong
    clip = performer.pose(sequence.decode())
    if seconds is None:
        return replace(clip, fps=FPS * tempo)
    clip = clip.cut(0, round(MOST_HASTE * seconds * FPS * tempo) + 1)  # only a lone step can be too long
    return replace(clip, fps=(len(clip) - 1) / seconds)
