"""Captioned motion, packed into the one file that the trainers read."""

import json
import re
from collections import defaultdict
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from safetensors.numpy import save_file
from torch import Tensor

from ...core.arrays import Bools, Floats, Ints
from ...core.bvh import read_bvh
from ...core.errors import MotionAvatarError
from ...core.files import replacing
from ...motion.features import FPS, HUMAN
from ...motion.layout import Layout
from ...runtime.device import device
from .capture import clean, glitches

FORMAT = "1"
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


@dataclass(frozen=True)
class Corpus:
    features: Floats  # [frames, width] float16, clip after clip
    breaks: Bools  # [frames]: the next frame is another clip, or a glitch
    training: Bools  # [frames]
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
        arrays = {"features": self.features, "breaks": self.breaks, "training": self.training}
        segments = json.dumps([asdict(segment) for segment in self.segments])
        with replacing(path, make_folder=True) as scratch:
            save_file(arrays, scratch, {"format": FORMAT, "segments": segments})

    @staticmethod
    def load(path: Path) -> "Corpus":
        with safe_open(path, "numpy") as file:
            rows = json.loads(file.metadata()["segments"])
            features, breaks, training = map(file.get_tensor, ("features", "breaks", "training"))
        segments = tuple(Segment(**row | {"captions": tuple(row["captions"])}) for row in rows)
        return Corpus(features, breaks, training, segments)

    def unbroken(self, frames: int) -> Bools:
        """Where a training window of this many frames can start."""
        seen = np.concatenate([[0], np.cumsum(self.breaks)])
        return (seen[frames - 1 : -1] == seen[:-frames]) & self.training[: len(seen) - frames]


def mirror_text(text: str) -> str:
    text = re.sub(r"(counter|anti)[- ]?clock ?wise", "\0", text.lower())
    text = re.sub(r"\b(left|right|clockwise)(?=\b|ward|hand)", lambda match: OTHER_SIDE[match[1]], text)
    return text.replace("\0", "clockwise")


def pack(bvh_folder: Path, captions: Path) -> Corpus:
    """Read every captioned clip, except those that a clips.jsonl beside the captions marks as distorted."""
    index = captions.with_name("clips.jsonl")
    distorted = (
        {row["clip"] for row in _rows(index, "clip") if row.get("distorted")} if index.exists() else set()
    )
    rows_of = defaultdict(list)
    for row in _rows(captions, "clip", "captions"):
        if row["clip"] not in distorted:
            rows_of[row["clip"]].append(row)

    features, breaks, training, segments = [], [], [], []
    first = 0
    for name, rows in rows_of.items():
        capture = read_bvh(bvh_folder / f"{name}.bvh")
        if capture.seconds * FPS < SHORTEST:
            continue
        clip = clean(capture)
        features.append(HUMAN.encode(clip).astype(np.float16))
        breaks.append(np.append(glitches(clip)[:-1], True))
        training.append(np.full(len(clip), all(row.get("split", "train") == "train" for row in rows)))
        for row in rows:
            start = round(row.get("start", 0) * FPS)
            stop = min(round(row.get("end", len(clip) / FPS) * FPS), len(clip))
            if stop - start >= SHORTEST:
                texts, split, terse = tuple(row["captions"]), row.get("split", "train"), _is_terse(row)
                segments.append(Segment(name, first + start, first + stop, texts, split, terse))
        first += len(clip)
    if not any(segment.split == "train" for segment in segments):
        raise MotionAvatarError(f"{captions} has no training caption on a second or more of motion.")
    return Corpus(np.concatenate(features), np.concatenate(breaks), np.concatenate(training), tuple(segments))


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
