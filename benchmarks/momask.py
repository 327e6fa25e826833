"""The published MoMask beside the reference, with the same generated weights: time, and agreement.

.venv/bin/python -m benchmarks.momask [CHECKOUT_OF_THE_REFERENCE]

The reference needs einops. Set OMP_NUM_THREADS=1 for CPU seconds on one thread.
"""

import statistics
import sys
import tempfile
import time
import types
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import one_hot
from transformers import CLIPTextModelWithProjection

from motion_avatar_addon.motion.momask.checkpoints import find_checkpoints
from motion_avatar_addon.motion.momask.cliptext import ClipText
from motion_avatar_addon.motion.momask.official import Networks, OfficialMoMask, Sentences, product_dtype
from motion_avatar_addon.motion.momask.sampler import Sampling, guided_logits, seeded_noise
from motion_avatar_addon.runtime.device import device
from tests.official_weights import weights_of, write_checkpoints, write_clip

TOKENS, RUNS = 49, 7
SENTENCES = ("a person runs", "someone kicks", "a man sits down", "she waves twice")  # 13 to 15 tokens each
CLOCK = time.process_time if device().type == "cpu" and torch.get_num_threads() == 1 else time.perf_counter


class Reference:
    """Its own code and defaults, with transformers' CLIP in the place of OpenAI's package."""

    def __init__(self, checkout, clip_folder, tokenizer):
        dtype = torch.float16 if device().type == "cuda" else torch.float32
        model = CLIPTextModelWithProjection.from_pretrained(clip_folder, dtype=dtype).to(device())
        tower = torch.nn.Module()
        tower.encode_text = lambda ids: model(ids).text_embeds
        clip = sys.modules["clip"] = types.ModuleType("clip")
        clip.load, clip.model = lambda *_, **__: (tower, None), types.SimpleNamespace(convert_weights=id)
        padded = partial(tokenizer, padding="max_length", max_length=77, return_tensors="pt")
        clip.tokenize = lambda sentences, truncate: padded(sentences)["input_ids"]
        if device().type != "cuda":
            torch.Tensor.cuda = lambda tensor: tensor  # its codebooks call this
        sys.path.insert(0, checkout)
        from models.mask_transformer import tools, transformer
        from models.vq.model import RVQVAE

        options = types.SimpleNamespace(num_tokens=512, num_quantizers=6, device=device(), mu=0.99)
        options.shared_codebook, options.quantize_dropout_prob = False, 0.2
        sizes = {"latent_dim": 384, "ff_size": 1024, "num_layers": 8, "num_heads": 6}
        shared = {"code_dim": 512, "cond_mode": "text", "clip_version": "ViT-B/32", "opt": options, **sizes}
        self.tools, self.masked = tools, transformer.MaskTransformer(**shared)
        self.residual = transformer.ResidualTransformer(share_weight=True, **shared)
        self.rvq = RVQVAE(options, 263, 512, 512, 512, 2, 2, 512, 3, 3)
        for part in ("masked", "residual", "rvq"):
            getattr(self, part).to(device()).eval().load_state_dict(weights_of(part))

    def codes(self, sentence, iterations, gumbel=False):
        lengths = torch.tensor([TOKENS], device=device())
        base = self.masked.generate([sentence], lengths, iterations, 4, gsample=gumbel)
        return self.residual.generate(base, [sentence], lengths, cond_scale=5)

    def features(self, sentence, iterations):
        return self.rvq.forward_decoder(self.codes(sentence, iterations)).cpu().numpy()


def features(networks, text, sentence, iterations):
    text.vector.cache_clear()
    return networks.decoded(
        networks.codes(text.vector(sentence)[None], TOKENS, seeded_noise(0), Sampling(iterations))
    )


def timed(routes, *arguments):
    """Median seconds of each route, taken in turns."""
    seconds = {name: [] for name in routes}
    for run in range(RUNS + 1):
        for name, route in routes.items():
            start = CLOCK()
            route(SENTENCES[run % len(SENTENCES)], *arguments)
            seconds[name].append(CLOCK() - start)
    return {name: statistics.median(own[1:]) for name, own in seconds.items()}


def whole_runs(reference, ours, text):
    """Given the same noise, how many codes are the reference's, and how far the features are from its."""
    rows = {name: [] for name in ours}
    for seed, sentence in enumerate(SENTENCES):
        reference.tools.gumbel_noise = seeded_noise(seed)
        codes = reference.codes(sentence, 18, gumbel=True)
        decoded = reference.rvq.forward_decoder(codes).cpu().numpy()
        for name, networks in ours.items():
            own = networks.codes(text.vector(sentence)[None], TOKENS, seeded_noise(seed), Sampling(18))
            error = np.abs(networks.decoded(own) - decoded).max()
            rows[name].append(((own == codes % 513).float().mean().item(), error))
    for name, row in rows.items():
        shares, errors = zip(*row, strict=True)
        print(f"{name}: {np.mean(shares):.1%} of the codes agree, and features within {max(errors):.1e}")


def single_passes(exact, fast, text):
    """From the same inputs and noise: the guided logits' error, and how often the same token is drawn."""
    vectors = torch.stack([text.vector(sentence) for sentence in SENTENCES])
    codes = exact.codes(vectors, TOKENS, seeded_noise(0), Sampling())
    valid = torch.ones_like(codes[..., 0], dtype=torch.bool)
    told, noise = Sentences(vectors[:, None], valid[:, :1]), seeded_noise(1)
    chance = torch.rand(valid.shape, generator=torch.Generator().manual_seed(0)).to(device())
    inputs = {
        "masked": [codes[..., 0].masked_fill(chance < share, 512) for share in (1, 0.8, 0.6, 0.4, 0.2)],
        "residual": [one_hot(codes[..., :level], 513).float() for level in range(1, 6)],
    }
    for part, scale in (("masked", 4), ("residual", 5)):
        right, near = (
            torch.cat([guided_logits(getattr(own, part), x, valid, told, scale) for x in inputs[part]])
            for own in (exact, fast)
        )
        gumbel = noise(right)
        draws = [
            (logits + gumbel).masked_fill(logits < logits.topk(52).values[..., -1:], -np.inf).argmax(-1)
            for logits in (right, near)
        ]
        error, same = (
            (near - right).square().mean().sqrt() / right.std(),
            (draws[0] == draws[1]).float().mean(),
        )
        print(f"{part}: logit error {error:.2%} RMS, same token in {same:.1%} of {draws[0].numel()}")


@torch.no_grad()
def main(checkout=None):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        text = ClipText(write_clip(Path(folder, "clip")))
        checkpoints = find_checkpoints(write_checkpoints(Path(folder, "t2m")))
        ours = {
            str(dtype): Networks.load(checkpoints, dtype)
            for dtype in dict.fromkeys([torch.float32, product_dtype()])
        }
        reference = checkout and Reference(checkout, Path(folder, "clip"), text.tokenizer)
    routes = {"reference": reference.features} if reference else {}
    routes |= {name: partial(features, networks, text) for name, networks in ours.items()}
    print(f"{device()}, {torch.get_num_threads()} threads, {CLOCK.__name__}, {4 * TOKENS} frames")
    for iterations in (18, 10):
        seconds = timed(routes, iterations)
        first = next(iter(seconds.values()))
        print(
            iterations,
            "iterations:",
            ", ".join(f"{name} {own:.3f} s ({first / own:.1f}x)" for name, own in seconds.items()),
        )
    exact, fast = ours[str(torch.float32)], ours[str(product_dtype())]
    model = OfficialMoMask(fast, text)
    takes = {
        "1 of 196 frames": lambda sentence: model.draw([sentence], 196, 0),
        "4 of 80 frames": lambda sentence: model.draw([sentence] * 4, 80, 0),
    }
    print("Takes, with rotations:", ", ".join(f"{name} {own:.3f} s" for name, own in timed(takes).items()))
    if reference:
        whole_runs(reference, ours, text)
    if fast is not exact:
        single_passes(exact, fast, text)


if __name__ == "__main__":
    main(*sys.argv[1:])
