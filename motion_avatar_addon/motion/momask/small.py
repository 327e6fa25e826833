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
from .sampler import Noise, Sampling, add_residuals, fill_masked

BASE = Sampling(guidance=3, confidence_noise=6)
# The first residual levels hold the swing of a wave and the snap of a punch. Drawn in one pass they jitter,
# and averaged they vanish, so they are filled in over several passes as the base level is.
DRAWN_LEVELS = 3
DETAIL = Sampling(iterations=6, guidance=2, temperature=0.7, confidence_noise=3)
AVERAGED = Sampling(residual_guidance=1, expected_residuals=True)
BLANK = -1


class MaskedTransformer(nn.Module):
    """Predicts base codes. It also reads and writes through the codebook, so like poses learn together."""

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
    """Predicts one level's codes from the levels below it, and from those of its own that are known."""

    books: Tensor

    def __init__(self, config: TransformerConfig, codebooks: Tensor) -> None:
        super().__init__()
        self.config = config
        self.levels, self.classes, code_width = codebooks.shape
        self.register_buffer("books", codebooks / codebooks.std((1, 2), keepdim=True), persistent=False)
        self.embedding = nn.Parameter(0.1 * torch.randn(self.levels, self.classes, config.width))
        self.from_books = nn.Parameter(0.08 * torch.randn(self.levels, code_width, config.width))
        self.level = nn.Parameter(0.2 * torch.randn(self.levels, config.width))
        self.transformer = Transformer(config)
        self.to_books = nn.Parameter(torch.zeros(self.levels, code_width, config.width))
        self.head = nn.Parameter(torch.zeros(self.levels, self.classes, config.width))

    def forward(self, shares: Tensor, valid: Tensor, text: Text) -> Tensor:
        """`shares` [B, T, lower levels, codes] says how much of each code every token holds."""
        level = shares.shape[2]
        return self._predict(shares.flatten(2) @ self._tables(level).flatten(0, 1), level, valid, text)

    def complete(self, codes: Tensor, valid: Tensor, text: Text) -> Tensor:
        """Logits for the last level of `codes` [B, T, n], in which `classes` marks those that are unknown."""
        levels = codes.shape[2]
        tables = nn.functional.pad(self._tables(levels), (0, 0, 0, 1)).flatten(0, 1)
        rows = codes + torch.arange(levels, device=codes.device) * (self.classes + 1)
        return self._predict(nn.functional.embedding(rows, tables).sum(2), levels - 1, valid, text)

    def _tables(self, levels: int) -> Tensor:
        return self.embedding[:levels] + self.books[:levels] @ self.from_books[:levels]

    def _predict(self, x: Tensor, level: int, valid: Tensor, text: Text) -> Tensor:
        hidden = self.transformer(x + self.level[level], valid, text)
        return hidden @ (self.head[level] + self.books[level] @ self.to_books[level] / 2).T


@dataclass(frozen=True)
class ResidualLevel:
    """The level above `below` [B, T, n], in the form that the sampler fills."""

    model: ResidualTransformer
    below: Tensor

    @property
    def mask_id(self) -> int:
        return self.model.classes

    def __call__(self, ids: Tensor, valid: Tensor, text: Text) -> Tensor:
        below = self.below.repeat(len(ids) // len(self.below), 1, 1)  # guidance doubles the batch
        return self.model.complete(torch.cat([below, ids[..., None]], 2), valid, text)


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
        return torch.full((tokens, DRAWN_LEVELS), BLANK, device=device())

    @torch.no_grad()
    def fill(
        self,
        rows: Sequence[Tensor],
        text: Text,
        noise: Noise,
        levels: Sequence[Sampling] = (BASE, DETAIL, DETAIL),
    ) -> list[Tensor]:
        """Each row of codes [T, DRAWN_LEVELS], drawn wherever it is blank."""
        ids, valid = padded(rows)
        with fast_products():
            for level, sampling in enumerate(levels):
                model = ResidualLevel(self.residual, ids[..., :level]) if level else self.masked
                given = ids[..., level].where(ids[..., level] != BLANK, model.mask_id)
                ids[..., level] = fill_masked(model, given, valid, text, sampling, noise)
        return [filled[: len(row)] for filled, row in zip(ids, rows, strict=True)]

    @torch.no_grad()
    def refine(self, rows: Sequence[Tensor], text: Text, noise: Noise) -> list[Tensor]:
        """Latents for each row of codes, with the remaining levels added."""
        with fast_products():
            shares = add_residuals(self.residual, *padded(rows), text, AVERAGED, noise)
        latents = self.autoencoder.quantiser.blend(shares)
        return [latent[: len(row)] for latent, row in zip(latents, rows, strict=True)]

    @torch.no_grad()
    def features(self, latents: Tensor, body: Tensor | None = None) -> Floats:
        return self.autoencoder.decode(latents, body).cpu().numpy()


def padded(rows: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    ids = pad_sequence(list(rows), batch_first=True)
    lengths = torch.tensor([len(row) for row in rows], device=ids.device)
    return ids, torch.arange(ids.shape[1], device=ids.device) < lengths[:, None]
