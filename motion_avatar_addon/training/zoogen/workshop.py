"""Drawing, making and reviewing the data set's clips. Each depends only on the seed and its own number."""

import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.plan import TRAVELS
from ...core.skeleton import Skeleton, opposite
from ...core.vocabulary import BODY_PLAN_OF
from ...motion.animal.features import ANIMAL
from ...motion.animal.repertoire import actions_of
from .captions import caption, is_plain
from .dataset import ZooClip
from .labels import Deed, suits
from .multiply import COLUMNS, OVERLAP, joined
from .review import failing, fault, measured
from .settling import settled
from .sources import Source
from .takes import FEWEST_FRAMES, MOST_FRAMES, SYNTHESISER, Order, Take, multiplied, synthesised

RECIPES = tomllib.loads(Path(__file__).with_name("recipes.toml").read_text(encoding="utf-8"))
ARTISTS = 0.65  # of the takes of an action for which there is an artist's clip
UNUSUAL = 0.15  # of those takes may be in a manner, such as hovering, that the bare action does not mean
HELD_OUT_ARTISTS = 0.4  # of the validation and test clips of a species that has such clips
PAIRED, CURVED = 0.3, 0.4  # of the clips that could be
PACES = {"slow": 0.22, "": 0.56, "fast": 0.22}
ATTEMPTS = 4
WIDEST_JOIN = 0.45  # between the hips of two actions: legs in height, or about radians


class RejectedError(Exception):
    """A clip failed a rule of the review."""


@dataclass(frozen=True, eq=False)
class Batch:
    clips: list[ZooClip]
    features: Floats
    dropped: Counter[str]  # by the rule that they failed


@dataclass(frozen=True, eq=False)
class Workshop:
    """All that a worker needs. Every draw gives a clip and its mirror image."""

    seed: int
    draws: int
    bodies: Sequence[tuple[str, Skeleton]]
    sources: Sequence[Source]
    splits: dict[str, str]  # by group
    samples: dict[str, list[Floats]]  # SinMDM's, by source
    synthesiser: bool

    @cached_property
    def suited(self) -> dict[str, list[Source]]:
        return {
            species: [
                source
                for source in self.sources
                if suits(source.species, source.deed.action, species) and source.deed.action in able
            ]
            for species, able in {species: actions_of(species) for species, _ in self.bodies}.items()
        }

    @cached_property
    def menu(self) -> list[tuple[str, str]]:
        """A species and an action for each draw, spread evenly by their weights."""
        crowd, rows, weights = Counter(BODY_PLAN_OF[species] for species in self.suited), [], []
        for species in self.suited:
            body_plan, actions = BODY_PLAN_OF[species], self._actions(species)
            own = np.array([_recipe("actions", species, action) or 1 for action in actions])
            rows += [(species, action) for action in actions]
            weights += list(own / own.sum() * RECIPES["body_plans"][body_plan] / crowd[body_plan])
        places = (np.arange(self.draws) + 0.5) / self.draws * sum(weights)
        return [rows[row] for row in np.searchsorted(np.cumsum(weights), places)]

    def make(self, numbers: range) -> Batch:
        clips, features = [], [np.zeros((0, ANIMAL.width))]
        dropped: Counter[str] = Counter()
        for number in numbers:
            random = np.random.default_rng([self.seed, number])
            species, action = self.menu[number]
            split = _pick(RECIPES["splits"], random) if self.synthesiser else "train"
            held = [
                source for source in self.suited[species] if self.splits[source.group] == split != "train"
            ]
            insist = bool(held) and random.random() < HELD_OUT_ARTISTS
            if insist:
                action = _by_group(held, species, random).deed.action
            for attempt in range(ATTEMPTS):
                artists = 1.0 if insist else ARTISTS if attempt < ATTEMPTS - 1 else 0.0
                try:
                    clip, deeds, motion = self._attempt(number, species, action, split, artists, random)
                except RejectedError as error:
                    dropped[str(error)] += 1
                    continue
                swapped = [replace(deed, side=opposite(deed.side.title()).lower()) for deed in deeds]
                mirror = replace(clip, name=f"{clip.name}m", methods=(*clip.methods, "mirror"))
                clips += [_captioned(clip, deeds, random), _captioned(mirror, swapped, random)]
                features += [motion, ANIMAL.mirrored(motion)]
                break
        return Batch(clips, np.concatenate(features).astype(np.float16), dropped)

    def _actions(self, species: str) -> list[str]:
        shown = {source.deed.action for source in self.suited[species]}
        return [action for action in actions_of(species) if self.synthesiser or action in shown]

    def _attempt(
        self, number: int, species: str, action: str, split: str, artists: float, random: np.random.Generator
    ) -> tuple[ZooClip, list[Deed], Floats]:
        body = int(random.choice([place for place, (own, _) in enumerate(self.bodies) if own == species]))
        skeleton, on_land = self.bodies[body][1], BODY_PLAN_OF[species] != "fish"
        able = self._actions(species)
        sequels = [other for other in _recipe("sequels", species, action) or () if other in able]
        if sequels and random.random() < PAIRED:
            actions = (action, str(random.choice(sequels)))
            orders = [Order(own, "", 0, int(random.integers(45, 70)), True) for own in actions]
            orders[1] = replace(orders[1], after=action)
        else:
            curve = int(random.choice([-1, 1])) * (action in TRAVELS and random.random() < CURVED)
            pace = "" if action in ("idle", "sleep") else _pick(PACES, random)
            orders = [Order(action, pace, curve, int(random.integers(48, 101)), False)]
        takes = [self._take(order, species, skeleton, split, artists, random) for order in orders]

        features, parts = _in_turn(takes)
        clip = takes[0].clip if len(takes) == 1 else None
        if clip is None:
            clip = settled(features, skeleton, on_land)
            features = ANIMAL.encode(clip)
        deeds = [
            measured(take.deed, clip[slice(*part)], features[slice(*part)])
            for take, part in zip(takes, parts, strict=True)
        ]
        faults = [failing(deed, clip[slice(*part)]) for deed, part in zip(deeds, parts, strict=True)]
        if reason := fault(clip, features, on_land) or next(filter(None, faults), None):
            raise RejectedError(reason)

        used = [source for take in takes for source in self.sources if source.name == take.source]
        methods = [method for take in takes for method in take.methods]
        methods += ["transfer"] * any(source.species != species for source in used)
        methods += ["transition"] * (len(takes) > 1)
        made = ZooClip(
            name=f"{species}-{number}".replace(" ", "-"),
            start=0,
            frames=len(features),
            species=species,
            body_plan=BODY_PLAN_OF[species],
            body=body,
            actions=tuple(deed.action for deed in deeds),
            label="",
            split=split,
            artist=all(take.source != SYNTHESISER for take in takes),
            group=used[0].group if used else f"{SYNTHESISER}/{number}",
            sources=tuple(take.source for take in takes),
            methods=tuple(dict.fromkeys(methods)),
            captions=(),
        )
        return made, deeds, features

    def _take(
        self,
        order: Order,
        species: str,
        body: Skeleton,
        split: str,
        artists: float,
        random: np.random.Generator,
    ) -> Take:
        unusual = not order.plain and (artists == 1 or not self.synthesiser or random.random() < UNUSUAL)
        choices = [
            source
            for source in self.suited[species]
            if source.deed.action == order.action and self.splits[source.group] == split
            if is_plain(source.deed) or unusual or (source.deed.manner == "stay" and not order.plain)
            if source.deed.manner != "running" or order.after in ("run", "trot") or not self.synthesiser
        ]
        if choices and (not self.synthesiser or random.random() < artists):
            source = _by_group(choices, species, random)
            return multiplied(order, source, body, self.samples.get(source.name, []), random)
        if not self.synthesiser:
            raise RejectedError("No clip fits it.")
        return synthesised(order, species, body, random)


def _recipe(table: str, species: str, action: str) -> Any:
    return RECIPES[table].get(f"{BODY_PLAN_OF[species]}/{action}", RECIPES[table].get(action))


def _pick(odds: dict[str, float], random: np.random.Generator) -> str:
    return str(random.choice(list(odds), p=list(odds.values())))


def _by_group(sources: Sequence[Source], species: str, random: np.random.Generator) -> Source:
    """A pack that repeats a clip on many animals crowds out no other. The species' own weigh more."""
    crowd = Counter(source.group for source in sources)
    odds = np.array(
        [crowd[source.group] ** -0.7 * (1 + 2 * (source.species == species)) for source in sources]
    )
    return sources[random.choice(len(sources), p=odds / odds.sum())]


def _in_turn(takes: Sequence[Take]) -> tuple[Floats, list[tuple[int, int]]]:
    """The takes one after the other, and the frames at which each starts and stops."""
    first, second = takes[0].features, takes[-1].features
    if len(takes) == 1:
        return first, [(0, len(first))]
    if np.abs(first[-1] - second[0])[np.r_[COLUMNS["height"], COLUMNS["hips"]]].max() > WIDEST_JOIN:
        raise RejectedError("Its two actions do not meet.")
    if not takes[1].steady:  # or the fade would swallow its wind-up
        second = np.concatenate([second[:1].repeat(OVERLAP // 2, 0), second])
    features, meeting = joined(first, second, slack=16 * takes[1].steady)
    if not FEWEST_FRAMES <= len(features) <= MOST_FRAMES:
        raise RejectedError("It is too long or too short.")
    return features, [(0, meeting), (meeting, len(features))]


def _captioned(clip: ZooClip, deeds: Sequence[Deed], random: np.random.Generator) -> ZooClip:
    labels = [deed.action if len(deeds) > 1 else deed.label for deed in deeds]
    if not is_plain(deeds[0]):
        labels[0] += f" {deeds[0].manner}"
    return replace(clip, label=" > ".join(labels), captions=caption(clip.species, deeds, random))
