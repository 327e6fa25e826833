"""MoMask's networks at their published size. Attribute names follow the official files' keys."""

from collections import OrderedDict

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, one_hot, relu

from ..text import Text
from .quantiser import ResidualQuantiser

FEATURES, CODES, LEVELS = 263, 512, 6
CODE_WIDTH, TEXT_WIDTH, WIDTH = 512, 512, 384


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


class Trunk(nn.Module):
    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.input_process = _named(poseEmbedding=nn.Linear(CODE_WIDTH, WIDTH))
        self.position_enc = nn.Module()
        self.position_enc.register_buffer("pe", torch.zeros(5000, 1, WIDTH))
        self.cond_emb = nn.Linear(TEXT_WIDTH, WIDTH)
        layer = nn.TransformerEncoderLayer(WIDTH, 6, 1024, activation=gelu, batch_first=True)
        self.seqTransEncoder = nn.TransformerEncoder(layer, 8, enable_nested_tensor=False)
        self.output_process = _named(
            dense=nn.Linear(WIDTH, WIDTH),
            activation=nn.GELU(),
            LayerNorm=nn.LayerNorm(WIDTH, eps=1e-12),
            poseFinal=nn.Linear(WIDTH, outputs),
        )

    def attend(self, vectors: Tensor, valid: Tensor, text: Text, *extra: Tensor) -> Tensor:
        prefix = torch.stack([self.cond_emb(text.sentence), *extra], 1)
        motion = self.input_process(vectors) + self.position_enc.get_buffer("pe")[: vectors.shape[1], 0]
        padding = nn.functional.pad(~valid, (prefix.shape[1], 0))
        hidden = self.seqTransEncoder(torch.cat([prefix, motion], 1), src_key_padding_mask=padding)
        return self.output_process(hidden[:, prefix.shape[1] :])


class MaskedTransformer(Trunk):
    mask_id, pad_id = CODES, CODES + 1

    def __init__(self) -> None:
        super().__init__(CODES)
        self.token_emb = nn.Embedding(CODES + 2, CODE_WIDTH)

    def forward(self, ids: Tensor, valid: Tensor, text: Text) -> Tensor:
        return self.attend(self.token_emb(ids.masked_fill(~valid, self.pad_id)), valid, text)


class ResidualTransformer(Trunk):
    levels, classes = LEVELS, CODES + 1

    def __init__(self) -> None:
        super().__init__(CODE_WIDTH)
        self.quant_emb = nn.Linear(LEVELS, WIDTH)
        self.token_embed_weight_ = nn.Parameter(torch.zeros(1, self.classes, CODE_WIDTH))
        self.embed_proj_shared_weight = nn.Parameter(torch.zeros(LEVELS - 2, self.classes, CODE_WIDTH))
        self.output_proj_weight_ = nn.Parameter(torch.zeros(1, self.classes, CODE_WIDTH))

    def forward(self, shares: Tensor, valid: Tensor, text: Text) -> Tensor:
        """A level is read with the table that the level before it was written with."""
        level = shares.shape[2]
        tables = torch.cat(
            [self.token_embed_weight_, self.embed_proj_shared_weight, self.output_proj_weight_]
        )
        below = shares.flatten(2) @ tables[:level].flatten(0, 1)
        which = one_hot(torch.full((len(shares),), level, device=shares.device), LEVELS).float()
        return self.attend(below, valid, text, self.quant_emb(which)) @ tables[level].T
