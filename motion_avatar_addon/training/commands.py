"""The commands that make data, train and score. Each imports its libraries only when it runs."""

import argparse
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ..core.errors import MotionAvatarError
from ..runtime.progress import printed
from ..runtime.store import fetch, shipped_models

REHEARSAL_CLIPS = 6000  # synthesised, beside an artist's own
WEIGHTS = {"motion": "human-motion", "animals": "animal-motion", "planner": "planner", "rigger": "rigger"}


def add_training_commands(add_parser: Callable[..., argparse.ArgumentParser]) -> None:
    summary = "make the animal motion data set; run it again to resume"
    command = add_parser("zoogen", help=summary, description=summary)
    command.set_defaults(run=_zoogen)
    command.add_argument("folder", nargs="?", type=Path, help="FBX, GLB or BVH clips of animals")
    command.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER")
    command.add_argument("--clips", type=int, help="how many to make")
    command.add_argument("--seed", type=int, default=0)
    command.add_argument("--no-synthesiser", action="store_true", help="multiply only the folder's own clips")
    command.add_argument("--single-clip", default="patches", help="patches (the default) or sinmdm")
    command.add_argument(
        "--sinmdm-steps", type=int, default=1500, help="for each clip (default: %(default)s)"
    )
    command.add_argument("--describe", type=int, metavar="N", help="also caption N clips from their pictures")
    for name in ("vision", "language"):
        command.add_argument(f"--{name}-model", metavar="NAME", help="for --describe: a hub name or a folder")
    command.add_argument("--workers", type=int, help="processes; by default one for each core")
    command.add_argument("--ray", metavar="ADDRESS", help="run on this Ray cluster")

    summary = "write the planner's model-labelled data set, in the paper's format"
    command = add_parser("avatar-qa", help=summary, description=summary)
    command.set_defaults(run=_avatar_qa)
    command.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER")
    command.add_argument("--items", type=int, default=10_000, help="default: %(default)s")
    command.add_argument("--seed", type=int, default=0)

    for name, run, summary, models in (
        ("train", _train, "train a model; run it again to resume", list(WEIGHTS)),
        ("evaluate", _evaluate, "score a model", ["motion", "animals", "planner"]),
    ):
        command = add_parser(name, help=summary, description=summary)
        command.set_defaults(run=run)
        command.add_argument("kind", nargs="?", choices=models, default="motion", help="motion is people's")
        command.add_argument("--bvh", type=Path, metavar="FOLDER", help="motion: one BVH file a clip")
        command.add_argument("--captions", type=Path, metavar="JSONL", help="motion: the clips' captions")
        command.add_argument("--games", type=Path, metavar="FOLDER", help="characters with game clips")
        command.add_argument(
            "--data", type=Path, metavar="FOLDER", help="animals: zoogen's output; rigger: rigged characters"
        )
        command.add_argument(
            "--run", type=Path, dest="folder", help="checkpoints go here (default: runs/KIND)"
        )
        command.add_argument(
            "--scale", type=float, default=1.0, help="multiplies the number of training steps"
        )
        weights = "where to write (default: RUN/weights)" if name == "train" else "default: the shipped ones"
        command.add_argument("--weights", type=Path, metavar="FOLDER", help=weights)
        if name == "evaluate":
            command.add_argument("--planner", metavar="MODEL", help="to compare with; default: ours untuned")
        else:
            command.add_argument(
                "--clips", type=Path, metavar="FOLDER", help="animals: fine-tune on your own clips"
            )
            command.add_argument("--start", type=Path, metavar="FOLDER", help="weights to go on from")
            command.add_argument("--plain", action="store_true", help="motion: without MotionMix, to compare")


def _avatar_qa(options: argparse.Namespace) -> None:
    from .planner.avatar_qa import write_avatar_qa

    fetch("planner", True, printed())  # for its tokenizer
    print(write_avatar_qa(options.output, options.items, options.seed))


def _zoogen(options: argparse.Namespace) -> None:
    from .zoogen.pipeline import Settings, generate_zoo

    settings = Settings(
        options.clips, options.seed, not options.no_synthesiser, options.single_clip, options.sinmdm_steps
    )
    print(generate_zoo(options.folder, options.output, settings, options.workers, options.ray, printed()))
    if options.describe:
        from .zoogen.describer import describe_zoo

        models = {name: own for name in ("vision_model", "language_model") if (own := getattr(options, name))}
        print(describe_zoo(options.output, options.describe, progress=printed(), **models))


def _train(options: argparse.Namespace) -> None:
    run = _prepare(options)
    weights = options.weights or run / "weights"
    if options.kind == "planner":
        from .planner.trainer import STEPS, train_planner

        train_planner(run, weights, max(round(STEPS * options.scale), 1), options.start)
    elif options.kind == "rigger":
        from .rigger.trainer import train_rigger

        train_rigger(_data(options), run, weights, options.scale)
    elif options.kind == "animals":
        _train_animals(options, run, weights)
    else:
        from .motion.pipeline import load_corpus, train_motion

        corpus = load_corpus(run, options.bvh, options.captions, options.games)
        train_motion(corpus, run, weights, options.scale, options.start, not options.plain, options.games)
    print(f"Wrote {weights}")


def _train_animals(options: argparse.Namespace, run: Path, weights: Path) -> None:
    from .motion.animals import train_animals, tune_animals
    from .zoogen.dataset import load_zoo
    from .zoogen.pipeline import Settings, generate_zoo

    if not options.clips:
        train_animals(load_zoo(_data(options)), run, weights, options.scale, options.games)
        return
    print(generate_zoo(options.clips, run / "own", Settings(synthesiser=False), progress=printed()))
    if not options.data:
        clips = max(round(REHEARSAL_CLIPS * min(options.scale, 1)), 100)
        generate_zoo(None, run / "others", Settings(clips), progress=printed())
    own, others = load_zoo(run / "own"), load_zoo(options.data or run / "others")
    tune_animals(
        own, others, options.start or shipped_models() / WEIGHTS["animals"], run, weights, options.scale
    )


def _evaluate(options: argparse.Namespace) -> None:
    run = _prepare(options)
    weights = options.weights or shipped_models() / WEIGHTS[options.kind]
    if options.kind == "planner":
        from .planner.scoring import score_planners

        _print_table(score_planners(weights, options.planner))
    else:
        _evaluate_motion(options, run, weights)


def _evaluate_motion(options: argparse.Namespace, run: Path, weights: Path) -> None:
    from ..motion.describer.describing import WEIGHTS as DESCRIBER
    from ..motion.describer.describing import load_describer
    from ..motion.model import load_model
    from .motion import animals, describer, pipeline
    from .zoogen.dataset import load_zoo

    data: Any
    if options.kind == "animals":
        data, score_words = load_zoo(_data(options)), partial(describer.score_animals)
        _print_table(animals.evaluate_animals(data, run, weights, options.scale))
    else:
        data = pipeline.load_corpus(run, options.bvh, options.captions, options.games)
        score_words = partial(describer.score_people)
        _print_table(pipeline.evaluate_motion(data, run, weights, options.scale))
    if (weights / DESCRIBER).exists():
        print()
        _print_table(score_words(data, load_describer(weights), load_model(weights).momask.autoencoder))


def _prepare(options: argparse.Namespace) -> Path:
    """Fetch the frozen model that this kind builds on. Returns the run's folder."""
    if options.kind != "rigger":
        fetch("planner" if options.kind == "planner" else "text-encoder", True, printed())
    return options.folder or Path("runs", options.kind)


def _data(options: argparse.Namespace) -> Path:
    if not options.data:
        raise MotionAvatarError(f"Give the {options.kind} data with --data FOLDER.")
    return options.data


def _print_table(table: Mapping[str, Mapping[str, float]]) -> None:
    columns = list(dict.fromkeys(name for row in table.values() for name in row))
    print("| | " + " | ".join(columns) + " |\n|" + " --- |" * (len(columns) + 1))
    for name, row in table.items():
        print(f"| {name} | " + " | ".join(f"{row[c]:z.3f}" if c in row else "" for c in columns) + " |")
