"""Training the flow model as MotionMix does, and to honour known frames, bones and waypoints.

Noisy captures teach only above the pivot, where their faults are drowned. Below it no words are read, so
every clean capture teaches, with or without a caption.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn

from ...core.arrays import Bools, Floats
from ...motion.flow.known import Known
from ...motion.flow.network import PIVOT, FlowNetwork, Hints
from ...motion.layout import Layout
from ...motion.momask.quantiser import FRAMES_PER_TOKEN
from ...runtime.device import device
from ..loop import Schedule, fit
from .batches import BATCH, Batch, Groups, Tokens

LEVELS = (0.4, 1.2)  # the mean and the spread of the noise level's logit
PURE_NOISE = 0.06  # of the levels are 1, where sampling begins
EDITS = 0.42  # of a batch have something known
SILENT, SILENT_EDITS = 0.1, 0.55  # lose their words
TASKS = {"gap": 0.34, "start": 0.14, "end": 0.04, "keys": 0.2, "bones": 0.14, "path": 0.14}


@dataclass(frozen=True)
class Lesson(Batch):
    level: Tensor  # [B]
    edits: Tensor  # the rows of which something is known
    known: Known | None


def train_flow(
    model: FlowNetwork, tokens: Tokens, steps: int, vigour: float, checkpoint: Path, mix: bool = True
) -> None:
    """Without `mix` it learns only from clean captioned motion, with its words at every noise level."""
    corpus, examples = tokens.corpus, tokens.examples
    faults = np.concatenate([[0], np.cumsum(corpus.noisy | corpus.breaks)])
    noisy = faults[examples.starts + examples.frames - 1] > faults[examples.starts]
    among = tokens.anywhere[~corpus.noisy[tokens.anywhere]]
    drawn = examples if mix else examples.without(noisy)

    def losses(groups: nn.Module, random: np.random.Generator) -> dict[str, Tensor]:
        rows, (edit, silent, roam, pure) = drawn.draw(random, BATCH), random.random((4, BATCH))
        levels, edits = np.where(pure < PURE_NOISE, 1, expit(random.normal(*LEVELS, BATCH))), edit < EDITS
        fine = mix & (levels < PIVOT)
        blank = fine | (silent < np.where(edits, SILENT_EDITS, SILENT))
        roaming = mix & blank & ((roam < 0.5) | noisy[rows])
        batches = tokens.batches(random, rows, blank, roaming, among)
        return groups([_lesson(tokens, own, levels, edits, random) for own in batches])

    def errors(network: FlowNetwork, lesson: Batch) -> tuple[Tensor, Tensor]:
        assert isinstance(lesson, Lesson)
        clean, level = network.standard(lesson.latents), lesson.level[:, None, None]
        noise, hints = torch.randn_like(clean), _hints(network, tokens, lesson)
        velocity = network(clean.lerp(noise, level), lesson.level, lesson.valid, lesson.text, hints)
        counted = lesson.valid if hints is None else lesson.valid & ~hints.settled
        return (velocity - noise + clean)[counted].square().mean(-1), counted

    fit(Groups(model, errors), losses, Schedule(steps, 1.5e-3 * vigour, 0.05, muon="layers"), checkpoint)


def _lesson(
    tokens: Tokens, batch: Batch, levels: Floats, edits: Bools, random: np.random.Generator
) -> Lesson:
    corpus, known = tokens.corpus, None
    [rows] = edits[batch.members].nonzero()
    if len(rows):
        time = np.arange(batch.valid.shape[1] * FRAMES_PER_TOKEN)
        frames = (batch.starts[rows, None] + time).clip(max=len(corpus.features) - 1)
        features = torch.from_numpy(corpus.features[frames]).to(device()).float()
        order, signs = (torch.from_numpy(own).to(device()) for own in corpus.layout.mirror)
        [mirrored] = batch.mirrored[rows].nonzero()
        features[mirrored] = features[mirrored][..., order] * signs
        lengths = batch.valid.sum(1).cpu().numpy()[rows] * FRAMES_PER_TOKEN
        tasks = [_task(corpus.layout, length, len(time), random) for length in lengths]
        known = Known(
            features, *(torch.from_numpy(np.stack(own)).to(device()) for own in zip(*tasks, strict=True))
        )
    level = torch.from_numpy(levels[batch.members]).to(device(), torch.float32)
    return Lesson(**vars(batch), level=level, edits=torch.from_numpy(rows).to(device()), known=known)


def _hints(network: FlowNetwork, tokens: Tokens, lesson: Lesson) -> Hints | None:
    """Rows of which nothing is known get zeros."""
    if lesson.known is None:
        return None
    body = None if lesson.text.body is None else lesson.text.body[lesson.edits]
    hints = network.hints(lesson.known, tokens.corpus.layout, tokens.autoencoder, body)
    rows = len(lesson.valid)
    return Hints(
        *(own.new_zeros(rows, *own.shape[1:]).index_put((lesson.edits,), own) for own in vars(hints).values())
    )


def _task(layout: Layout, length: int, padded: int, random: np.random.Generator) -> tuple[Bools, ...]:
    """The frames, columns, waypoints and looseness of one edit that an artist might ask for."""
    task, time = random.choice(list(TASKS), p=list(TASKS.values())), np.arange(padded)
    columns, valid = np.zeros(layout.width, bool), time < length

    def gap() -> Bools:
        size = min(int(6 * 11 ** random.random()), length - 2)
        first = random.integers(1, length - size)
        return (time < first) | (time >= first + size)

    def spaced(least: int, most: int) -> Bools:
        marks = np.cumsum(random.integers(least, most + 1, length))
        return np.isin(time, [0, *marks, *[length - 1] * (random.random() < 0.8)])

    lead = random.integers(1, max(min(length // 2, 40), 2))
    if task == "bones":
        frames = gap() & (random.random() < 0.4)
        share, carried = random.uniform(0.3, 0.9), random.random() < 0.85
        for chain, own in layout.chains.items():
            columns |= own & (carried if chain == "Hips" else random.random() < share)
        waypoints = frames | carried
    elif task == "path":
        frames = (time < lead) & (random.random() < 0.4)
        waypoints = frames | spaced(10, 24)
    else:
        ends = {"start": time < lead, "end": time >= length - lead}
        frames = waypoints = (
            gap() if task == "gap" else spaced(5, random.integers(10, 90)) if task == "keys" else ends[task]
        )
    return (
        frames & valid,
        columns,
        waypoints & valid,
        np.array(task in ("gap", "keys") and random.random() < 0.3),
    )
