"""How near in-betweens and extensions come to test clips, through the whole path that a rig's edit takes.

.venv/bin/python -m benchmarks.completion RUN/corpus.safetensors [ZOO_FOLDER] [--split val] [--clips N]
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from motion_avatar_addon.core.clip import chained
from motion_avatar_addon.motion.animal.features import ANIMAL
from motion_avatar_addon.motion.features import FPS, HUMAN
from motion_avatar_addon.retarget.grafting import interpolated
from motion_avatar_addon.retarget.puppet import HIPS, make_puppet
from motion_avatar_addon.retarget.reading import read_clip
from motion_avatar_addon.runtime.progress import SILENT
from motion_avatar_addon.scene.prompting import Prompting
from motion_avatar_addon.scene.work import Request
from motion_avatar_addon.scene.workbench import Workbench
from motion_avatar_addon.training.motion.corpus import Corpus
from motion_avatar_addon.training.zoogen.dataset import load_zoo

CONTEXT = FPS  # frames on either side of the second that is removed
FRAMES = 2 * CONTEXT + FPS


def people(path, split, count, random):
    corpus = Corpus.load(path)
    own = {
        s.start: s for s in corpus.segments if s.split == split and not s.terse and s.stop - s.start > FRAMES
    }
    for segment in random.permutation(list(own.values()))[:count]:
        start = random.integers(segment.start, segment.stop - FRAMES)
        if not corpus.breaks[start : start + FRAMES - 1].any():
            yield "human", HUMAN.decode(corpus.features[start : start + FRAMES])


def animals(folder, split, count, random):
    zoo = load_zoo(folder)
    for clip in random.permutation([c for c in zoo.clips if c.split == split and c.frames > FRAMES])[:count]:
        start = random.integers(clip.frames - FRAMES)
        yield clip.species, ANIMAL.decode(zoo.motion(clip)[start : start + FRAMES], zoo.skeleton(clip))


def errors(species, clip, model):
    """Mean joint errors, in cm at a size of 1.8 m."""
    puppet = make_puppet(clip.skeleton)
    bench = Workbench(puppet, Prompting(Request("", model=model)), species, SILENT)
    truth = read_clip(replace(clip, fps=bench.performer.fps), puppet).clip
    scale, time = (
        180 / np.ptp([*clip.skeleton.heads, *clip.skeleton.tails], axis=(0,)).max(),
        np.arange(FRAMES),
    )

    def off(own):
        return scale * np.linalg.norm(own.positions - truth[: len(own)].positions, axis=-1)[CONTEXT:, HIPS:][
            :FPS
        ].mean(1)

    def blind(own, fixed):
        return replace(
            own, contacts=own.contacts if own.contacts is None else own.contacts * fixed[:, None, None]
        )

    fixed = (time < CONTEXT) | (time >= CONTEXT + FPS)
    straight = blind(interpolated(truth, fixed), fixed)
    held, led = chained(truth[:CONTEXT], truth[[CONTEXT - 1] * FPS]), time[: CONTEXT + FPS] < CONTEXT
    pace = (truth.positions[CONTEXT - 1] - truth.positions[CONTEXT - 5])[HIPS] * (0.25, 0.25, 0)
    coasting = off(held.moved(np.outer((time[: len(held)] - CONTEXT + 1).clip(0), pace)))
    extended = off(bench.redrawn(held, led, bench.redrawing.continued))
    filled = off(bench.redrawn(straight, fixed, bench.redrawing.filled))
    return filled.mean(), off(straight).mean(), extended.mean(), extended[-1], coasting.mean(), coasting[-1]


def main(arguments=None):
    parser = argparse.ArgumentParser()
    parser.add_argument("corpus", type=Path)
    parser.add_argument("zoo", type=Path, nargs="?")
    parser.add_argument("--split", default="test")
    parser.add_argument("--clips", type=int, default=200)
    parser.add_argument("--model", type=Path, help="for people")
    options = parser.parse_args(arguments)
    print("| | clips | fill | interpolation | ratio | extension, mean | final | coasting, mean | final |")
    print("|" + " --- |" * 9)
    for name, source, path, model in (
        ("people", people, options.corpus, options.model),
        ("animals", animals, options.zoo, None),
    ):
        if path:
            clips = source(path, options.split, options.clips, np.random.default_rng(0))
            rows = [errors(species, clip, model) for species, clip in clips]
            fill, straight, *rest = np.mean(rows, 0)
            print(
                f"| {name} | {len(rows)} | {fill:.2f} | {straight:.2f} | {fill / straight:.0%} | "
                + " | ".join(f"{own:.1f}" for own in rest)
                + " |"
            )


if __name__ == "__main__":
    main()
