"""A training prompt while it is being written."""

import re
from dataclasses import dataclass, field
from random import Random

from ...core.vocabulary import SEXES
from ...planner.answer import Line
from ...planner.form import TRAITS
from .phrasebook import expand, mistype

_PRONOUNS = {
    "male": {"$they": "he", "$them": "him", "$self": "himself", "~": "his"},
    "female": {"$they": "she", "$them": "her", "$self": "herself", "~": "her"},
    "thing": {"$they": "it", "$them": "it", "$self": "itself", "~": "its"},
    "unsaid": {"$they": "they", "$them": "them", "$self": "themselves", "~": "their"},
    "you": {"$they": "you", "$them": "you", "$self": "yourself", "~": "your"},
}


@dataclass
class Draft:
    """The right answer so far, and what later words must agree with."""

    random: Random
    species: str = "human"
    subject: str = ""
    pronouns: str = "unsaid"
    pronouns_tell_sex: bool = True  # in a follow-up, "make him bow" must not change the character
    typo_rate: float = 0.0
    traits: set[str] = field(default_factory=set)
    parts: dict[str, str] = field(default_factory=dict)  # to its colour or "", in the prompt's order
    steps: list[Line] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def take_traits(self, label: str) -> bool:
        """Add the traits in `label`, unless one of them contradicts what was said."""
        stated = [*self.traits, *label.split()]
        agree = all(sum(trait in labels for trait in stated) < 2 for labels in TRAITS.values())
        if agree:
            self.traits = set(stated)
        return agree

    @property
    def is_animal(self) -> bool:
        """Also where no subject is named, but the prompt speaks of "it"."""
        return self.species not in ("human", "robot") or (self.pronouns == "thing" and not self.subject)

    def say(self, pattern: str) -> str:
        """A pattern as it is finally typed."""
        text, pronouns = re.subn(
            r"\$they|\$them|\$self|~",
            lambda slot: _PRONOUNS[self.pronouns][slot[0]],
            expand(pattern, self.random),
        )
        if pronouns and self.pronouns in SEXES and self.pronouns_tell_sex:
            self.traits.add(self.pronouns)
        text = re.sub(r"\ba (?=[aeio]|um|up|8)", "an ", text)
        return re.sub(
            r"(?<![{a-z])[a-z]{5,}",  # but not a {field}
            lambda word: mistype(word[0], self.random) if self.chance(self.typo_rate) else word[0],
            text,
        )

    def looks(self) -> tuple[str, ...]:
        """As labels in the form's order."""
        traits = [label for labels in TRAITS.values() for label in labels if label in self.traits]
        return (*traits, *(label for part, colour in self.parts.items() for label in (colour, part) if label))

    def leave_out(self, pattern: str) -> str:
        self.left_out.append(self.say(pattern))
        return self.left_out[-1]
