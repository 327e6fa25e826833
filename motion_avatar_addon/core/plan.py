"""How a prompt was read: who the character is, how it looks and what it does."""

from dataclasses import dataclass, field

from .vocabulary import BODY_PLAN_OF


@dataclass(frozen=True)
class Part:
    """Something worn or grown: `name` is one of the vocabulary's parts, `colour` one of its colours."""

    name: str
    colour: str | None = None


@dataclass(frozen=True)
class Looks:
    """Values come from the vocabulary. None means that the prompt did not say, so the seed decides."""

    sex: str | None = None
    age: str | None = None
    build: str | None = None
    size: str | None = None
    colour: str | None = None  # said of the whole character: an animal's coat, a person's clothes
    parts: tuple[Part, ...] = ()


@dataclass(frozen=True)
class Step:
    action: str  # the nearest of the vocabulary's actions
    text: str  # the prompt's own words for it, without the subject: "walks forward like a zombie"
    seconds: float | None = None  # only where the prompt states it, like all that follows
    side: str | None = None  # of the limb that does it: "left", "right" or "both"
    direction: str | None = None  # of travel or of a turn: "forward", "backward", "left", "right" or "start"
    count: int | None = None  # footsteps for a gait, and otherwise times
    angle: float | None = None  # degrees, never negative
    speed: str | None = None  # "slow" or "fast"
    manner: str = ""  # "like a zombie"
    during: "Step | None" = None  # done at the same time. `text` then holds this step's own words alone
    tempo: float = 1.0  # how much faster it is played, after "make it faster"


@dataclass(frozen=True)
class Plan:
    species: str = "human"
    subject: str = ""  # the prompt's own words for the character; empty when it names none
    looks: Looks = field(default_factory=Looks)
    steps: tuple[Step, ...] = ()
    warnings: tuple[str, ...] = ()  # what could not be honoured, a sentence each

    @property
    def body_plan(self) -> str:
        return BODY_PLAN_OF[self.species]

    def describe(self) -> list[str]:
        """How the prompt was read: a line for the character, one for its looks, and one a step."""
        looks = self.looks
        traits = (looks.size, looks.build, looks.age, looks.sex, self.species)
        worn = [looks.colour, *(f"{part.colour or ''} {part.name}".strip() for part in looks.parts)]
        lines = [f"Character: {' '.join(filter(None, traits))}"] if self.subject else []
        lines += [f"Looks: {', '.join(filter(None, worn))}"] if any(worn) else []
        for number, step in enumerate(self.steps, 1):
            length = f", {step.seconds:g} s" if step.seconds else ""
            lines.append(f"{number}. {step.action.capitalize()}: {step.text}{length}")
        return lines
