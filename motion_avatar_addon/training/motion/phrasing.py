"""What the describer learns from: motion, and the phrases that its caption or its artist's name holds."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from ...core.arrays import Floats
from ...core.character import Character
from ...core.vocabulary import BODY_PLAN_OF
from ...motion.animal.features import ANIMAL, ANIMAL_PLANS
from ...motion.describer.phrases import lineage, phrases_for
from ...motion.features import FPS, HUMAN
from ...retarget.brought import squared_up, with_contacts
from ...retarget.carry import carry_over
from ...retarget.mapping import map_rig
from ...retarget.neutral import neutral_skeleton, to_neutral
from ...retarget.puppet import make_puppet
from ..zoogen.dataset import Zoo, ZooClip
from ..zoogen.labels import deed_in, words
from ..zoogen.sources import list_files
from .corpus import OTHER_SIDE, Corpus
from .examples import Examples

MOST_PHRASES = 3
EVENING = 0.4  # a phrase's share of a source is its share of the lessons to the power of 1 less this
LIMB = re.compile(
    r"\b(left|right|both)\b(?: of)?(?: their| his| her)? (?:hand|arm|leg|foot|feet|fist|kick|punch)"
)


@dataclass(frozen=True, eq=False)
class Lesson:
    features: Floats
    keys: tuple[str, ...]  # of its phrases, in order
    side: str = ""  # of the limb
    plan: int = 0  # among the animals'
    weight: float = 1.0
    name: str = ""  # that its artist gave it


def human_lessons(corpus: Corpus, examples: Examples, artists: Sequence[Lesson] = ()) -> list[Lesson]:
    games = [own for own in corpus.segments if own.game]
    captured = []
    rows = examples.starts, examples.frames, examples.mirrored, examples.captions, examples.odds
    in_games = np.isin(examples.starts, [own.start for own in games])
    for row in np.flatnonzero(~in_games)[::2]:  # every other row is the mirror image of the one before
        start, frames, mirrored, caption, odds = (column[row] for column in rows)
        keys, side = said_of_person(examples.texts[caption])
        side = OTHER_SIDE.get(side, side) if mirrored else side
        captured.append(Lesson(corpus.features[start : start + frames], keys, side, weight=odds))
    restyled = [
        Lesson(corpus.features[own.start : own.stop], *said_of_person(" ".join(words(own.clip))))
        for own in games
    ]
    return [*_shared(captured, 0.72), *_shared(restyled, 0.1), *_shared(artists, 0.18)]


def animal_lessons(zoo: Zoo, artists: Sequence[Lesson] = ()) -> list[Lesson]:
    """Artists' clips that the data set holds out are left out here too."""
    held_out = held_out_sources(zoo)
    artists = [lesson for lesson in artists if lesson.name not in held_out]
    made, keyed = (
        [zoo_lesson(zoo, clip) for clip in zoo.clips if clip.split == "train" and clip.artist == artist]
        for artist in (False, True)
    )
    return [*_shared(made, 0.55), *_shared(keyed, 0.25), *_shared(artists, 0.2)]


def held_out_sources(zoo: Zoo) -> set[str]:
    return {source for clip in zoo.clips if clip.artist and clip.split != "train" for source in clip.sources}


def read_artists(folder: Path, people: bool) -> list[Lesson]:
    """The clips of the people, or of the animals, in a folder such as ZooGen reads."""
    from ...scene.characters import read_character

    return [
        replace(lesson, name=f"{file.name}: {lesson.name}")
        for file in list_files(folder)
        if file.species and (BODY_PLAN_OF[file.species] == "biped") == people
        for lesson in artist_lessons(read_character(folder / file.name), file.species)
    ]


def zoo_lesson(zoo: Zoo, clip: ZooClip) -> Lesson:
    plan = ANIMAL_PLANS.index(clip.body_plan)
    if len(clip.actions) > 1:
        return Lesson(zoo.motion(clip), clip.actions, plan=plan)
    key = _in_manner(clip.actions[0], f"{clip.label} {clip.captions[0]}")
    sides = [side for side in ("left", "right") if side in clip.label and phrases_for(ANIMAL)[key].limb]
    return Lesson(zoo.motion(clip), (key,), "".join(sides), plan)


def artist_lessons(character: Character, species: str) -> Iterator[Lesson]:
    """Its clips whose names say what they show, as an import finds them: not looped, retimed or lifted."""
    plan, rest = BODY_PLAN_OF[species], (character.skeleton, character.mesh.vertices, character.skin)
    rig = make_puppet(*rest, map_rig(*rest, plan))
    standard = make_puppet(HUMAN.skeleton if plan == "biped" else neutral_skeleton(rig))
    for title, clip in character.clips.items():
        name = title.rpartition("|")[2]
        if plan == "biped":
            keys, side = said_of_person(" ".join(words(name)))
            if keys:
                clip = with_contacts(squared_up(rig.read(clip.resample(FPS)), rig), rig)[0]
                clip = standard.perform(carry_over(clip, rig, standard))
                yield Lesson(HUMAN.encode(clip), keys, side, name=name)
        elif deed := deed_in(name, plan):
            clip = standard.read(to_neutral(clip.resample(FPS), rig))
            clip = with_contacts(squared_up(clip, standard), standard)[0]
            if not standard.legs:
                clip = replace(clip, contacts=np.zeros((len(clip), 0, 2)))
            keys = (_in_manner(deed.action, deed.manner),)
            yield Lesson(ANIMAL.encode(clip), keys, plan=ANIMAL_PLANS.index(plan), name=name)


@cache
def said_of_person(text: str) -> tuple[tuple[str, ...], str]:
    """The keys of the phrases in a caption, in order, and the side of the limb if it is plain."""
    phrases, text = phrases_for(HUMAN), text.lower().strip(". ")
    places: dict[str, int] = {}
    rest = text
    for key, phrase in phrases.items():
        for match in re.finditer(rf"\b(?:{phrase.cue})", rest):
            places.setdefault(key, match.start())
            rest = rest[: match.start()] + "_" * len(match[0]) + rest[match.end() :]
    weakness = min((phrases[key].weak for key in places), default=0)
    keys = [key for key in sorted(places, key=places.__getitem__) if phrases[key].weak == weakness]
    keys = [key for key in keys if not any(key in lineage(phrases, other)[1:] for other in keys)]
    terse = len(text.split()) <= 4 and not text.startswith(("a ", "someone"))
    sides = set(re.findall(r"\b(left|right)\b", text) if terse else LIMB.findall(text))
    plain = len(keys) == len(sides) == 1 and phrases[keys[0]].limb
    return tuple(keys[:MOST_PHRASES]), sides.pop() if plain else ""


def _in_manner(action: str, text: str) -> str:
    manners = (own for own in phrases_for(ANIMAL).values() if own.under == action and own.cue)
    return next((own.key for own in manners if re.search(own.cue, text)), action)


def _shared(lessons: Iterable[Lesson], share: float) -> list[Lesson]:
    """Those that say something, with weights that sum to `share` and favour rare phrases."""
    lessons = [lesson for lesson in lessons if lesson.keys]
    crowd: Counter[str] = Counter()
    for lesson in lessons:
        crowd.update(dict.fromkeys(lesson.keys, lesson.weight))
    weights = [own.weight * min(crowd[key] for key in own.keys) ** -EVENING for own in lessons]
    scale = share / (sum(weights) or 1)
    return [replace(own, weight=weight * scale) for own, weight in zip(lessons, weights, strict=True)]
