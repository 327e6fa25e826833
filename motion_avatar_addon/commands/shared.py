"""The options that commands have in common, and the steps that act on them."""

import math
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import MotionAvatarError
from ..core.files import check_writable
from ..core.skeleton import BODY_PLANS
from ..runtime.progress import SILENT, Progress, printed

if TYPE_CHECKING:
    from ..scene.exporting import Clips, Export, Exported
    from ..scene.work import Object, Request  # type: ignore[attr-defined]

AddParser = Callable[..., ArgumentParser]


def add_command(
    add_parser: AddParser, name: str, summary: str, run: Callable[[Namespace], None]
) -> ArgumentParser:
    command = add_parser(name, help=summary, description=summary)
    command.set_defaults(run=run)
    return command


def add_character(command: ArgumentParser, clip: bool = False) -> None:
    """The character's file. `clip` lets the user say which of its animations to work on."""
    command.add_argument("file", type=Path, help="FBX, GLB, glTF or OBJ")
    command.add_argument("--body-plan", choices=BODY_PLANS, help="of a mesh to rig; found unless given")
    command.add_argument("--facing", type=float, metavar="DEGREES", help="to the left of -Y, so 90 is +X")
    if clip:
        command.add_argument("--clip", dest="own_clip", metavar="NAME", help="default: the file's first")


def add_output(command: ArgumentParser, animated: bool = True) -> None:
    command.add_argument("-o", "--output", type=Path, required=True, help="a .fbx, .glb or .bvh file")
    add_export(command)
    if animated:
        add_frame_rate(command)
        command.add_argument("--preview", type=Path, metavar="GIF")


def add_export(command: ArgumentParser) -> None:
    command.add_argument("--preset", default="unity", help="unity (the default), unreal or godot")
    command.add_argument("--split", action="store_true", help="the character, and a file for each clip")
    command.add_argument("--animation-only", action="store_true", help="leave out the meshes")


def add_frame_rate(command: ArgumentParser) -> None:
    command.add_argument(
        "--fps", type=_frame_rate, default=30, help="default: 30; an FBX file's own clips keep its rate"
    )


def add_motion(command: ArgumentParser) -> None:
    """How motion is drawn from a prompt."""
    add_planner(command)
    command.add_argument("--seed", type=int, default=0)
    command.add_argument("--method", default="auto", help="auto (the default), momask, diffusion or official")
    command.add_argument(
        "--model",
        type=Path,
        metavar="PATH",
        help="motion weights that you trained; with --method official, the published MoMask zip or folder, "
        "whose training data is for non-commercial use only",
    )


def add_planner(command: ArgumentParser) -> None:
    command.add_argument("--planner", metavar="MODEL", help="another instruct model: a hub name or a folder")


def begin(options: Namespace) -> None:
    """Refuse outputs that cannot be written, before any work, and start from an empty scene."""
    from .. import api
    from ..scene import exporting, files, preview
    from ..scene.objects import set_frame_rate

    if "output" in options:
        exporting.check_export(options.output, export_options(options))
    if getattr(options, "preview", None):
        preview.check_preview(options.preview)
        check_writable(options.preview)
    files.start_empty()
    set_frame_rate(getattr(options, "fps", 30))
    api.use_planner(getattr(options, "planner", None))


def open_file(options: Namespace, own_clips: bool = False) -> "list[Object]":
    """`begin`, then import. An FBX file's rate stays if its `own_clips` are wanted, being keyed for it."""
    from ..scene.files import import_character
    from ..scene.objects import set_frame_rate

    begin(options)
    objects = import_character(options.file)
    if "fps" in options and not own_clips:
        set_frame_rate(options.fps)
    return objects


def open_character(options: Namespace, own_clips: bool = False) -> "Object":
    """The armature of the character's file, rigged if need be and playing the chosen clip."""
    from ..scene import clips, rigging

    objects = open_file(options, own_clips or "own_clip" in options)
    work = rigging.rig_and_animate(objects, None, options.body_plan, heading(options))
    armature = work(meter())().target
    if "own_clip" in options:
        clips.play_clip(armature, options.own_clip)
    return armature


def heading(options: Namespace) -> float | None:
    return None if options.facing is None else math.radians(options.facing)


def request(options: Namespace) -> "Request":
    """From every option that is named as one of a request's fields."""
    from ..scene.work import METHODS, Request

    if options.method not in METHODS:
        raise MotionAvatarError(f"There is no method {options.method!r}: choose {', '.join(METHODS)}.")
    return Request(
        **{field.name: getattr(options, field.name) for field in fields(Request) if field.name in options}
    )


def export_options(options: Namespace, in_place: bool = False) -> "Export":
    from ..scene.exporting import Export

    return Export(options.preset, in_place, options.split, options.animation_only)


def write_outputs(
    armature: "Object", options: Namespace, clips: "Clips" = None, in_place: bool = False
) -> None:
    """Export what the character now shows, or else `clips`, and render the preview if one was asked for."""
    from .. import api
    from ..scene.exporting import export_character

    print_exported(
        export_character(armature, options.output, export_options(options, in_place), clips)(meter())
    )
    if preview := getattr(options, "preview", None):
        api.preview(armature, preview, meter())
        print(f"Wrote {preview}")


def print_exported(exported: "Exported") -> None:
    print(*exported.describe(), *(f"Wrote {path}" for path in exported.paths), sep="\n", flush=True)


def meter() -> Progress:
    """Progress for a person at a terminal; a pipe gets only results and errors."""
    return printed() if sys.stderr.isatty() else SILENT


def _frame_rate(text: str) -> float:
    if not 5 <= float(text) <= 240:
        raise ArgumentTypeError("give a rate from 5 to 240")
    return float(text)
