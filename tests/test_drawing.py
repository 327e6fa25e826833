"""The real diffusers pipeline, on a tiny random SDXL."""

import shutil

import accelerate
import numpy as np
import pytest
import torch
from diffusers import UNet2DConditionModel
from tiny_sdxl import save_tiny_sdxl

from motion_avatar_addon import doctor
from motion_avatar_addon.avatar.picture import checks, drawing, generator, models
from motion_avatar_addon.core.errors import CancelledError, ModelMissingError, MotionAvatarError
from motion_avatar_addon.runtime import memory
from motion_avatar_addon.runtime.progress import SILENT, Progress
from motion_avatar_addon.runtime.store import catalog

SIZE = [96, 64]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MOTION_AVATAR_HOME", str(folder := tmp_path_factory.mktemp("sdxl")))
        save_tiny_sdxl()
    return folder


@pytest.fixture(autouse=True)
def home(saved, tmp_path, monkeypatch):
    monkeypatch.setenv("MOTION_AVATAR_HOME", str(shutil.copytree(saved, tmp_path / "modèles")))
    yield
    memory.free_models()


def held():
    [pipeline] = memory._held.values()
    return pipeline


def test_a_picture_follows_its_prompt_and_seed_in_four_unguided_steps():
    assert models.installed(models.DRAWING)
    fox = generator.drawn("a fox", SIZE, 1, SILENT)
    assert fox.shape == (64, 96, 3) and fox.dtype == np.uint8 and fox.std() > 5
    assert held().scheduler.timesteps.tolist() == [999, 749, 499, 249]
    assert not held().do_classifier_free_guidance and held().watermark is None
    assert np.array_equal(fox, generator.drawn("a fox", SIZE, 1, SILENT))
    assert not np.array_equal(fox, generator.drawn("a fox", SIZE, 2, SILENT))
    assert not np.array_equal(fox, generator.drawn("an owl", SIZE, 1, SILENT))


def test_either_way_of_offloading_draws_the_same_picture(monkeypatch):
    whole = generator.drawn("a fox", SIZE, 1, SILENT)
    # The CPU plays the card. diffusers calls it cpu:0, which torch takes for another device.
    monkeypatch.setattr(
        accelerate.utils.modeling, "normalize_device", lambda name: str(name).removesuffix(":0")
    )
    for gigabytes in (8, 4.5):
        memory.free_models()
        monkeypatch.setattr(drawing, "free_gigabytes", lambda free=gigabytes: free)
        assert np.array_equal(whole, generator.drawn("a fox", SIZE, 1, SILENT))
        assert hasattr(held().unet, "_hf_hook")
    assert held().unet.conv_in.weight.is_meta  # it is fetched only while it runs
    assert generator.drawn("a fox", [576, 64], 1, SILENT).shape == (64, 576, 3)  # in tiles


@pytest.mark.parametrize("failures", [1, 2])
def test_out_of_memory_tries_the_lighter_way_and_then_names_the_remedy(monkeypatch, failures):
    embed, errors = UNet2DConditionModel.get_time_embed, ["CUDA out of memory."] * failures

    def failing(*arguments, **options):
        if errors:
            raise torch.OutOfMemoryError(errors.pop())
        return embed(*arguments, **options)

    monkeypatch.setattr(UNet2DConditionModel, "get_time_embed", failing)
    if failures == 1:
        generator.drawn("a fox", SIZE, 1, SILENT)
        assert held().vae.use_tiling
    else:
        with pytest.raises(MotionAvatarError, match=r"out of memory: close other programs.*built-in body"):
            generator.drawn("a fox", SIZE, 1, SILENT)
        assert not memory._held


def test_cancel_lands_inside_a_step_and_leaves_nothing_loaded():
    fractions = []

    def report(fraction, label):
        fractions.append(fraction)
        if len(fractions) == 5:
            assert not memory.free_models()
            raise CancelledError

    with pytest.raises(CancelledError):
        generator.drawn("a fox", SIZE, 1, Progress(report))
    assert fractions[-1] < 0.25 and not memory._held


@pytest.mark.parametrize("name", models.DRAWING)
def test_a_truncated_file_is_named(name):
    model = catalog()[name]
    path = model.folder / model.files[-1]
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(ModelMissingError, match=f"{model.folder.name} is damaged.*download it again"):
        generator.drawn("a fox", SIZE, 1, SILENT)


def test_the_doctor_is_not_fooled_by_random_weights(monkeypatch):
    monkeypatch.setattr(checks, "drawn", lambda prompt, _, *rest: generator.drawn(prompt, SIZE, *rest))
    remover, sdxl, triposr = doctor.examine(chosen=doctor.PICTURE_CHECKS)
    assert (remover.state, sdxl.state, triposr.state) == (doctor.ABSENT, doctor.FAILS, doctor.ABSENT)
    assert "red apple" in sdxl.detail and "setup --pictures" in triposr.detail
    assert not models.ready()
