"""What SDXL is asked to draw: the prompt's own character, in a view and a pose that can be rigged."""

import json
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

from ...core.plan import Part, Plan

_STYLE = "plain light grey background, alone, whole body in frame, 3D game character, soft even light"
_LONGEST = 120  # characters for the subject, so that the pose and the background fit CLIP's 77 tokens


@dataclass(frozen=True)
class View:
    view: str
    pose: str
    size: list[int]  # width and height, one of those that SDXL was trained on
    rests: str  # how its mesh is levelled
    species: str  # stands in when a picture comes with no name


_TABLE = json.loads(Path(__file__).with_name("views.json").read_text(encoding="utf-8"))
VIEWS = {body_plan: View(**row) for body_plan, row in _TABLE.items()}


def picture_prompt(plan: Plan) -> str:
    subject, looks, view = plan.subject or "a person", plan.looks, VIEWS[plan.body_plan]
    said = set(re.findall(r"[\w-]+", subject.lower()))
    unsaid = [_named(part) for part in looks.parts if not said & {part.name.split()[-1], part.colour}]
    if unsaid:
        subject += f", with {', '.join(unsaid)}"
    if looks.colour and looks.colour not in said:
        subject += f", in {looks.colour}"
    subject = textwrap.shorten(subject, _LONGEST, placeholder="").rstrip(",")
    return f"full body {view.view} of {subject}, {view.pose}, {_STYLE}"


def _named(part: Part) -> str:
    return {"bald": "a bald head", "barefoot": "bare feet"}.get(
        part.name, f"{part.colour or ''} {part.name}".strip()
    )
