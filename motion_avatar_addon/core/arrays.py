"""Array aliases and the axes of the project's convention."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

LEFT = np.array([1.0, 0.0, 0.0])
FORWARD = np.array([0.0, -1.0, 0.0])
UP = np.array([0.0, 0.0, 1.0])


def unit(vectors: Floats) -> Floats:
    """Scale vectors along the last axis to length 1; zero stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def ramp(values: Floats | Ints, start: Floats | float = 0.0, end: Floats | float = 1.0) -> Floats:
    """A smooth step from 0 at `start` to 1 at `end`, which may be the smaller."""
    along = np.clip((values - start) / (end - start), 0, 1)
    return along * along * (3 - 2 * along)


def spans(mask: Bools) -> list[slice]:
    """The runs of true values."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return [slice(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]
