"""What the network is asked of a batch of examples."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from ...core.arrays import Ints
from ...core.lines import distances_to_bones
from ...rigging.landmarks import COUNT, ONWARD, PARENTS, SPANS, TWINS, among
from ...rigging.network import Rigger, Votes
from .examples import Example, Examples

FACING_FRONT, TURNED = 12, 4  # examples in a batch
VOTING_RANGE = 1.0  # patches
SLIDING = 0.4  # artists disagree on where along a limb its joints go, so that error counts for less
_FIRSTS = [span.start for span in SPANS.values()]
_IMPORTANCE = np.where(among("Tail", "Neck", "Jaw"), 0.6, 1.0)


class Objective(nn.Module):
    def __init__(self, rigger: Rigger) -> None:
        super().__init__()
        self.rigger = rigger

    def forward(self, examples: Examples, random: Generator) -> dict[str, Tensor]:
        batch = [examples.draw(random, turned=at >= FACING_FRONT) for at in range(FACING_FRONT + TURNED)]
        windows = self._tensor([example.patches.windows for example in batch], torch.uint8)
        places = self._tensor([example.patches.places for example in batch])
        plans = self._tensor([example.body_plan for example in batch], torch.long)
        facings = self._tensor([(np.cos(example.heading), np.sin(example.heading)) for example in batch])
        parts = self._tensor([_parts(example) for example in batch], torch.long)

        glance = self.rigger.glance(windows, places)
        votes = self.rigger.vote(*(part[:FACING_FRONT] for part in (glance.state, places, plans)))
        plan = functional.cross_entropy(
            glance.body_plan.flatten(0, 1), plans.repeat_interleave(places.shape[1])
        )
        facing = (glance.facing - facings[:, None]).square().sum(-1).mean(1)
        with torch.autocast(places.device.type, enabled=False):
            return {
                "plan": 0.4 * plan,
                "facing": 0.5 * facing[:FACING_FRONT].mean() + 0.5 * facing[FACING_FRONT:].mean(),
                "part": 0.3 * functional.cross_entropy(glance.part.flatten(0, 1), parts.flatten()),
                **self._vote_losses(votes, places, batch[:FACING_FRONT]),
            }

    def _vote_losses(self, votes: Votes, places: Tensor, batch: Sequence[Example]) -> dict[str, Tensor]:
        landmarks = np.array([example.landmarks for example in batch])
        known = np.isfinite(landmarks[..., 0])
        body, landmark = np.nonzero(known)
        spans = (
            landmarks[:, ONWARD]
            - landmarks[:, np.where(np.isin(range(COUNT), _FIRSTS), range(COUNT), PARENTS)]
        )
        slack = np.array([example.by_artist for example in batch])[:, None] & among(
            "Leg", "Arm", "Wing", "Spine", "Neck", "Tail"
        )
        tangents = functional.normalize(self._tensor(np.nan_to_num(spans * slack[..., None])[known]), dim=-1)
        importance = _IMPORTANCE * known
        importance = self._tensor((importance / importance.sum(1, keepdims=True))[known] / len(batch))

        wanted, rows = self._tensor(landmarks[known]), self._tensor(body * COUNT + landmark, torch.long)
        trust = votes.trust.flatten(0, 1).index_select(0, rows).log_softmax(-1)
        misses = votes.places.flatten(0, 1).index_select(0, rows) - wanted[:, None]
        near = (torch.cdist(wanted[:, None], places[body])[:, 0] ** 2 / (-2 * VOTING_RANGE**2)).softmax(-1)
        nearest = near.topk(24)
        local = misses.gather(1, nearest.indices[..., None].expand(-1, -1, 3))
        agreed = trust.exp()[:, None] @ misses

        def size(miss: Tensor) -> Tensor:
            along = (miss * tangents[:, None]).sum(-1)
            return (miss.square().sum(-1) - (1 - SLIDING**2) * along**2 + 1e-3).sqrt()

        present = self._tensor(known[:, _FIRSTS])
        return {
            "trust": 0.3 * importance @ (near * ((near + 1e-9).log() - trust)).sum(-1),
            "votes": importance @ (nearest.values * size(local)).sum(-1),
            "joints": importance @ size(agreed)[:, 0],
            "present": functional.binary_cross_entropy_with_logits(votes.present, present),
        }

    def _tensor(self, values: object, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.as_tensor(np.array(values)).to(self.rigger.plan_in.weight.device, dtype)


def _parts(example: Example) -> Ints:
    """The bone nearest to each patch, as if it were on the left."""
    heads, tails = example.landmarks, example.landmarks[ONWARD]
    bones = np.flatnonzero(np.linalg.norm(tails - heads, axis=1) > 0)
    nearest = bones[distances_to_bones(example.patches.places, heads[bones], tails[bones]).argmin(1)]
    return np.minimum(nearest, TWINS[nearest])
