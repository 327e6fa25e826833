"""The published configuration against the reference's golden vectors, through the real loader."""

import itertools
import os
import zipfile

import numpy as np
import pytest
import torch
from official_weights import CONTRACTS, END, START, write_checkpoints, write_clip
from torch.nn.functional import one_hot
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from motion_avatar_addon.core.errors import CancelledError, MotionAvatarError
from motion_avatar_addon.motion.features import HUMAN
from motion_avatar_addon.motion.momask import official
from motion_avatar_addon.motion.momask.checkpoints import FILES, check_official, find_checkpoints
from motion_avatar_addon.motion.momask.kinematics import joint_positions
from motion_avatar_addon.motion.momask.official import Networks, load_official, padded_inputs
from motion_avatar_addon.motion.momask.published import MaskedTransformer, ResidualTransformer
from motion_avatar_addon.motion.momask.sampler import (
    Sampling,
    add_residuals,
    fill_masked,
    guided_logits,
    seeded_noise,
)
from motion_avatar_addon.motion.text import Text
from motion_avatar_addon.runtime.device import device
from motion_avatar_addon.runtime.store import HOME_VARIABLE, catalog

GOLDEN = np.load(CONTRACTS / "momask.golden.npz")


def given(name):
    return torch.from_numpy(GOLDEN[name]).to(device())


TEXT = Text(given("in_text")[:, None], torch.ones(2, 1, dtype=torch.bool, device=device()))
VALID = torch.arange(49, device=device()) < given("in_lengths")[:, None]


def check(name, ours, where=..., tolerance=2e-4):
    ours, golden = torch.as_tensor(ours).to(device()), given(name)
    assert ours.shape == golden.shape
    tolerance *= golden.is_floating_point()
    assert ((ours - golden).abs() <= tolerance * (1 + golden.abs()))[where].all(), name


def supplied_noise(run):
    seeds = itertools.count(int(GOLDEN["in_noise_seeds"][run]))
    return lambda like: torch.tensor(
        -np.log(-np.log(np.random.RandomState(next(seeds)).random_sample(like.shape)))
    ).to(like)


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_checkpoints(tmp_path_factory.mktemp("official"), mean=0.5, std=0.01)


@pytest.fixture(scope="module")
def model(folder):
    return Networks.load(find_checkpoints(folder), torch.float32)


@pytest.fixture(scope="module")
def loaded(folder, tmp_path_factory):
    """As the product loads it, with CLIP in a model store of its own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(HOME_VARIABLE, str(tmp_path_factory.mktemp("home")))
        write_clip(catalog()["clip"].folder)
        check_official(folder)
        yield load_official(folder)
    official._load.cache_clear()


def first_layer(network, run):
    outputs = []
    hook = network.seqTransEncoder.layers[0].register_forward_hook(
        lambda _, __, output: outputs.append(output)
    )
    run()
    hook.remove()
    return outputs[0][..., ::4]


def test_length(model):
    check("length_logits", model.length(TEXT.sentence))


def test_autoencoder(model):
    autoencoder = model.autoencoder
    check("enc_stage1", autoencoder.encoder.model[:3](given("in_motion").mT)[0].T[::3, ::4])
    latents = autoencoder.encode(given("in_motion"))[0]
    check("enc_latent", latents)
    check("enc_codes", autoencoder.quantiser.encode(latents))
    summed = autoencoder.quantiser.decode(given("in_codes"))
    check("dec_latent", summed[..., ::8])
    check("dec_latent", autoencoder.quantiser.blend(one_hot(given("in_codes") % 513, 513).float())[..., ::8])
    check("dec_features", autoencoder.decode(summed))


def test_masked_transformer(model):
    ids = given("in_masked_ids")
    hidden = first_layer(model.masked, lambda: model.masked(ids, VALID, TEXT))
    check("masked_layer0", hidden, torch.cat([VALID[:, :1], VALID], 1))
    for name, scale, stride in (("masked_cond", 1, 4), ("masked_uncond", 0, 4), ("masked_guided", 4, 1)):
        check(name, guided_logits(model.masked, ids, VALID, TEXT, scale)[..., ::stride], VALID)


def test_residual_transformer(model):
    shares = one_hot(given("in_codes") % 513, 513).float()
    hidden = first_layer(model.residual, lambda: model.residual(shares[:, :, :1], VALID, TEXT))
    check("res_layer0", hidden, torch.cat([VALID[:, :2], VALID], 1))
    logits = [guided_logits(model.residual, shares[:, :, :level], VALID, TEXT, 5) for level in range(1, 6)]
    check("res_guided", torch.stack(logits)[..., ::4], VALID.expand(5, -1, -1), tolerance=2e-3)


def test_generation(model):
    inputs = []
    hook = model.masked.register_forward_pre_hook(
        lambda _, args: inputs.append(args[0][:2].where(VALID, 513))
    )
    blank = torch.full_like(VALID, 512, dtype=torch.long)
    base = fill_masked(model.masked, blank, VALID, TEXT, Sampling(), supplied_noise(0))
    hook.remove()
    check("gen_step_inputs", torch.stack(inputs))
    codes = add_residuals(model.residual, base[..., None], VALID, TEXT, Sampling(), supplied_noise(1)).argmax(
        -1
    )
    check("gen_codes", codes.masked_fill(~VALID[..., None], -1))


def test_editing(model):
    ids = given("in_codes")[..., 0].clone()
    ids[:, 19:34] = 512
    check("edit_base", fill_masked(model.masked, ids, VALID, TEXT, Sampling(), supplied_noise(2)), VALID)


def test_joints():
    features = GOLDEN["in_motion"][0].astype(float)
    features[:, :3] *= 0.05
    check("joints", joint_positions(features))


def test_clip_text(loaded):
    text = loaded.text
    check("clip_embedding", text.embed(given("clip_ids")))
    ids = torch.tensor([[START, *text.tokenizer.convert_tokens_to_ids(["'</w>", "&</w>"]), END]])
    assert torch.allclose(text.vector("\u2019  &amp;amp;"), text.embed(ids.to(device()))[0], atol=1e-4)
    assert text.vector("a " * 500).isfinite().all()


def test_features_are_denormalised(model):
    check("dec_features", (model.decoded(given("in_codes") % 513) - 0.5).astype(np.float32) / 0.01)


def test_skipping_work_and_padding_change_no_code(model):
    sampling, tokens, passes = Sampling(iterations=12), 10, []
    valid, noise = torch.ones_like(VALID[:, :tokens]), seeded_noise(3)
    base = fill_masked(model.masked, 512 * valid.long(), valid, TEXT, sampling, noise)
    plain = add_residuals(model.residual, base[..., None], valid, TEXT, sampling, noise).argmax(-1)
    with model.masked.register_forward_hook(lambda *_: passes.append(1)):
        assert torch.equal(model.codes(TEXT.sentence, tokens, seeded_noise(3), sampling), plain)
    assert len(passes) < sampling.iterations or device().type == "cuda"
    inputs = [tensor.to(device()) for tensor in padded_inputs(2, tokens, seeded_noise(3), sampling)]
    assert torch.equal(model.sample_padded(sampling, TEXT.sentence, *inputs)[:, :tokens], plain)


def test_the_fast_precision_stays_near(loaded):
    ours = guided_logits(loaded.networks.masked, given("in_masked_ids"), VALID, TEXT, 4)[VALID]
    golden = given("masked_guided")[VALID]
    assert (ours - golden).square().mean().sqrt() < 0.04 * golden.std()


class NoHostTensors(TorchDispatchMode):
    def __torch_dispatch__(self, operation, _, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        tensors = [leaf for leaf in tree_leaves((args, result)) if torch.is_tensor(leaf)]
        if any(tensor.is_meta for tensor in tensors):
            assert all(tensor.is_meta or not tensor.ndim for tensor in tensors), operation
            assert operation is not torch.ops.aten._to_copy.default or args[0].is_meta
        return result


def test_what_a_cuda_graph_records_never_touches_the_host():
    """Tensors on the meta device have no values, so reading one fails as it would in a recording."""
    from transformers import CLIPTextConfig, CLIPTextModelWithProjection

    with torch.device("meta"):
        networks = Networks(None, MaskedTransformer(), ResidualTransformer(), None, None, None)
        clip = CLIPTextModelWithProjection(CLIPTextConfig(num_hidden_layers=1, eos_token_id=2)).eval()
    networks.masked.pack(torch.float16)
    networks.residual.pack(torch.float16)
    sampling, ids = Sampling(iterations=2), torch.zeros(1, 77, dtype=torch.long, device="meta")
    inputs = [tensor.to("meta") for tensor in padded_inputs(1, 10, seeded_noise(0), sampling)]
    with NoHostTensors():
        assert networks.sample_padded(sampling, clip(ids).text_embeds, *inputs).shape == (1, 49, 6)


def test_takes_come_in_our_features_and_follow_the_seed(loaded):
    sentences = ["a person walks", "a person kicks"]
    takes = loaded.draw(sentences, 30, seed=1)
    assert takes.shape == (2, 30, HUMAN.width)
    assert np.isfinite(takes).all()
    assert np.array_equal(takes, loaded.draw(sentences, 30, seed=1))
    assert not np.allclose(takes, loaded.draw(sentences, 30, seed=2))
    assert loaded.frames(sentences[0], np.random.default_rng(0)) in range(40, 197, 4)
    with pytest.raises(MotionAvatarError, match="196 frames"):
        loaded.draw(sentences, 197, seed=1)


def test_drawing_can_be_cancelled(loaded):
    def cancel():
        raise CancelledError

    with pytest.raises(CancelledError):
        loaded.draw(["a person walks"], 40, 0, cancel)


def test_it_stays_loaded_until_a_file_changes(folder, loaded):
    assert load_official(str(folder)) is loaded
    os.utime(folder / FILES[0], (0, 0))
    assert load_official(folder) is not loaded


@pytest.mark.parametrize("harm", ["cut", "other network", "pickle"])
def test_a_damaged_file_in_the_zip_is_named(folder, tmp_path, harm):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "unpickled"),)

    wrong = tmp_path / "wrong.tar"
    if harm == "cut":
        wrong.write_bytes((folder / FILES[0]).read_bytes()[:5000])
    else:
        torch.save(
            {"net": Trap() if harm == "pickle" else {"weight": torch.zeros(9)}, "ep": "1" * 2000}, wrong
        )
    with zipfile.ZipFile(tmp_path / "models.zip", "w") as archive:
        for name in FILES:
            archive.write(wrong, name)
    with pytest.raises(MotionAvatarError, match=r"net_best_fid\.tar in .*models\.zip is damaged"):
        Networks.load(find_checkpoints(tmp_path / "models.zip"), torch.float32)
    assert not (tmp_path / "unpickled").exists()
