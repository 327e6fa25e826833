"""`motion-avatar zoogen`: from a folder of clips to a data set. A killed run resumes with the same result."""

import hashlib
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
from .sources import Source, chains_of, ingest
from .splits import split_groups
from .takes import can_vary
from .workers import run_locally, run_on_ray
from .workshop import Batch, Workshop

CLIPS = 36_000
CLIPS_PER_SOURCE = 80  # by default, without the synthesiser
BATCH_DRAWS = 200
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

    species = ANIMALS if settings.synthesiser else sorted({source.species for source in sources})
    clips = settings.clips or (CLIPS if settings.synthesiser else CLIPS_PER_SOURCE * len(sources))
    splits = split_groups(sources, settings.seed, settings.synthesiser)
    workshop = Workshop(
        settings.seed,
        (clips + 1) // 2,
        [
            (name, body)
            for name in species
            for body in bodies_of(name, sources, settings.seed, settings.synthesiser)
        ],
        sources,
        splits,
        _sinmdm_samples(sources, settings, work / "sinmdm", progress.part(0.2, 0.3)),
        settings.synthesiser,
    )
    parts = work / "parts" / _digest(settings, *sources)
    paths = _make_parts(workshop, parts, workers, ray_address, progress.part(0.3, 0.9))
    dropped = _pack(paths, workshop, out)

    zoo = load_zoo(out)
    sheet = data_sheet(zoo, sources, splits, skipped, dropped)
    with replacing(out / "README.md") as scratch:
        scratch.write_text(sheet, encoding="utf-8")
    write_page(zoo, sources, skipped, out, progress.part(0.9, 1))
    shutil.rmtree(parts.parent)
    return sheet


def _check(folder: Path | None, settings: Settings, workers: int | None) -> None:
    if settings.single_clip not in SINGLE_CLIP_METHODS:
        raise MotionAvatarError(f"Single-clip synthesis is by {' or '.join(SINGLE_CLIP_METHODS)}.")
    counts = (settings.clips, workers, settings.sinmdm_steps, settings.seed + 1)
    if any(count is not None and count < 1 for count in counts):
        raise MotionAvatarError("The numbers of clips, workers and steps start at 1, and the seed at 0.")
    if folder is None and not settings.synthesiser:
        raise MotionAvatarError("Without the synthesiser, a folder of clips is needed.")


def _digest(settings: object, *sources: Source) -> str:
    """A name that changes with the inputs, so that the work of another run is never taken up."""
    digest = hashlib.sha256(repr(settings).encode())
    for source in sources:
        digest.update(repr((source.name, source.species, source.group)).encode() + source.features.tobytes())
    return digest.hexdigest()[:24]


def _sinmdm_samples(
    sources: Sequence[Source], settings: Settings, folder: Path, progress: Progress
) -> dict[str, list[Floats]]:
    if settings.single_clip != "sinmdm":
        return {}
    from .sinmdm import Config, variations

    chosen, samples = list(filter(can_vary, sources)), {}
    for done, source in enumerate(chosen):
        progress(done / len(chosen), f"Training SinMDM on {source.name}")
        checkpoint = folder / f"{_digest((settings.seed, settings.sinmdm_steps), source)}.pt"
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
    for name in (INDEX_FILE, DESCRIBED_FILE):  # old captions must never meet new features
        (out / name).unlink(missing_ok=True)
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
