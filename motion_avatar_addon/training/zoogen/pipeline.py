"""`motion-avatar zoogen`: from a folder of clips to a data set. A killed run resumes with the same result."""

import json
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from ...core.arrays import Floats
from ...core.errors import MotionAvatarError
from ...core.files import replacing
from ...motion.animal.features import ANIMAL, body_vector
from ...runtime.progress import SILENT, Progress
from .bodies import bodies_of
from .dataset import DESCRIBED_FILE, FEATURES_FILE, FORMAT, INDEX_FILE, load_zoo, read_rejected
from .labels import ANIMALS
from .page import write_page
from .sheet import data_sheet
from .sources import Source, chains_of, fingerprint, ingest
from .splits import split_groups
from .takes import can_vary
from .workers import run_locally, run_on_ray
from .workshop import Batch, Workshop

CLIPS = 36_000
CLIPS_PER_SOURCE = 80  # by default, without the synthesiser
BATCH_DRAWS = 200
SHEET_FILE = "data-sheet.md"
SINGLE_CLIP_METHODS = ("patches", "sinmdm")


@dataclass(frozen=True)
class Settings:
    """What the result depends on, besides the clips."""

    clips: int | None = None
    seed: int = 0
    synthesiser: bool = True  # without it, only the folder's own species and actions are multiplied
    single_clip: str = "patches"
    sinmdm_steps: int = 1500


def generate_zoo(
    folder: Path | None,
    out: Path,
    settings: Settings = Settings(),
    workers: int | None = None,
    ray_address: str | None = None,
    progress: Progress = SILENT,
) -> str:
    """Write the data set to `out` and return its data sheet, which also lists the files that were skipped."""
    _check(folder, settings, workers)
    work = out / "zoogen-work"
    found, skipped = ingest(folder, work / "sources", workers, progress.part(0, 0.2)) if folder else ([], {})
    rejected = read_rejected(out) | read_rejected(Path(__file__).parent)
    skipped |= {source.name: "It was rejected in review." for source in found if source.name in rejected}
    sources = [source for source in found if source.name not in rejected]
    if folder and not sources:
        reasons = "".join(f"\n  {name}: {reason}" for name, reason in skipped.items())
        raise MotionAvatarError(f"{folder} holds no animal clip that can be used.{reasons}")

    groups = {source.group: "train" for source in sources}  # an artist wants all of their own clips learnt
    splits = split_groups(sources, settings.seed) if settings.synthesiser else groups
    name = fingerprint(settings, *(part for source in sources for part in _identity(source)))
    record = work / f"{name}.json"  # it is there once these inputs have been packed
    if not (record.exists() and (out / INDEX_FILE).exists() and (out / FEATURES_FILE).exists()):
        samples = _sinmdm_samples(sources, settings, work / "sinmdm", progress.part(0.2, 0.3))
        workshop = _workshop(sources, splits, samples, settings)
        paths = _make_parts(workshop, work / "parts" / name, workers, ray_address, progress.part(0.3, 0.9))
        for stale in (*work.glob("*.json"), out / INDEX_FILE, out / DESCRIBED_FILE):
            stale.unlink(missing_ok=True)  # old captions must never meet new features
        with replacing(record) as scratch:
            scratch.write_text(json.dumps(_pack(paths, workshop, out)), encoding="utf-8")
    shutil.rmtree(work / "parts", ignore_errors=True)

    zoo = load_zoo(out)
    sheet = data_sheet(zoo, sources, splits, skipped, Counter(json.loads(record.read_bytes())))
    with replacing(out / SHEET_FILE) as scratch:
        scratch.write_text(sheet, encoding="utf-8")
    write_page(zoo, sources, skipped, out, progress.part(0.9, 1))
    return sheet


def _workshop(
    sources: list[Source], splits: dict[str, str], samples: dict[str, list[Floats]], settings: Settings
) -> Workshop:
    seed, synthesiser = settings.seed, settings.synthesiser
    species = ANIMALS if synthesiser else sorted({source.species for source in sources})
    bodies = [(name, body) for name in species for body in bodies_of(name, sources, seed, synthesiser)]
    clips = settings.clips or (CLIPS if synthesiser else CLIPS_PER_SOURCE * len(sources))
    return Workshop(seed, (clips + 1) // 2, bodies, sources, splits, samples, synthesiser)


def _check(folder: Path | None, settings: Settings, workers: int | None) -> None:
    if settings.single_clip not in SINGLE_CLIP_METHODS:
        raise MotionAvatarError(f"Single-clip synthesis is by {' or '.join(SINGLE_CLIP_METHODS)}.")
    counts = (settings.clips, workers, settings.sinmdm_steps, settings.seed + 1)
    if any(count is not None and count < 1 for count in counts):
        raise MotionAvatarError("The numbers of clips, workers and steps start at 1, and the seed at 0.")
    if folder is None and not settings.synthesiser:
        raise MotionAvatarError("Without the synthesiser, a folder of clips is needed.")


def _identity(source: Source) -> tuple[object, ...]:
    return source.name, source.species, source.group, source.features.tobytes()


def _sinmdm_samples(
    sources: Sequence[Source], settings: Settings, folder: Path, progress: Progress
) -> dict[str, list[Floats]]:
    if settings.single_clip != "sinmdm":
        return {}
    from .sinmdm import Config, variations

    chosen, samples = list(filter(can_vary, sources)), {}
    for done, source in enumerate(chosen):
        progress(done / len(chosen), f"Training SinMDM on {source.name}")
        checkpoint = folder / f"{fingerprint(settings.seed, settings.sinmdm_steps, *_identity(source))}.pt"
        samples[source.name] = variations(
            source, checkpoint, Config(steps=settings.sinmdm_steps), settings.seed
        )
    return samples


def _make_parts(
    workshop: Workshop, folder: Path, workers: int | None, ray_address: str | None, progress: Progress
) -> list[Path]:
    numbers = range(workshop.draws)
    paths = {
        numbers[start : start + BATCH_DRAWS]: folder / f"{start}.npz" for start in numbers[::BATCH_DRAWS]
    }
    jobs = [job for job, path in paths.items() if not path.exists()]
    if ray_address:
        batches = run_on_ray(_make, workshop, jobs, ray_address)
    else:
        batches = run_locally(_make, workshop, jobs, workers)
    for done, (job, batch) in enumerate(zip(jobs, batches, strict=True), len(paths) - len(jobs) + 1):
        index = {"clips": list(map(asdict, batch.clips)), "dropped": batch.dropped}
        with replacing(paths[job], make_folder=True) as scratch:
            np.savez(scratch, features=batch.features, index=np.bytes_(json.dumps(index)))
        progress(done / len(paths), "Making clips")
    return list(paths.values())


def _make(workshop: Workshop, numbers: range) -> Batch:
    return workshop.make(numbers)


def _pack(paths: Sequence[Path], workshop: Workshop, out: Path) -> Counter[str]:
    """Join the parts, and count the clips that each rule dropped."""
    rows, frames = [], 0
    dropped: Counter[str] = Counter()
    for path in paths:
        with np.load(path) as part:
            index = json.loads(part["index"].item())
        dropped.update(index["dropped"])
        for row in index["clips"]:
            rows.append(row | {"start": frames})
            frames += row["frames"]
    if not rows:
        raise MotionAvatarError(f"No clip passed the review. {' '.join(dropped)}")
    with replacing(out / FEATURES_FILE) as scratch, scratch.open("wb") as file:
        header = {"descr": "<f2", "fortran_order": False, "shape": (frames, ANIMAL.width)}
        np.lib.format.write_array_header_1_0(file, header)
        for path in paths:
            with np.load(path) as part:
                file.write(part["features"].tobytes())
    index = {
        "format": FORMAT,
        "clips": rows,
        "bodies": [chains_of(skeleton) for _, skeleton in workshop.bodies],
        "body_vectors": [body_vector(*body).tolist() for body in workshop.bodies],
    }
    with replacing(out / INDEX_FILE) as scratch:
        scratch.write_text(json.dumps(index), encoding="utf-8")
    return dropped
