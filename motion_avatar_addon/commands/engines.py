"""The commands that get characters and clips into a game: export, clip-set and batch."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..core.clipsets import GAME_SET, load_clip_set
from ..core.errors import MotionAvatarError
from ..core.names import file_stem, numbered
from . import making, shared


def add_commands(add_parser: shared.AddParser) -> None:
    summary = "write a character's file for an engine, rigging it first if it has no rig"
    command = shared.add_command(add_parser, "export", summary, _export)
    shared.add_character(command)
    shared.add_output(command)
    command.add_argument("--clip", action="append", metavar="NAME", help="may be repeated; default: all")
    command.add_argument("--in-place", action="store_true", help="leave out the root's travel")

    summary = "give characters the same named clips, and write a file for each"
    command = shared.add_command(add_parser, "clip-set", summary, _clip_set)
    command.add_argument("files", type=Path, nargs="+", metavar="FILE", help="FBX, GLB, glTF or OBJ")
    command.add_argument("--set", type=Path, default=GAME_SET, metavar="JSON", help="default: the game set")
    _add_folder(command)

    summary = "make a crowd or a library of clips from a list of prompts; run it again to resume"
    command = shared.add_command(add_parser, "batch", summary, _batch)
    command.add_argument("prompts", type=Path, help="a text file with one prompt on each line")
    command.add_argument(
        "--character", type=Path, metavar="FILE", help="make clips for this one, not a crowd"
    )
    _add_folder(command)
    making.add_timing(command)
    making.add_body(command)


def _add_folder(command: ArgumentParser) -> None:
    command.set_defaults(prompt="", body_plan=None, facing=None)
    command.add_argument("-o", "--output", dest="folder", type=Path, required=True, metavar="FOLDER")
    command.add_argument("--format", choices=("fbx", "glb", "bvh"), default="fbx", help="default: fbx")
    shared.add_export(command)
    shared.add_frame_rate(command)
    shared.add_motion(command)


def _export(options: Namespace) -> None:
    from ..scene.exporting import ALL

    shared.write_outputs(shared.open_character(options, True), options, options.clip or ALL, options.in_place)


def _clip_set(options: Namespace) -> None:
    from ..scene.clipsets import apply_clip_set

    clips, request, suffix = load_clip_set(options.set), shared.request(options), f".{options.format}"
    names = _names(options.files, options)
    for file, name in zip(options.files, names, strict=True):
        options.file = file
        armature, export = shared.open_character(options), shared.export_options(options)
        work = apply_clip_set([armature], clips, request, options.folder, suffix, export, [name])
        shared.print_exported(*work(shared.meter())())


def _batch(options: Namespace) -> None:
    from ..scene.batches import Batch, read_prompts

    read_prompts(options.prompts)  # before a character is rigged for nothing
    armature, name, options.file = None, "", options.character
    if options.character:
        [name] = _names([options.character], options)
        armature = shared.open_character(options)
    else:
        shared.begin(options)
    batch = Batch(
        options.prompts,
        options.folder,
        f".{options.format}",
        shared.request(options),
        shared.export_options(options),
        armature,
        name,
        lambda line: print(line.describe(), flush=True),
    )
    lines = batch.run(shared.meter())
    print(batch.summary())
    if failed := [str(line.number) for line in lines if line.state == "failed"]:
        raise MotionAvatarError(f"These lines of {options.prompts.name} failed: {', '.join(failed)}.")


def _names(files: list[Path], options: Namespace) -> list[str]:
    """Of the characters' new files, none of which may replace one that was given."""
    names = numbered(file_stem(file.stem) for file in files)
    outputs = {(options.folder / f"{name}.{options.format}").resolve() for name in names}
    for file in files:
        if not file.is_file():
            raise MotionAvatarError(f"There is no file {file}.")
        if file.resolve() in outputs:
            raise MotionAvatarError(f"{file} would be replaced: choose another folder with -o.")
    return names
