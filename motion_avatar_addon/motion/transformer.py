"""A small bidirectional transformer over motion tokens that reads the words of a sentence."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, pad, scaled_dot_product_attention

from .text import TEXT_WIDTH, Text

HEAD_WIDTH = 64
ROTATED = 32  # of a head's channels carry relative time; words have none, so their keys leave these at zero
EDGE = 6  # tokens know their distance from either end up to this


@dataclass(frozen=True)
class TransformerConfig:
    width: int = 256
    layers: int = 5
    body: int = 0  # how many numbers describe the body


class Layer(nn.Module):
    """Words join the keys and values only, so they cost no feed-forward pass."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = width // HEAD_WIDTH
        self.attention_norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.word_kv = nn.Linear(width, self.heads * (2 * HEAD_WIDTH - ROTATED), bias=False)
        self.attention_out = nn.Linear(width, width, bias=False)
        self.feed_norm = nn.LayerNorm(width)
        self.feed_in = nn.Linear(width, 3 * width)
        self.feed_out = nn.Linear(3 * width, width, bias=False)
        nn.init.zeros_(self.attention_out.weight)
        nn.init.zeros_(self.feed_out.weight)

    def forward(self, x: Tensor, words: Tensor, visible: Tensor, rotation: Tensor) -> Tensor:
        q, k, v = self.qkv(self.attention_norm(x)).unflatten(-1, (3, self.heads, -1)).unbind(2)
        word_k, word_v = pad(self.word_kv(words).unflatten(-1, (self.heads, -1)), (ROTATED, 0)).chunk(2, -1)
        q, k = (torch.einsum("bthd,tde->bthe", part, rotation) for part in (q, k))
        k, v = torch.cat([word_k, k], 1), torch.cat([word_v, v], 1)
        mixed = scaled_dot_product_attention(q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2), visible)
        x = x + self.attention_out(mixed.transpose(1, 2).flatten(2))
        return x + self.feed_out(gelu(self.feed_in(self.feed_norm(x))))


class Transformer(nn.Module):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        width = config.width
        self.words = nn.Sequential(
            nn.Linear(TEXT_WIDTH, width), nn.GELU(), nn.Linear(width, width), nn.LayerNorm(width)
        )
        self.sentence = nn.Linear(width, width)
        self.timing = nn.Linear(2 * EDGE + 10, width)
        if config.body:
            self.body = nn.Sequential(nn.Linear(config.body, width), nn.GELU(), nn.Linear(width, width))
        self.layers = nn.ModuleList(Layer(width) for _ in range(config.layers))
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, valid: Tensor, text: Text) -> Tensor:
        """x [B, T, width] and valid [B, T], which is false on the padding at the end."""
        words = self.words(text.states)
        x = x + self.sentence(words[:, :1]) + self.timing(_timing(valid))
        if text.body is not None:
            x = x + self.body(text.body)[:, None]
        visible = torch.cat([text.present, valid], 1)[:, None, None]
        rotation = _rotations(x.shape[1], x.device)
        x = x.float()
        for layer in self.layers:
            x = layer(x, words, visible, rotation)
        return self.norm(x)


def _timing(valid: Tensor) -> Tensor:
    """Per token: how near each end it is, how far through the clip, and how long the clip is."""
    length = valid.sum(1)[:, None, None]
    time = torch.arange(valid.shape[1], device=valid.device)[None, :, None].expand(len(valid), -1, -1)
    edges = torch.arange(EDGE, device=valid.device)
    waves = torch.cos(torch.pi * (time + 0.5) / length * torch.arange(1, 9, device=valid.device))
    size = (length / 25).expand_as(time)
    return torch.cat([time <= edges, length - 1 - time <= edges, waves, size, size.log()], -1)


def _rotations(tokens: int, device: torch.device) -> Tensor:
    """Rotary positions as one matrix a token: on a CPU a product is faster than the elementwise form."""
    pairs = torch.arange(ROTATED // 2, device=device)
    angles = torch.arange(tokens, device=device)[:, None] * 1.5 * 60 ** (-pairs / len(pairs))
    matrices = torch.eye(HEAD_WIDTH, device=device).repeat(tokens, 1, 1)
    even, odd = 2 * pairs, 2 * pairs + 1
    matrices[:, even, even] = matrices[:, odd, odd] = angles.cos()
    matrices[:, even, odd], matrices[:, odd, even] = angles.sin(), -angles.sin()
    return matrices
