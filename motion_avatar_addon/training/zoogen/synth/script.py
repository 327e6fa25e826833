"""The tables of poses, rhythms and moves, read for one species. docs/synthesiser.md gives their notation."""

import tomllib
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ....core.arrays import Floats
from ....motion.animal.repertoire import kinds_of

ANGLES = (
    *("pitch", "roll", "yaw", "arch", "bend", "twist", "neck", "head", "look", "tilt", "jaw"),
    *("tail", "curl", "wag", "wrap", "flap", "tip", "sweep", "feather", "wing", "arms", "arm", "arms_out"),
    *("rear", "coil"),
)
AMOUNTS = (
    *("surge", "sway", "lift", "chest", "rump", "altitude", "grounded", "level", "graze", "reach", "limp"),
    *("stream", "spread", "tuck", "unfurl", "go", "sidle", "speed", "rise", "steer", "march", "straight"),
)
LEG_ANGLES = ("swing", "splay", "flex")
LEG_AMOUNTS = ("ahead", "out", "up", "free", "fold")
LEG_GROUPS = ("legs", "front", "mid", "hind", "left", "right", "lf", "rf", "lh", "rh")
LEG_CHANNELS = (*LEG_ANGLES, *LEG_AMOUNTS)
BODY_CHANNELS = (*ANGLES, *AMOUNTS)
CHANNELS = (*BODY_CHANNELS, *(f"{group}.{name}" for name in LEG_CHANNELS for group in LEG_GROUPS))
COLUMN = {name: column for column, name in enumerate(CHANNELS)}
_UNITS = np.array([np.pi / 180 if name.split(".")[-1] in ANGLES + LEG_ANGLES else 1 for name in CHANNELS])


@dataclass(frozen=True, eq=False)
class Gait:
    footfalls: dict[str, float]  # when in the cycle each leg lands
    duty: tuple[float, float]  # the share of the cycle that a front and a hind foot is down
    sweep: float  # how far a planted foot passes under the body, in leg lengths
    clearance: float  # how high a foot swings, in leg lengths
    flex: tuple[float, float]  # how far a swinging front and hind foot fold back, in degrees


@dataclass(frozen=True, eq=False)
class Rhythm:
    hertz: float
    pose: Floats  # [C], held for as long as it plays
    amplitudes: Floats  # [W, C]
    harmonics: Floats  # [W]
    peaks: Floats  # [W], in cycles
    flight: tuple[float, float]  # when in the cycle it leaves the ground, and for how long
    airborne: Floats  # [C], added along the parabola of that flight
    gait: Gait | None


@dataclass(frozen=True, eq=False)
class Move:
    """One way to do an action."""

    name: str
    words: tuple[str, ...]  # verb phrases that caption it
    share: float  # how common it is among the action's variants
    starts: str
    ends: str
    times: Floats  # [K]
    keys: Floats  # [K, C + rhythms]: the channels, then how strongly each rhythm plays
    rhythms: tuple[Rhythm, ...]
    leaps: tuple[tuple[float, float, float], ...]  # take-off time, landing time and height
    downbeat: float | None  # when its rhythms start a cycle; at random if None
    turns: float  # radians that it turns unless told otherwise
    slope: float  # of the ground, in radians

    @property
    def cyclic(self) -> bool:
        return len(self.times) == 1

    @property
    def steers(self) -> bool:
        """Whether it can be asked to turn."""
        return bool(self.keys[:, [COLUMN[name] for name in ("go", "sidle", "speed", "steer")]].any())


@dataclass(frozen=True)
class Build:
    """What a skeleton does not show of how a kind is put together. tables/builds.toml explains each field."""

    tail_lag: float
    tail_play: float
    folded: tuple[float, float, float]
    droop: float
    rake: float
    winding: float


@cache
def _tables() -> dict[str, dict[str, Any]]:
    """Every entry by its section and kind."""
    paths = sorted(Path(__file__).with_name("tables").glob("*.toml"))
    return {path.stem: tomllib.loads(path.read_text(encoding="utf-8")) for path in paths}


@cache
def entries(species: str, table: str) -> dict[str, Any]:
    """A table's entries for a species. A narrower kind replaces an entry, or just the fields it names."""
    found: dict[str, Any] = {}
    for kind in reversed(kinds_of(species)):
        for name, entry in _tables()[table].get(kind, {}).items():
            found[name] = found.get(name, {}) | entry if isinstance(entry, dict) else entry
    return found


def _read_pose(species: str, text: str) -> dict[str, float]:
    """Sum terms such as `neck=20`, `sit`, `crouch*0.5` and `@walk`."""
    values: dict[str, float] = defaultdict(float)
    for term in text.split():
        name, _, number = term.replace("*", "=").partition("=")
        inner = {name: 1.0} if "=" in term or term[0] == "@" else _named_pose(species, name)
        for channel, value in inner.items():
            values[channel] += value * float(number or 1)
    return values


@cache
def _named_pose(species: str, name: str) -> dict[str, float]:
    return _read_pose(species, entries(species, "poses")[name])


def _row(pose: dict[str, float]) -> Floats:
    row = np.zeros(len(CHANNELS))
    for name, value in pose.items():
        if name[0] != "@":
            row[COLUMN[name]] = value
    return row * _UNITS


@cache
def _rhythm(species: str, name: str) -> Rhythm:
    table = entries(species, "rhythms")
    entry = table.get(table[name].get("like"), {}) | table[name]
    waves = [wave.split() for wave in entry["waves"].split(",")]
    gait = None
    if "footfalls" in entry:
        gait = Gait(entry["footfalls"], entry["duty"], entry["sweep"], entry["clearance"], entry["flex"])
    return Rhythm(
        entry["hertz"],
        _row(_read_pose(species, entry.get("pose", ""))),
        np.array([_row(_read_pose(species, wave[0])) for wave in waves]),
        np.array([float(wave[1].removeprefix("x")) for wave in waves]),
        np.array([float(wave[2]) for wave in waves]),
        entry.get("flight", (0, 1)),
        _row(_read_pose(species, entry.get("airborne", ""))),
        gait,
    )


def _move(species: str, name: str, entry: dict[str, Any]) -> Move:
    lines = [line.strip().partition(" ") for line in entry["keys"].split("|")]
    poses = [_read_pose(species, f"stand {text}") for _, _, text in lines]
    played = sorted({name for pose in poses for name in pose if name[0] == "@"})
    return Move(
        name,
        tuple(entry["words"].split(", ")),
        entry.get("share", 1.0),
        entry.get("starts", entry.get("stays", "stand")),
        entry.get("ends", entry.get("stays", "stand")),
        np.array([float(time) for time, _, _ in lines]),
        np.array([[*_row(pose), *(pose.get(rhythm, 0) for rhythm in played)] for pose in poses]),
        tuple(_rhythm(species, rhythm[1:]) for rhythm in played),
        tuple(entry.get("leaps", ())),
        entry.get("downbeat"),
        np.radians(entry.get("turns", 0)),
        np.radians(entry.get("slope", 0)),
    )


@cache
def moves_of(species: str, action: str) -> tuple[Move, ...]:
    """The entries named `action` or `action: variant`, the plain one first. A share of 0 removes one."""
    table = entries(species, "travels") | entries(species, "gestures")
    names = sorted(name for name in table if name.partition(":")[0] == action)
    return tuple(_move(species, name, table[name]) for name in names if table[name].get("share") != 0)
