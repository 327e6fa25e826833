"""The `motion-avatar` command."""

import argparse
import io
import sys
from collections.abc import Sequence

from .commands import editing, engines, making, models
from .core.errors import MotionAvatarError
from .training.commands import add_training_commands

GROUPS = (
    making.add_commands,
    editing.add_commands,
    engines.add_commands,
    models.add_commands,
    add_training_commands,
)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "motion-avatar", description="From a prompt to a rigged, animated character."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for add_commands in GROUPS:
        add_commands(commands.add_parser)
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that a pipe's encoding lacks must not end a batch
        sys.stdout.reconfigure(errors="replace")
    try:
        options.run(options)
    except MotionAvatarError as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
