"""What a plan's steps come to before any motion is drawn, and which of their details cannot be honoured."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from ..core.plan import GAITS, TRAVELS, Step
from ..core.skeleton import CHAINS, standard_skeleton

TURNS = ("turn", "spin")
STRIKES = ("kick", "punch", "throw")
LATERAL = ("left", "right")
GROUNDED = ("sit", "kneel", "lie down", "sleep", "die")
UNREPEATABLE = ("idle", "sleep", "die", "take off", "land", "climb", "swim", "fly", "glide", "slither")
UNSEEN_ACTIONS = ("fly", "glide", "take off", "slither", "sniff", "bite", "roar", "rear up", "wag tail")
MOST_TIMES = 50
WIDEST_TURN = 240  # degrees in one take

# The actions that leave the legs free, and the chains that they need. "Arm" is one arm.
_HEAD, _ARMS = ("Neck", "Head", "Jaw"), ("LeftArm", "RightArm")
_CHAINS_OF = {
    **dict.fromkeys(("look around", "sniff", "bite", "roar"), _HEAD),
    **dict.fromkeys(("eat", "drink"), ("Arm", *_HEAD)),
    **dict.fromkeys(("punch", "throw", "attack", "stretch", "push", "pull"), ("Spine", *_ARMS)),
    **dict.fromkeys(("bow", "dance", "shake"), ("Spine", *_ARMS, *_HEAD)),
    "wave": ("Arm",),
    "clap": _ARMS,
    "gesture": ("Arm", *_HEAD),
    "wag tail": ("Tail",),
}
WHOLE_BODY = ("dance", "bow", "shake", "push", "pull")  # they use the legs if they may, and can spare an arm
STAND_UP, IDLE = Step("stand up", "stands up"), Step("idle", "stands still")


def says(step: Step, pattern: str) -> bool:
    return re.search(pattern, step.text.lower().strip(" .!")) is not None


def circles(step: Step) -> bool:
    return step.action in TRAVELS and says(step, r"circl|\blaps?\b|\bloops?\b")


def curves(step: Step) -> bool:
    """A gait that turns all the way along, where others turn at once and then go straight."""
    return circles(step) or bool(step.angle) or says(step, r"veer|curv|\barc|\bbank|turn|bend")


def goes_straight(step: Step) -> bool:
    if step.action not in TRAVELS or curves(step):
        return False
    return bool(step.direction or step.count) or not says(step, r"round|about|forth|zig|\bpac|wander|side")


def chains_of(step: Step, body_plan: str = "biped") -> list[str]:
    """The chains that do the step while the legs do another. There are none if it needs the legs itself."""
    lone = step.side != "both" and (step.side or step.action != "gesture")
    arms = (f"{(step.side or 'right').capitalize()}Arm",) if lone else _ARMS
    needed = [
        each for name in _CHAINS_OF.get(step.action, ()) for each in (arms if name == "Arm" else [name])
    ]
    skeleton = standard_skeleton(body_plan, True)
    if body_plan != "biped":  # its forelegs hang from its spine, and it attacks with its mouth
        needed = [name for name in needed if name != "Spine"] + [*_HEAD] * (step.action == "attack")
    if step.action == "gesture" and says(step, r"\b(legs?|foot|feet|knees?)\b"):
        return []
    return [name for name in CHAINS if name in needed and skeleton.chain(name)]


def unhonoured(step: Step, body_plan: str = "biped") -> list[str]:
    """A sentence for each detail of the step that its motion will not be made to follow."""
    person, legged = body_plan == "biped", bool(standard_skeleton(body_plan).legs)
    goes = step.action in (*TRAVELS, *TURNS, "jump")
    faults = {
        "is the motion model's guess: it has seen nobody do that": person and step.action in UNSEEN_ACTIONS,
        f"is done {MOST_TIMES} times at most": (step.count or 0) > MOST_TIMES,
        "is not counted": bool(step.count) and not _countable(step, legged),
        f"does not keep to {step.angle or 0:g} degrees": bool(step.angle) and not goes,
        "does not go back to the start": step.direction == "start" and step.action not in (*TRAVELS, "turn"),
        f"is not aimed {step.direction}": step.direction not in (None, "start", "forward")
        and not (person or goes or step.action == "look around"),
        "does not keep to that side": bool(step.side) and (not legged or step.action in (*TRAVELS, *TURNS)),
    }
    found = [f'"{step.text}" {fault}.' for fault, holds in faults.items() if holds]
    if step.during:
        found += unhonoured(replace(step.during, during=None), body_plan)
        if _paired(step, body_plan) is None:
            found.append(
                f'"{step.text}" and "{step.during.text}" need the same limbs, so they may not both show.'
            )
    return found


def staged(steps: Sequence[Step], body_plan: str) -> list[Step]:
    """Steps that one take can do. In each, `during` is done by the parts that the step itself leaves free."""
    legged = bool(standard_skeleton(body_plan).legs)
    whole: list[Step] = []
    for step in steps:
        if step.during:
            merged = replace(step, text=f"{step.text} while {step.during.text}", during=None)
            step = _paired(step, body_plan) or merged
        for part in _parts(_counted(step, legged)):
            whole += _after(whole[-1], part) if whole and body_plan == "biped" else [part]
    return whole


def _counted(step: Step, legged: bool) -> Step:
    count = min(step.count, MOST_TIMES) if step.count and _countable(step, legged) else None
    return replace(step, count=count, during=step.during and _counted(step.during, legged))


def _countable(step: Step, legged: bool) -> bool:
    if step.action in GAITS:
        return legged and step.action != "crawl" and step.direction != "start" and not circles(step)
    return step.count == 1 or step.action not in UNREPEATABLE


def _paired(step: Step, body_plan: str) -> Step | None:
    """The step and its `during` with the one that has the legs outermost, or None if they cannot share."""
    assert step.during
    first, second = replace(step, during=None), replace(step.during, during=None)
    orders = [(first, second), (second, first)]
    orders.sort(key=lambda pair: len(chains_of(pair[1], body_plan)) or math.inf)  # the smaller layer first
    for base, other in orders:
        both = replace(base, seconds=first.seconds or second.seconds, tempo=first.tempo)
        if base is second and base.action in GROUNDED:  # "waves while sitting" is seated from the start
            both = replace(both, text=f"stays {base.text}")
        if other.action == "idle":
            return both
        if other.action in TURNS and base.action in (*TRAVELS, "jump"):
            side = other.direction if other.direction in LATERAL else base.direction
            return replace(both, direction=side, angle=turn_angle(other))
        if (base.action, other.action, body_plan) == ("walk", "crouch", "biped"):
            return replace(both, text=f"{base.text} crouched")
        if all("Arm" in _CHAINS_OF.get(own.action, ()) for own in (base, other)):  # a hand for each
            side = base.side or ("left" if other.side == "right" else "right")
            both = replace(both, side=side)
            other = replace(other, side=other.side or ("left" if side == "right" else "right"))
        wanted = set(chains_of(other, body_plan))
        taken = set() if base.action in WHOLE_BODY else set(chains_of(both, body_plan))
        if wanted - taken and not wanted & taken & set(_ARMS):
            return replace(both, during=other)
    return None


def turn_angle(step: Step) -> float:
    """In degrees, for all the times that a turn or a spin is done."""
    usual = 360 if step.action == "spin" else 180 if step.direction == "backward" else 90
    return (step.angle or usual) * (step.count or 1)


def _parts(step: Step) -> list[Step]:
    """A wide turn in pieces, and what ends on the ground as often as it is counted."""
    times = step.count or 1
    if step.action in TURNS and (step.action == "turn" or step.angle or step.count):
        whole = turn_angle(step)
        spins = step.action == "spin" and whole >= 300
        pieces = round(whole / 360) if spins else max(math.ceil(whole / WIDEST_TURN), times)
        side = "left" if pieces > 1 and step.direction not in LATERAL else step.direction
        piece = replace(step, action="spin" if spins else "turn", direction=side, angle=whole / pieces)
        parts = [replace(piece, count=None)] * min(pieces, MOST_TIMES)
    elif step.action in (*GROUNDED, "stand up") and times > 1:
        between = Step("sit", "sits down") if step.action == "stand up" else STAND_UP
        parts = ([replace(step, count=None), replace(between, tempo=step.tempo)] * times)[:-1]
    else:
        parts = [replace(step, count=None) if step.action in (*GROUNDED, *UNREPEATABLE, "stand up") else step]
    return [replace(part, seconds=step.seconds and step.seconds / len(parts)) for part in parts]


def _after(last: Step, step: Step) -> list[Step]:
    """A person who has sat down waves from the seat, and gets up before walking."""
    if last.action not in GROUNDED or step.action in (*GROUNDED, "stand up", "crawl"):
        return [step]
    if says(step, r"^(waits|rests|stays|remains|relaxes|pauses)") or (
        chains_of(step) and step.action not in WHOLE_BODY
    ):
        layer = replace(step, during=None) if chains_of(step) else None
        text = f"stays {last.text.removeprefix('stays ')}"
        return [Step(last.action, text, step.seconds, during=layer, tempo=step.tempo)]
    rising = step.seconds and min(2, step.seconds / 2)
    rest = step.seconds and step.seconds - (rising or 0)
    return [replace(STAND_UP, seconds=rising, tempo=step.tempo), replace(step, seconds=rest)]
