"""The published configuration against the reference's golden vectors, through the real loader."""

import itertools
import json
import re
import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.nn.functional import one_hot

from motion_avatar_addon.core.errors import MotionAvatarError
from motion_avatar_addon.motion.momask.official import RVQ, ClipText, OfficialMoMask, joint_positions
from motion_avatar_addon.motion.momask.sampler import Sampling, add_residuals, fill_masked, guided_logits
from motion_avatar_addon.motion.text import Text
from motion_avatar_addon.runtime.device import device

CONTRACTS = Path(__file__).with_name("contracts")
PARTS = json.loads((CONTRACTS / "momask.keys.json").read_text())["parts"]
GOLDEN = np.load(CONTRACTS / "momask.golden.npz")


def given(name):
    return torch.from_numpy(GOLDEN[name]).to(device())


TEXT = Text(given("in_text")[:, None], torch.ones(2, 1, dtype=torch.bool, device=device()))
VALID = torch.arange(49, device=device()) < given("in_lengths")[:, None]


def weights_of(part):
    weights = {}
    for key, entry in PARTS[part]["tensors"].items():
        if "fixed" in entry:
            angles = np.arange(5000)[:, None] / 10000 ** (np.arange(0, 384, 2) / 384)
            values = np.stack([np.sin(angles), np.cos(angles)], -1).reshape(entry["shape"])
        else:
            noise = np.random.RandomState(zlib.crc32(f"{part}/{key}".encode())).standard_normal(
                entry["shape"]
            )
            values = entry["mean"] + entry["std"] * noise
        weights[key] = torch.tensor(values, dtype=torch.float32)
    return weights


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
    root = tmp_path_factory.mktemp("official")
    for part in ("rvq", "masked", "residual", "length"):
        path = root / PARTS[part]["file"]
        path.parent.mkdir(parents=True)
        torch.save({PARTS[part]["container_keys"][0]: weights_of(part), "ep": 1}, path)
    (root / RVQ / "meta").mkdir()
    np.save(root / RVQ / "meta/mean.npy", np.zeros(263))
    np.save(root / RVQ / "meta/std.npy", np.full(263, 2.0))
    return root


@pytest.fixture(scope="module")
def model(folder):
    return OfficialMoMask.load(folder)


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
    hook = model.masked.token_emb.register_forward_pre_hook(lambda _, args: inputs.append(args[0][:2]))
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


def test_clip_text(tmp_path):
    from transformers import CLIPTextConfig, CLIPTextModelWithProjection, CLIPTokenizer

    renames = {
        r"^token_embedding": "text_model.embeddings.token_embedding",
        r"^positional_embedding": "text_model.embeddings.position_embedding.weight",
        r"^transformer.resblocks": "text_model.encoder.layers",
        r"^ln_final": "text_model.final_layer_norm",
        r"\.attn\.": ".self_attn.",
        r"\.ln_": ".layer_norm",
        r"c_fc": "fc1",
        r"c_proj": "fc2",
    }
    weights = weights_of("clip_text")
    state = {"text_projection.weight": weights.pop("text_projection").T.contiguous()}
    for key, value in weights.items():
        for old, new in renames.items():
            key = re.sub(old, new, key)
        if "in_proj_" in key:
            state |= {
                key.replace("in_proj_", f"{x}_proj."): v for x, v in zip("qkv", value.chunk(3), strict=True)
            }
        else:
            state[key] = value
    clip = CLIPTextModelWithProjection(CLIPTextConfig())
    clip.load_state_dict(state)
    clip.save_pretrained(tmp_path)
    words = {"'</w>": 1, "&</w>": 2, "<|startoftext|>": 49406, "<|endoftext|>": 49407}
    CLIPTokenizer(vocab=words, merges=[]).save_pretrained(tmp_path)

    text = ClipText(tmp_path)
    check("clip_embedding", text.embed(given("clip_ids")).sentence)
    assert torch.allclose(
        text(["\u2019 &amp;"]).sentence, text.embed(torch.tensor([[49406, 1, 2, 49407]])).sentence
    )


def test_the_zip_loads_and_a_damaged_file_is_named(folder, model, tmp_path):
    archive = Path(shutil.make_archive(tmp_path / "humanml3d_models", "zip", folder))
    zipped = OfficialMoMask.load(archive)
    assert torch.equal(zipped.masked.token_emb.weight, model.masked.token_emb.weight)
    assert (zipped.std == 2).all()
    damaged = tmp_path / "damaged" / PARTS["rvq"]["file"]
    damaged.parent.mkdir(parents=True)
    damaged.write_bytes((folder / PARTS["rvq"]["file"]).read_bytes()[:5000])
    with pytest.raises(MotionAvatarError, match=r"net_best_fid\.tar is missing or damaged"):
        OfficialMoMask.load(tmp_path / "damaged")
