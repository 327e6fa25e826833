"""Train the rigger: long on built-in bodies, then shortly with artists' characters mixed in.

The short stage is repeated without each fold of packs, so that every character can be scored by a
network that never saw its pack.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from ...rigging.network import Config, Rigger
from ...rigging.opinion import WEIGHTS
from ...runtime.weights import save_weights
from ..loop import Schedule, fit
from .artists import artist_figure, read_creatures, read_index
from .builtin import random_animal, random_person
from .examples import SHARES, Examples
from .figure import Figure, load_figures, save_figures
from .objective import Objective

BUILT_IN = Schedule(4400, rate=2e-3, weight_decay=0.03, muon="block")
MIXED = replace(BUILT_IN, steps=2000, rate=1e-3, warm_up=40, seed=1)
PEOPLE, ANIMALS = 220, 1400
FOLDS = 3


def train_rigger(creatures: Path, work: Path, output: Path, share: float = 1.0) -> None:
    """Write the weights into `output`, and those for scoring into `work`, from which a killed run resumes.

    `creatures` is a folder of rigged characters with an index.json. `share` scales the steps and the bodies.
    """
    packed = work / "figures.npz"
    if not packed.exists():
        artists = filter(None, map(artist_figure, read_creatures(creatures)))
        save_figures([*artists, *built_in_figures(share, np.random.default_rng(0))], packed)
    figures = load_figures(packed)

    def trained(start: Rigger, schedule: Schedule, name: str, without: Iterable[str]) -> Rigger:
        network, hidden = deepcopy(start), set(without)
        examples = Examples([figure for figure in figures if figure.pack not in hidden])
        schedule = replace(schedule, steps=max(1, round(share * schedule.steps)))
        fit(Objective(network), lambda model, random: model(examples, random), schedule, work / f"{name}.pt")
        return network

    torch.manual_seed(0)
    folds = split_packs([row["pack"] for row in read_index(creatures)])
    base = trained(Rigger(Config()), BUILT_IN, "built-in", (pack for fold in folds for pack in fold))
    save_weights(trained(base, MIXED, "all", ()), output / WEIGHTS)
    for number, fold in enumerate(folds):
        save_weights(trained(base, MIXED, f"fold{number}", fold), work / f"fold{number}.safetensors")


def built_in_figures(share: float, random: np.random.Generator) -> list[Figure]:
    counts = {plan: share * ANIMALS * part for plan, part in (SHARES | {"biped": 0.06}).items()}
    animals = [random_animal(plan, random) for plan, count in counts.items() for _ in range(int(count) + 1)]
    return animals + [random_person(random) for _ in range(int(share * PEOPLE) + 1)]


def split_packs(packs: Sequence[str]) -> list[list[str]]:
    """Folds of whole packs with about as many characters each; `packs` has one entry a character."""
    sizes = Counter(packs)
    folds: list[list[str]] = [[] for _ in range(FOLDS)]
    for pack, _ in sizes.most_common():
        min(folds, key=lambda fold: sum(sizes[name] for name in fold)).append(pack)
    return folds
