"""SinMDM against the patch method, on the clips of a ZooGen folder whose names hold one of the given words.

python benchmarks/single_clip.py FOLDER WORD [WORD ...]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from motion_avatar_addon.runtime.progress import SILENT
from motion_avatar_addon.training.zoogen.multiply import COLUMNS, SCALES, played
from motion_avatar_addon.training.zoogen.patches import recombine
from motion_avatar_addon.training.zoogen.sinmdm import Config, variations
from motion_avatar_addon.training.zoogen.sources import ingest

POSE = COLUMNS["rotations"]


def scores(example, samples):
    """Distances are between poses, as a share of the clip's own spread."""
    poses, made = example[:, POSE], [sample[:, POSE] for sample in samples]
    spread = np.linalg.norm(poses.std(0))
    gaps = cdist(np.concatenate(made), poses) / spread

    def jerk(frames):
        return np.linalg.norm(np.diff(frames, 2, axis=0), axis=1).mean()

    return {
        "poses covered": (gaps.min(0) < 0.3).mean(),
        "distance from the clip": gaps.min(1).mean(),
        "between samples": np.linalg.norm(np.std(made, axis=0), axis=1).mean() / spread,
        "acceleration against the clip's": np.mean(list(map(jerk, made))) / jerk(poses),
    }


def main(folder, *words):
    with tempfile.TemporaryDirectory() as scratch:
        for number, source in enumerate(ingest(Path(folder), Path(scratch), 1, SILENT)[0]):
            if not any(word in source.name for word in words):
                continue
            start = time.process_time()
            learnt = variations(source, Path(scratch, f"{number}.pt"), Config(), 0)
            middle, frames, random = time.process_time(), len(learnt[0]), np.random.default_rng(0)
            example = played(source.features, source.cyclic, frames, 1.0)
            patched = [recombine(example / SCALES, frames, random) * SCALES for _ in learnt]
            seconds = {"SinMDM": middle - start, "patches": time.process_time() - middle}
            for method, samples in (("SinMDM", learnt), ("patches", patched)):
                figures = ", ".join(f"{name} {value:.2f}" for name, value in scores(example, samples).items())
                print(f"{source.name}, {method}: {seconds[method]:.2f} CPU s, {figures}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
