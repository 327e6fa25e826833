"""How artists' clips are described, beside their own names, and how long 10 s of motion takes.

python -m benchmarks.describer FOLDER, where FOLDER is laid out as for `motion-avatar zoogen`.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from motion_avatar_addon.motion.animal.features import ANIMAL
from motion_avatar_addon.motion.describer.describing import load_describer
from motion_avatar_addon.motion.features import FPS, HUMAN
from motion_avatar_addon.motion.model import model_for
from motion_avatar_addon.training.motion.describer import agrees, described
from motion_avatar_addon.training.motion.phrasing import read_artists


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for layout in (HUMAN, ANIMAL):
        if not (lessons := read_artists(folder, layout is HUMAN)):
            continue
        model = model_for(layout)
        networks, right = (load_describer(model.folder), model.momask.autoencoder), 0
        for lesson in lessons:
            said = described(*networks, lesson)
            right += agrees(layout, said.keys, lesson.keys) == 1
            print(f"{lesson.name:50} {said.name:24} {said.confidence:.2f}  {said.sentence}")
        long = replace(lessons[0], features=np.resize(lessons[0].features, (10 * FPS, layout.width)))
        wall, cpu = time.perf_counter(), time.process_time()
        described(*networks, long)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(f"{right} of {len(lessons)} are right. 10 s take {wall:.3f} s ({cpu:.3f} s of CPU).")


if __name__ == "__main__":
    main()
