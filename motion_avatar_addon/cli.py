"""The `motion-avatar` command."""

import argparse
import json
import math
import sys
from collections.abc import Sequence
from dataclasses import asdict, fields
from pathlib import Path

from .avatar.budget import TEXTURE_SIZE, TRIANGLES
from .core.errors import MotionAvatarError
from .core.files import check_writable
from .core.skeleton import BODY_PLANS
from .runtime.progress import SILENT, Progress, printed
from .training.commands import add_training_commands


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
        ("rig", "rig a person's or an animal's mesh"),
        ("retarget", "put a file's animation on a character, rigging it first if it has no rig"),
    ):
        _add_making(commands.add_parser(name, help=summary, description=summary), name)

    command = commands.add_parser("plan", help="print how a prompt is read, as JSON")
    command.add_argument("prompt")
    command.add_argument("follow_ups", nargs="*", metavar="FOLLOW_UP", help='such as "make it faster"')
    _add_planner(command)
    command.set_defaults(run=_plan)
    command = commands.add_parser("setup", help="fetch the models and prepare the built-in human")
    command.add_argument(
        "--pictures",
        nargs="?",
        const="all",
        choices=("all", "own"),
        help="also SDXL and TripoSR; own: only what your own pictures need",
    )
    command.set_defaults(run=_set_up)
    commands.add_parser("doctor", help="run each installed model and say what works").set_defaults(
        run=_doctor
    )
    add_training_commands(commands.add_parser)
    return parser


def _add_making(command: argparse.ArgumentParser, name: str) -> None:
    command.set_defaults(run=_make, file=None, prompt=None, animation=None, preview=None, planner=None)
    if name != "create":
        command.add_argument("file", type=Path, help="FBX, GLB, glTF or OBJ")
        command.add_argument("--body-plan", choices=BODY_PLANS, help="of a mesh to rig; found unless given")
        command.add_argument("--facing", type=float, metavar="DEGREES", help="to the left of -Y, so 90 is +X")
    command.add_argument("-o", "--output", type=Path, required=True, help="a .fbx or .glb file")
    command.add_argument("--preset", default="unity", help="unity (the default), unreal or godot")
    if name == "retarget":
        command.add_argument("animation", type=Path, help="BVH, FBX, GLB or glTF")
        command.add_argument("--clip", metavar="NAME", help="default: the file's first")
    if name in ("create", "animate"):
        command.add_argument("prompt")
        _add_planner(command)
        command.add_argument("--seed", type=int, default=0)
        command.add_argument("--seconds", type=float, help="the length; by default the model chooses")
        command.add_argument("--model", type=Path, metavar="FOLDER", help="motion weights that you trained")
    if name != "rig":
        command.add_argument("--fps", type=_frame_rate, default=30, help="default: 30")
        command.add_argument("--in-place", action="store_true", help="leave out the travel")
        command.add_argument("--preview", type=Path, metavar="GIF")
    if name == "create":
        command.add_argument("--image", type=Path, help="your own picture of the character")
        command.add_argument("--generator", default="auto", help="auto (the default), built-in or picture")
        command.add_argument("--triangles", type=int, default=TRIANGLES, help="default: %(default)s")
        command.add_argument("--texture-size", type=int, default=TEXTURE_SIZE, help="default: %(default)s")


def _add_planner(command: argparse.ArgumentParser) -> None:
    command.add_argument("--planner", metavar="MODEL", help="another instruct model: a hub name or a folder")


def _frame_rate(text: str) -> float:
    if not 5 <= float(text) <= 240:
        raise argparse.ArgumentTypeError("give a rate from 5 to 240")
    return float(text)


def _make(options: argparse.Namespace) -> None:
    from . import api
    from .scene import animating, files, operations, preview, rigging
    from .scene.objects import set_frame_rate
    from .scene.work import Request

    files.check_export(options.output, options.preset)
    check_writable(options.output)
    if options.preview:
        preview.check_preview(options.preview)
        check_writable(options.preview)
    files.start_empty()
    api.use_planner(options.planner)
    objects = files.import_character(options.file) if options.file else None
    if "fps" in options:
        set_frame_rate(options.fps)
    given = {field.name: getattr(options, field.name) for field in fields(Request) if field.name in options}
    request = None if options.prompt is None else Request(**given)
    if request and objects is None:
        work = operations.create(request)
    else:
        heading = None if options.facing is None else math.radians(options.facing)
        work = rigging.rig_and_animate(objects or [], request, options.body_plan, heading)
    outcome = work(_meter())()
    if options.animation:
        animating.retarget_file(outcome.target, options.animation, options.clip, 1, options.in_place)(
            _meter()
        )()
    api.export(outcome.target, options.output, options.preset)
    if options.preview:
        api.preview(outcome.target, options.preview, _meter())
    written = " and ".join(str(path) for path in (options.output, options.preview) if path)
    print(
        *(outcome.plan.describe() + list(outcome.plan.warnings) if outcome.plan else []),
        *([f"Made by: {outcome.generator}"] if outcome.generator else []),
        f"Wrote {written}",
        sep="\n",
    )


def _plan(options: argparse.Namespace) -> None:
    from . import api

    api.use_planner(options.planner)
    plan = api.plan(options.prompt, _meter())
    for follow_up in options.follow_ups:
        plan = api.plan(follow_up, _meter(), previous=plan)
    print(json.dumps({"body_plan": plan.body_plan, **asdict(plan)}, indent=2))


def _set_up(options: argparse.Namespace) -> None:
    from . import api

    api.set_up(printed(), options.pictures)


def _doctor(options: argparse.Namespace) -> None:
    from . import doctor

    findings = doctor.examine(_meter())
    print(doctor.report(findings))
    if any(finding.state == doctor.FAILS for finding in findings):
        raise MotionAvatarError("A model failed its check.")


def _meter() -> Progress:
    """Progress for a person at a terminal; a pipe gets only results and errors."""
    return printed() if sys.stderr.isatty() else SILENT
