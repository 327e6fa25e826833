"""Artists' game clips as human motion. They cover what captures lack: weapons, hits, deaths and spells."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core.arrays import Floats, ramp
from ...core.character import Character
from ...core.clip import Clip
from ...core.rotations import from_rotvec, inverse, slerp
from ...core.skeleton import SIDES
from ...motion.editing import rate_columns, resampled
from ...motion.features import FPS, HUMAN
from ...retarget.brought import read_source, squared_up, with_contacts
from ...retarget.carry import carry_over
from ...retarget.planting import plant
from ...retarget.puppet import make_puppet

TABLE = tomllib.loads(Path(__file__).with_name("games.toml").read_text(encoding="utf-8"))
TEMPOS = (1.0, 0.85, 0.7)  # a game's strike lasts two or three of our frames, so slower copies help
HOLD, SHORTEST, CYCLES = 6, 44, 5 * FPS  # frames: held at either end, in all, and of a repeated cycle
CARTOON = 0.36  # legs shorter than this share of the height make limbs move unlike a person's
ARM_SPREAD = np.radians(42)
SAMPLING = 3 * FPS


@dataclass(frozen=True)
class GameClip:
    name: str
    features: Floats
    captions: tuple[str, ...]
    weight: float
    cartoon: bool


def game_clips(character: Character) -> Iterator[GameClip]:
    """Those of its clips that the table names, at each tempo."""
    person = make_puppet(HUMAN.skeleton)
    for name, clip in character.clips.items():
        if not (captions := TABLE["once"].get(name) or TABLE["cycles"].get(name)):
            continue
        clip, source = read_source(clip, character.mesh.vertices, character.skin)
        clip = with_contacts(squared_up(source.read(clip), source), source)[0].resample(SAMPLING)
        clip = person.perform(plant(carry_over(clip, source, person), person))
        stress, cartoon = TABLE["stress"].get(name, 1), source.leg_length < CARTOON * source.size
        fine = HUMAN.encode(HUMAN.pose(_restyled(clip, stress, cartoon), clip.path("Hips"), clip.contacts))
        if name in TABLE["unfinished"]:
            back = (len(fine) - 1) * ramp(np.linspace(1, 0, 2 * len(fine)))
            fine = resampled(HUMAN, fine, np.concatenate([np.arange(0, len(fine) - 1, 1.5), back]))
        for tempo in TEMPOS:
            features = _timed(fine, tempo * SAMPLING / FPS / stress**0.6, name in TABLE["cycles"])
            yield GameClip(name, features, tuple(captions), TABLE["weights"].get(name, 1), cartoon)


def _restyled(clip: Clip, stress: float, cartoon: bool) -> Floats:
    """Its rotations, stressed. A cartoon's arms, held clear of its round body, are brought in."""
    skeleton, rotations = clip.skeleton, clip.rotations.copy()
    upper = skeleton.below("Spine")
    rotations[:, upper] = slerp(rotations[:1, upper], rotations[:, upper], stress)
    for side, sign in zip(SIDES, (1, -1), strict=True):
        arm, chest = skeleton.below(side + "Arm"), rotations[:, skeleton.index("Spine2")]
        outward, _, upward = sign * (inverse(chest) @ rotations[:, arm[0]])[:, :, 0].T
        angles = cartoon * sign * ARM_SPREAD * (sign * outward).clip(0) * ramp(-2 * upward + 0.3)
        rotations[:, arm] = from_rotvec(angles[:, None] * chest[:, :, 1])[:, None] @ rotations[:, arm]
    return rotations


def _timed(fine: Floats, stride: float, cycle: bool) -> Floats:
    """Every `stride` frames of it: a cycle repeated, and anything else held at both ends."""
    if cycle:
        whole = np.tile(fine[:-1], (int(CYCLES * stride / (len(fine) - 1)) + 2, 1))
        return resampled(HUMAN, whole, stride * np.arange(CYCLES))
    features = resampled(HUMAN, fine, np.arange(0, len(fine) - 1 + stride, stride))
    first, last = features[[0, -1]] * ~rate_columns(HUMAN)
    return np.stack([*[first] * HOLD, *features, *[last] * max(HOLD, SHORTEST - HOLD - len(features))])
