"""Read MakeHuman's files into arrays in the project's axes. Only the left half of each surface is kept."""

import gzip
import json
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ...core.arrays import Floats, Ints
from ...core.vocabulary import SEXES
from ...runtime.progress import Progress
from ..assets import table
from ..finishing.reduce import reduce_textured

ANCESTRIES = ("african", "asian", "caucasian")
LEVELS = ("min", "average", "max")
_AGES = ("child", "young", "old")
_FROM_MAKEHUMAN = 0.1 * np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])  # decimetres, Y up, facing +Z
_SURFACES = {"skin": "body", "tights": "helper-tights", "eye": "helper-l-eye"}
_SKIN_TRIANGLES = 8900  # in the left half
_LABEL = "Preparing the built-in human"
_MASKS = ("lips", "fingernails", "ears")


def read_makehuman(folder: Path, progress: Progress) -> dict[str, NDArray[Any]]:
    vertices, uvs, groups = _read_obj(folder / "3dobjs" / "base.obj")
    vertices[:, 2] -= vertices[groups["body"][..., 0], 2].min()
    arrays: dict[str, NDArray[Any]] = {"vertices": vertices}
    for name, group in _SURFACES.items():
        corners = _left_triangles(vertices, groups[group])
        arrays[f"{name}.faces"], arrays[f"{name}.uvs"] = corners[..., 0], uvs[corners[..., 1]]
    for name in _MASKS:
        arrays[f"mask.{name}"] = np.zeros(len(vertices))
        values = _sample(folder / "textures" / f"mpfb_{name}.jpg", arrays["skin.uvs"])
        arrays[f"mask.{name}"][arrays["skin.faces"]] = values
    arrays |= _read_bones(folder / "rigs" / "standard", groups, len(vertices))
    progress(0.0, _LABEL)
    arrays["skin.faces"], arrays["skin.uvs"] = reduce_textured(
        vertices, arrays["skin.faces"], arrays["skin.uvs"], _SKIN_TRIANGLES, _importance(arrays)
    )
    files = _target_files(folder / "targets")
    for done, (name, path) in enumerate(files.items()):
        progress(done / len(files), _LABEL)
        arrays[f"target.{name}"] = _read_target(path, len(vertices))
    return arrays


def _importance(arrays: dict[str, NDArray[Any]]) -> Floats:
    """Half of the skin's triangles are in parts too small to need them. The rest stays as it is."""
    u, v = arrays["skin.uvs"].mean(1).T
    inside_head = (u > 0.8) & (v < 0.15) | (u < 0.15) & (v > 0.55) & (v < 0.7)  # mouth and eye sockets
    small = [arrays["follows.hand"] > 0.9, arrays["follows.foot"] > 0.9, arrays["mask.ears"] > 0.5]
    importance = np.select(small, [1.0, 0.8, 1.5], 100.0)
    importance[np.setdiff1d(arrays["skin.faces"][inside_head], arrays["skin.faces"][~inside_head])] = 0.5
    return importance


def _read_obj(path: Path) -> tuple[Floats, Floats, dict[str, Ints]]:
    """Vertices, UVs and each group's quads as [Q, 4, 2] indices into the two."""
    rows: dict[str, list[list[str]]] = {"v": [], "vt": []}
    groups: dict[str, list[list[list[str]]]] = {}
    for kind, *words in filter(None, map(str.split, path.read_text(encoding="utf-8").splitlines())):
        if kind in rows:
            rows[kind].append(words)
        elif kind == "g":
            quads = groups.setdefault(words[0], [])
        elif kind == "f":
            quads.append([word.split("/") for word in words])
    indices: dict[str, Ints] = {name: np.array(quads, dtype=np.int32) - 1 for name, quads in groups.items()}
    return np.array(rows["v"], dtype=float) @ _FROM_MAKEHUMAN, np.array(rows["vt"], dtype=float), indices


def _left_triangles(vertices: Floats, quads: Ints) -> Ints:
    quads = quads[vertices[quads[..., 0], 0].mean(1) > 0]
    points = vertices[quads[..., 0]]
    diagonals = np.linalg.norm(points[:, :2] - points[:, 2:], axis=-1)
    quads = np.where((diagonals[:, 0] > diagonals[:, 1])[:, None, None], np.roll(quads, 1, axis=1), quads)
    return np.concatenate([quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]])


def _sample(path: Path, uvs: Floats) -> Floats:
    with Image.open(path) as picture:
        pixels = np.asarray(picture)
    column, row = np.moveaxis(uvs * (len(pixels) - 1), -1, 0).round().astype(int)
    return pixels[::-1][row, column] / 255


def _read_bones(folder: Path, groups: dict[str, Ints], count: int) -> dict[str, NDArray[Any]]:
    """For each bone: the vertices that mark its ends, and how far each vertex follows it or its children."""
    bones = json.loads((folder / "rig.game_engine.json").read_text(encoding="utf-8"))
    weights = json.loads((folder / "weights.game_engine.json").read_text(encoding="utf-8"))["weights"]
    follows = {name: np.zeros(count) for name in bones}
    for name, pairs in weights.items():
        indices, values = np.reshape(pairs, (-1, 2)).T
        while name:
            follows[name][indices.astype(int)] += values
            name = bones[name]["parent"]
    arrays: dict[str, NDArray[Any]] = {}
    for name, bone in bones.items():
        if bone["parent"] and not name.endswith("_r"):
            cubes = [np.unique(groups[bone[end]["cube_name"]][..., 0]) for end in ("head", "tail")]
            share = follows[name] / np.maximum(follows["Root"], 1e-6)
            arrays[f"ends.{name.removesuffix('_l')}"] = np.stack(cubes)
            arrays[f"follows.{name.removesuffix('_l')}"] = share.astype(np.float32)
    return arrays


def _target_files(folder: Path) -> dict[str, Path]:
    """The targets in use. A feature has two: `name+` and `name-`."""
    macros = []
    for sex, age in product(SEXES, _AGES):
        macros += [f"{ancestry}-{sex}-{age}" for ancestry in ANCESTRIES]
        macros += [f"universal-{sex}-{age}-{m}muscle-{w}weight" for m, w in product(LEVELS, LEVELS)]
        macros += [f"{sex}-{age}-averagemuscle-averageweight-idealproportions"]
    physique = table("physique")
    features = set(physique["varied"]).union(
        *physique["sexes"].values(),
        *(row["features"] for kind in ("ages", "builds") for row in physique[kind].values()),
    )
    found = {path.name.split(".")[0].removeprefix("l-"): path for path in sorted(folder.rglob("*.target.gz"))}
    files = {name: found[name] for name in macros}
    for name in sorted(features):
        if name in found:  # an expression, which has no opposite
            files[f"{name}+"] = found[name]
            continue
        more, less = ("incr", "decr") if f"{name}-incr" in found else ("up", "down")
        files |= {f"{name}+": found[f"{name}-{more}"], f"{name}-": found[f"{name}-{less}"]}
    return files


def _read_target(path: Path, count: int) -> Floats:
    rows = np.array(gzip.decompress(path.read_bytes()).split(), dtype=float).reshape(-1, 4)
    offsets = np.zeros((count, 3), dtype=np.float16)
    offsets[rows[:, 0].astype(int)] = rows[:, 1:] @ _FROM_MAKEHUMAN
    return offsets
