"""What every operation shares. Each has three phases, so that the slow one can run off the main thread.

Calling an operation reads the scene and returns the work. The work computes without bpy, and returns
the function that writes the scene.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from os import PathLike

import bpy
from bpy.types import Action, Image, Object

from ..core.errors import ModelMissingError
from ..core.limits import TEXTURE_SIZE, TRIANGLES
from ..core.plan import Plan
from ..planner.assembly import USUAL_SECONDS
from ..planner.reader import read_prompt
from ..runtime.progress import Progress
from ..runtime.store import fetch
from .objects import select_only

GENERATORS = ("auto", "built-in", "picture")
METHODS = ("auto", "momask", "diffusion", "official")  # of drawing motion


@dataclass(frozen=True)
class Request:
    prompt: str
    seed: int = 0
    seconds: float | None = None
    start: int = 1  # frame
    in_place: bool = False
    generator: str = "auto"  # one of GENERATORS
    image: str | PathLike[str] | None = None  # the artist's own picture of the character
    triangles: int = TRIANGLES
    texture_size: int = TEXTURE_SIZE
    model: str | PathLike[str] | None = None  # motion weights: the artist's own folder, or the official zip
    method: str = "auto"  # one of METHODS
    loop: bool = False


@dataclass(frozen=True)
class Outcome:
    target: Object  # the armature, or else the mesh or the image that was made
    plan: Plan | None = None
    action: Action | None = None
    generator: str = ""  # which one made the mesh, in words
    picture: Image | None = None  # what it was made from
    words: str = ""  # a description of the motion


Work = Callable[[Progress], Callable[[], Outcome]]


def ask_planner(
    prompt: str,
    online: bool,
    progress: Progress,
    previous: Plan | None = None,
    usual_seconds: float = USUAL_SECONDS,
) -> Plan:
    try:  # it refuses a bad prompt before it looks for its model
        return read_prompt(prompt, progress, previous, usual_seconds)
    except ModelMissingError:
        fetch("planner", online, progress)
    return read_prompt(prompt, progress, previous, usual_seconds)


def read_plan(prompt: str) -> Callable[[Progress], Plan]:
    return partial(ask_planner, prompt, may_download())


def may_download() -> bool:
    """Blender's own switch. The bpy module has no preferences to turn it on in."""
    return bpy.app.online_access or not bpy.app.binary_path


def selected(outcome: Outcome) -> Outcome:
    select_only([outcome.target], outcome.target)
    return outcome


def safe_name(words: str) -> str:
    """Words as a name that is safe in Blender, in FBX and as a file's."""
    words = " ".join("".join(c if c.isalnum() or c in ",-" else " " for c in words).split())
    words = words[words.find(" ") + 1 :] if words.lower().startswith(("a ", "an ", "the ")) else words
    return words.encode()[:48].decode(errors="ignore").strip(" ,").capitalize() or "Character"
