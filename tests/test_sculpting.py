"""Everything after TripoSR's backbone, from the sidebar down, on a triplane fitted to a built-in body."""

import bpy
import numpy as np
import pytest
import torch
from PIL import Image
from scenes import snapshot
from scipy.spatial import KDTree
from test_avatar_geometry import is_closed

import motion_avatar_addon
from benchmarks.triplanes import camera, coloured_points, dense_surfaces, distances, fit_triplane
from motion_avatar_addon import api, doctor
from motion_avatar_addon.avatar.animal.builder import build_animal
from motion_avatar_addon.avatar.picture import generator, models
from motion_avatar_addon.avatar.picture.checks import red_ball
from motion_avatar_addon.avatar.picture.triplane import RADIUS, Triplane
from motion_avatar_addon.core.errors import MotionAvatarError
from motion_avatar_addon.core.plan import Plan
from motion_avatar_addon.runtime.progress import SILENT
from motion_avatar_addon.runtime.store import catalog

FOX = Plan("fox", "a fox")


@pytest.fixture(scope="module")
def fox():
    return build_animal(FOX, 0, 6000, 256)


@pytest.fixture(scope="module")
def triplane(fox):
    return Triplane(*fit_triplane(fox, camera(75, above=15), steps=250))


@pytest.fixture(scope="module")
def raw(triplane):
    return triplane.surface()


def test_coarse_to_fine_gives_the_dense_surface(triplane):
    assert distances(triplane.surface(96), dense_surfaces(triplane, 96)[0]).max() < 0.01 * 2 * RADIUS / 95


def test_a_tail_that_no_coarse_sample_touches_is_followed_to_its_tip():
    across = (torch.arange(64) + 0.5) / 32 - 1
    code, network = torch.zeros(3, 40, 64, 64), torch.nn.Sequential(torch.nn.Linear(120, 4))
    code[1, 0] = -100 * (across.abs() + across.abs()[:, None]) + 4.22 + 6  # by x and z: a rod along y
    code[0, 0] = 400 * (-0.7 - across[:, None]).clamp(0) - 400 * (across[:, None] - 0.9).clamp(0)
    network[0].weight.data[:], network[0].bias.data[:] = 0, 0
    network[0].weight.data[0, [0, 40]] = 1
    mesh = Triplane(code, network.requires_grad_(False)).surface(64)
    thin = mesh.vertices[mesh.vertices[:, 1] > 0]
    assert np.ptp(thin[:, 0]) < 4 * 2 * RADIUS / 63 and thin[:, 1].max() > 0.75
    assert is_closed(mesh.faces)


@pytest.mark.parametrize("plan", [FOX, Plan()])
def test_the_mesh_stands_where_the_body_stood_and_has_its_colours(fox, triplane, raw, plan):
    def by_the_tail(mesh, body_plan):
        _, y, z = mesh.vertices.T
        return "quadruped", 0.1 + np.pi * (y[z.argmax()] > y.mean())

    found, mesh = generator.sculpt(triplane, raw, plan, by_the_tail, 5000, 256)
    assert found.body_plan == "quadruped" and is_closed(mesh.faces) and len(mesh.faces) == 5000
    assert mesh.vertices[:, 2].min() == 0
    rng = np.random.default_rng(0)
    (wanted, paint), (points, colours) = coloured_points(fox, 20_000, rng), coloured_points(mesh, 2000, rng)
    points = points / np.ptp(mesh.vertices[:, 1]) * np.ptp(wanted[:, 1])
    points[:, 1] += wanted[:, 1].min() - points[:, 1].min()
    distances, nearest = KDTree(wanted).query(points)
    assert distances.mean() < 0.012
    assert np.abs(colours - paint[nearest]).mean() < 0.6 * np.abs(paint - paint.mean(0)).mean()


@pytest.fixture
def settings(scene):
    motion_avatar_addon.register()
    yield scene.motion_avatar
    motion_avatar_addon.unregister()


@pytest.fixture
def stand_ins(monkeypatch, triplane, raw):
    """SDXL draws a ball, and TripoSR makes the fox of it. The list holds the seeds that were drawn."""
    seeds = []
    monkeypatch.setattr(generator, "drawn", lambda prompt, size, seed, _: seeds.append(seed) or red_ball(64))
    monkeypatch.setattr(generator, "cut_out", lambda picture, _: picture)
    monkeypatch.setattr(generator, "reconstruct", lambda *_: (triplane, raw))
    monkeypatch.setattr(generator, "_last_drawn", {})
    monkeypatch.setattr(type(catalog()["sdxl"]), "present", True)
    monkeypatch.setattr(models, "ready", lambda: True)
    return seeds


def test_preview_roll_again_then_generate(settings, stand_ins):
    settings.prompt, settings.avatar.triangles, settings.avatar.texture_size = "a fox walks", 4000, "256"
    bpy.ops.motion_avatar.show_picture()
    bpy.ops.motion_avatar.show_picture(again=True)
    assert settings.seed == 1 and not bpy.data.objects and list(bpy.data.images) == [settings.avatar.picture]
    assert bpy.ops.motion_avatar.generate() == {"FINISHED"}
    [mesh] = bpy.context.object.children
    assert len(set(stand_ins)) == len(stand_ins) == 2
    assert settings.avatar.made_by == mesh["motion_avatar_generator"] == "SDXL and TripoSR"
    assert len(mesh.data.polygons) == 4000 and api.body_plan(mesh) == "quadruped"
    assert sorted(image.size[0] for image in bpy.data.images) == [64, 256]


def test_an_own_picture_needs_no_words_and_faces_forward(scene, stand_ins, tmp_path):
    Image.fromarray(red_ball(64)).save(tmp_path / "mine.png")
    obj = api.generate_avatar("", tmp_path / "mine.png", triangles=3000, texture_size=256)
    assert "your picture" in obj["motion_avatar_generator"] and not stand_ins
    assert max(obj.data.vertices, key=lambda vertex: vertex.co.z).co.y < -0.1  # an ear


def test_a_failure_gives_the_built_in_body_unless_pictures_were_asked_for(settings, stand_ins, monkeypatch):
    def fail(*_):
        raise MotionAvatarError("TripoSR ran out of memory: close other programs.")

    monkeypatch.setattr(generator, "reconstruct", fail)
    settings.prompt, settings.avatar.generator, before = "a man waves", "picture", snapshot()
    with pytest.raises(RuntimeError, match="out of memory"):
        bpy.ops.motion_avatar.generate()
    assert snapshot() == before
    settings.avatar.generator = "auto"
    bpy.ops.motion_avatar.generate()
    assert settings.avatar.made_by == "Built-in body" and "out of memory" in settings.warnings


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"triangles": 10}, "from 2,000"),
        ({"texture_size": 1000}, "one of 256"),
        ({"generator": "magic"}, "one of auto"),
        ({"generator": "built-in", "image": "a.png"}, "cannot use a picture"),
    ],
)
def test_bad_options_are_refused(scene, options, reason):
    with pytest.raises(MotionAvatarError, match=reason):
        api.generate_avatar("a man", **options)


def test_the_doctor_finds_the_shipped_models_working():
    findings = [doctor._run(check, SILENT) for check in doctor.CHECKS if check not in doctor.PICTURE_CHECKS]
    assert {finding.state for finding in findings} == {doctor.WORKS}, findings
