"""An animal as the generator sees it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from ...core.arrays import Floats
from ...core.skeleton import Skeleton
from ...core.vocabulary import METRES
from ...runtime.device import device
from ..model import model_for
from ..performer import Performer
from ..text import encode_text
from .features import ANIMAL, body_vector
from .rules import animal_rules

SPECIES_SCALE = 0.25  # so that the name's many numbers do not drown the proportions
MODEL_METRES = 1.8  # the model moves every animal at the tempo of one this large
TEMPO_POWER = 0.25  # nature's is nearer 0.5, which no frame rate could show for an ant
TEMPOS = (0.6, 1.8)  # the slowest and the fastest


def animal(species: str, skeleton: Skeleton, folder: Path | None = None, method: str = "auto") -> Performer:
    """`skeleton` is a neutral standard one. The name of its body plan stands for an unknown species."""
    body = torch.from_numpy(described(body_vector(species, skeleton)[None], [species])).to(device())
    return Performer(
        model_for(ANIMAL, folder),
        animal_rules(species, skeleton),
        ANIMAL.encode,
        lambda features: ANIMAL.decode(features, skeleton),
        body=body,
        method=method,
        tempo=float(np.clip((MODEL_METRES / METRES.get(species, MODEL_METRES)) ** TEMPO_POWER, *TEMPOS)),
    )


def described(vectors: Floats, species: Sequence[str]) -> Floats:
    """Body vectors [N, n], each followed by the text encoder's vector for its species, or by zeros."""
    names, rows = np.unique(species, return_inverse=True)
    meanings = encode_text(names.tolist()).sentence.float().cpu().numpy() * SPECIES_SCALE
    meanings[~np.isin(names, list(METRES))] = 0
    return np.concatenate([vectors, meanings[rows]], 1, dtype=np.float32)
