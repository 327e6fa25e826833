"""The stages of `motion-avatar train animals` and `evaluate animals`, on a data set that ZooGen made."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy.spatial.distance import cdist

from ...core.arrays import Floats
from ...core.errors import MotionAvatarError
from ...motion.animal.features import ANIMAL
from ...motion.animal.performer import described
from ...motion.features import HUMAN
from ...motion.model import model_for
from ...motion.momask.quantiser import FRAMES_PER_TOKEN
from ...motion.text import encode_text
from ...runtime.device import device
from ..zoogen.dataset import Zoo, ZooClip
from .corpus import Corpus
from .evaluator import train_evaluator
from .examples import MOST_FRAMES, Examples
from .phrasing import animal_lessons, read_artists
from .scoring import WAYS, Scores, embed, generate, r_precision, scores
from .stages import scaled, train_model

STEPS = {
    "autoencoder": 5500,
    "length": 600,
    "masked": 6000,
    "residual": 3200,
    "flow": 7000,
    "describer": 900,
}
EVALUATOR_STEPS = 1200
TUNING_STEPS = {"length": 200, "masked": 1200, "residual": 800, "flow": 1200}
EVENING = 0.3  # a body plan's share of training is its share of the clips to the power of 1 less this


def train_animals(zoo: Zoo, run: Path, out: Path, scale: float = 1.0, games: Path | None = None) -> None:
    """A new model, whose transformers start from the trunks of the human one."""
    phrased = animal_lessons(zoo, read_artists(games, people=False) if games else ())
    train_model(*lessons(zoo), scaled(STEPS, scale), run, out, model_for(HUMAN), phrased=phrased)


def tune_animals(own: Zoo, others: Zoo, start: Path, run: Path, out: Path, scale: float = 1.0) -> None:
    """Teach the model in `start` an artist's clips. Half of each batch is `others`, lest it forget."""
    taught = {(clip.species, clip.actions[0]) for clip in own.clips}
    rest = [c for c in others.clips if taught.isdisjoint((c.species, action) for action in c.actions)]
    everything = replace(own, clips=tuple(replace(clip, split="train") for clip in own.clips))
    material = lessons(everything, replace(others, clips=tuple(rest)))
    train_model(*material, scaled(TUNING_STEPS, scale), run, out, model_for(ANIMAL, start))


def evaluate_animals(zoo: Zoo, run: Path, weights: Path, scale: float = 1.0) -> dict[str, Scores]:
    """One unranked sample for each test clip. Distractors have its body plan and another label."""
    clips = [clip for clip in zoo.clips if clip.split == "test"]
    if len(clips) < 2:
        raise MotionAvatarError("The data set has too few test clips to score.")
    model, random = model_for(ANIMAL, weights), np.random.default_rng(0)
    evaluator = train_evaluator(*lessons(zoo), max(round(EVALUATOR_STEPS * scale), 1), run / "evaluator.pt")
    text = encode_text([str(random.choice(clip.captions)) for clip in clips])
    text = replace(text, body=torch.from_numpy(_bodies(zoo, clips)).to(device()))
    real = [np.array(zoo.motion(clip)[:MOST_FRAMES]) for clip in clips]

    def reposed(row: int, features: Floats) -> Floats:
        return ANIMAL.encode(ANIMAL.decode(features, zoo.skeleton(clips[row])))

    lengths = np.array([len(motion) // FRAMES_PER_TOKEN for motion in real])
    spaces = {
        "real": embed(evaluator, real),
        **{way: embed(evaluator, generate(model, way, text, lengths, reposed)) for way in WAYS},
    }
    with torch.no_grad():
        wanted = evaluator.embed_text(text[:]).cpu().numpy()
    plans, species, labels = np.array([(clip.body_plan, clip.species, clip.label) for clip in clips]).T
    hits = {name: np.zeros((len(clips), 3)) for name in spaces}
    for name, space in spaces.items():
        for own in (plans == plan for plan in set(plans)):
            hits[name][own] = r_precision(cdist(space[own], wanted[own]), labels[own])

    artist = np.array([clip.artist for clip in clips])
    groups = {"all": artist | True, "from artists": artist, "synthetic": ~artist}
    groups |= {f"plan {plan}": plans == plan for plan in sorted(set(plans))}
    groups |= {name: species == name for name in sorted(set(species))}
    return {
        f"{group} ({own.sum()}), {name}": scores(
            hits[name][own], wanted[own], space[own], spaces["real"][own]
        )
        for group, own in groups.items()
        if own.sum() > 1
        for name, space in spaces.items()
    }


def lessons(*zoos: Zoo) -> tuple[Corpus, Examples]:
    """The training splits for the trainers: a run of frames for each clip, a row for each caption."""
    parts = [(zoo, [clip for clip in zoo.clips if clip.split == "train"]) for zoo in zoos]
    if not all(own for _, own in parts):
        raise MotionAvatarError("The data set has no training clips.")
    clips = [clip for _, own in parts for clip in own]
    frames = np.array([clip.frames for clip in clips])
    breaks = np.zeros(frames.sum(), bool)
    breaks[frames.cumsum() - 1] = True
    features = np.concatenate([zoo.motion(clip) for zoo, own in parts for clip in own])
    bodies = np.concatenate([_bodies(zoo, own) for zoo, own in parts])
    corpus = Corpus(features, breaks, np.ones_like(breaks), np.zeros_like(breaks), (), ANIMAL, bodies)

    counts = np.array([len(clip.captions) for clip in clips])
    texts, captions = np.unique([text for clip in clips for text in clip.captions], return_inverse=True)
    odds = np.concatenate([_shares(own) for _, own in parts]) / counts
    starts, frames, odds = (own.repeat(counts) for own in (frames.cumsum() - frames, frames, odds))
    unmirrored = np.zeros(len(starts), bool)  # the data set holds both sides already
    return corpus, Examples(
        starts, frames.clip(max=MOST_FRAMES), unmirrored, captions, odds / odds.sum(), texts.tolist()
    )


def _shares(clips: list[ZooClip]) -> Floats:
    crowd = Counter(clip.body_plan for clip in clips)
    shares = np.array([crowd[clip.body_plan] ** -EVENING for clip in clips])
    return shares / shares.sum()


def _bodies(zoo: Zoo, clips: list[ZooClip]) -> Floats:
    return described(zoo.body_vectors[[clip.body for clip in clips]], [clip.species for clip in clips])
