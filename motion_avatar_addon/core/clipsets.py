"""A list of named prompts that gives every character the same clips. It needs no library."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from .errors import MotionAvatarError
from .files import replacing
from .limits import check_prompt

GAME_SET = Path(__file__).with_name("game_set.json")
VERSION = 1


@dataclass(frozen=True)
class SetClip:
    name: str
    prompt: str
    loop: bool = False
    in_place: bool = False
    animal_prompt: str = ""  # for any body but a person's. Empty: the same prompt


def check_clip_set(clips: Sequence[SetClip]) -> None:
    if not clips:
        raise MotionAvatarError("The clip set is empty: add a clip, or load the game set.")
    names = [clip.name.strip().casefold() for clip in clips]
    for place, (clip, name) in enumerate(zip(clips, names, strict=True)):
        if not name.isprintable():
            raise MotionAvatarError(f"The name {clip.name!r} has a sign that does not print: retype it.")
        if not (name and clip.prompt.strip()):
            raise MotionAvatarError(f"Clip {place + 1} of the set needs a name and a prompt.")
        if name in names[:place]:
            raise MotionAvatarError(f"The set has two clips called {clip.name}: rename one.")
        check_prompt(clip.prompt)
        check_prompt(clip.animal_prompt)


def load_clip_set(path: Path = GAME_SET) -> list[SetClip]:
    try:
        document = json.loads(path.read_bytes())
        if document.get("version", VERSION) > VERSION:
            raise MotionAvatarError(f"{path.name} was saved by a newer Motion Avatar: update the add-on.")
        clips = [SetClip(**row) for row in document["clips"]]
        if any(type(getattr(clip, own.name)) is not own.type for clip in clips for own in fields(clip)):
            raise TypeError
    except OSError as error:
        raise MotionAvatarError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise MotionAvatarError(f"{path.name} is not JSON in UTF-8 ({error}).") from error
    except (AttributeError, KeyError, TypeError) as error:
        raise MotionAvatarError(
            f'{path.name} is not a clip set: each of its "clips" has a name and a prompt as text, '
            "and may have an animal_prompt, and loop and in_place as true or false."
        ) from error
    check_clip_set(clips)
    return clips


def save_clip_set(clips: Sequence[SetClip], path: Path) -> None:
    check_clip_set(clips)
    document = {"version": VERSION, "clips": [asdict(clip) for clip in clips]}
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(document, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
