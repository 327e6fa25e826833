"""A small transformer over a body's patches.

Its first blocks tell the body plan and the heading from any side. The rest are told the body plan,
see the body facing -Y, and let every patch vote for where each landmark is.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..core.skeleton import BODY_PLANS
from . import landmarks
from .patches import FEATURES

OCTAVES = 4
OFFSET_SCALE = 2.0  # patches


@dataclass(frozen=True)
class Config:
    width: int = 160
    heads: int = 4
    first_blocks: int = 4
    last_blocks: int = 2


@dataclass(frozen=True)
class Glance:
    """What the first blocks make of each patch of each view."""

    state: Tensor  # [B, P, width]
    places: Tensor  # [B, P, 3]
    body_plan: Tensor  # [B, P, plans] logits
    facing: Tensor  # [B, P, 2] the cosine and sine of the heading; short when in doubt
    part: Tensor  # [B, P, landmarks] logits of the bone that it belongs to, on either side


@dataclass(frozen=True)
class Votes:
    trust: Tensor  # [B, landmarks, P] logits
    places: Tensor  # [B, landmarks, P, 3]
    present: Tensor  # [B, chains] logits


class Block(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        width, self.heads = config.width, config.heads
        self.before_attention, self.before_mlp = nn.LayerNorm(width), nn.LayerNorm(width)
        self.project, self.merge = nn.Linear(width, 3 * width, False), nn.Linear(width, width, False)
        self.up, self.down = nn.Linear(width, 3 * width), nn.Linear(3 * width, width, False)
        nn.init.zeros_(self.merge.weight)
        nn.init.zeros_(self.down.weight)

    def forward(self, state: Tensor, cosine: Tensor, sine: Tensor, nearness: Tensor) -> Tensor:
        projected = self.project(self.before_attention(state)).unflatten(-1, (3, self.heads, -1))
        query, key, value = projected.permute(2, 0, 3, 1, 4).flatten(1, 2)
        query, key = (part * cosine + part.roll(part.shape[-1] // 2, -1) * sine for part in (query, key))
        # Written out, since on a CPU it trains twice as fast as the fused attention at this size.
        scores = torch.baddbmm(nearness, query, key.mT, alpha=query.shape[-1] ** -0.5)
        mixed = (scores.softmax(-1) @ value).unflatten(0, (-1, self.heads))
        state = state + self.merge(mixed.transpose(1, 2).flatten(2))
        return state + self.down(functional.relu(self.up(self.before_mlp(state))))


class Rigger(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.shape_block = nn.Sequential(nn.Linear(FEATURES, 256), nn.ReLU(), nn.Linear(256, width))
        self.place_in = nn.Linear(9 + 6 * OCTAVES, width)
        self.plan_in = nn.Embedding(len(BODY_PLANS), width)
        nn.init.normal_(self.plan_in.weight, std=0.3)
        self.first_blocks = nn.ModuleList(Block(config) for _ in range(config.first_blocks))
        self.last_blocks = nn.ModuleList(Block(config) for _ in range(config.last_blocks))
        self.glance_sizes = [len(BODY_PLANS), 2, landmarks.COUNT]
        self.vote_sizes = [landmarks.COUNT, 3 * landmarks.COUNT, len(landmarks.SPANS)]
        self.glance_out = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, sum(self.glance_sizes)))
        self.votes_out = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, sum(self.vote_sizes)))

    def glance(self, windows: Tensor, places: Tensor) -> Glance:
        """`windows` [B, P, FEATURES] and `places` [B, P, 3] are those of `Patches`."""
        low, high = places.amin(1, keepdim=True), places.amax(1, keepdim=True)
        in_box = (2 * places - low - high) / (high - low + 1)
        waves = (in_box[..., None] * 1.5 * 2 ** torch.arange(OCTAVES, device=places.device)).flatten(2)
        proportions = ((high - low + 1) / 8).log().expand_as(places)
        state = self.place_in(torch.cat([places / 4, in_box, proportions, waves.sin(), waves.cos()], -1))
        state = state + self.shape_block(windows.to(state.dtype) / 4 - 0.5)
        state = self._through(self.first_blocks, state, places)
        return Glance(state, places, *self.glance_out(state).float().split(self.glance_sizes, -1))

    def vote(self, state: Tensor, places: Tensor, body_plans: Tensor) -> Votes:
        """From the state and places of a glance at bodies that face -Y; `body_plans` [B] are indices."""
        state = state + self.plan_in(body_plans)[:, None].to(state.dtype)
        state = self._through(self.last_blocks, state, places)
        trust, offsets, present = self.votes_out(state).float().split(self.vote_sizes, -1)
        voted = places[:, :, None] + OFFSET_SCALE * offsets.unflatten(-1, (-1, 3))
        return Votes(2 * trust.transpose(1, 2), voted.transpose(1, 2), present.mean(1))

    def _through(self, blocks: nn.ModuleList, state: Tensor, places: Tensor) -> Tensor:
        """Attention knows where patches lie from one another: by rotary phases, and by favouring the near."""
        pairs = self.config.width // self.config.heads // 2
        order = torch.arange(pairs, device=places.device)
        phases = places[..., order % 3] * 1.2 * 0.5 ** (order // 3)
        cosine, sine = torch.cat([phases.cos()] * 2, -1), torch.cat([-phases.sin(), phases.sin()], -1)
        slopes = 1.2 * 0.3 ** torch.arange(self.config.heads, device=places.device)
        with torch.autocast(places.device.type, enabled=False):
            distances = torch.cdist(places, places)
        nearness = distances.to(state.dtype)[:, None] * -slopes.to(state.dtype)[:, None, None]
        cosine, sine = (
            wave.to(state.dtype).repeat_interleave(self.config.heads, 0) for wave in (cosine, sine)
        )
        for block in blocks:
            state = block(state, cosine, sine, nearness.flatten(0, 1))
        return state
