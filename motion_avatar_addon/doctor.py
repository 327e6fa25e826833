"""Run each installed model on a known input, and say what works."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from .avatar.animal.builder import animal_skeleton, build_animal
from .avatar.picture import checks, models
from .core.errors import CancelledError, MotionAvatarError
from .core.plan import Plan, Step
from .planner.reader import read_prompt
from .rigging.fit import fit_skeleton
from .runtime import hardware
from .runtime.memory import free_models
from .runtime.progress import SILENT, Progress
from .runtime.store import catalog

WORKS, FAILS, ABSENT = "works", "FAILS", "not installed"


@dataclass(frozen=True)
class Finding:
    name: str
    state: str
    detail: str  # what was seen, or the remedy

    def __str__(self) -> str:
        return f"{self.name} {self.state}: {self.detail}"


@dataclass(frozen=True)
class Check:
    name: str
    needs: tuple[str, ...]  # from the catalog
    run: Callable[[Progress], str]


def _planner(progress: Progress) -> str:
    plan = read_prompt("a red fox trots, then jumps", progress)
    if (plan.species, [step.action for step in plan.steps]) != ("fox", ["trot", "jump"]):
        raise MotionAvatarError("It misread a known prompt: install the add-on again.")
    return "read a fox, a trot and a jump"


def _text_encoder(progress: Progress) -> str:
    from .motion.text import encode_text

    walks, strolls, sleeps = encode_text(["walks forward", "strolls ahead", "lies down to sleep"]).sentence
    if not walks.dist(strolls) < walks.dist(sleeps):
        raise MotionAvatarError(
            "It cannot tell walking from sleeping: delete its folder and run set-up again."
        )
    return "put strolling nearer to walking than sleeping is"


def _rigger(progress: Progress) -> str:
    fit = fit_skeleton(build_animal(Plan("horse"), 0, 4000, 256), progress=progress)
    if fit.body_plan != "quadruped" or np.cos(fit.stance.heading) < 0.9:
        raise MotionAvatarError("It did not recognise the built-in horse: install the add-on again.")
    return "found a horse's four legs and its head"


def _motion(species: str, progress: Progress) -> str:
    from .motion.animal.performer import animal
    from .motion.generator import generate_motion

    performer = None if species == "human" else animal(species, animal_skeleton(species))
    clip = generate_motion([Step("walk", "walks forward")], 3, 0, progress, performer)
    hips = clip.positions[:, clip.skeleton.names.index("Hips")]
    metres = float(np.linalg.norm(hips[-1] - hips[0]))
    if not 1 < metres < 10:
        raise MotionAvatarError("Asked for a walk, it did not give one: install the add-on again.")
    return f"walked a {species} {metres:.1f} m in 3 s"


PICTURE_CHECKS = (
    Check("Background remover", ("background-remover",), checks.check_background_remover),
    Check("SDXL", models.DRAWING, checks.check_sdxl),
    Check("TripoSR", ("triposr",), checks.check_triposr),
)
SMALL_CHECKS = (
    Check("Planner", ("planner",), _planner),
    Check("Text encoder", ("text-encoder",), _text_encoder),
    Check("Rigger", (), _rigger),
    Check("Human motion", ("text-encoder",), partial(_motion, "human")),
    Check("Animal motion", ("text-encoder",), partial(_motion, "horse")),
)
CHECKS = (*SMALL_CHECKS, *PICTURE_CHECKS)


def examine(progress: Progress = SILENT, chosen: Sequence[Check] = CHECKS) -> list[Finding]:
    """It downloads nothing. The picture models are the default generator if they all work here."""
    findings = {
        check: _run(check, progress.part(index / len(chosen), (index + 1) / len(chosen)))
        for index, check in enumerate(chosen)
    }
    free_models()
    if all(check in findings for check in PICTURE_CHECKS):
        models.record_check(all(findings[check].state == WORKS for check in PICTURE_CHECKS))
    return list(findings.values())


def report(findings: Sequence[Finding]) -> str:
    from .runtime.device import fast_dtype

    precision = str(fast_dtype()).removeprefix("torch.")
    assert hardware.in_use
    where = f"Models run on the {hardware.in_use.name}, in {precision}. {hardware.in_use.passed_over}".strip()
    default = f"The default generator is {'SDXL with TripoSR' if models.ready() else 'the built-in one'}."
    return "\n".join([where, *map(str, findings), default])


def _run(check: Check, progress: Progress) -> Finding:
    if not models.installed(check.needs):
        option = catalog()[check.needs[0]].option
        command = f"motion-avatar setup --{option}" if option else "motion-avatar setup"
        return Finding(check.name, ABSENT, f"the preferences download it, and so does `{command}`.")
    progress(0, f"Checking {check.name}")
    began = time.monotonic()
    try:
        seen = check.run(progress)
    except CancelledError:
        raise
    except MotionAvatarError as error:
        return Finding(check.name, FAILS, str(error).replace(": run `motion-avatar doctor`.", "."))
    except Exception as error:  # one broken model must not hide the others
        return Finding(check.name, FAILS, f"{type(error).__name__}: {error}")
    return Finding(check.name, WORKS, f"it {seen} ({time.monotonic() - began:.1f} s).")
