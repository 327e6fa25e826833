"""A finished data set, read with numpy alone."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.errors import MotionAvatarError
from ...core.skeleton import Skeleton, assemble_skeleton

FORMAT = 1
SPLITS = ("train", "val", "test")
FEATURES_FILE, INDEX_FILE, REJECTED_FILE = "features.npy", "zoo.json", "rejected.txt"
DESCRIBED_FILE = "described.json"  # a vision-language model's captions


@dataclass(frozen=True)
class ZooClip:
    name: str
    start: int  # its first row in the features
    frames: int
    species: str
    body_plan: str
    body: int  # its row in the zoo's bodies
    actions: tuple[str, ...]  # one, or two in order
    label: str  # such as "walk left slow > sit": clips with one label fit each other's captions
    split: str
    artist: bool  # all its motion comes from artists' clips
    group: str  # what it was split by
    sources: tuple[str, ...]  # for each action, the artist's clip or "synthesiser"
    methods: tuple[str, ...]  # how it was multiplied
    captions: tuple[str, ...]  # without a subject: "gallops to the left"


@dataclass(frozen=True, eq=False)
class Zoo:
    features: Floats  # [all frames, width], float16, memory-mapped
    clips: tuple[ZooClip, ...]
    body_vectors: Floats  # [bodies, size]
    bodies: tuple[dict[str, Any], ...]  # the points along each body's chains

    def motion(self, clip: ZooClip) -> Floats:
        return self.features[clip.start : clip.start + clip.frames]

    def skeleton(self, clip: ZooClip) -> Skeleton:
        return assemble_skeleton(self.bodies[clip.body])

    def pairs(self) -> Iterator[tuple[str, ZooClip]]:
        """Every text-motion pair, with the subject in the text."""
        return ((with_subject(clip.species, text), clip) for clip in self.clips for text in clip.captions)


def with_subject(species: str, caption: str) -> str:
    return f"{'an' if species[0] in 'aeiou' else 'a'} {species} {caption}"


def load_zoo(folder: Path) -> Zoo:
    """The data set in `folder`, less the clips that rejected.txt names and those made from them."""
    try:
        index = json.loads((folder / INDEX_FILE).read_text(encoding="utf-8"))
        features = np.load(folder / FEATURES_FILE, mmap_mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise MotionAvatarError(f"{folder} holds no finished data set: run zoogen to the end.") from error
    if index.get("format") != FORMAT:
        raise MotionAvatarError(f"{folder} was made by another version: run zoogen into a new folder.")
    rejected, path = read_rejected(folder), folder / DESCRIBED_FILE
    described = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    for row in index["clips"]:
        row["captions"] += filter(None, [described.get(row["name"], {}).get("kept")])
        row.update({key: tuple(value) for key, value in row.items() if isinstance(value, list)})
    clips = (ZooClip(**row) for row in index["clips"])
    kept = tuple(clip for clip in clips if rejected.isdisjoint((clip.name, *clip.sources)))
    return Zoo(features, kept, np.array(index["body_vectors"], np.float32), tuple(index["bodies"]))


def read_rejected(folder: Path) -> set[str]:
    path = folder / REJECTED_FILE
    lines = path.read_text(encoding="utf-8-sig").splitlines() if path.exists() else []
    return {line.strip() for line in lines if line.strip()}
