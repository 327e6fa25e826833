"""How a prompt was read: who the character is, how it looks and what it does."""

from dataclasses import dataclass, field, replace
from typing import Any

from .vocabulary import BODY_PLAN_OF

GAITS = ("walk", "run", "trot", "sneak", "crawl")  # their count is of footsteps
TRAVELS = (*GAITS, "swim", "fly", "glide", "slither")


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

    @property
    def words(self) -> str:
        return f"{self.text} while {self.during.text}" if self.during else self.text

    def details(self) -> list[str]:
        """What its small words were read as."""
        counted = "step" if self.action in GAITS else "time"
        return [
            detail
            for detail in (
                self.side and f"{self.side} side{'s' * (self.side == 'both')}",
                "to the start" if self.direction == "start" else self.direction,
                self.count and f"{self.count} {counted}{'s' * (self.count > 1)}",
                self.angle and f"{self.angle:g}\u00b0",
                self.speed,
                self.manner,
                self.tempo != 1 and f"{self.tempo:g}\u00d7 speed",
                self.seconds and f"{self.seconds:g} s",
                self.during and " ".join(["with", self.during.action, *self.during.details()]),
            )
            if detail
        ]


@dataclass(frozen=True)
class Plan:
    species: str = "human"
    subject: str = ""  # the prompt's own words for the character; empty when it names none
    looks: Looks = field(default_factory=Looks)
    steps: tuple[Step, ...] = ()
    warnings: tuple[str, ...] = ()  # what could not be honoured, a sentence each
    loop: bool = False  # the prompt asks for a cycle: "walk cycle", "looping run"

    @property
    def body_plan(self) -> str:
        """The species' own, but for a pegasus or any other quadruped that is given wings."""
        own, winged = BODY_PLAN_OF[self.species], any(part.name == "wings" for part in self.looks.parts)
        return "winged_quadruped" if winged and own == "quadruped" else own

    @staticmethod
    def from_dict(fields: dict[str, Any]) -> "Plan":
        """The reverse of `dataclasses.asdict`."""

        def step(own: dict[str, Any]) -> Step:
            return replace(Step(**own), during=step(own["during"]) if own["during"] else None)

        looks = Looks(**fields["looks"] | {"parts": tuple(Part(**part) for part in fields["looks"]["parts"])})
        steps = tuple(map(step, fields["steps"]))
        return Plan(
            fields["species"], fields["subject"], looks, steps, tuple(fields["warnings"]), fields["loop"]
        )

    def describe(self) -> list[str]:
        """How the prompt was read: a line for the character, one for its looks, and one a step."""
        looks = self.looks
        traits = (looks.size, looks.build, looks.age, looks.sex, self.species)
        worn = [looks.colour, *(f"{part.colour or ''} {part.name}".strip() for part in looks.parts)]
        lines = [f"Character: {' '.join(filter(None, traits))}"] if self.subject else []
        lines += [f"Looks: {', '.join(filter(None, worn))}"] if any(worn) else []
        for number, step in enumerate(self.steps, 1):
            details = f" ({', '.join(step.details())})" if step.details() else ""
            lines.append(f"{number}. {step.action.capitalize()}: {step.words}{details}")
        return lines + ["Loops"] * self.loop
