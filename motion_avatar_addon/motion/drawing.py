"""The ways of drawing takes: MoMask, the flow model, both, or the official MoMask.

Each is asked for takes in several wordings, of which a shortlist is finished, and for a bridge between two.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ..core.arrays import Floats, Ints
from ..runtime.device import device
from .flow.sampler import Flowing, flow
from .inpainting import Canvas, drawn_freely, met, painted
from .momask.quantiser import FRAMES_PER_TOKEN
from .momask.sampler import seeded_noise
from .momask.small import BASE, DETAIL, DRAWN_LEVELS
from .performer import Performer

Shortlist = Callable[[Floats, Ints], Ints]  # from rough takes and their wordings to the rows worth finishing

FINISHING = (replace(BASE, iterations=0), DETAIL, DETAIL)
JOINING = (replace(BASE, guidance=1, iterations=6), *[replace(DETAIL, guidance=1, iterations=3)] * 2)
DRAFTING = replace(BASE, iterations=6)  # enough for what is refined afterwards
REFINING = Flowing(strength=0.63)
BRIDGING = Flowing(temperature=0.6)


class FlowDrawing:
    def __init__(self, performer: Performer, seed: int, alive: Callable[[], None]) -> None:
        self.performer, self.model, self.alive = performer, performer.model, alive
        self.random = np.random.default_rng([seed % 2**63, 1])

    @torch.no_grad()
    def tokens(self, words: str, share: float) -> int:
        """The length that this share of motions with these words keep within."""
        odds = self.model.momask.length(self.performer.text(words).sentence)[0].softmax(-1)
        return int((odds.cumsum(-1) < share).sum())

    def takes(self, words: list[str], lead: Floats, tokens: int, shortlist: Shortlist) -> tuple[Floats, Ints]:
        """Takes that begin with a copy of `lead` and go on for `tokens`, and the wording of each."""
        if len(lead):
            canvas = _gap(lead, tokens, lead[:0])
            takes = painted(self.performer, canvas, words, self.random, Flowing())
        else:
            takes = drawn_freely(self.performer, words, FRAMES_PER_TOKEN * tokens, self.random, Flowing())
        return takes, np.arange(len(words))

    def bridge(
        self, first: Floats, second: Floats, gaps: list[int], cost: Callable[[Floats], float]
    ) -> Floats:
        """Copies of the two, with the best of takes of these many tokens between them."""
        layout, takes = self.performer.rulebook.layout, []
        for gap in dict.fromkeys(gaps[:-1]):
            canvas = _gap(first, gap, second)
            drawn = painted(self.performer, canvas, [""] * gaps.count(gap), self.random, BRIDGING)
            takes += [met(layout, take, canvas) for take in drawn]
        return min(takes, key=cost)


class MoMaskDrawing(FlowDrawing):
    drafting = BASE

    def __init__(self, performer: Performer, seed: int, alive: Callable[[], None]) -> None:
        super().__init__(performer, seed, alive)
        self.momask, self.noise = performer.model.momask, seeded_noise(seed)

    def takes(self, words: list[str], lead: Floats, tokens: int, shortlist: Shortlist) -> tuple[Floats, Ints]:
        rows, kept = self._drafts(words, lead, tokens, shortlist)
        words = [words[row] for row in kept]
        rows = self.momask.fill(rows, self.performer.text(*words), self.noise, FINISHING)
        return self._finished(rows, words), kept

    def bridge(
        self, first: Floats, second: Floats, gaps: list[int], cost: Callable[[Floats], float]
    ) -> Floats:
        rows = [torch.cat([self._codes(first), self.momask.blank(gap), self._codes(second)]) for gap in gaps]
        rows = self.momask.fill(rows, self.performer.text(*[""] * len(rows)), self.noise, JOINING)
        return self._finished([min(rows, key=lambda row: cost(self._sketch(row[None])[0]))], [""])[0]

    def _drafts(
        self, words: list[str], lead: Floats, tokens: int, shortlist: Shortlist
    ) -> tuple[list[Tensor], Ints]:
        """The shortlist's base codes, and which they are."""
        ids = torch.cat([*([self._codes(lead)] if len(lead) else []), self.momask.blank(tokens)])
        rows = self.momask.fill([ids] * len(words), self.performer.text(*words), self.noise, [self.drafting])
        kept = shortlist(self._sketch(torch.stack(rows)), np.arange(len(words)))
        return [rows[row] for row in kept], kept

    @torch.no_grad()
    def _codes(self, features: Floats) -> Tensor:
        batch = torch.tensor(features[None].copy(), dtype=torch.float32, device=device())
        latents = self.momask.autoencoder.encode(batch, self.performer.body)
        return self.momask.autoencoder.quantiser.encode(latents)[0, :, :DRAWN_LEVELS]

    def _sketch(self, ids: Tensor) -> Floats:
        """Features from the drawn levels alone."""
        return self.momask.features(self.momask.autoencoder.quantiser.decode(ids), self.performer.body)

    def _finished(self, rows: list[Tensor], words: list[str]) -> Floats:
        latents = self.momask.refine(rows, self.performer.text(*words), self.noise)
        return self.momask.features(torch.stack(latents), self.performer.body).astype(float)


class BothDrawing(MoMaskDrawing):
    """MoMask's best drafts, refined by the flow model, compete with the flow model's own takes."""

    drafting, bridge = DRAFTING, FlowDrawing.bridge

    def takes(self, words: list[str], lead: Floats, tokens: int, shortlist: Shortlist) -> tuple[Floats, Ints]:
        if len(lead):
            return FlowDrawing.takes(self, words, lead, tokens, shortlist)
        rows, kept = self._drafts(words[::2], lead, tokens, lambda takes, own: shortlist(takes, 2 * own))
        drafts = self.momask.autoencoder.quantiser.decode(torch.stack(rows))
        text = self.performer.text(*(words[2 * row] for row in kept))
        refined = self.momask.features(
            flow(self.model.flow, drafts, text, self.random, REFINING), self.performer.body
        )
        own, rest = FlowDrawing.takes(self, words[1::2], lead, tokens, shortlist)
        return np.concatenate([refined, own]), np.concatenate([2 * kept, 2 * rest + 1])


class OfficialDrawing(FlowDrawing):
    """Our flow model still goes on with its takes, and joins them."""

    def tokens(self, words: str, share: float) -> int:
        assert self.performer.official
        return self.performer.official.frames(self.performer.subject + words, self.random) // FRAMES_PER_TOKEN

    def takes(self, words: list[str], lead: Floats, tokens: int, shortlist: Shortlist) -> tuple[Floats, Ints]:
        if len(lead):
            return super().takes(words, lead, tokens, shortlist)
        assert self.performer.official
        kept = np.arange(len(words))[::-3]  # it is several times the size of ours
        sentences, seed = [self.performer.subject + words[row] for row in kept], self.random.integers(2**62)
        return self.performer.official.draw(sentences, FRAMES_PER_TOKEN * tokens, int(seed), self.alive), kept


DRAWINGS = {
    "auto": BothDrawing,
    "momask": MoMaskDrawing,
    "diffusion": FlowDrawing,
    "official": OfficialDrawing,
}


def _gap(first: Floats, tokens: int, second: Floats) -> Canvas:
    gap = first[[-1] * (FRAMES_PER_TOKEN * tokens)]
    known = np.repeat([True, False, True], [len(first), len(gap), len(second)])
    return Canvas(np.concatenate([first, gap, second]), known, known, loose=True)
