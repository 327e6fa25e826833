"""MoMask's networks at their published size. Attribute names follow the official files' keys.

The transformers are for inference: load their weights, move them to their device, then `pack` them.
"""

import math
from collections import OrderedDict

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, gelu, linear, pad, relu, scaled_dot_product_attention

from ..text import Text
from .quantiser import ResidualQuantiser
from .speed import pack

FEATURES, CODES, LEVELS = 263, 512, 6
CODE_WIDTH, TEXT_WIDTH, WIDTH = 512, 512, 384
LAYERS, HEADS, FEED_WIDTH = 8, 6, 1024


def _named(**modules: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(modules))


def _conv(inputs: int = CODE_WIDTH, outputs: int = CODE_WIDTH) -> nn.Conv1d:
    return nn.Conv1d(inputs, outputs, 3, padding=1)


class Block(nn.Module):
    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv1d(CODE_WIDTH, CODE_WIDTH, 3, padding=dilation, dilation=dilation)
        self.conv2 = nn.Conv1d(CODE_WIDTH, CODE_WIDTH, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.conv2(relu(self.conv1(relu(x))))


def _stack() -> nn.Module:
    return _named(model=nn.Sequential(Block(9), Block(3), Block(1)))


class Autoencoder(nn.Module):
    """Reads and writes normalised features."""

    def __init__(self) -> None:
        super().__init__()
        halvings = [nn.Sequential(nn.Conv1d(CODE_WIDTH, CODE_WIDTH, 4, 2, 1), _stack()) for _ in range(2)]
        doublings = [nn.Sequential(_stack(), nn.Upsample(scale_factor=2), _conv()) for _ in range(2)]
        self.encoder = _named(model=nn.Sequential(_conv(FEATURES), nn.ReLU(), *halvings, _conv()))
        self.decoder = _named(
            model=nn.Sequential(_conv(), nn.ReLU(), *doublings, _conv(), nn.ReLU(), _conv(outputs=FEATURES))
        )
        self.quantiser = ResidualQuantiser(LEVELS, CODES, CODE_WIDTH)

    def encode(self, features: Tensor) -> Tensor:
        return self.encoder(features.mT).mT

    def decode(self, latents: Tensor) -> Tensor:
        return self.decoder(latents.mT).mT


class Layer(nn.Module):
    """Post-norm. Whatever the products' precision, the sums and norms are float32."""

    def __init__(self) -> None:
        super().__init__()
        self.self_attn = nn.ModuleDict(
            {"in_proj": nn.Linear(WIDTH, 3 * WIDTH), "out_proj": nn.Linear(WIDTH, WIDTH)}
        )
        self.linear1, self.linear2 = nn.Linear(WIDTH, FEED_WIDTH), nn.Linear(FEED_WIDTH, WIDTH)
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)

    def forward(self, x: Tensor, hidden: Tensor, places: Tensor | None = None) -> Tensor:
        """`hidden` [B, 1, 1, T] is minus infinity on the padding. Only `places` [B, n] are given back."""
        q, k, v = self.self_attn["in_proj"](x).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        mixed = scaled_dot_product_attention(q, k, v, hidden).transpose(1, 2).flatten(2)
        if places is not None:
            x, mixed = (part[torch.arange(len(x), device=x.device)[:, None], places] for part in (x, mixed))
        x = self.norm1(x + self.self_attn["out_proj"](mixed))
        return self.norm2(x + self.linear2(gelu(self.linear1(x))))


class Trunk(nn.Module):
    dtype: torch.dtype  # of the layers' products

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.input_process = _named(poseEmbedding=nn.Linear(CODE_WIDTH, WIDTH))
        self.position_enc = nn.Module()
        self.position_enc.register_buffer("pe", torch.zeros(5000, 1, WIDTH))
        self.cond_emb = nn.Linear(TEXT_WIDTH, WIDTH)
        self.seqTransEncoder = nn.ModuleDict({"layers": nn.Sequential(*(Layer() for _ in range(LAYERS)))})
        self.output_process = _named(
            dense=nn.Linear(WIDTH, WIDTH),
            activation=nn.GELU(),
            LayerNorm=nn.LayerNorm(WIDTH, eps=1e-12),
            poseFinal=nn.Linear(WIDTH, outputs),
        )

    def pack(self, dtype: torch.dtype) -> None:
        """The head stays in float32: guidance multiplies its rounding errors by up to 6."""
        self.dtype = dtype
        pack(self.seqTransEncoder, dtype)
        pack(self.output_process)

    def attend(
        self, motion: Tensor, valid: Tensor, text: Text, *extra: Tensor, places: Tensor | None = None
    ) -> Tensor:
        """From tokens [B, T, WIDTH] that have been through `input_process`."""
        prefix = torch.stack([self.cond_emb(text.sentence), *extra], 1)
        x = torch.cat([prefix, motion + self.position_enc.get_buffer("pe")[: motion.shape[1], 0]], 1)
        padding = pad(~valid, (prefix.shape[1], 0))[:, None, None]
        hidden = torch.zeros_like(padding, dtype=self.dtype).masked_fill(padding, -math.inf)
        *layers, last = self.seqTransEncoder["layers"].children()
        for layer in layers:
            x = layer(x, hidden)
        if places is None:
            return self.output_process(last(x, hidden)[:, prefix.shape[1] :])
        return self.output_process(last(x, hidden, places + prefix.shape[1]))


class MaskedTransformer(Trunk):
    mask_id, pad_id = CODES, CODES + 1
    inputs: Tensor  # [ids, WIDTH]

    def __init__(self) -> None:
        super().__init__(CODES)
        self.token_emb = nn.Embedding(CODES + 2, CODE_WIDTH)

    def pack(self, dtype: torch.dtype) -> None:
        self.register_buffer("inputs", self.input_process(self.token_emb.weight))
        super().pack(dtype)

    def forward(self, ids: Tensor, valid: Tensor, text: Text, places: Tensor | None = None) -> Tensor:
        """The logits of every token, or of those at `places` [B, n]."""
        motion = embedding(ids.masked_fill(~valid, self.pad_id), self.inputs)
        return self.attend(motion, valid, text, places=places)


class Thrifty:
    """The masked transformer for one run of takes of one length, doing only the work that the sampler reads.

    It reads the masked tokens' logits, and they are the last pass's if the schedule kept no token since.
    """

    def __init__(self, model: MaskedTransformer) -> None:
        self.model, self.mask_id = model, model.mask_id
        self.ids = self.logits = torch.empty(0)

    def __call__(self, ids: Tensor, valid: Tensor, text: Text) -> Tensor:
        if ids.shape != self.ids.shape or not torch.equal(ids, self.ids):
            rows, places = (
                index.view(len(ids), -1) for index in (ids == self.mask_id).nonzero().T.contiguous()
            )
            self.ids, self.logits = ids, torch.zeros(*ids.shape, CODES, device=ids.device)
            self.logits[rows, places] = self.model(ids, valid, text, places)
        return self.logits


class ResidualTransformer(Trunk):
    levels, classes = LEVELS, CODES + 1
    inputs: Tensor  # [levels - 1, classes, WIDTH], without the bias
    outputs: Tensor  # [levels - 1, classes, CODE_WIDTH]

    def __init__(self) -> None:
        super().__init__(CODE_WIDTH)
        self.quant_emb = nn.Linear(LEVELS, WIDTH)
        self.token_embed_weight_ = nn.Parameter(torch.zeros(1, self.classes, CODE_WIDTH))
        self.embed_proj_shared_weight = nn.Parameter(torch.zeros(LEVELS - 2, self.classes, CODE_WIDTH))
        self.output_proj_weight_ = nn.Parameter(torch.zeros(1, self.classes, CODE_WIDTH))

    def pack(self, dtype: torch.dtype) -> None:
        """A level is read with the table that it was written with."""
        tables = torch.cat(
            [self.token_embed_weight_, self.embed_proj_shared_weight, self.output_proj_weight_]
        )
        self.register_buffer(
            "inputs", linear(tables[:-1], self.input_process.get_parameter("poseEmbedding.weight"))
        )
        self.register_buffer("outputs", tables[1:])
        super().pack(dtype)

    def forward(self, shares: Tensor, valid: Tensor, text: Text) -> Tensor:
        """The next level's logits, from one-hot shares [B, T, level, classes]."""
        level = shares.shape[2]
        below = self.inputs[torch.arange(level, device=shares.device), shares.argmax(-1)].sum(2)
        motion = below + self.input_process.get_parameter("poseEmbedding.bias")
        which = self.quant_emb.weight[:, level] + self.quant_emb.bias
        return linear(
            self.attend(motion, valid, text, which.expand(len(shares), -1)), self.outputs[level - 1]
        )
