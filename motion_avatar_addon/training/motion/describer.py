"""Training the describer on the frozen autoencoder's latents, and scoring its descriptions."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, one_hot

from ...core.arrays import Floats
from ...motion.animal.features import ANIMAL
from ...motion.describer.describing import Description, describe_with
from ...motion.describer.network import Describer, DescriberConfig, unrolled
from ...motion.describer.phrases import LIMB_SIDES, lineage, phrases_for
from ...motion.editing import rate_columns
from ...motion.features import HUMAN
from ...motion.layout import Layout
from ...motion.momask.autoencoder import Autoencoder
from ...motion.momask.quantiser import FRAMES_PER_TOKEN
from ...runtime.device import device, fast_products
from ..loop import Schedule, fit
from ..zoogen.dataset import Zoo
from .corpus import OTHER_SIDE, Corpus
from .phrasing import MOST_PHRASES, Lesson, said_of_person, zoo_lesson
from .scoring import Scores

BATCH, GROUPS = 96, 4  # a batch runs as groups of like length, to save padding
TEMPO, SWING = 0.22, 0.15  # standard deviations of their logarithms
IN_PLACE, RESTYLED = 0.25, 0.7  # shares of the lessons
LATENT_NOISE = 0.15  # of their spread
STANCES = 400
MOST_TESTED = 250  # of each group of the animals' clips
LENIENCE = 0.5  # 1 asks that some tokens show a phrase, and 0 that all do


def train_describer(
    lessons: Sequence[Lesson], autoencoder: Autoencoder, steps: int, checkpoint: Path
) -> Describer:
    layout, keys = _layout(autoencoder), list(phrases_for(_layout(autoencoder)))
    torch.manual_seed(0)
    model = Describer(DescriberConfig(keys, autoencoder.config.body_plans, autoencoder.config.code_width))
    running_odds, stances = np.cumsum([lesson.weight for lesson in lessons]), _stances(layout, lessons)

    def losses(network: nn.Module, random: np.random.Generator) -> dict[str, Tensor]:
        drawn = np.searchsorted(running_odds, random.random(BATCH) * running_odds[-1])
        batch = [_varied(layout, lessons[row], stances, random) for row in drawn]
        batch.sort(key=lambda lesson: len(lesson.features))
        groups = [batch[first : first + BATCH // GROUPS] for first in range(0, BATCH, BATCH // GROUPS)]
        phrases, sides = zip(*(_errors(network, autoencoder, keys, group) for group in groups), strict=True)
        return {"phrases": torch.stack(phrases).mean(), "sides": torch.stack(sides).mean()}

    fit(model, losses, Schedule(steps, rate=3e-3, weight_decay=0.1, muon="blocks"), checkpoint)
    return model


def _layout(autoencoder: Autoencoder) -> Layout:
    return ANIMAL if autoencoder.config.body_plans else HUMAN


def _stances(layout: Layout, lessons: Sequence[Lesson]) -> dict[int, list[Floats]]:
    """How some bodies of each plan hold themselves when idle."""
    idle = [lesson for lesson in lessons if lesson.keys == ("idle",)]
    weights, stances = np.array([lesson.weight for lesson in idle]), defaultdict(list)
    posed = ~rate_columns(layout) & ~layout.mask(["contacts"])
    for row in np.random.default_rng(0).choice(len(idle), STANCES, p=weights / weights.sum()) if idle else ():
        stances[idle[row].plan].append(idle[row].features.mean(0, dtype=np.float32) * posed)
    return stances


def _varied(
    layout: Layout, lesson: Lesson, stances: dict[int, list[Floats]], random: np.random.Generator
) -> Lesson:
    """As another artist might have keyed it: at another tempo, wider, in another stance, or in place."""
    source = torch.from_numpy(np.array(lesson.features)).float().numpy()  # numpy widens halves slowly
    tempo, swing = np.exp(random.normal(0, (TEMPO, SWING))).tolist()
    times = np.linspace(0, len(source) - 1, max(round(len(source) / tempo), 2), dtype=np.float32)
    before, after = source[times.astype(int)], source[np.ceil(times).astype(int)]
    features, rates = before + (times % 1)[:, None] * (after - before), rate_columns(layout)
    offset = features.mean(0) * (1 - swing) * ~rates
    if (own := stances.get(lesson.plan)) and random.random() < RESTYLED:
        first, second = random.integers(len(own), size=2)
        offset += random.random() * (own[first] - own[second])
    features = features * np.where(rates, tempo, swing).astype(np.float32) + offset
    if random.random() < IN_PLACE:
        features[:, layout.mask(["step", "climb"])] = 0
        if layout is ANIMAL:  # flight is keyed near the ground
            height = features[:, layout.columns["height"]]
            height -= random.uniform(0.5, 1) * max(height.min(), 0)
    features = unrolled(layout, features)
    start, cut = random.integers(len(features) // 8 + 1, size=2)
    features = features[start : len(features) - cut]
    if random.random() < 0.5:
        return Lesson(
            layout.mirrored(features), lesson.keys, OTHER_SIDE.get(lesson.side, lesson.side), lesson.plan
        )
    return Lesson(features, lesson.keys, lesson.side, lesson.plan)


def _errors(
    network: nn.Module, autoencoder: Autoencoder, keys: list[str], group: list[Lesson]
) -> tuple[Tensor, Tensor]:
    """Captions do not say when things happen, so each phrase is sought around its place in their order."""
    lengths = torch.tensor([-(-len(own.features) // FRAMES_PER_TOKEN) for own in group], device=device())
    time = torch.arange(int(lengths.max()) + 1, device=device())
    frames = np.arange(len(time) * FRAMES_PER_TOKEN)
    features = np.stack([own.features.take(frames, 0, mode="clip") for own in group])
    valid, body = time < lengths[:, None], _bodies(autoencoder, [own.plan for own in group])
    with torch.no_grad(), fast_products():
        latents = autoencoder.encode(torch.from_numpy(features).to(device()), body)
    phrases, sides = network(latents + LATENT_NOISE * latents.std() * torch.randn_like(latents), valid, body)

    rows = [[*map(keys.index, own.keys), *[-1] * (MOST_PHRASES - len(own.keys))] for own in group]
    wanted = torch.tensor(rows, device=device())
    counts = (wanted >= 0).sum(1, keepdim=True)
    logs = phrases.log_softmax(-1).gather(2, wanted.clamp(0)[:, None].expand(-1, len(time), -1))
    places = ((time + 0.5) / lengths[:, None] * counts)[..., None] - 0.5 - torch.arange(MOST_PHRASES).to(time)
    nearness = (-places.square()).masked_fill(~valid[..., None], -torch.inf).log_softmax(1)
    errors = -(LENIENCE * logs + nearness).logsumexp(1) / LENIENCE

    side = torch.tensor([LIMB_SIDES.index(own.side) if own.side else -1 for own in group], device=device())
    pooled = (sides * valid[..., None]).sum(1) / lengths[:, None]
    side_error = cross_entropy(pooled, side, ignore_index=-1, reduction="none", label_smoothing=0.05)
    return (errors * (wanted >= 0) / counts).sum(1).mean(), 2 * side_error.mean()


def _bodies(autoencoder: Autoencoder, plans: list[int]) -> Tensor | None:
    """The body plan is all of a body that the autoencoder and the describer read."""
    count = autoencoder.config.body_plans
    return one_hot(torch.tensor(plans), count).float().to(device()) if count else None


def described(model: Describer, autoencoder: Autoencoder, lesson: Lesson, species: str = "") -> Description:
    return describe_with(model, lesson.features, autoencoder, _bodies(autoencoder, [lesson.plan]), species)


def score_people(
    corpus: Corpus, model: Describer, autoencoder: Autoencoder, split: str = "test"
) -> dict[str, Scores]:
    """Against the split's sentences, beside a training sentence at random and the most common one."""
    tested, known = (
        [s for s in corpus.segments if s.split == own and not s.terse] for own in (split, "train")
    )
    said = [describe_with(model, corpus.features[own.start : own.stop], autoencoder) for own in tested]
    truths = [[key for text in own.captions for key in said_of_person(text)[0]] for own in tested]
    pool = [(text, said_of_person(text)[0]) for own in known for text in own.captions]
    ours = [(own.sentence, own.keys) for own in said]
    return _table(HUMAN, ours, pool, [own.captions for own in tested], truths)


def score_animals(
    zoo: Zoo, model: Describer, autoencoder: Autoencoder, split: str = "test"
) -> dict[str, Scores]:
    """The same, for artists' clips and synthetic ones. Captions have no subject, so ours loses its own."""
    pool = [(text, clip.actions) for clip in zoo.clips if clip.split == "train" for text in clip.captions]
    table: dict[str, Scores] = {}
    for group, artist in (("from artists", True), ("synthetic", False)):
        own = [clip for clip in zoo.clips if clip.split == split and clip.artist == artist]
        if tested := [own[row] for row in np.random.default_rng(0).permutation(len(own))[:MOST_TESTED]]:
            said = [described(model, autoencoder, zoo_lesson(zoo, clip), clip.species) for clip in tested]
            ours = [
                (own.sentence.partition(f" {c.species} ")[2], own.keys)
                for own, c in zip(said, tested, strict=True)
            ]
            rows = _table(ANIMAL, ours, pool, [c.captions for c in tested], [c.actions for c in tested])
            table |= {f"{group} ({len(tested)}), {name}": row for name, row in rows.items()}
    return table


def agrees(layout: Layout, said: Sequence[str], truth: Sequence[str]) -> float:
    """The share of the phrases said that are true ones, or lie above or under one in the tree."""
    phrases = phrases_for(layout)
    right = [any(a in lineage(phrases, b) or b in lineage(phrases, a) for b in truth) for a in said]
    return sum(right) / max(len(right), 1)


Said = tuple[str, Sequence[str]]  # a sentence, and the keys of its phrases


def _table(
    layout: Layout,
    ours: Sequence[Said],
    pool: Sequence[Said],
    references: Sequence[Sequence[str]],
    truths: Sequence[Sequence[str]],
) -> dict[str, Scores]:
    from sacrebleu import BLEU, CHRF

    def plain(text: str) -> str:
        return text.lower().strip(". ")

    most = max(map(len, references))
    streams: Any = [
        [plain(own[place]) if place < len(own) else None for own in references] for place in range(most)
    ]
    metrics: dict[str, Any] = {
        f"BLEU-{order}": BLEU(max_ngram_order=order, references=streams) for order in (1, 4)
    }
    metrics["chrF"] = CHRF(references=streams)
    common = Counter((plain(text), tuple(keys)) for text, keys in pool).most_common(1)[0][0]
    rows = {
        "describer": ours,
        "random caption": [pool[row] for row in np.random.default_rng(0).integers(len(pool), size=len(ours))],
        "most common caption": [common] * len(ours),
    }
    return {
        name: {
            **{
                title: own.corpus_score([plain(text) for text, _ in row], None).score
                for title, own in metrics.items()
            },
            "right action": float(
                np.mean([agrees(layout, k, t) for (_, k), t in zip(row, truths, strict=True) if t])
            ),
        }
        for name, row in rows.items()
    }
