"""Whose motion it is, as the animal model reads that."""

from collections.abc import Sequence

import numpy as np

from ...core.arrays import Floats
from ..text import encode_text

SPECIES_SCALE = 0.25  # so that the name's many numbers do not drown the proportions


def described(vectors: Floats, species: Sequence[str | None]) -> Floats:
    """Body vectors [N, n], each followed by the text encoder's vector for its species, or by zeros."""
    names = sorted({name or "" for name in species})
    meanings = encode_text(names).sentence.float().cpu().numpy() * SPECIES_SCALE
    meanings *= np.array([bool(name) for name in names])[:, None]
    return np.concatenate(
        [vectors, meanings[[names.index(name or "") for name in species]]], 1, dtype=np.float32
    )
