"""The text half of openai/clip-vit-base-patch32, which the official checkpoints were trained on."""

import html
from functools import lru_cache
from pathlib import Path
from typing import Any

import ftfy
import torch
from torch import Tensor
from transformers import CLIPTextModelWithProjection, CLIPTokenizer

from ...runtime.device import device
from .speed import Replayed, pack

LONGEST = 77  # tokens
UNUSED = ["vision_model", "visual_projection", "logit_scale", "position_ids"]  # in the hub's file


class _TextHalf(CLIPTextModelWithProjection):  # type: ignore[no-untyped-call,unused-ignore]
    _keys_to_ignore_on_load_unexpected = UNUSED


class ClipText:
    def __init__(self, folder: Path) -> None:
        self.tokenizer: Any = CLIPTokenizer.from_pretrained(folder)
        self.model: Any = _TextHalf.from_pretrained(folder, weights_only=True, dtype=torch.float32)
        self.model.to(device()).eval()
        pack(self.model.text_model)
        self.replayed = Replayed(self.embed)
        self.vector = lru_cache(256)(self._vector)

    @torch.no_grad()
    def embed(self, ids: Tensor) -> Tensor:
        return self.model(ids).text_embeds

    def _vector(self, sentence: str) -> Tensor:
        """Attention is causal, so padding changes nothing: it only lets one CUDA graph serve every length."""
        on_cuda = device().type == "cuda"
        ids = self.tokenizer(
            html.unescape(ftfy.fix_text(sentence)),
            padding=on_cuda and "max_length",
            truncation=True,
            max_length=LONGEST,
            return_tensors="pt",
        )["input_ids"]
        return (self.replayed if on_cuda else self.embed)(ids.to(device()))[0]
