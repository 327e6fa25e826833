"""The configuration that we train and ship."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from ...core.arrays import Floats
from ...runtime.device import device, fast_products
from ...runtime.weights import load_weights
from ..text import TEXT_WIDTH, Text
from ..transformer import Transformer, TransformerConfig
from .autoencoder import Autoencoder, AutoencoderConfig
from .length import LengthEstimator
from .sampler import Noise, Sampling, add_residuals, fill_base

SAMPLING = Sampling(guidance=4, residual_guidance=1, confidence_noise=6, expected_residuals=True)


class MaskedTransformer(nn.Module):
    """Predicts base codes. It reads and writes through the codebook too, so that similar poses share what is learnt."""

    book: Tensor

    def __init__(self, config: TransformerConfig, codebooks: Tensor) -> None:
        super().__init__()
        self.config = config
        _, self.mask_id, code_width = codebooks.shape
        book = (codebooks[0] - codebooks[0].mean(0)) / codebooks[0].std(0).mean()
        self.register_buffer("book", torch.cat([book, book[:1] * 0]), persistent=False)
        self.embedding = nn.Embedding(self.mask_id + 1, config.width)
        self.from_book = nn.Linear(code_width, config.width)
        self.transformer = Transformer(config)
        self.to_book = nn.Linear(config.width, code_width)
        self.head = nn.Linear(config.width, self.mask_id)
        nn.init.normal_(self.embedding.weight, std=0.2)
        nn.init.zeros_(self.to_book.weight)
        nn.init.zeros_(self.head.weight)

    def forward(self, ids: Tensor, valid: Tensor, text: Text) -> Tensor:
        table = self.embedding.weight + self.from_book(self.book)
        hidden = self.transformer(nn.functional.embedding(ids, table), valid, text)
        return nn.functional.linear(
            hidden, self.head.weight + self.book[:-1] @ self.to_book.weight / 2, self.head.bias
        )


class ResidualTransformer(nn.Module):
    """Predicts one level's codes from the sum of the levels below it."""

    books: Tensor

    def __init__(self, config: TransformerConfig, codebooks: Tensor) -> None:
        super().__init__()
        self.config = config
        self.levels, self.classes, code_width = codebooks.shape
        self.register_buffer("books", codebooks / codebooks[0].std(0).mean(), persistent=False)
        self.from_books = nn.Linear(code_width, config.width)
        self.level = nn.Embedding(self.levels, config.width)
        self.transformer = Transformer(config)
        self.to_book = nn.Linear(config.width, code_width)
        self.head = nn.Parameter(torch.zeros(self.levels, self.classes, config.width))
        nn.init.normal_(self.level.weight, std=0.2)
        nn.init.zeros_(self.to_book.weight)

    def forward(self, shares: Tensor, valid: Tensor, text: Text) -> Tensor:
        """`shares` [B, T, lower levels, codes] says how much of each code every token holds."""
        level = shares.shape[2]
        below = shares.flatten(2) @ self.books[:level].flatten(0, 1)
        hidden = self.transformer(self.from_books(below) + self.level.weight[level], valid, text)
        book = self.books[level] / self.books[level].std()
        return hidden @ (self.head[level] + book @ self.to_book.weight / 2).T


@dataclass(frozen=True)
class SmallMoMask:
    autoencoder: Autoencoder
    masked: MaskedTransformer
    residual: ResidualTransformer
    length: LengthEstimator

    @staticmethod
    def load(folder: Path) -> "SmallMoMask":
        autoencoder = load_weights(
            folder / "autoencoder.safetensors", lambda c: Autoencoder(AutoencoderConfig(**c))
        )
        books = autoencoder.quantiser.codebooks
        return SmallMoMask(
            autoencoder,
            load_weights(
                folder / "masked.safetensors", lambda c: MaskedTransformer(TransformerConfig(**c), books)
            ),
            load_weights(
                folder / "residual.safetensors", lambda c: ResidualTransformer(TransformerConfig(**c), books)
            ),
            load_weights(folder / "length.safetensors", lambda _: LengthEstimator(TEXT_WIDTH)),
        )

    def blank(self, tokens: int) -> Tensor:
        return torch.full((tokens,), self.masked.mask_id, device=device())

    @torch.no_grad()
    def fill(
        self, rows: Sequence[Tensor], text: Text, noise: Noise, sampling: Sampling = SAMPLING
    ) -> list[Tensor]:
        """Base codes for each row of ids, drawn wherever it is blank."""
        with fast_products():
            ids = fill_base(self.masked, *_padded(rows), text, sampling, noise)
        return [filled[: len(row)] for filled, row in zip(ids, rows, strict=True)]

    @torch.no_grad()
    def refine(
        self, rows: Sequence[Tensor], text: Text, noise: Noise, sampling: Sampling = SAMPLING
    ) -> list[Tensor]:
        """Latents for each row of base codes, with the residual levels added."""
        with fast_products():
            shares = add_residuals(self.residual, *_padded(rows), text, sampling, noise)
        latents = self.autoencoder.quantiser.blend(shares)
        return [latent[: len(row)] for latent, row in zip(latents, rows, strict=True)]

    @torch.no_grad()
    def features(self, latents: Tensor) -> Floats:
        return self.autoencoder.decode(latents).cpu().numpy()


def _padded(rows: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    ids = pad_sequence(list(rows), batch_first=True, padding_value=-1)
    return ids.clamp(min=0), ids >= 0
