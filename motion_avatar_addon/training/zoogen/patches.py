"""New motion from one clip without training, after GenMM (Li et al., SIGGRAPH 2023).

From coarse to fine, every window of a guess is replaced by the clip's nearest, and overlaps are averaged.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...core.arrays import Floats

WINDOW = 7  # frames
PYRAMID_FACTOR = 0.75
COARSEST_WINDOWS = 2.5  # the clip's length at the coarsest level
PASSES = 2
COMPLETENESS = 0.01  # the smaller, the more a window is favoured that nothing else is near


def recombine(example: Floats, frames: int, random: np.random.Generator, noise: float = 1.0) -> Floats:
    """[frames, n] made of the windows of `example` [T, n], whose columns are on one scale.

    It starts and ends as the example does.
    """
    shrink = min(COARSEST_WINDOWS * WINDOW / min(len(example), frames), 1.0)
    levels = int(np.log(shrink) / np.log(PYRAMID_FACTOR))
    guess = None
    for scale in PYRAMID_FACTOR ** np.arange(levels, -1, -1.0):
        keys = _windows(_stretched(example, round(len(example) * scale)))
        guess = _stretched(example if guess is None else guess, round(frames * scale))
        if scale == PYRAMID_FACTOR**levels:
            guess = guess + noise * 3 * example.std(0) * random.standard_normal(guess.shape)
        for _ in range(PASSES):
            guess = _matched(guess, keys)
    assert guess is not None
    return guess


def _matched(guess: Floats, keys: Floats) -> Floats:
    queries = _windows(guess)
    flat_queries, flat_keys = queries.reshape(len(queries), -1), keys.reshape(len(keys), -1)
    distances = (flat_queries**2).sum(1)[:, None] + (flat_keys**2).sum(1) - 2 * flat_queries @ flat_keys.T
    distances = distances.clip(0) / flat_keys.shape[1]
    nearest = (distances / (COMPLETENESS + distances.min(0))).argmin(1)
    nearest[[0, -1]] = 0, len(keys) - 1
    total, votes = np.zeros_like(guess), np.zeros((len(guess), 1))
    for offset in range(WINDOW):
        total[offset : offset + len(nearest)] += keys[nearest, offset]
        votes[offset : offset + len(nearest)] += 1
    return total / votes


def _windows(frames: Floats) -> Floats:
    """[windows, WINDOW, n]"""
    return sliding_window_view(frames, WINDOW, axis=0).swapaxes(1, 2)


def _stretched(frames: Floats, length: int) -> Floats:
    times = np.linspace(0, len(frames) - 1, length)
    before = times.astype(int).clip(max=len(frames) - 2)
    share = (times - before)[:, None]
    return frames[before] * (1 - share) + frames[before + 1] * share
