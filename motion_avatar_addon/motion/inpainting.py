"""Features that the flow model draws around what is known, and that meet it exactly."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d

from ..core.arrays import Bools, Floats
from ..core.curves import across_gaps
from ..core.rotations import inverse, rotate
from ..runtime.device import device
from .flow.known import NEED_NEIGHBOURS, TRAVEL, Known
from .flow.sampler import Flowing, flow
from .layout import Layout
from .momask.quantiser import FRAMES_PER_TOKEN
from .performer import Performer
from .steering import STEP, TURN, wrapped

REACH, MOMENTUM = 12, 2  # frames for which the model's error at a known frame, and its pace, are made up


@dataclass(frozen=True)
class Canvas:
    """In the unknown frames the features are a draft, whose track passes through the waypoints."""

    features: Floats  # [T, width]
    frames: Bools  # [T]: the pose is known
    waypoints: Bools  # [T]: the place and the heading are known
    columns: Bools | None = None  # [width]: known in every frame
    loose: bool = False  # across a gap it need not come to the next waypoint


@torch.no_grad()
def painted(
    performer: Performer, canvas: Canvas, words: list[str], random: np.random.Generator, how: Flowing
) -> Floats:
    """[N, T, width], a take for each of the words, as the model draws it. Empty words say nothing."""
    layout, model, count = performer.rulebook.layout, performer.model, len(canvas.features)
    autoencoder, padding = model.momask.autoencoder, (0, max(-count % FRAMES_PER_TOKEN, 12 - count))
    columns = np.zeros(layout.width, bool) if canvas.columns is None else canvas.columns
    arrays = (
        np.pad(canvas.features, (padding, (0, 0)), "edge").astype(np.float32),
        np.pad(canvas.frames, padding),
        columns,
        np.pad(canvas.waypoints, padding),
        np.array(canvas.loose),
    )
    known = Known(*(torch.from_numpy(array[None]).to(device()) for array in arrays))
    hints = model.flow.hints(known, layout, autoencoder, performer.body)[[0] * len(words)]
    draft = autoencoder.encode(known.features, performer.body).expand(len(words), -1, -1)
    latents = flow(model.flow, draft, performer.text(*words), random, how, hints)
    return model.momask.features(latents, performer.body)[:, :count].astype(float)


def drawn_freely(
    performer: Performer, words: list[str], frames: int, random: np.random.Generator, how: Flowing
) -> Floats:
    """[N, frames, width], of which nothing is known."""
    blank = torch.zeros(
        len(words), frames // FRAMES_PER_TOKEN, performer.model.flow.config.latent, device=device()
    )
    latents = flow(performer.model.flow, blank, performer.text(*words), random, how)
    return performer.model.momask.features(latents, performer.body).astype(float)


def met(layout: Layout, drawn: Floats, canvas: Canvas) -> Floats:
    """One take, with all that is known as it was given."""
    errors, rates = canvas.features - drawn, layout.mask((*TRAVEL, *NEED_NEIGHBOURS))
    moving = canvas.frames & np.append(canvas.frames[1:], canvas.frames[-1])
    result = drawn.copy()
    result[:, ~rates] += across_gaps(errors[:, ~rates], canvas.frames, REACH, MOMENTUM)
    result[:, rates] += across_gaps(errors[:, rates], moving, REACH / 3)
    if canvas.columns is not None:
        result[:, canvas.columns] = canvas.features[:, canvas.columns]
    return result if canvas.loose else rerouted(layout, result, canvas.features, canvas.waypoints)


def rerouted(layout: Layout, features: Floats, route: Floats, waypoints: Bools) -> Floats:
    """Steered through the waypoints of the features `route`. Most is made up where it moves anyway."""
    features, [marks] = features.copy(), waypoints.nonzero()
    travel, inner = layout.mask(TRAVEL), waypoints & np.append(waypoints[1:], False)
    features[np.ix_(inner, travel)] = route[np.ix_(inner, travel)]
    headings, places = layout.track(layout.parts(route))
    for gap in (slice(start, stop) for start, stop in pairwise(marks) if stop - start > 1):
        own = features[gap]
        speeds = gaussian_filter1d(np.linalg.norm(own[:, STEP], axis=1), 2) + 0.004
        shares = speeds * np.sin(np.linspace(0, np.pi, len(own) + 2)[1:-1]) ** 0.7
        shares /= shares.sum()
        own[:, TURN] += shares * wrapped(route[gap, TURN].sum() - own[:, TURN].sum())
        turns = (headings[gap.start] @ layout.track(layout.parts(own))[0])[:, :2, :2]
        short = places[gap.stop] - places[gap.start] - rotate(turns, own[:, STEP]).sum(0)
        own[:, STEP] += rotate(inverse(turns), np.outer(shares, short))
        if climb := layout.columns.get("climb"):
            own[:, climb] += shares[:, None] * (route[gap, climb].sum() - own[:, climb].sum())
    return features
