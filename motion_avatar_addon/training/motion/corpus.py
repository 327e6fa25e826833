"""Captioned motion, packed into the one file that the trainers read."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from safetensors.numpy import save_file
from torch import Tensor

from ...core.arrays import Bools, Floats, Ints
from ...core.bvh import read_bvh
from ...core.character import Character
from ...core.clip import Clip
from ...core.errors import MotionAvatarError
from ...core.files import replacing
from ...motion.features import FPS, HUMAN
from ...motion.layout import Layout
from ...runtime.device import device
from .capture import clean, glitches
from .games import game_clips

FORMAT = "1"
ARRAYS = ("features", "breaks", "training", "noisy")
SHORTEST = FPS  # frames
OTHER_SIDE = {"left": "right", "right": "left", "clockwise": "counterclockwise"}


@dataclass(frozen=True)
class Segment:
    """A captioned range of the corpus's frames."""

    clip: str
    start: int
    stop: int
    captions: tuple[str, ...]
    split: str
    terse: bool  # a label such as "walk" for a whole recording, not a sentence about this range
    distorted: bool = False  # only the flow model learns from it
    game: float = 0  # a game clip's weight among the others


@dataclass(frozen=True)
class Corpus:
    features: Floats  # [frames, width] float16, clip after clip
    breaks: Bools  # [frames]: the next frame is another clip, or a glitch
    training: Bools  # [frames]
    noisy: Bools  # [frames]: distorted, sampled too sparsely, or made for a body unlike a person's
    segments: tuple[Segment, ...]
    layout: Layout = HUMAN
    bodies: Floats | None = None  # [runs, n]: whose motion each run between breaks is, unless all are human

    @cached_property
    def runs(self) -> Ints:
        """Each frame's run."""
        return np.cumsum(self.breaks) - self.breaks

    def bodies_at(self, frames: Ints) -> Tensor | None:
        return None if self.bodies is None else torch.from_numpy(self.bodies[self.runs[frames]]).to(device())

    def save(self, path: Path) -> None:
        arrays = {name: getattr(self, name) for name in ARRAYS}
        segments = json.dumps([asdict(segment) for segment in self.segments])
        with replacing(path, make_folder=True) as scratch:
            save_file(arrays, scratch, {"format": FORMAT, "segments": segments})

    @staticmethod
    def load(path: Path) -> "Corpus":
        with safe_open(path, "numpy") as file:
            rows = json.loads(file.metadata()["segments"])
            features, breaks, training, noisy = map(file.get_tensor, ARRAYS)
        segments = tuple(Segment(**row | {"captions": tuple(row["captions"])}) for row in rows)
        return Corpus(features, breaks, training, noisy, segments)

    def unbroken(self, frames: int) -> Bools:
        """Where a training window of this many frames can start."""
        seen = np.concatenate([[0], np.cumsum(self.breaks)])
        return (seen[frames - 1 : -1] == seen[:-frames]) & self.training[: len(seen) - frames]


def mirror_text(text: str) -> str:
    text = re.sub(r"(counter|anti)[- ]?clock ?wise", "\0", text.lower())
    text = re.sub(r"\b(left|right|clockwise)(?=\b|ward|hand)", lambda match: OTHER_SIDE[match[1]], text)
    return text.replace("\0", "clockwise")


def pack(bvh_folder: Path, captions: Path) -> Corpus:
    """Read every captioned clip. A clips.jsonl beside the captions says which are distorted or sparse."""
    index = captions.with_name("clips.jsonl")
    facts = {row["clip"]: row for row in _rows(index, "clip")} if index.exists() else {}
    rows_of = defaultdict(list)
    for row in _rows(captions, "clip", "captions"):
        rows_of[row["clip"]].append(row)

    parts = []
    for name, rows in rows_of.items():
        capture = read_bvh(bvh_folder / f"{name}.bvh")
        if capture.seconds * FPS >= SHORTEST:
            parts.append(_recording(name, clean(capture), rows, facts.get(name, {})))
    if not any(segment.split == "train" for part in parts for segment in part.segments):
        raise MotionAvatarError(f"{captions} has no training caption on a second or more of motion.")
    return joined(parts)


def pack_games(characters: Iterable[Character]) -> list[Corpus]:
    parts = []
    for clip in (clip for character in characters for clip in game_clips(character)):
        frames = np.arange(len(clip.features))
        segment = Segment(clip.name, 0, len(frames), clip.captions, "train", terse=True, game=clip.weight)
        flags = frames == frames[-1], np.full(len(frames), True), np.full(len(frames), clip.cartoon)
        parts.append(Corpus(clip.features.astype(np.float16), *flags, (segment,)))
    return parts


def joined(parts: Sequence[Corpus]) -> Corpus:
    firsts = accumulate((len(part.features) for part in parts), initial=0)
    segments = tuple(
        replace(segment, start=first + segment.start, stop=first + segment.stop)
        for part, first in zip(parts, firsts, strict=False)
        for segment in part.segments
    )
    arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in ARRAYS}
    return Corpus(**arrays, segments=segments)


def _recording(name: str, clip: Clip, rows: list[dict[str, Any]], facts: dict[str, Any]) -> Corpus:
    distorted, segments = bool(facts.get("distorted")), []
    for row in rows:
        start = round(row.get("start", 0) * FPS)
        stop = min(round(row.get("end", len(clip) / FPS) * FPS), len(clip))
        split = row.get("split", "train")
        if stop - start >= SHORTEST and (split == "train" or not distorted):
            segments.append(
                Segment(name, start, stop, tuple(row["captions"]), split, _is_terse(row), distorted)
            )
    return Corpus(
        HUMAN.encode(clip).astype(np.float16),
        np.append(glitches(clip)[:-1], True),
        np.full(len(clip), not distorted and all(row.get("split", "train") == "train" for row in rows)),
        np.full(len(clip), distorted or facts.get("sampled_hz", FPS) < FPS),
        tuple(segments),
    )


def _is_terse(row: dict[str, Any]) -> bool:
    return row.get("author") in ("cmu_index", "accad_file_name")


def _rows(path: Path, *required: str) -> list[dict[str, Any]]:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        raise MotionAvatarError(f"Cannot read {path} as UTF-8 text ({error}).") from error
    rows = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except ValueError as error:
            raise MotionAvatarError(f"Line {number} of {path} is not a JSON object.") from error
        if not isinstance(row, dict) or not all(row.get(key) for key in required):
            raise MotionAvatarError(f"Line {number} of {path} needs the fields {' and '.join(required)}.")
        if not isinstance(row.get("captions", []), list):
            raise MotionAvatarError(f"Line {number} of {path} must give its captions as a list.")
        if not all(
            isinstance(row.get(key, 0), int | float) and row.get(key, 0) >= 0 for key in ("start", "end")
        ):
            raise MotionAvatarError(f"Line {number} of {path} must give its start and end in seconds.")
        rows.append(row)
    return rows
