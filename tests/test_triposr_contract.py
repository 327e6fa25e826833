"""The official file's names and shapes with seeded values, against what the published code computes."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import torch
from torch import nn

from benchmarks.triplanes import CONTRACTS, seeded, seeded_weights
from motion_avatar_addon.avatar.finishing import extract_surface
from motion_avatar_addon.avatar.picture import checks, generator
from motion_avatar_addon.avatar.picture.checkpoint import load_triposr
from motion_avatar_addon.avatar.picture.network import resized
from motion_avatar_addon.avatar.picture.pictures import framed
from motion_avatar_addon.avatar.picture.triplane import RADIUS, SURFACE, Grid, Triplane
from motion_avatar_addon.core.errors import ModelMissingError, MotionAvatarError
from motion_avatar_addon.runtime.memory import free_models
from motion_avatar_addon.runtime.progress import SILENT

GOLDEN = np.load(CONTRACTS / "triposr.golden.npz")
CPU = torch.device("cpu")


def assert_golden(name, value, tolerance=2e-4):
    np.testing.assert_allclose(np.asarray(value), GOLDEN[name], tolerance, tolerance, err_msg=name)


@pytest.fixture(scope="module")
def checkpoint():
    """It is 1.7 GB, so it does not stay among pytest's old folders."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        torch.save(seeded_weights(), Path(folder, "model.ckpt"))
        yield Path(folder, "model.ckpt")


@pytest.fixture(scope="module")
def model(checkpoint):
    return load_triposr(checkpoint, CPU, torch.float32)


def test_the_picture_is_framed_and_resized_as_published():
    ours = framed(GOLDEN["in_rgba"])
    assert ours.shape == GOLDEN["prepared_rgb"].shape
    assert np.abs(ours.astype(int) - GOLDEN["prepared_rgb"]).max() <= 1
    assert_golden("resized", resized(torch.tensor(GOLDEN["prepared_rgb"]) / 255).permute(1, 2, 0)[::5, ::5])


def test_the_whole_network_matches(model):
    encoder, seen = model.encoder, {}
    outputs = {
        "vit_layer0": encoder.layers[0],
        "vit_layer5": encoder.layers[5],
        "image_tokens": encoder,
        "backbone_in": model.proj_in,
        **{f"block{index}": model.blocks[index] for index in (0, 7, 15)},
    }
    hooks = [
        module.register_forward_hook(lambda module, inputs, output, name=name: seen.update({name: output}))
        for name, module in outputs.items()
    ]
    code = model(GOLDEN["prepared_rgb"])
    for hook in hooks:
        hook.remove()
    assert_golden("pos_embed", encoder.positions()[::13, ::7])
    for name in outputs:
        assert_golden(name, seen[name][:: 13 if len(seen[name]) == 1025 else 37, ::7])
    assert_golden("scene_code", code[:, :, ::3, ::3])
    triplane = Triplane(code, model.decoder)
    assert_golden(
        "density_raw",
        triplane.decode(torch.tensor(GOLDEN["in_points"]))[:, 0].reshape(GOLDEN["density_raw"].shape),
        2e-3,
    )
    assert_golden("color", triplane.colours(GOLDEN["in_points"]), 2e-3)
    assert {norm.eps for norm in encoder.modules() if isinstance(norm, nn.LayerNorm)} == {1e-12}


@pytest.mark.skipif(not torch.cpu._is_avx512_bf16_supported(), reason="this CPU has no native bfloat16")
def test_bfloat16_stays_close(checkpoint):
    shallow = load_triposr(checkpoint, CPU, torch.bfloat16)
    shallow.encoder.layers, shallow.blocks = shallow.encoder.layers[:2], shallow.blocks[:1]
    assert_golden("shallow_scene_code", shallow(GOLDEN["prepared_rgb"])[:, :, ::3, ::3], 0.02)


def test_a_model_that_makes_no_shape_fails_the_doctors_check(checkpoint, monkeypatch):
    def hollow():
        model = generator._load_triposr(on_cpu=False)
        model.encoder.layers, model.blocks = model.encoder.layers[:1], model.blocks[:0]
        model.decoder[-1].bias = nn.Parameter(model.decoder[-1].bias - 1000)
        return model

    monkeypatch.setattr(generator, "hub_model", lambda name: checkpoint.parent)
    monkeypatch.setattr(generator, "_TRIPOSR", [hollow])
    with pytest.raises(MotionAvatarError, match="did not give a round red solid"):
        checks.check_triposr(SILENT)
    free_models()


def test_the_grid_matches(model):
    triplane = Triplane(seeded("input.scene_code", (3, 40, 64, 64), 0, 2), model.decoder)
    samples = Grid(triplane, 24).sample(np.indices((24, 24, 24)).reshape(3, -1).T, np.zeros((1, 3), int))
    assert_golden("solo_grid_raw", samples.reshape(24, 24, 24) + SURFACE, 2e-3)
    assert_golden("solo_color", triplane.colours(GOLDEN["in_points"]), 2e-3)


def test_the_surface_matches():
    field = np.log(GOLDEN["in_mc_density"].clip(1e-30)) + 1 - SURFACE
    mesh = extract_surface(field, np.full(3, -RADIUS), 2 * RADIUS / 31)
    assert_golden("mc_bounds", [mesh.vertices.min(0), mesh.vertices.max(0)], 1e-2)
    assert_golden("mc_volume", np.linalg.det(mesh.vertices[mesh.faces]).sum() / 6, 1e-2)


@pytest.mark.parametrize("fault", ["cut short", "text", "wrapped", "missing", "extra", "reshaped"])
def test_a_wrong_checkpoint_names_the_remedy(checkpoint, tmp_path, fault):
    path, name = tmp_path / "model.ckpt", "backbone.proj_in.bias"
    tensors = {
        key: torch.zeros(1).expand(value.shape) for key, value in torch.load(checkpoint, mmap=True).items()
    }
    torch.save(tensors, path)
    load_triposr(path, torch.device("meta"), torch.float32)
    spoilt = {
        "wrapped": {"state_dict": tensors},
        "missing": {key: value for key, value in tensors.items() if key != name},
        "extra": tensors | {"renderer.bias": torch.zeros(1)},
        "reshaped": tensors | {name: torch.zeros(512)},
    }
    if fault in spoilt:
        torch.save(spoilt[fault], path)
    else:
        path.write_bytes(path.read_bytes()[:-999] if fault == "cut short" else b"<html>Not found</html>")
    with pytest.raises(ModelMissingError, match="delete it and download"):
        load_triposr(path, CPU, torch.float32)
