"""The `motion-avatar` command."""

import argparse
import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from .core.errors import MotionAvatarError
from .core.files import check_writable
from .runtime.progress import SILENT, Progress, printed


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        options.run(options)
    except MotionAvatarError as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "motion-avatar", description="From a prompt to a rigged, animated character."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    for name, summary in (
        ("create", "make an animated character from a prompt"),
        ("animate", "animate a character's file, rigging it first if it has no rig"),
        ("rig", "rig a humanoid mesh"),
    ):
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(run=_make, file=None, prompt=None, preview=None)
        if name != "create":
            command.add_argument("file", type=Path, help="FBX, GLB, glTF or OBJ")
        command.add_argument("-o", "--output", type=Path, required=True, help="a .fbx or .glb file")
        command.add_argument("--preset", default="unity", help="unity (the default), unreal or godot")
        if name != "rig":
            command.add_argument("prompt")
            command.add_argument("--seed", type=int, default=0)
            command.add_argument("--seconds", type=float, help="the length; by default the model chooses")
            command.add_argument("--fps", type=_frame_rate, default=30, help="default: 30")
            command.add_argument("--in-place", action="store_true", help="leave out the travel")
            command.add_argument("--preview", type=Path, metavar="GIF")

    command = commands.add_parser("plan", help="print how a prompt is read, as JSON")
    command.add_argument("prompt")
    command.set_defaults(run=_plan)
    commands.add_parser("setup", help="fetch the models and prepare the built-in human").set_defaults(
        run=_set_up
    )

    for name, run, summary in (
        ("train", _train, "train a model; run it again to resume"),
        ("evaluate", _evaluate, "score a model"),
    ):
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(run=run)
        command.add_argument("model", nargs="?", choices=("motion", "planner"), default="motion")
        command.add_argument("--bvh", type=Path, metavar="FOLDER", help="motion: one BVH file a clip")
        command.add_argument("--captions", type=Path, metavar="JSONL", help="motion: the clips' captions")
        command.add_argument(
            "--run", type=Path, dest="folder", help="checkpoints go here (default: runs/MODEL)"
        )
        command.add_argument(
            "--scale", type=float, default=1.0, help="multiplies the number of training steps"
        )
        weights = "where to write (default: RUN/weights)" if name == "train" else "default: the shipped ones"
        command.add_argument("--weights", type=Path, metavar="FOLDER", help=weights)
    return parser


def _frame_rate(text: str) -> float:
    if not 5 <= float(text) <= 240:
        raise argparse.ArgumentTypeError("give a rate from 5 to 240")
    return float(text)


def _make(options: argparse.Namespace) -> None:
    from . import api
    from .scene import files, operations, preview
    from .scene.objects import set_frame_rate
    from .scene.work import Request

    files.check_export(options.output, options.preset)
    check_writable(options.output)
    if options.preview:
        preview.check_preview(options.preview)
        check_writable(options.preview)
    files.start_empty()
    objects = files.import_character(options.file) if options.file else None
    request = None
    if options.prompt is not None:
        set_frame_rate(options.fps)
        request = Request(options.prompt, options.seed, options.seconds, in_place=options.in_place)
    if request and objects is None:
        work = operations.create(request)
    else:
        work = operations.rig_and_animate(objects or [], request)
    outcome = work(_meter())()
    api.export(outcome.target, options.output, options.preset)
    if options.preview:
        api.preview(outcome.target, options.preview, _meter())
    written = " and ".join(str(path) for path in (options.output, options.preview) if path)
    print(
        *(outcome.plan.describe() + list(outcome.plan.warnings) if outcome.plan else []),
        f"Wrote {written}",
        sep="\n",
    )


def _plan(options: argparse.Namespace) -> None:
    from . import api

    plan = api.plan(options.prompt, _meter())
    print(json.dumps({"body_plan": plan.body_plan, **asdict(plan)}, indent=2))


def _set_up(options: argparse.Namespace) -> None:
    from . import api

    api.set_up(printed())


def _train(options: argparse.Namespace) -> None:
    run = options.folder or Path("runs", options.model)
    weights = options.weights or run / "weights"
    _fetch(options.model)
    if options.model == "planner":
        from .training.planner.trainer import STEPS, train_planner

        train_planner(run, weights, max(round(STEPS * options.scale), 1))
    else:
        from .training.motion.pipeline import load_corpus, train_motion

        train_motion(load_corpus(run, options.bvh, options.captions), run, weights, options.scale)
    print(f"Wrote {weights}")


def _evaluate(options: argparse.Namespace) -> None:
    from .runtime.store import shipped_models

    _fetch(options.model)
    if options.model == "planner":
        from .training.planner.scoring import score_planner

        table = {
            "tuned": score_planner(options.weights or shipped_models() / "planner"),
            "untuned": score_planner(None),
        }
    else:
        from .training.motion.pipeline import evaluate_motion, load_corpus

        run = options.folder or Path("runs", "motion")
        corpus = load_corpus(run, options.bvh, options.captions)
        table = evaluate_motion(
            corpus, run, options.weights or shipped_models() / "human-motion", options.scale
        )
    columns = list(dict.fromkeys(name for row in table.values() for name in row))
    print("| | " + " | ".join(columns) + " |\n|" + " --- |" * (len(columns) + 1))
    for name, row in table.items():
        print(f"| {name} | " + " | ".join(f"{row[c]:z.3f}" if c in row else "" for c in columns) + " |")


def _fetch(model: str) -> None:
    from .runtime.store import fetch

    fetch("planner" if model == "planner" else "text-encoder", True, printed())


def _meter() -> Progress:
    """Progress for a person at a terminal; a pipe gets only results and errors."""
    return printed() if sys.stderr.isatty() else SILENT
