"""MoMask's files and CLIP's in their published layouts, with the contract's generated weights."""

import json
import re
import string
import zlib
from pathlib import Path

import numpy as np
import torch

from motion_avatar_addon.motion.momask.checkpoints import MEAN, STD

CONTRACTS = Path(__file__).with_name("contracts")
PARTS = json.loads((CONTRACTS / "momask.keys.json").read_text())["parts"]
START, END = 49406, 49407
CLIP_RENAMES = {
    r"^token_embedding": "text_model.embeddings.token_embedding",
    r"^positional_embedding": "text_model.embeddings.position_embedding.weight",
    r"^transformer.resblocks": "text_model.encoder.layers",
    r"^ln_final": "text_model.final_layer_norm",
    r"\.attn\.": ".self_attn.",
    r"\.ln_": ".layer_norm",
    r"c_fc": "fc1",
    r"c_proj": "fc2",
}


def weights_of(part):
    weights = {}
    for key, entry in PARTS[part]["tensors"].items():
        if "fixed" in entry:
            angles = np.arange(5000)[:, None] / 10000 ** (np.arange(0, 384, 2) / 384)
            values = np.stack([np.sin(angles), np.cos(angles)], -1).reshape(entry["shape"])
        else:
            random = np.random.RandomState(zlib.crc32(f"{part}/{key}".encode()))
            values = entry["mean"] + entry["std"] * random.standard_normal(entry["shape"])
        weights[key] = torch.tensor(values, dtype=torch.float32)
    return weights


def write_checkpoints(folder, mean=0.0, std=1.0):
    for part in ("rvq", "masked", "residual", "length"):
        path = folder / PARTS[part]["file"]
        path.parent.mkdir(parents=True)
        torch.save({PARTS[part]["container_keys"][0]: weights_of(part), "ep": 1}, path)
    (folder / MEAN).parent.mkdir()
    np.save(folder / MEAN, np.full(263, mean))
    np.save(folder / STD, np.full(263, std))
    return folder


def write_clip(folder):
    """As on the hub: the whole model's configuration, and a .bin with more than the text half.

    The tokenizer spells, so a sentence has a token for each letter.
    """
    from transformers import CLIPConfig, CLIPTokenizer

    weights = weights_of("clip_text")
    state = {"text_projection.weight": weights.pop("text_projection").T.contiguous()}
    for key, value in weights.items():
        for old, new in CLIP_RENAMES.items():
            key = re.sub(old, new, key)
        if "in_proj_" in key:
            parts = zip("qkv", value.chunk(3), strict=True)
            state |= {key.replace("in_proj_", f"{x}_proj."): part.clone() for x, part in parts}
        else:
            state[key] = value
    state |= {
        "logit_scale": torch.ones(()),
        "text_model.embeddings.position_ids": torch.arange(77)[None],
        "vision_model.post_layernorm.weight": torch.ones(768),
        "visual_projection.weight": torch.ones(512, 768),
    }
    CLIPConfig(text_config={"bos_token_id": 0, "eos_token_id": 2}).save_pretrained(folder)
    torch.save(state, folder / "pytorch_model.bin")
    letters = [letter + end for end in ("", "</w>") for letter in string.ascii_lowercase + "'&"]
    words = {letter: index for index, letter in enumerate(letters)}
    CLIPTokenizer(vocab=words | {"<|startoftext|>": START, "<|endoftext|>": END}, merges=[]).save_pretrained(
        folder
    )
    (folder / "special_tokens_map.json").write_text("{}")
    return folder
