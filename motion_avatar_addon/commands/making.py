"""The commands that make a character, rig it or give it a motion."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.limits import TEXTURE_SIZE, TRIANGLES
from . import shared

if TYPE_CHECKING:
    from ..scene.work import Outcome


def add_commands(add_parser: shared.AddParser) -> None:
    command = shared.add_command(add_parser, "create", "make an animated character from a prompt", _create)
    _add_prompt(command)
    command.add_argument("--image", type=Path, help="your own picture of the character")
    add_body(command)

    summary = "animate a character's file, rigging it first if it has no rig"
    command = shared.add_command(add_parser, "animate", summary, _animate)
    shared.add_character(command)
    _add_prompt(command)

    command = shared.add_command(add_parser, "rig", "rig a person's or an animal's mesh", _rig)
    shared.add_character(command)
    shared.add_output(command, animated=False)

    summary = "put a file's animation on a character, rigging it first if it has no rig"
    command = shared.add_command(add_parser, "retarget", summary, _retarget)
    shared.add_character(command)
    command.add_argument("animation", type=Path, help="BVH, FBX, GLB or glTF")
    shared.add_output(command)
    command.add_argument("--clip", metavar="NAME", help="default: the file's first")
    command.add_argument("--in-place", action="store_true", help="leave out the travel")


def add_body(command: ArgumentParser) -> None:
    command.add_argument("--generator", default="auto", help="auto (the default), built-in or picture")
    command.add_argument("--triangles", type=int, default=TRIANGLES, help="default: %(default)s")
    command.add_argument("--texture-size", type=int, default=TEXTURE_SIZE, help="default: %(default)s")


def add_timing(command: ArgumentParser) -> None:
    command.add_argument("--seconds", type=float, help="the length; by default the model chooses")
    command.add_argument("--loop", action="store_true", help="end in the first pose")
    command.add_argument("--in-place", action="store_true", help="leave out the travel")


def _add_prompt(command: ArgumentParser) -> None:
    command.add_argument("prompt")
    shared.add_output(command)
    add_timing(command)
    shared.add_motion(command)


def _create(options: Namespace) -> None:
    from ..scene import operations

    shared.begin(options)
    _finish(operations.create(shared.request(options))(shared.meter())(), options)


def _animate(options: Namespace) -> None:
    from ..scene import rigging

    request, objects = shared.request(options), shared.open_file(options)
    work = rigging.rig_and_animate(objects, request, options.body_plan, shared.heading(options))
    _finish(work(shared.meter())(), options)


def _rig(options: Namespace) -> None:
    shared.write_outputs(shared.open_character(options, True), options)


def _retarget(options: Namespace) -> None:
    from ..scene.animating import retarget_file

    armature = shared.open_character(options)
    retarget_file(armature, options.animation, options.clip, 1, options.in_place)(shared.meter())()
    shared.write_outputs(armature, options)


def _finish(outcome: "Outcome", options: Namespace) -> None:
    if outcome.plan:
        print(*outcome.plan.describe(), *outcome.plan.warnings, sep="\n")
    if outcome.generator:
        print(f"Made by: {outcome.generator}")
    shared.write_outputs(outcome.target, options)
