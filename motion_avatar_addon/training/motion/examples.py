"""What the transformers learn from: sentences, terse labels, and captions measured by rule."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...motion.features import FPS, HUMAN
from ...motion.measures import measure
from ...motion.momask.length import MOST_TOKENS
from ...motion.momask.quantiser import FRAMES_PER_TOKEN
from ...motion.rules import Rule, human_rules, shortfall
from .corpus import Corpus, mirror_text

SHARES = {"sentences": 0.49, "labels": 0.06, "measured": 0.33, "games": 0.12, "faulty": 0.025}
MOST_GLITCHES = 2
SUBJECTS = ("a person", "a person", "a man", "someone")
STRIDE = 4  # frames between measured windows
RULES = human_rules().rules
MOST_FRAMES = MOST_TOKENS * FRAMES_PER_TOKEN


@dataclass(frozen=True)
class Examples:
    """One row per pair of a range of frames and its caption."""

    starts: Ints
    frames: Ints
    mirrored: Bools
    captions: Ints  # indices into `texts`
    odds: Floats  # they sum to 1
    texts: list[str]

    def draw(self, random: np.random.Generator, count: int) -> Ints:
        return np.searchsorted(self._running_odds, random.random(count) * self._running_odds[-1])

    def without(self, rows: Bools) -> "Examples":
        return replace(self, odds=self.odds * ~rows / self.odds[~rows].sum())

    @cached_property
    def _running_odds(self) -> Floats:
        return np.cumsum(self.odds)


Row = tuple[int, int, bool, str, float]  # start, frames, mirrored, caption, weight


def gather(corpus: Corpus, shares: dict[str, float] = SHARES) -> Examples:
    sources = {"sentences": _sentences, "labels": _labels, "measured": _measured}
    sources |= {"games": _games, "faulty": _faulty}
    rows: list[Row] = []
    for name, share in shares.items():
        found = sources[name](corpus)
        total = sum(row[-1] for row in found)
        for start, frames, mirrored, text, weight in found:
            rows.append((start, frames, mirrored, text, weight * share / total))
            if name != "games" or mirror_text(text) != text:  # a sword stays in its hand
                rows.append((start, frames, not mirrored, mirror_text(text), weight * share / total))
            else:
                rows.append(rows[-1])
    starts, lengths, flips, captions, odds = zip(*rows, strict=True)
    index_of = {text: index for index, text in enumerate(dict.fromkeys(captions))}
    indices = np.array([index_of[text] for text in captions])
    return Examples(
        np.array(starts), np.array(lengths), np.array(flips), indices, np.divide(odds, sum(odds)), [*index_of]
    )


def _sentences(corpus: Corpus, faulty: bool = False) -> list[Row]:
    return [
        (segment.start, min(segment.stop - segment.start, MOST_FRAMES), False, caption.lower(), 1.0)
        for segment in corpus.segments
        if segment.split == "train" and not segment.terse
        if faulty
        == (segment.distorted or corpus.breaks[segment.start : segment.stop - 1].sum() > MOST_GLITCHES)
        for caption in segment.captions
    ]


def _faulty(corpus: Corpus) -> list[Row]:
    return _sentences(corpus, faulty=True)


def _games(corpus: Corpus) -> list[Row]:
    return [
        (
            own.start,
            min(own.stop - own.start, MOST_FRAMES),
            False,
            f"{subject} {caption}",
            own.game / len(own.captions),
        )
        for own in corpus.segments
        if own.game
        for caption in own.captions
        for subject in SUBJECTS[1:3]
    ]


def _labels(corpus: Corpus) -> list[Row]:
    """A label fits all of a short clip, and any part of a long one if it names a single thing."""
    rows: list[Row] = []
    for segment in corpus.segments:
        label = re.sub(r"\(.*|\b[st]?\d+\b", "", segment.captions[0].lower()).strip()
        whole = segment.stop - segment.start
        if (
            segment.split != "train"
            or not segment.terse
            or segment.game
            or segment.distorted
            or not label
            or (whole > MOST_FRAMES and "," in label)
        ):
            continue
        frames = whole if whole <= MOST_FRAMES else 6 * FPS
        starts = range(segment.start, segment.stop - frames + 1, 2 * FPS)
        rows += [(start, frames, False, label, len(starts) ** -0.5) for start in starts]
    return rows


def passing_windows(corpus: Corpus) -> list[list[tuple[int, int, bool]]]:
    """For each rule, the (start, frames, mirrored) of every training window that passes it."""
    found: list[list[tuple[int, int, bool]]] = [[] for _ in RULES]
    mentioned = [_mentions(corpus, rule) for rule in RULES]
    for mirrored, features in enumerate((corpus.features, HUMAN.mirrored(corpus.features))):
        for seconds in sorted({seconds for rule in RULES for seconds in rule.seconds}):
            frames = round(seconds * FPS)
            tried = [index for index, rule in enumerate(RULES) if rule.wordings and seconds in rule.seconds]
            starts = np.flatnonzero(corpus.unbroken(frames))[:: max(STRIDE, frames // 10)]
            starts = starts[np.any([mentioned[index][starts + frames // 2] for index in tried], 0)]
            for first in range(0, len(starts), 512):
                chunk = starts[first : first + 512]
                measures = measure(features[chunk[:, None] + np.arange(frames)])
                for index in tried:
                    passed = (shortfall(RULES[index].ranges, measures) == 0) & mentioned[index][
                        chunk + frames // 2
                    ]
                    found[index] += [(start, frames, bool(mirrored)) for start in chunk[passed].tolist()]
    return found


def _mentions(corpus: Corpus, rule: Rule) -> Bools:
    frames = np.zeros(len(corpus.features), bool)
    for segment in corpus.segments:
        if not segment.game and re.search(rule.captioned, " ".join(segment.captions).lower()):
            frames[segment.start : segment.stop] = True
    return frames


def _measured(corpus: Corpus) -> list[Row]:
    """Each rule gets its weight, shared among recordings so that one long take does not stand for all."""
    random = np.random.default_rng(0)
    rows: list[Row] = []
    for rule, windows in zip(RULES, passing_windows(corpus), strict=True):
        takes = defaultdict(list)
        for window in windows:
            takes[corpus.runs[window[0]]].append(window)
        total = sum(len(take) ** 0.5 for take in takes.values())
        repeats = max(1, 2000 // max(len(windows), 1))  # so that a rare window meets every wording
        for take in takes.values():
            weight = rule.weight / total / len(take) ** 0.5 / repeats
            for window in take * repeats:
                wording = rule.wordings[random.integers(len(rule.wordings))]
                rows.append((*window, f"{SUBJECTS[random.integers(len(SUBJECTS))]} {wording}", weight))
    return rows
