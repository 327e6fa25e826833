"""The commands that edit the animation in a character's file."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import MotionAvatarError
from ..core.files import check_writable
from ..core.parts import PARTS
from . import shared

if TYPE_CHECKING:
    from ..scene.work import Work

SUMMARIES = {
    "loop": "make a clip end in the pose that it begins in",
    "in-place": "take the travel out of a clip",
    "retake": "draw a range of frames or some bones again",
    "fill": "draw the motion between key poses, or across a range",
    "extend": "go on from a clip's last frame",
    "vary": "draw a variation of a clip",
    "follow": "go along a curve through some points",
}


def add_commands(add_parser: shared.AddParser) -> None:
    for name, summary in SUMMARIES.items():
        command = shared.add_command(add_parser, name, summary, _edit)
        command.set_defaults(edit=name, prompt="", method="auto", takes=1)
        shared.add_character(command, clip=True)
        shared.add_output(command)
        _add_options(command, name)
    command = shared.add_command(add_parser, "describe", "say in words what a clip does", _describe)
    shared.add_character(command, clip=True)
    summary = "give a clip IK controls, fewer keys and a layer for corrections, in a Blender file"
    command = shared.add_command(add_parser, "editable", summary, _editable)
    shared.add_character(command, clip=True)
    command.add_argument("-o", "--output", dest="blend", type=Path, required=True, help="a .blend file")
    command.add_argument(
        "--tolerance", type=float, default=0.5, help="in cm, at a size of 1.8 m (default: 0.5)"
    )


def _add_options(command: ArgumentParser, name: str) -> None:
    if name == "loop":
        command.add_argument("--in-place", action="store_true", help="also leave out the travel")
    if name in ("loop", "in-place"):
        return
    shared.add_motion(command)
    if name == "vary":
        command.add_argument("--strength", type=float, default=0.5, help="from 0 to 1 (default: 0.5)")
    else:
        command.add_argument("prompt", nargs="?", default="", help="what the character does there")
    if name in ("retake", "fill"):
        command.add_argument(
            "--frames", type=int, nargs=2, metavar=("FIRST", "LAST"), help="those that change"
        )
    if name == "retake":
        command.add_argument("--bones", nargs="+", metavar="NAME", help=f"bones, or: {', '.join(PARTS)}")
        command.add_argument(
            "--guide", type=Path, metavar="FILE", help="an animation to follow, not a prompt"
        )
        command.add_argument("--guide-clip", metavar="NAME", help="default: that file's first")
    if name in ("extend", "follow"):
        command.add_argument("--seconds", type=float, help="by default the steps or the gait decide")
    if name == "follow":
        command.add_argument(
            "--through",
            type=float,
            nargs=2,
            action="append",
            required=True,
            metavar=("X", "Y"),
            help="a point on the ground, in metres, after where it stands; give it once for each",
        )
    else:
        command.add_argument("--takes", type=int, default=1, help="each becomes a clip in the file")


def _work(armature: Any, options: Namespace) -> "Work":
    from ..scene import edits, following

    request = shared.request(options)
    if options.edit == "loop":
        return edits.loop(armature, request)
    if options.edit == "in-place":
        return edits.in_place(armature)
    if options.edit == "retake":
        guide = options.guide and (options.guide, options.guide_clip)
        return edits.retake(armature, request, options.frames, options.bones, guide, options.takes)
    if options.edit == "fill":
        return edits.fill(armature, request, options.frames, options.takes)
    if options.edit == "extend":
        return edits.extend(armature, request, options.takes)
    if options.edit == "vary":
        return edits.vary(armature, request, options.strength, options.takes)
    return following.follow(armature, following.curve_from(armature, options.through), request)


def _edit(options: Namespace) -> None:
    from ..scene.takes import takes_of

    armature = shared.open_character(options)
    plan = _work(armature, options)(shared.meter())().plan
    if plan:
        print(*plan.describe(), *plan.warnings, sep="\n")
    shared.write_outputs(armature, options, takes_of(armature) or None)


def _editable(options: Namespace) -> None:
    from .. import api
    from ..scene.files import save_scene

    if options.blend.suffix.lower() != ".blend":
        raise MotionAvatarError(f"Only a .blend file can hold controls, and {options.blend.name} is none.")
    check_writable(options.blend)
    api.make_editable(shared.open_character(options), options.tolerance)
    save_scene(options.blend)
    print(f"Wrote {options.blend}")


def _describe(options: Namespace) -> None:
    from .. import api

    print(api.describe(shared.open_character(options), progress=shared.meter()))
