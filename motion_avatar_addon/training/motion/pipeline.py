"""The stages of `motion-avatar train motion` and `evaluate motion`. Each resumes from the run folder."""

from pathlib import Path

from ...core.errors import MotionAvatarError
from ...motion.features import HUMAN
from ...motion.model import model_for
from .corpus import Corpus, joined, pack, pack_games
from .evaluator import train_evaluator
from .examples import gather
from .phrasing import human_lessons, read_artists
from .scoring import Scores, score_motion
from .stages import scaled, train_model

STEPS = {
    "autoencoder": 5000,
    "length": 800,
    "masked": 15000,
    "residual": 9600,
    "flow": 13000,
    "describer": 1600,
}
TUNING_STEPS = {
    "autoencoder": 1100,
    "length": 400,
    "masked": 1500,
    "residual": 900,
    "flow": 2000,
}
EVALUATOR_STEPS = 1500


def load_corpus(
    run: Path, bvh_folder: Path | None, captions: Path | None, games: Path | None = None
) -> Corpus:
    """The run's packed corpus, which is made the first time. `games` holds characters with game clips."""
    path = run / "corpus.safetensors"
    if not path.exists():
        if bvh_folder is None or captions is None:
            raise MotionAvatarError(f"{run} holds no packed motion yet: give --bvh and --captions.")
        extra = _games(games) if games else []
        joined([pack(bvh_folder, captions), *extra]).save(path)
    return Corpus.load(path)


def _games(folder: Path) -> list[Corpus]:
    from ...scene.characters import read_character  # only this needs Blender

    paths = sorted(path for path in folder.glob("*") if path.suffix.lower() in (".fbx", ".glb", ".gltf"))
    if not (parts := pack_games(map(read_character, paths))):
        raise MotionAvatarError(f"{folder} holds no character with a clip that games.toml names.")
    return parts


def train_motion(
    corpus: Corpus,
    run: Path,
    out: Path,
    scale: float = 1.0,
    start: Path | None = None,
    mix: bool = True,
    games: Path | None = None,
) -> None:
    """Write the weight files to `out`. `scale` multiplies every stage's steps."""
    steps = scaled(TUNING_STEPS if start else STEPS, scale)
    examples = gather(corpus)
    phrased = (
        [] if start else human_lessons(corpus, examples, read_artists(games, people=True) if games else ())
    )
    train_model(corpus, examples, steps, run, out, model_for(HUMAN, start) if start else None, mix, phrased)


def evaluate_motion(corpus: Corpus, run: Path, weights: Path, scale: float = 1.0) -> dict[str, Scores]:
    if sum(segment.split == "test" and not segment.terse for segment in corpus.segments) < 2:
        raise MotionAvatarError('There is nothing to score: give some captions the split "test".')
    model, steps = model_for(HUMAN, weights), max(round(EVALUATOR_STEPS * scale), 1)
    evaluator = train_evaluator(corpus, gather(corpus, {"sentences": 1.0}), steps, run / "evaluator.pt")
    return score_motion(corpus, evaluator, model)
