"""ZooGen from a folder of files to a data set."""

import html
import json
import subprocess
import sys
import time
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from bvh_files import bvh_text

from motion_avatar_addon.core.errors import MotionAvatarError
from motion_avatar_addon.core.skeleton import standard_skeleton
from motion_avatar_addon.motion.animal.features import ANIMAL
from motion_avatar_addon.runtime.progress import SILENT
from motion_avatar_addon.training.zoogen import describer, pipeline
from motion_avatar_addon.training.zoogen.dataset import load_zoo
from motion_avatar_addon.training.zoogen.labels import ANIMALS
from motion_avatar_addon.training.zoogen.pipeline import Settings, generate_zoo
from motion_avatar_addon.training.zoogen.sources import ingest
from motion_avatar_addon.training.zoogen.synth.synthesiser import synthesise

ROOT = Path(__file__).parents[1]
ODD_NAME = "Wolf/Walk & 'all' $x.bvh"
OWN = Settings(clips=60, synthesiser=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Named as the Truebones Zoo is, with some files that cannot be used."""
    folder = tmp_path_factory.mktemp("clips")
    for name, species, body_plan, action in (
        (ODD_NAME, "wolf", "quadruped", "walk"),
        ("Wolf/__RunLoop.bvh", "wolf", "quadruped", "run"),
        ("Wolf/Take 001.bvh", "wolf", "quadruped", "idle"),
        ("Trex/__Attack2.bvh", "tyrannosaurus", "theropod", "attack"),
        ("Horse/Walk.bvh", "snake", "serpent", "slither"),
        ("Misc/Walk.bvh", "wolf", "quadruped", "walk"),
    ):
        clip = synthesise(standard_skeleton(body_plan, True), species, action, np.random.default_rng(0))
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(bvh_text(clip))
    (folder / "Wolf/Eat.bvh").write_text("HIERARCHY\nROOT Hips\n{")
    (folder / "Wolf/Jump.glb").write_bytes(b"glTF" + bytes(40))
    (folder / "Wolf/Sit.fbx").touch()
    return folder


@pytest.fixture(scope="module")
def made(folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("zoo")
    return out, generate_zoo(folder, out, OWN, workers=1)


def contents(out):
    return [(out / name).read_bytes() for name in ("features.npy", "zoo.json")]


def test_broken_unmappable_and_unlabelled_files_are_reported_and_skipped(made):
    out, sheet = made
    skipped = sheet.partition("## Skipped")[2]
    for name in ("Eat.bvh", "Jump.glb", "Sit.fbx", "Take 001.bvh", "Horse/Walk.bvh", "Misc/Walk.bvh"):
        assert name in skipped
    zoo = load_zoo(out)
    assert {(clip.species, action) for clip in zoo.clips for action in clip.actions} == {
        ("wolf", "walk"),
        ("wolf", "run"),
        ("tyrannosaurus", "attack"),
    }
    assert len(zoo.clips) > 50
    assert all(clip.artist and clip.split == "train" for clip in zoo.clips)


def test_captions_and_labels_say_which_way_a_clip_really_turns(made):
    zoo, sides = load_zoo(made[0]), set()
    for clip in zoo.clips:
        if clip.label.startswith(("walk", "run")) and len(clip.actions) == 1:
            turn = zoo.motion(clip)[:, 0].sum()
            side = "left" if turn > 0.53 else "right" if turn < -0.53 else ""
            sides.add(side)
            assert [word for word in ("left", "right") if word in clip.label] == [side] * bool(side)
            assert [word for word in ("left", "right") if word in clip.captions[0]] == [side] * bool(side)
    assert sides == {"left", "right", ""}


def test_a_killed_run_resumes_with_the_same_result(folder, tmp_path, monkeypatch):
    script = f"""
from pathlib import Path
from motion_avatar_addon.training.zoogen import pipeline
pipeline.BATCH_DRAWS = 3
pipeline.generate_zoo(Path({str(folder)!r}), Path({str(tmp_path / "killed")!r}), pipeline.{OWN!r}, workers=1)
"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT) as run:
        while not list(tmp_path.glob("killed/*/parts/*/3.npz")) and run.poll() is None:
            time.sleep(0.005)
        run.kill()
    finished = len(list(tmp_path.glob("killed/*/parts/*/*.npz")))
    assert 2 <= finished < 10
    with pytest.raises(MotionAvatarError, match="no finished data set"):
        load_zoo(tmp_path / "killed")

    generate_zoo(folder, tmp_path / "whole", OWN, workers=1)
    jobs, make = [], pipeline._make
    monkeypatch.setattr(pipeline, "BATCH_DRAWS", 3)
    monkeypatch.setattr(pipeline, "_make", lambda workshop, job: jobs.append(job) or make(workshop, job))
    generate_zoo(folder, tmp_path / "killed", OWN, workers=1)
    assert len(jobs) == 10 - finished
    assert contents(tmp_path / "killed") == contents(tmp_path / "whole")


def test_several_workers_give_the_same_result_and_another_seed_does_not(folder, made, tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "BATCH_DRAWS", 15)
    generate_zoo(folder, tmp_path, replace(OWN, seed=1), workers=1)
    assert contents(tmp_path) != contents(made[0])
    generate_zoo(folder, tmp_path, OWN, workers=2)
    assert contents(tmp_path) == contents(made[0])


def test_a_ray_cluster_gives_the_same_result(folder, made, tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps it on the loopback address
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    pytest.importorskip("ray")
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "include_dashboard": False, "node_ip_address": "127.0.0.1"}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"object_store_memory": 80 * 2**20})
    try:
        assert cluster.address.startswith("127.0.0.1:")
        monkeypatch.setattr(pipeline, "BATCH_DRAWS", 15)
        generate_zoo(folder, tmp_path, OWN, workers=1, ray_address=cluster.address)
    finally:
        cluster.shutdown()
    assert contents(tmp_path) == contents(made[0])


def test_the_page_offers_every_source_and_a_rejected_one_leaves_the_data(folder, tmp_path):
    generate_zoo(folder, tmp_path, OWN, workers=1)
    boxes = []

    class Reader(HTMLParser):
        def handle_starttag(self, tag, attributes):
            boxes.extend(value for name, value in attributes if tag == "input" and name == "value")

    page = (tmp_path / "review.html").read_text(encoding="utf-8")
    Reader().feed(page)
    assert ODD_NAME not in page
    assert html.escape(ODD_NAME) in page
    (walk,) = (box for box in boxes if box.startswith(ODD_NAME))
    (tmp_path / "rejected.txt").write_text(f"{walk}\n")
    assert {action for clip in load_zoo(tmp_path).clips for action in clip.actions} == {"run", "attack"}
    assert "rejected in review" in generate_zoo(folder, tmp_path, OWN, workers=1)
    assert len(load_zoo(tmp_path).clips) > 50


def test_sinmdm_can_vary_the_clips(folder, tmp_path):
    generate_zoo(folder, tmp_path, replace(OWN, single_clip="sinmdm", sinmdm_steps=60), workers=1)
    methods = {method for clip in load_zoo(tmp_path).clips for method in clip.methods}
    assert "SinMDM" in methods
    assert "patches" not in methods


def test_the_synthesiser_alone_covers_every_species(tmp_path, monkeypatch):
    monkeypatch.setattr("motion_avatar_addon.training.zoogen.bodies.BUILT_IN", 1)
    monkeypatch.setattr(pipeline, "write_page", lambda *_: None)
    generate_zoo(None, tmp_path, Settings(clips=520), workers=1)
    zoo = load_zoo(tmp_path)
    assert {clip.species for clip in zoo.clips} == set(ANIMALS)
    assert zoo.features.shape == (sum(clip.frames for clip in zoo.clips), ANIMAL.width)
    assert np.isfinite(zoo.features).all()
    assert all(40 <= clip.frames <= 160 for clip in zoo.clips)
    assert len(list(zoo.pairs())) > 11.5 * len(zoo.clips)
    assert len({(clip.group, clip.split) for clip in zoo.clips}) == len({clip.group for clip in zoo.clips})
    assert next(zoo.pairs())[0].startswith("a bear ")


def test_only_a_description_that_agrees_becomes_a_caption(folder, tmp_path, monkeypatch):
    generate_zoo(folder, tmp_path, OWN, workers=1)
    monkeypatch.setattr(describer, "_speaker", lambda name, sees: lambda chat: "A wolf is walking home.")
    describer.describe_zoo(tmp_path, 100)
    monkeypatch.setattr(pipeline, "_make", None)  # a finished data set is not made again
    generate_zoo(folder, tmp_path, OWN, workers=1)
    described = {clip.actions for clip in load_zoo(tmp_path).clips if "is walking home" in clip.captions}
    assert described == {("walk",)}


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [(Settings(clips=0), "start at 1"), (Settings(single_clip="magic"), "sinmdm"), (OWN, "no animal clip")],
)
def test_refusals(tmp_path, settings, complaint):
    with pytest.raises(MotionAvatarError, match=complaint):
        generate_zoo(tmp_path, tmp_path / "out", settings)


def test_an_index_names_the_species_of_an_artists_file(shared_data, tmp_path):
    (tmp_path / "a.glb").write_bytes((shared_data / "creatures/quadruped/khronos_fox.glb").read_bytes())
    (tmp_path / "index.json").write_text(json.dumps([{"file": "a.glb", "species": "fox", "author": "Them"}]))
    sources, skipped = ingest(tmp_path, tmp_path / "cache", 1, SILENT)
    speeds = {source.deed.action: -source.features[:, 2].mean() * 20 for source in sources}
    assert not skipped
    assert {source.credit for source in sources} == {"Them"}
    assert speeds["run"] > 2 * speeds["walk"] > 2
    assert abs(speeds["look around"]) < 0.01
    (tmp_path / "index.json").write_text("[1]")
    with pytest.raises(MotionAvatarError, match="JSON list"):
        ingest(tmp_path, tmp_path / "cache", 1, SILENT)
