"""Artists' clips from a folder of FBX, GLB and BVH files, labelled and grounded."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.character import Character
from ...core.errors import MotionAvatarError
from ...core.files import replacing
from ...core.plan import GAITS
from ...core.skeleton import Skeleton, assemble_skeleton
from ...core.vocabulary import BODY_PLAN_OF
from ...motion.animal.features import ANIMAL
from ...motion.animal.repertoire import actions_of
from ...retarget.mapping import map_rig
from ...retarget.neutral import to_neutral
from ...retarget.puppet import make_puppet
from ...runtime.progress import Progress
from .dataset import FORMAT
from .grounding import grounded, hovers
from .labels import ANIMALS, Deed, deed_in, species_in
from .review import failing, measured
from .workers import run_locally

SUFFIXES = (".fbx", ".glb", ".gltf", ".bvh")


@dataclass(frozen=True)
class File:
    name: str  # its path within the folder
    species: str | None
    pack: str  # clips of one pack and action are taken for variants of one another
    credit: str


@dataclass(frozen=True, eq=False)
class Source:
    name: str  # the file's and the clip's
    species: str
    deed: Deed
    group: str
    credit: str
    cyclic: bool
    skeleton: Skeleton
    features: Floats


def ingest(
    folder: Path, cache: Path, workers: int | None, progress: Progress
) -> tuple[list[Source], dict[str, str]]:
    """The usable clips, and why each other file or clip was skipped. A file is read only once."""
    files = list_files(folder)
    sources: list[Source] = []
    skipped: dict[str, str] = {}
    for done, (found, problems) in enumerate(run_locally(_cached, (folder, cache), files, workers), 1):
        sources += found
        skipped |= problems
        progress(done / len(files), "Reading the artists' clips")
    return sources, skipped


def list_files(folder: Path) -> list[File]:
    """An index.json says what each file is. Failing that, the names of its folders and its own name do."""
    if not folder.is_dir():
        raise MotionAvatarError(f"{folder} is not a folder.")
    index, files = _read_index(folder / "index.json"), []
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
    for path in sorted(paths, key=Path.as_posix):
        row = index.get(path.as_posix(), {})
        names = [row["species"]] if "species" in row else [*path.parent.parts[::-1], path.stem, folder.name]
        species = "human" if row.get("body_plan") == "biped" else species_in(names)
        credit = ", ".join(row[key] for key in ("pack", "author", "licence") if key in row)
        files.append(File(_one_line(path.as_posix()), species, row.get("pack", species or ""), credit))
    return files


def sources_of(character: Character, file: File) -> tuple[list[Source], dict[str, str]]:
    assert file.species
    body_plan, sources, skipped = BODY_PLAN_OF[file.species], [], {}
    rest = character.skeleton, character.mesh.vertices, character.skin
    puppet = make_puppet(*rest, map_rig(*rest, body_plan))
    lone_clip = Path(file.name).stem if len(character.clips) == 1 else ""
    deeds = {name: deed_in(name, body_plan) or deed_in(lone_clip, body_plan) for name in character.clips}
    actions = {deed.action for deed in deeds.values() if deed}
    never_lands = "fly" in actions and actions.isdisjoint((*GAITS, "idle"))
    for title, deed in deeds.items():
        name = _one_line(f"{file.name}: {title.rpartition('|')[2]}")
        try:
            if deed is None:
                raise MotionAvatarError("Its name holds no action that is used.")
            if deed.action not in actions_of(file.species):
                raise MotionAvatarError(f'"{deed.action}" is not among the actions of a {file.species}.')
            clip = to_neutral(character.clips[title], puppet)
            airborne = deed.action in ("fly", "glide") and body_plan != "fish"
            if never_lands and deed.action not in ("fly", "glide", "land", "take off"):
                deed, airborne = replace(deed, manner="flying"), True
            if deed.action == "fly" and hovers(clip):
                deed = replace(deed, manner="hover")
            features, cyclic = grounded(clip, deed, airborne)
            clip = ANIMAL.decode(features, clip.skeleton)
            deed = measured(deed, clip, features)
            if reason := failing(deed, clip):
                raise MotionAvatarError(reason)
        except MotionAvatarError as error:
            skipped[name] = str(error)
            continue
        group = f"{file.pack}/{body_plan}/{deed.action}"
        sources.append(Source(name, file.species, deed, group, file.credit, cyclic, clip.skeleton, features))
    return sources, skipped


def fingerprint(*inputs: object) -> str:
    """A name that changes with the inputs and with ZooGen's tables, so that stale work is never taken up."""
    tables = [path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.toml"))]
    digest = hashlib.sha256()
    for part in (FORMAT, *tables, *inputs):
        digest.update(part if isinstance(part, bytes) else repr(part).encode())
    return digest.hexdigest()[:24]


def chains_of(skeleton: Skeleton) -> dict[str, Any]:
    """What `assemble_skeleton` takes, as JSON."""
    return {name: points.tolist() for name, points in skeleton.chain_points().items()}


def _read_index(path: Path) -> dict[str, dict[str, str]]:
    if not path.exists():
        return {}
    try:
        rows = json.loads(path.read_text(encoding="utf-8-sig"))
        return {row["file"]: {key: str(value) for key, value in row.items()} for row in rows}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise MotionAvatarError(f'{path} is not a JSON list of objects that each have a "file".') from error


def _cached(folders: tuple[Path, Path], file: File) -> tuple[list[Source], dict[str, str]]:
    folder, cache = folders
    if file.species not in ANIMALS:
        reason = "Bipeds use the human model." if file.species else "No species is named for it."
        return [], {file.name: reason}
    try:
        digest = fingerprint(file, (folder / file.name).read_bytes())
    except OSError as error:
        return [], {file.name: f"It cannot be read: {error.strerror}."}
    path = cache / f"{digest}.npz"
    if not path.exists():
        _save(path, *_read(folder, file))
    return _load(path)


def _read(folder: Path, file: File) -> tuple[list[Source], dict[str, str]]:
    from ...scene.characters import read_character

    try:
        character = read_character(folder / file.name)
        return sources_of(character, file) if character.clips else ([], {file.name: "It holds no clips."})
    except MemoryError:
        raise
    except Exception as error:  # one file in a thousand must not end the run, whatever is wrong with it
        reason = str(error) if isinstance(error, MotionAvatarError) else f"It cannot be used ({error!r})."
        return [], {file.name: reason}


def _save(path: Path, sources: list[Source], skipped: dict[str, str]) -> None:
    rows = [
        vars(source) | {"deed": asdict(source.deed), "skeleton": chains_of(source.skeleton), "features": None}
        for source in sources
    ]
    with replacing(path, make_folder=True) as scratch:
        np.savez(scratch, *(source.features for source in sources), index=json.dumps([rows, skipped]))


def _load(path: Path) -> tuple[list[Source], dict[str, str]]:
    with np.load(path) as arrays:
        rows, skipped = json.loads(str(arrays["index"]))
        return [
            replace(
                Source(**row),
                deed=Deed(row["deed"]["action"], row["deed"]["manner"]),
                skeleton=assemble_skeleton(row["skeleton"]),
                features=arrays[f"arr_{number}"],
            )
            for number, row in enumerate(rows)
        ], skipped


def _one_line(name: str) -> str:
    """A name as rejected.txt can hold it."""
    return "".join(letter if letter.isprintable() else "?" for letter in name).strip()
