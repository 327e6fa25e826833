"""Sentences as the networks read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from torch import Tensor

from ..runtime.device import device
from .minilm import LONGEST, WIDTH, MiniLM

TEXT_WIDTH = WIDTH
_encoder = cache(MiniLM)


@dataclass(frozen=True)
class Text:
    states: Tensor  # [B, L, width]: the whole sentence's vector, then one for each token
    present: Tensor  # [B, L]
    body: Tensor | None = None  # [B, n]: whose motion it is, for a model of more than one body

    def __getitem__(self, rows: Any) -> "Text":
        present = self.present[rows]
        used = int(present.any(0).nonzero().max()) + 1
        body = None if self.body is None else self.body[rows]
        return Text(self.states[rows, :used].float(), present[:, :used], body)

    @property
    def sentence(self) -> Tensor:
        return self.states[:, 0]

    def blanked(self, rows: Tensor) -> "Text":
        """Where `rows` is true the text says nothing, as in the unconditional pass."""
        present = self.present & ~rows[:, None]
        present[:, 0] = True
        return Text(self.states * ~rows[:, None, None], present, self.body)


def silence() -> Text:
    """One row that says nothing. It needs no encoder."""
    states = torch.zeros(1, LONGEST, TEXT_WIDTH, dtype=torch.float16, device=device())
    return Text(states, torch.arange(LONGEST, device=device())[None] == 0)


@torch.no_grad()
def encode_text(sentences: Sequence[str]) -> Text:
    """Frozen MiniLM states, each scaled to a mean square of 1 and kept as float16."""
    states = torch.zeros(len(sentences), LONGEST, TEXT_WIDTH, dtype=torch.float16, device=device())
    present = torch.zeros(states.shape[:2], dtype=torch.bool, device=device())
    for rows in torch.tensor([len(sentence) for sentence in sentences]).argsort(stable=True).split(128):
        hidden, mask = _encoder()([sentences[row].lower().rstrip(". ") for row in rows])
        hidden[:, 0] = (hidden * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        states[rows, : mask.shape[1]] = torch.nn.functional.rms_norm(hidden, [TEXT_WIDTH]).half()
        present[rows, : mask.shape[1]] = mask
    return Text(states, present)
