"""What the model says about a prompt: as positions of words when read, and as text when taught."""

from dataclasses import dataclass

from ..core.plan import Looks

OVERALL = "overall"  # stands for a part after a colour that is said of the whole character
WITHOUT = "no"  # stands for a colour before a part that a follow-up takes away

# A follow-up is read as edits. Each is one of these verbs, a target, and for some verbs a step or words.
PLACING = ("after", "before", "instead", "while")  # a new step, placed by the target
THEN = "then"  # a new step after the one just placed, or else at the end. It has no target
CHANGE = "change"  # words for the target: "with the left hand"
SWAP = "swap"  # it has no target
WORDLESS = ("drop", "only", "faster", "slower", "longer", "shorter")
EDITS = (THEN, *PLACING, CHANGE, SWAP, *WORDLESS)

UNSAID, ALL = "it", "all"
ORDINALS = {"first": 0, "second": 1, "third": 2, "last": -1}
PLACES = (UNSAID, ALL, *ORDINALS)  # any action is a target too


@dataclass(frozen=True)
class StepSpans:
    action: str  # empty for the words of a CHANGE
    own: range  # positions of words that belong to no other step
    joined: range = range(0)  # words from anywhere: "walks" for the second step of "walks left, then right"
    during: "StepSpans | None" = None


@dataclass(frozen=True)
class Edit:
    verb: str
    target: str = UNSAID
    step: StepSpans | None = None


@dataclass(frozen=True)
class Answer:
    subject: range
    species: str
    looks: Looks
    edits: tuple[Edit, ...]  # those of a first prompt are all THEN
    left_out: tuple[range, ...]


@dataclass(frozen=True)
class Context:
    """As much of the plan so far as the model is shown."""

    species: str
    actions: tuple[str, ...]


@dataclass(frozen=True)
class Line:
    """An Edit with its copied parts as text."""

    action: str = ""
    own: str = ""
    joined: str = ""
    during: "Line | None" = None
    verb: str = THEN
    target: str = UNSAID


@dataclass(frozen=True)
class Example:
    """A prompt and its right answer."""

    prompt: str
    subject: str = ""
    species: str = "human"
    looks: tuple[str, ...] = ()  # labels in the form's order: "female", "red", "coat"
    lines: tuple[Line, ...] = ()
    left_out: tuple[str, ...] = ()
    context: Context | None = None  # for a follow-up
