"""The stages of `motion-avatar train motion` and `evaluate motion`. Each resumes from the run folder."""

from pathlib import Path

from ...core.errors import MotionAvatarError
from ...motion.momask.small import SmallMoMask
from .corpus import Corpus, pack
from .evaluator import train_evaluator
from .examples import gather
from .scoring import Scores, score_motion
from .stages import scaled, train_momask

STEPS = {"autoencoder": 5000, "length": 800, "masked": 15000, "residual": 9600, "evaluator": 1500}


def load_corpus(run: Path, bvh_folder: Path | None, captions: Path | None) -> Corpus:
    """The run's packed corpus, which is made the first time."""
    path = run / "corpus.safetensors"
    if not path.exists():
        if bvh_folder is None or captions is None:
            raise MotionAvatarError(f"{run} holds no packed motion yet: give --bvh and --captions.")
        pack(bvh_folder, captions).save(path)
    return Corpus.load(path)


def train_motion(corpus: Corpus, run: Path, out: Path, scale: float = 1.0) -> None:
    """Write the four weight files to `out`. `scale` multiplies every stage's steps."""
    train_momask(corpus, gather(corpus), scaled(STEPS, scale), run, out)


def evaluate_motion(corpus: Corpus, run: Path, weights: Path, scale: float = 1.0) -> dict[str, Scores]:
    if sum(segment.split == "test" and not segment.terse for segment in corpus.segments) < 2:
        raise MotionAvatarError('There is nothing to score: give some captions the split "test".')
    model = SmallMoMask.load(weights)
    sentences, steps = gather(corpus, {"sentences": 1.0}), scaled(STEPS, scale)["evaluator"]
    return score_motion(corpus, train_evaluator(corpus, sentences, steps, run / "evaluator.pt"), model)
