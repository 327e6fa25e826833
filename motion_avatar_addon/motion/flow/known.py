"""What is known of a motion before it is drawn, and the sketch of it that the network is shown."""

from dataclasses import dataclass, fields
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..layout import Layout

FLAGS = 5  # for each frame
TRAVEL = ("turn", "step", "climb")
NEED_NEIGHBOURS = ("foot_steps", "contacts")  # a lone pose says nothing about these


@dataclass(frozen=True)
class Known:
    features: Tensor  # [B, F, width]. Of the unknown frames only the travel between waypoints is read
    frames: Tensor  # [B, F]: the whole pose is known
    columns: Tensor  # [B, width]: known in every frame
    waypoints: Tensor  # [B, F]: the place and the heading are known
    loose: Tensor  # [B]: it may go any way across a gap between waypoints

    def __getitem__(self, rows: Any) -> "Known":
        return Known(*(getattr(self, field.name)[rows] for field in fields(self)))


def sketch(known: Known, layout: Layout, usual: Tensor) -> tuple[Tensor, Tensor]:
    """Features that go straight from each known thing to the next, and flags [B, F, FLAGS] that say which.

    Where nothing is known they are `usual`.
    """
    features, frames = known.features, known.frames
    before, after = _neighbours(frames)
    poses = _between(features, before, after).where(frames.any(1)[:, None, None], usual)
    moving = frames & pad(frames[:, 1:], (0, 1))
    for name in NEED_NEIGHBOURS:
        if own := layout.columns.get(name):
            poses[..., own] = features[..., own].where(moving[..., None], usual[own])
    poses = features.where(known.columns[:, None], poses)

    travel = layout.mask(TRAVEL).nonzero()[0].tolist()
    route, routed = _route(features[..., travel], known.waypoints, known.loose)
    poses[..., travel] = route.where(routed[..., None], usual[travel])
    time = torch.arange(frames.shape[1], device=frames.device)
    nearness = [(8 / (8 + (time - own).abs())) * frames.gather(1, own) for own in (before, after)]
    return poses, torch.stack([frames, known.waypoints, routed, *nearness], -1)


def _neighbours(marked: Tensor) -> tuple[Tensor, Tensor]:
    """The nearest marked frame on either side. Beyond the outermost, both are that one."""
    count = marked.shape[1]
    time = torch.arange(count, device=marked.device)
    before = time.where(marked, -1).cummax(1).values
    after = time.where(marked, count).flip(1).cummin(1).values.flip(1)
    return before.where(before >= 0, after).clamp(max=count - 1), after.where(after < count, before).clamp(0)


def _between(values: Tensor, before: Tensor, after: Tensor) -> Tensor:
    rows = torch.arange(len(values), device=values.device)[:, None]
    share = (torch.arange(values.shape[1], device=values.device) - before) / (after - before).clamp(min=1)
    return values[rows, before].lerp(values[rows, after], share.clamp(0, 1)[..., None])


def _route(travel: Tensor, waypoints: Tensor, loose: Tensor) -> tuple[Tensor, Tensor]:
    """The travel [B, F, n] of going straight and steadily between waypoints, and where there is any."""

    def turned(moves: Tensor, angles: Tensor) -> Tensor:
        step = torch.complex(moves[..., 1], moves[..., 2]) * torch.polar(torch.ones_like(angles), angles)
        return torch.cat([moves[..., :1], torch.view_as_real(step), moves[..., 3:]], -1)

    moves = turned(travel, travel[..., 0].cumsum(1) - travel[..., 0])
    before, after = _neighbours(waypoints)
    track = _between(moves.cumsum(1) - moves, before, after)
    route = turned(pad(track.diff(dim=1), (0, 0, 0, 1)), -track[..., 0])
    span = pad(after[:, 1:] - before[:, :-1], (0, 1)) * waypoints.any(1, keepdim=True)
    return route, (span == 1) | (span > 1) & ~loose[:, None]
