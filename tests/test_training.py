import json

import numpy as np
import pytest
import torch
from bvh_files import bvh_text

from motion_avatar_addon import cli
from motion_avatar_addon.core.errors import MotionAvatarError
from motion_avatar_addon.core.plan import Step
from motion_avatar_addon.motion.generator import generate_motion
from motion_avatar_addon.motion.performer import person
from motion_avatar_addon.training import loop
from motion_avatar_addon.training.motion.corpus import mirror_text, pack
from motion_avatar_addon.training.motion.scoring import frechet_distance, r_precision


def test_a_killed_run_resumes_with_the_same_result(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)

    def train(name, killed_after=None):
        torch.manual_seed(0)
        model, calls = (
            torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.Dropout(), torch.nn.Linear(8, 1)),
            [],
        )

        def losses(run, random):
            if len(calls) == killed_after:
                raise KeyboardInterrupt
            calls.append(
                torch.tensor(random.random((16, 4)), dtype=torch.float32, device=model[0].bias.device)
            )
            return {"error": (run(calls[-1]) - 1).square().mean()}

        loop.fit(model, losses, loop.Schedule(10, rate=0.05, warm_up=1, muon="0"), tmp_path / name)
        return model[0].weight, len(calls)

    with pytest.raises(KeyboardInterrupt):
        train("killed.pt", killed_after=4)
    (resumed, steps), (whole, _) = train("killed.pt"), train("whole.pt")
    assert steps == 6
    assert torch.equal(resumed, whole)


def test_the_commands_train_and_score_a_model_on_bvh_files(wander, tmp_path, capsys):
    rows = []
    for seed in range(6):
        (tmp_path / f"{seed}.bvh").write_text(bvh_text(wander(seed, frames=50)))
        split = "train" if seed < 3 else "test"
        rows.append(
            json.dumps({"clip": str(seed), "captions": [f"sways {seed} times", "leans left"], "split": split})
        )
    (tmp_path / "captions.jsonl").write_text("\n".join(rows))
    run = ["--run", str(tmp_path / "run"), "--scale", "0.0003"]
    assert (
        cli.main(["train", "--bvh", str(tmp_path), "--captions", str(tmp_path / "captions.jsonl"), *run]) == 0
    )
    performer = person(tmp_path / "run/weights")
    assert np.isfinite(generate_motion([Step("walk", "walks")], 2, performer=performer).positions).all()
    assert cli.main(["evaluate", "--weights", str(tmp_path / "run/weights"), *run]) == 0
    table = capsys.readouterr().out
    assert all(
        word in table
        for word in ("| real |", "| diffusion |", "| MoMask |", "| nearest caption |", "FID", "multimodality")
    )


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("{clip", "Line 1 .* is not a JSON object"),
        ('{"clip": "a"}', "Line 1 .* needs the fields clip and captions"),
        ('{"clip": "a", "captions": "walks"}', "as a list"),
        ('{"clip": "a", "captions": ["walks"], "start": "0:01"}', "in seconds"),
        ('{"clip": "a", "captions": ["walks"]}', r"Cannot read .*a\.bvh"),
    ],
)
def test_bad_captions_are_refused_with_the_cause(tmp_path, line, reason):
    (tmp_path / "captions.jsonl").write_text(line)
    with pytest.raises(MotionAvatarError, match=reason):
        pack(tmp_path, tmp_path / "captions.jsonl")


def test_mirroring_swaps_sides_and_leaves_other_words():
    text = "stands upright, lifts the left hand, turns rightward then counter-clockwise, then clockwise"
    mirrored = "stands upright, lifts the right hand, turns leftward then clockwise, then counterclockwise"
    assert mirror_text(text) == mirrored


def test_scores_of_known_cases():
    random = np.random.default_rng(0)
    distances, owners = random.random((400, 400)), np.arange(400)
    assert r_precision(distances, owners).mean(0) == pytest.approx(np.array([1, 2, 3]) / 32, abs=0.025)
    assert r_precision(distances - np.eye(400), owners).mean(0).tolist() == [1, 1, 1]
    assert r_precision(distances * 0, owners).mean(0).tolist() == [0, 0, 0]
    points = random.normal(size=(300, 4))
    assert frechet_distance(points + 0.5, points) == pytest.approx(1)
