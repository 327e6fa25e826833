"""The rigger's examples and its objective."""

from functools import cache

import numpy as np
import torch

from motion_avatar_addon.core.skeleton import BODY_PLANS
from motion_avatar_addon.rigging.landmarks import SPANS
from motion_avatar_addon.rigging.network import Config, Rigger
from motion_avatar_addon.training.rigger.builtin import random_animal
from motion_avatar_addon.training.rigger.examples import Examples
from motion_avatar_addon.training.rigger.figure import load_figures, save_figures
from motion_avatar_addon.training.rigger.objective import Objective
from motion_avatar_addon.training.rigger.trainer import split_packs


@cache
def figures():
    return [random_animal(body_plan, np.random.default_rng(0)) for body_plan in BODY_PLANS]


def test_landmarks_stay_with_the_body_however_it_is_altered():
    examples, random = Examples(figures()), np.random.default_rng(0)
    for _ in range(60):
        example = examples.draw(random, turned=False)
        known = example.landmarks[np.isfinite(example.landmarks[:, 0])]
        gaps = np.linalg.norm(known[:, None] - example.patches.places, axis=-1).min(1)
        assert np.median(gaps) < 1.2
        hips = example.landmarks[[SPANS["LeftLeg"].start, SPANS["RightLeg"].start], 0]
        assert not hips[0] < hips[1]


def test_figures_are_read_back_as_they_were_written(tmp_path):
    save_figures(figures(), tmp_path / "figures.npz")
    for read, written in zip(load_figures(tmp_path / "figures.npz"), figures(), strict=True):
        assert (read.body_plan, read.pack) == (written.body_plan, written.pack)
        for name in ("vertices", "faces", "landmarks", "bones", "weights"):
            np.testing.assert_array_equal(getattr(read, name), getattr(written, name))


def test_every_loss_falls_on_a_batch_that_is_repeated():
    torch.manual_seed(0)
    objective = Objective(Rigger(Config(width=32, first_blocks=1, last_blocks=1)))
    optimiser, history = torch.optim.Adam(objective.parameters(), 2e-3), []
    for _ in range(8):
        terms = objective(Examples(figures()), np.random.default_rng(0))
        optimiser.zero_grad()
        sum(terms.values()).backward()
        optimiser.step()
        history.append([term.item() for term in terms.values()])
    assert np.less(history[-1], history[0]).all()


def test_folds_hold_whole_packs_and_are_even():
    folds = split_packs(list("aaaaaabbbcccddeef"))
    assert sorted(map("".join, folds)) == ["a", "bdf", "ce"]
