"""How often each step of a plan is done, and how many tokens it gets."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from ..core.plan import Step
from .layout import FPS
from .momask.quantiser import FRAMES_PER_TOKEN

TOKENS_PER_SECOND = FPS / FRAMES_PER_TOKEN
FEWEST = 6  # tokens in a step, its join included
COUNTED = ("jump", "kick", "punch", "bow", "spin", "throw", "cartwheel")
COUNTS = {"twice": 2, "thrice": 3} | {
    f"{word} times": count
    for count, name in enumerate(("two", "three", "four", "five"), 2)
    for word in (name, count)
}


def repeats(step: Step) -> list[Step]:
    """The model cannot count, so "jumps twice" becomes two jumps."""
    match = re.search(rf"\s*\b({'|'.join(COUNTS)})\b", step.text, re.IGNORECASE)
    if match is None or step.action not in COUNTED:
        return [step]
    count = COUNTS[match[1].lower()]
    return [Step(step.action, step.text.replace(match[0], ""), step.seconds and step.seconds / count)] * count


def share_tokens(
    steps: Sequence[Step], natural: Iterable[int], seconds: float | None, tempo: float = 1.0
) -> list[int]:
    """Steps keep the lengths that they state, and the others stretch or shrink to make up `seconds`.

    Where that cannot be done, all of them are scaled. The sum covers `seconds`, and may pass it.
    """
    stated = np.array([step.seconds is not None for step in steps])
    lengths = np.array(
        [
            own if step.seconds is None else step.seconds * TOKENS_PER_SECOND * tempo
            for step, own in zip(steps, natural, strict=True)
        ],
        float,
    )
    if seconds is not None:
        total = np.ceil((seconds * FPS * tempo + 1) / FRAMES_PER_TOKEN)
        spare = total - lengths[stated].sum()
        if not stated.all() and spare >= FEWEST * (~stated).sum():
            lengths[~stated] *= spare / lengths[~stated].sum()
        else:
            lengths *= total / lengths.sum()
    return np.diff(np.ceil(lengths.cumsum() - 1e-6), prepend=0).clip(FEWEST).astype(int).tolist()
