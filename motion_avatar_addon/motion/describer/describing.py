"""A sentence about a motion, and a name for its action."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor

from ...core.arrays import Floats
from ...core.errors import MotionAvatarError
from ...core.skeleton import BODY_PLANS
from ...runtime.device import device
from ...runtime.weights import load_weights
from ..animal.features import ANIMAL
from ..animal.repertoire import kinds_of
from ..features import HUMAN
from ..layout import FPS, Layout
from ..momask.autoencoder import Autoencoder
from ..momask.quantiser import FRAMES_PER_TOKEN
from . import ways
from .network import Describer, DescriberConfig, unrolled
from .phrases import LIMB_SIDES, Phrase, lineage, phrases_for

WEIGHTS = "describer.safetensors"
SURE = 0.4  # the share of a phrase's probability that a narrower one needs
SURE_OF_SIDE = 0.75
CHANGE = 5.0  # the log-likelihood that a change of phrase must gain
DOUBT = 0.03  # added to each probability, so that no single token decides
ONE_THING = 2.5 * FPS  # frames. A clip that is shorter shows one thing
PAUSE = 3 * FPS  # standing idle, or shuffling on the spot, for less is not worth a word
FAINT = 0.6  # a clause is left out if its confidence is under this share of the best one's
UNNAMED = ("idle", "gesture", "turn")  # they name an action only where nothing else does
LOWERED = 0.1  # legs by which the hips sink, unless they were down already
MOST_CLAUSES, MOST_NAMED = 6, 2
MEASURES = {"path": ways.path, "leap": ways.leap, "turn": ways.turn}


@dataclass(frozen=True)
class Description:
    sentence: str  # "a person walks forward, then waves with the right hand"
    name: str  # "Walk and wave"
    confidence: float  # the mean probability of what is said
    keys: tuple[str, ...]  # of its phrases, in order


@dataclass(frozen=True)
class Clause:
    key: str
    says: str
    name: str
    detail: str  # what a name adds if it names nothing else
    frames: int
    confidence: float


def describe(
    features: Floats,
    model_folder: Path,
    autoencoder: Autoencoder,
    body: Tensor | None = None,
    species: str = "",
) -> Description:
    """`features` [T, width] at FPS. `autoencoder` is the folder's. An animal has a `body` [1, n]."""
    return describe_with(load_describer(model_folder), features, autoencoder, body, species)


def load_describer(folder: Path) -> Describer:
    path = folder / WEIGHTS
    return _load(path, path.stat().st_mtime if path.exists() else 0)


@lru_cache(2)
def _load(path: Path, written: float) -> Describer:
    return load_weights(path, lambda config: Describer(DescriberConfig(**config)))


def describe_with(
    model: Describer,
    features: Floats,
    autoencoder: Autoencoder,
    body: Tensor | None = None,
    species: str = "",
) -> Description:
    if not len(features) or not np.isfinite(features).all():
        raise MotionAvatarError("There is no motion to describe: the action has no usable frames.")
    layout, features = HUMAN if body is None else ANIMAL, features.astype(np.float32)
    phrases = phrases_for(layout)
    odds, sides = _read(model, layout, unrolled(layout, features), autoencoder, body)
    within = np.array([[wider in lineage(phrases, key) for wider in phrases] for key in model.config.phrases])
    shares = dict(zip(phrases, (odds @ within).T, strict=True))
    cost = CHANGE if len(features) > ONE_THING else np.inf
    kinds = kinds_of(species) if species and body is not None else ()

    clauses = []
    for key, start, stop in _stretches(phrases, shares, "", 0, len(odds), cost):
        own = features[start * FRAMES_PER_TOKEN : stop * FRAMES_PER_TOKEN]
        side = softmax(sides[start:stop].mean(0))
        confidence = float(shares[key][start:stop].mean())
        clauses += _worded(phrases[key], layout, own, side, kinds, confidence)
    clauses = _pruned(clauses)
    return Description(
        f"{_subject(layout, species)} {', then '.join(clause.says for clause in clauses)}",
        _name(clauses),
        float(np.average([c.confidence for c in clauses], weights=[c.frames for c in clauses])),
        tuple(clause.key for clause in clauses),
    )


@torch.no_grad()
def _read(
    model: Describer, layout: Layout, features: Floats, autoencoder: Autoencoder, body: Tensor | None
) -> tuple[Floats, Floats]:
    """Each token's probabilities of phrases and logits of sides, agreed with its mirror image."""
    tokens = -(-len(features) // FRAMES_PER_TOKEN)
    padded = features[np.arange((tokens + 1) * FRAMES_PER_TOKEN).clip(max=len(features) - 1)]
    both = torch.from_numpy(np.stack([padded, layout.mirrored(padded)])).float().to(device())
    body = None if body is None else body.expand(2, -1)
    valid = (torch.arange(tokens + 1, device=device()) < tokens).expand(2, -1)
    phrases, sides = (own[:, :tokens].cpu() for own in model(autoencoder.encode(both, body), valid, body))
    return phrases.softmax(-1).mean(0).numpy(), ((sides[0] + sides[1][:, [1, 0, 2]]) / 2).numpy()


def _stretches(
    phrases: dict[str, Phrase], shares: dict[str, Floats], wider: str, start: int, stop: int, cost: float
) -> Iterator[tuple[str, int, int]]:
    """The tokens from `start` to `stop` show `wider`. They are divided among the phrases under it."""
    keys = [key for key, phrase in phrases.items() if phrase.under == wider]
    odds = [shares[key][start:stop] for key in keys]
    if wider:
        whole = shares[wider][start:stop]
        keys, odds = [*keys, wider], [*odds, np.maximum(whole - sum(odds), SURE * whole)]
    for choice, first, last in ways.runs(np.log(np.stack(odds, 1) + DOUBT), cost):
        if keys[choice] == wider:
            yield wider, start + first, start + last
        else:
            yield from _stretches(phrases, shares, keys[choice], start + first, start + last, cost)


def _worded(
    phrase: Phrase, layout: Layout, features: Floats, side: Floats, kinds: tuple[str, ...], confidence: float
) -> list[Clause]:
    says, name = next(
        (phrase.of[kind] for kind in kinds if kind in phrase.of), (phrase.says, phrase.name or phrase.key)
    )
    height = features[:, layout.columns["height"].start]
    if phrase.held and height[0] - height.min() < LOWERED:
        says, name = phrase.held
    found = MEASURES[phrase.way](features) if phrase.way else [ways.Way("", "", len(features))]
    if phrase.limb and side.max() > SURE_OF_SIDE:
        which = LIMB_SIDES[side.argmax()]
        words = f"with both {phrase.limb}s" if which == "both" else f"with the {which} {phrase.limb}"
        named = which != "both" and "gesture" not in (phrase.key, phrase.under)
        found = [ways.Way(words, which if named else "", len(features))]
    if layout is ANIMAL:  # animals seldom go any other way
        found = [replace(way, name="") if way.name == "forward" else way for way in found]
    return [
        Clause(phrase.key, f"{says} {way.says}".strip(), name, way.name, way.frames, confidence)
        for way in found
    ]


def _pruned(clauses: list[Clause]) -> list[Clause]:
    """Without pauses, guesses and repeats. Of very many, the longest are kept."""
    pauses = [
        own for own in clauses if own.frames < PAUSE and (own.key == "idle" or ways.STAYING in own.says)
    ]
    clauses = [own for own in clauses if own not in pauses] or clauses
    best = max((own.confidence for own in clauses if own.key != "idle"), default=0)
    clauses = _merged([own for own in clauses if own.confidence >= FAINT * best])
    longest = sorted(range(len(clauses)), key=lambda place: -clauses[place].frames)[:MOST_CLAUSES]
    return _merged([clauses[place] for place in sorted(longest)])


def _merged(clauses: list[Clause]) -> list[Clause]:
    alike = (list(group) for _, group in groupby(clauses, lambda clause: clause.says))
    return [replace(group[0], frames=sum(clause.frames for clause in group)) for group in alike]


def _name(clauses: list[Clause]) -> str:
    """After the one or two things that take longest."""
    clauses = [clause for clause in clauses if clause.key not in UNNAMED] or [max(clauses, key=_worth)]
    frames = {own.name: sum(other.frames for other in clauses if other.name == own.name) for own in clauses}
    longest = sorted(frames, key=lambda name: -frames[name])[:MOST_NAMED]
    name = " and ".join(own.lower() if len(longest) > 1 else own for own in frames if own in longest)
    if len({(clause.name, clause.detail) for clause in clauses}) == 1:
        name = f"{name} {clauses[0].detail}".strip()
    return name[0].upper() + name[1:]


def _worth(clause: Clause) -> tuple[bool, int]:
    return clause.key != "idle", clause.frames


def _subject(layout: Layout, species: str) -> str:
    noun = "person" if layout is HUMAN else "animal" if species in ("", *BODY_PLANS) else species
    noun = species if species in ("bird", "fish") and layout is ANIMAL else noun
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"
