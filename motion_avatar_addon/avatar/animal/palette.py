"""A row's colours by name, and the gradients that its `paint` spells with them."""

import numpy as np

from ...core.arrays import Floats
from ..paint import rgb
from .figure import Row

_CRISP = 0.012


def colour(row: Row, name: str) -> Floats:
    """A name in the row's `colours`, or a plain colour. "coat*0.8" is darker, and "coat+0.3" nearer white."""
    if "*" in name:
        base, _, factor = name.rpartition("*")
        return np.minimum(colour(row, base) * float(factor), 1)
    if "+" in name:
        base, _, share = name.rpartition("+")
        return colour(row, base) * (1 - float(share)) + 0.97 * float(share)
    return colour(row, row["colours"][name]) if name in row["colours"] else rgb(name)


def gradient(row: Row, region: str, along: Floats) -> Floats:
    """Colours [3, N] along a region. "coat .7 white" changes at 0.7, and "coat .2~.8 white" fades."""
    words = row["paint"].get(region, region).split()
    result = np.repeat(colour(row, words[0])[:, None], len(along), axis=1)
    for place, name in zip(words[1::2], words[2::2], strict=True):
        start, _, end = place.partition("~")
        low, high = float(start) - _CRISP, float(end or start) + _CRISP
        share = np.clip((along - low) / (high - low), 0, 1)
        result += (colour(row, name)[:, None] - result) * share
    return result
