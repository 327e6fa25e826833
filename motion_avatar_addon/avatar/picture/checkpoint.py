"""Reading the official stabilityai/TripoSR file, strictly."""

import re
from pathlib import Path

import torch
from torch import nn

from ...core.errors import ModelMissingError
from ...runtime.memory import is_out_of_memory
from .network import TripoSR

_UNUSED = ("image_tokenizer.model.pooler.dense.weight", "image_tokenizer.model.pooler.dense.bias")
_OUR_NAMES = {  # applied in order
    r"^image_tokenizer\.model\.": "encoder.",
    r"embeddings\.cls_token": "summary",
    r"embeddings\.position_embeddings": "places",
    r"embeddings\.patch_embeddings\.projection": "patches",
    r"encoder\.layer\.": "layers.",
    r"attention\.attention": "attention",
    r"attention\.output\.dense": "attention.out",
    r"intermediate\.dense|ff\.net\.0\.proj": "up",
    r"output\.dense|ff\.net\.2": "down",
    r"layernorm_before": "norm1",
    r"layernorm_after": "norm2",
    r"layernorm": "norm",
    r"^tokenizer\.embeddings": "planes",
    r"^backbone\.(transformer_)?|^post_processor\.": "",
    r"attn1": "attention",
    r"attn2": "looking",
    r"to_q": "query",
    r"to_k": "key",
    r"to_v": "value",
    r"to_out\.0": "out",
    r"^decoder\.layers": "decoder",
}


def load_triposr(path: Path, device: torch.device, dtype: torch.dtype) -> TripoSR:
    """The transformers' matrices take `dtype`. Norms, tables and the decoder stay in float32."""
    with torch.device("meta"):
        model = TripoSR()
    try:
        tensors = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
        for name in _UNUSED:
            del tensors[name]
        model.load_state_dict({_our_name(name): tensor for name, tensor in tensors.items()}, assign=True)
    except Exception as error:  # a foreign file can fail in the archive, the unpickler or the names
        if is_out_of_memory(error):
            raise
        raise ModelMissingError(
            f"{path} is cut short or is not TripoSR's checkpoint: "
            "delete it and download the picture models again."
        ) from error
    for name, module in model.named_modules():
        if isinstance(module, nn.Linear) and not name.startswith("decoder"):
            module.to(device, dtype)
    return model.to(device).eval().requires_grad_(False)


def _our_name(name: str) -> str:
    for official, ours in _OUR_NAMES.items():
        name = re.sub(official, ours, name)
    return name
