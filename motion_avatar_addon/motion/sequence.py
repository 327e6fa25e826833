"""Motion tokens, drawn step by step.

Each step is drawn several times and the take that best does the action is kept. The model then fills the
gaps between steps, and the whole sequence is decoded at once.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from ..core.arrays import Floats
from ..core.plan import Step
from .layout import FPS
from .momask.length import MOST_TOKENS
from .momask.quantiser import FRAMES_PER_TOKEN
from .momask.sampler import seeded_noise
from .momask.small import BASE, BLANK, DETAIL
from .performer import Performer
from .rules import sides_of
from .timing import FEWEST

TAKES = 8
PLAIN_TAKES = 2  # of those use the rule's own wording, in case the model does not know the prompt's
ROUNDS, GOOD_ENOUGH = 2, 0.6  # more takes are drawn while the best misses by more
PLAIN_COST = 0.4  # in the units of a rule's miss
JOIN_COST = 0.15  # for each unit of difference between the poses that a join has to bridge
PACE_COST = 0.5  # for each m/s by which a continuation changes speed
ROUGHNESS_COST = 0.3
JOIN = 3  # new tokens between two steps
CONTEXT = 4  # known tokens that lead into a continuation, and lie on each side of a join
SHORTEST_TAKE = 8
JOINING = (replace(BASE, guidance=1, iterations=7), *[replace(DETAIL, guidance=1, iterations=4)] * 2)


@dataclass(frozen=True)
class Piece:
    """The tokens up to `stop` that were drawn for one step's words."""

    step: Step
    stop: int


class TokenSequence:
    def __init__(self, performer: Performer, seed: int) -> None:
        self.performer, self.model, self.book = performer, performer.model, performer.rulebook
        self.noise = seeded_noise(seed)
        self.random = np.random.default_rng(seed % 2**63)
        self.ids = self.model.blank(0)
        self.pieces: list[Piece] = []

    @torch.no_grad()
    def natural_length(self, step: Step) -> int:
        """From the middle of the length estimator's odds: their tails are not what anyone asks for."""
        odds = self.model.length(self.performer.text(step.text).sentence)[0].softmax(-1).cumsum(-1)
        tokens = int((odds < self.random.uniform(0.5, 0.8)).sum())
        return min(max(tokens, SHORTEST_TAKE), MOST_TOKENS - CONTEXT)

    def begin(self, step: Step, tokens: int) -> None:
        """Add a step. It is drawn by itself: led in by the last step, the model tends to go on with that."""
        gap = JOIN if len(self.ids) else 0
        takes, features, costs = self._takes(step, self.model.blank(max(tokens - gap, FEWEST - JOIN)))
        if not gap:
            self._append(step, takes[costs.argmin()])
            return
        last = self._sketch(self.ids[None, -CONTEXT:])[0, -FRAMES_PER_TOKEN]
        differences = self._size(features[:, FRAMES_PER_TOKEN] - last)
        best = int((costs + JOIN_COST * differences).argmin())
        start = len(self.ids)
        self._append(step, torch.cat([self.model.blank(gap), takes[best]]))
        redrawn = min(1 + int(differences[best] > 1), len(takes[best]) // 4, start // 4)  # on each side
        self._join(start - redrawn, start + gap + redrawn)

    def prolong(self, step: Step, tokens: int) -> None:
        """Go on from the last tokens. The very last is drawn again: clips often end by slowing down."""
        step = self.book.continuation(step)
        lead = self.ids[-CONTEXT - 1 : -1]
        takes, features, costs = self._takes(
            step, torch.cat([lead, self.model.blank(max(tokens, FEWEST) + 1)])
        )
        speeds = FPS * np.linalg.norm(features[..., self.book.layout.columns["step"]], axis=-1)
        before, after = (part.mean(1) for part in np.split(speeds, [len(lead) * FRAMES_PER_TOKEN], axis=1))
        costs += PACE_COST * np.abs(after - before)
        self.ids = self.ids[:-1]
        self._append(step, takes[costs.argmin(), len(lead) :][: tokens + 1])

    def decode(self) -> Floats:
        starts = [0] + [piece.stop for piece in self.pieces[:-1]]
        latents = []
        for start, piece in zip(starts, self.pieces, strict=True):
            first = max(start - CONTEXT, 0)
            [refined] = self.model.refine(
                [self.ids[first : piece.stop + CONTEXT]], self.performer.text(piece.step.text), self.noise
            )
            latents.append(refined[start - first : piece.stop - first])
        features = self.model.features(torch.cat(latents)[None], self.performer.body)[0]
        for start, piece in zip(starts, self.pieces, strict=True):
            if rule := self.book.rule_for(piece.step):
                turns = (
                    slice(start * FRAMES_PER_TOKEN, piece.stop * FRAMES_PER_TOKEN),
                    self.book.layout.columns["turn"],
                )
                features[turns] = rule.steer(features[turns])
        return features

    def _takes(self, step: Step, ids: Tensor) -> tuple[Tensor, Floats, Floats]:
        """Several fillings of `ids`, their rough features, and how poorly each does the step."""
        wordings, wording_costs = self._wordings(step)
        text = self.performer.text(*wordings)
        takes = ids.new_empty(0, *ids.shape)
        for _ in range(ROUNDS):
            takes = torch.cat([takes, torch.stack(self.model.fill([ids] * TAKES, text, self.noise))])
            features = self._sketch(takes)
            costs = self.book.misses(step, features) + np.resize(wording_costs, len(takes))
            if costs.min() < GOOD_ENOUGH:
                break
        roughness = self._roughness(features)
        return takes, features, costs + ROUGHNESS_COST * (roughness / np.median(roughness) - 1.2).clip(0, 2)

    def _wordings(self, step: Step) -> tuple[list[str], Floats]:
        """A wording for each take, and what it costs to prefer it to the step's own."""
        wordings, costs = [step.text] * TAKES, np.zeros(TAKES)
        if (rule := self.book.rule_for(step)) and rule.wordings:
            plain = step.text.lower() in (rule.action, *rule.wordings)  # then the rule's others lose nothing
            for take in range(TAKES - 2 if plain else PLAIN_TAKES):
                side = str(self.random.choice(sides_of(step)))
                wordings[take] = str(self.random.choice(rule.wordings)).replace("left", side)
                costs[take] = 0 if plain else PLAIN_COST
        return wordings, costs

    def _join(self, start: int, stop: int) -> None:
        """Draw this range without text, and keep the smoothest filling that turns and hops least."""
        self.ids[start:stop] = BLANK
        window = self.ids[max(start - CONTEXT - 2, 0) : stop + CONTEXT + 2]
        silence = self.performer.text("")[[0] * TAKES].blanked(
            torch.ones(TAKES, dtype=torch.bool, device=window.device)
        )
        takes = torch.stack(self.model.fill([window] * TAKES, silence, self.noise, JOINING))
        features = self._sketch(takes)
        turning = np.abs(features[..., self.book.layout.columns["turn"]].sum((1, 2)))
        roughness = self._roughness(features)
        window[:] = takes[
            (roughness / roughness.min() + turning + self.book.measure(features)["flights"] / 2).argmin()
        ]

    def _append(self, step: Step, ids: Tensor) -> None:
        self.ids = torch.cat([self.ids, ids])
        self.pieces.append(Piece(step, len(self.ids)))

    def _sketch(self, ids: Tensor) -> Floats:
        """Features from the drawn levels alone."""
        return self.model.features(self.model.autoencoder.quantiser.decode(ids), self.performer.body)

    def _size(self, differences: Floats) -> Floats:
        return np.sqrt(np.square(differences / self.model.autoencoder.scale.cpu().numpy()).mean(-1))

    def _roughness(self, features: Floats) -> Floats:
        """The worst change of pace in each take."""
        return self._size(np.diff(features[:, ::2], 2, axis=1)).max(1)
