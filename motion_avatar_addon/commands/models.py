"""The commands that fetch the models, check them and show how the planner reads a prompt."""

import json
from argparse import Namespace
from dataclasses import asdict

from ..core.errors import MotionAvatarError
from ..runtime.progress import printed
from . import shared


def add_commands(add_parser: shared.AddParser) -> None:
    command = shared.add_command(add_parser, "plan", "print how a prompt is read, as JSON", _plan)
    command.add_argument("prompt")
    command.add_argument("follow_ups", nargs="*", metavar="FOLLOW_UP", help='such as "make it faster"')
    shared.add_planner(command)

    summary = "fetch the models and prepare the built-in human"
    command = shared.add_command(add_parser, "setup", summary, _set_up)
    command.add_argument("--official", action="store_true", help="also CLIP, for the official MoMask")
    command.add_argument(
        "--pictures",
        nargs="?",
        const="all",
        choices=("all", "own"),
        help="also SDXL and TripoSR; own: only what your own pictures need",
    )
    shared.add_command(add_parser, "doctor", "run each installed model and say what works", _doctor)


def _plan(options: Namespace) -> None:
    from .. import api

    api.use_planner(options.planner)
    plan = api.plan(options.prompt, shared.meter())
    for follow_up in options.follow_ups:
        plan = api.plan(follow_up, shared.meter(), previous=plan)
    print(json.dumps({"body_plan": plan.body_plan, **asdict(plan)}, indent=2))


def _set_up(options: Namespace) -> None:
    from ..installer.steps import set_up_models

    set_up_models(True, printed(), options.pictures, options.official)


def _doctor(options: Namespace) -> None:
    from .. import doctor

    findings = doctor.examine(shared.meter())
    print(doctor.report(findings))
    if any(finding.state == doctor.FAILS for finding in findings):
        raise MotionAvatarError("A model failed its check.")
