"""The stages of `motion-avatar train motion` and `evaluate motion`. Each resumes from the run folder."""

from pathlib import Path

from ...core.errors import MotionAvatarError
from ...motion.momask.small import SmallMoMask
from ...runtime.weights import save_weights
from .autoencoder import train_autoencoder
from .corpus import Corpus, pack
from .evaluator import train_evaluator
from .examples import gather
from .scoring import Scores, score_motion
from .transformers import Tokens, train_length, train_masked, train_residual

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
    examples = gather(corpus)
    autoencoder = train_autoencoder(corpus, examples, _steps("autoencoder", scale), run / "autoencoder.pt")
    tokens = Tokens(corpus, examples, autoencoder)
    trainers = {"length": train_length, "masked": train_masked, "residual": train_residual}
    trained = {
        name: train(tokens, _steps(name, scale), run / f"{name}.pt") for name, train in trainers.items()
    }
    for name, model in {"autoencoder": autoencoder, **trained}.items():
        save_weights(model, out / f"{name}.safetensors")


def evaluate_motion(corpus: Corpus, run: Path, weights: Path, scale: float = 1.0) -> dict[str, Scores]:
    if sum(segment.split == "test" and not segment.terse for segment in corpus.segments) < 2:
        raise MotionAvatarError('There is nothing to score: give some captions the split "test".')
    model = SmallMoMask.load(weights)
    return score_motion(
        corpus, train_evaluator(corpus, _steps("evaluator", scale), run / "evaluator.pt"), model
    )


def _steps(stage: str, scale: float) -> int:
    return max(round(STEPS[stage] * scale), 1)
