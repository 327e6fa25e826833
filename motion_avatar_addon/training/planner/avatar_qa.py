"""Avatar Q&A: the generator's examples in the format of the Motion Avatar paper."""

import json
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from random import Random
from typing import Any

from ...core.errors import MotionAvatarError
from ...core.files import replacing
from ...core.plan import Plan
from ...planner.answer import Context
from ...planner.form import Speller
from .draft import Draft
from .follow_ups import make_follow_up
from .generator import make_first_prompt
from .lessons import dictated

INSTRUCTION = "Name the animal and the motion that the user asks for."
NOTHING = "No animal and no motion are named."
DIALOGUE_SHARE = 0.3

_CARD = """# Avatar Q&A

{items:,} items for a planner that names the character and the motion of a prompt, {dialogues:,} of them with
earlier turns. They are model-written and model-labelled: a seeded generator composes them from phrase tables
that a model wrote, and no person has checked them. The licence is GPL-3.0-or-later.

`avatar_qa.json` is a list of items in the format of Motion Avatar (Zhang et al., BMVC 2024).

| Field | Holds |
| --- | --- |
| `instruction` | the task |
| `input` | what the user says |
| `output` | the whole plan after it: `The animal is (Fox), and motion is (Trot, then Jump).` |
| `history` | the earlier turns, as pairs of input and output |
"""


def write_avatar_qa(folder: Path, items: int, seed: int = 0) -> str:
    """Returns a sentence on what was written."""
    if items < 1:
        raise MotionAvatarError("Ask for at least one item.")
    made = list(islice(make_items(seed), items))
    card = _CARD.format(items=items, dialogues=sum(bool(item["history"]) for item in made))
    for name, text in (
        ("avatar_qa.json", json.dumps(made, indent=1, ensure_ascii=False)),
        ("README.md", card),
    ):
        with replacing(folder / name, make_folder=True) as scratch:
            scratch.write_text(text, encoding="utf-8")
    return f"Wrote {items:,} model-labelled items to {folder}"


def make_items(seed: int) -> Iterator[dict[str, Any]]:
    """No two are alike."""
    speller, seen = Speller.ours(), set()
    for number in count():
        random = Random(f"{seed} {number}")
        example, plan = make_first_prompt(Draft(random)), None
        turns: list[tuple[str, str]] = []
        for _ in range(1 + random.randint(1, 3) * (random.random() < DIALOGUE_SHARE)):
            try:
                plan = dictated(example, speller, plan)
            except (LookupError, MotionAvatarError):  # such as a follow-up about a step that is not there
                break
            understood = turns or plan.subject or plan.steps
            turns.append((_typed(example.prompt, random), _output(plan) if understood else NOTHING))
            if not plan.steps:
                break
            example = make_follow_up(
                Draft(random), Context(plan.species, tuple(s.action for s in plan.steps))
            )
        if turns and (key := tuple(said.lower() for said, _ in turns)) not in seen:
            seen.add(key)
            *history, (said, output) = turns
            yield {"instruction": INSTRUCTION, "input": said, "output": output, "history": history}


def _typed(prompt: str, random: Random) -> str:
    """The planner is blind to capitals, so the generator writes none. Other models may want them."""
    text = " ".join(prompt.split()).replace(" ,", ",").replace(" .", ".")
    return random.choices([text, text.capitalize(), f"{text.capitalize()}.", text.upper()], [5, 2, 2, 1])[0]


def _output(plan: Plan) -> str:
    motions = [
        " while ".join(part.action.title() for part in (step, step.during) if part) for step in plan.steps
    ]
    return f"The animal is ({plan.species.title()}), and motion is ({', then '.join(motions) or 'Idle'})."
