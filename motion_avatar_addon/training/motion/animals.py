"""The stages of `motion-avatar train animals`, on a data set that ZooGen made."""

from collections import Counter
from pathlib import Path

import numpy as np

from ...core.errors import MotionAvatarError
from ...motion.animal.body import described
from ...motion.animal.features import ANIMAL
from ...motion.momask.small import SmallMoMask
from ...runtime.store import shipped_models
from ..zoogen.dataset import Zoo
from .corpus import Corpus
from .examples import MOST_FRAMES, Examples
from .stages import scaled, train_momask

STEPS = {"autoencoder": 6000, "length": 600, "masked": 9000, "residual": 6000, "evaluator": 1200}
TUNING_STEPS = {"length": 200, "masked": 1200, "residual": 800}
EVENING = 0.3  # a body plan's share of training is its share of the clips to the power of 1 less this


def train_animals(zoo: Zoo, run: Path, out: Path, scale: float = 1.0, tune: Path | None = None) -> None:
    """Train a new model on the trunks of the human one, or go on from the animal model in `tune`."""
    start = SmallMoMask.load(tune or shipped_models() / "human-motion")
    train_momask(*lessons(zoo), scaled(TUNING_STEPS if tune else STEPS, scale), run, out, start)


def lessons(zoo: Zoo) -> tuple[Corpus, Examples]:
    """The training split as the trainers read it: a run of frames for each clip, a row for each caption."""
    clips = [clip for clip in zoo.clips if clip.split == "train"]
    if not clips:
        raise MotionAvatarError("The data set has no training clips.")
    frames = np.array([clip.frames for clip in clips])
    breaks = np.zeros(frames.sum(), bool)
    breaks[frames.cumsum() - 1] = True
    features = np.concatenate([zoo.motion(clip) for clip in clips])
    bodies = described(zoo.body_vectors[[clip.body for clip in clips]], [clip.species for clip in clips])
    corpus = Corpus(features, breaks, np.ones_like(breaks), (), ANIMAL, bodies)

    counts = np.array([len(clip.captions) for clip in clips])
    texts, captions = np.unique([text for clip in clips for text in clip.captions], return_inverse=True)
    crowd = Counter(clip.body_plan for clip in clips)
    odds = np.array([crowd[clip.body_plan] ** -EVENING for clip in clips]) / counts
    starts, frames, odds = (own.repeat(counts) for own in (frames.cumsum() - frames, frames, odds))
    unmirrored = np.zeros(len(starts), bool)  # the data set holds both sides already
    return corpus, Examples(
        starts, frames.clip(max=MOST_FRAMES), unmirrored, captions, odds / odds.sum(), texts.tolist()
    )
