"""Ask the network about a body from several sides, and pool its answers."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch

from ..core.arrays import Floats
from ..core.rotations import about_z
from ..core.skeleton import BODY_PLANS, MIRROR, opposite
from ..runtime.device import device, fast_products
from ..runtime.store import shipped_models
from ..runtime.weights import load_weights
from .landmarks import SPANS, TWINS, Opinion
from .network import Config, Glance, Rigger
from .patches import POINTS, Patches, cut_patches

WEIGHTS = "rigger.safetensors"
VIEWS = 8  # from all round
FRONT_VIEWS = 6  # every other one is mirrored
AGREEMENT = 1.0  # patches: votes further than this from the favourite are for something else
_SHIFTS = (np.arange(VIEWS)[:, None] * np.array([0.8191725, 0.6710436, 0.5497005]) + 0.5) % 1


def load_network(path: Path) -> Rigger:
    return load_weights(path, lambda config: Rigger(Config(**config)))


@cache
def shipped_network() -> Rigger:
    return load_network(shipped_models() / "rigger" / WEIGHTS)


def guess_heading(network: Rigger, points: Floats, sides: int) -> tuple[float, float]:
    """Radians to the left of -Y, and how familiar the body looks this way up, from 0 to about 0.8.

    Seeing it from opposite `sides` cancels any leaning to one answer.
    """
    turns = np.arange(VIEWS) * 2 * np.pi / sides
    glance = _glance(network, points, list(about_z(turns)))[1]
    facing = glance.facing.mean(1).cpu().numpy()
    answers = (facing[:, 0] + 1j * facing[:, 1]) * np.exp(1j * turns)
    axis = np.exp(0.5j * np.angle((answers**2).sum()))  # this holds even if front and back are confused
    sure_of_parts = glance.part.softmax(-1).amax(-1).mean().item()
    sure_of_plan = glance.body_plan.softmax(-1).mean((0, 1)).max().item()
    heading = np.angle(axis * np.sign((answers.sum() / axis).real + 1e-12))
    return float(heading), float(abs(answers.mean()) * sure_of_parts * sure_of_plan)


def ask(network: Rigger, points: Floats, body_plan: str | None) -> Opinion:
    """About a body that faces -Y."""
    flips = [np.diag(MIRROR**view) for view in range(FRONT_VIEWS)]
    views, glance = _glance(network, points, flips)
    body_plan = body_plan or BODY_PLANS[int(glance.body_plan.log_softmax(-1).mean((0, 1)).argmax())]
    with torch.inference_mode(), fast_products():
        plans = torch.full((FRONT_VIEWS,), BODY_PLANS.index(body_plan), device=device())
        votes = network.vote(glance.state, glance.places, plans)
    trust, places = votes.trust.softmax(-1).cpu().numpy(), votes.places.cpu().numpy()
    for view, (patches, flip) in enumerate(zip(views, flips, strict=True)):
        order = TWINS if view % 2 else slice(None)
        trust[view] = trust[view, order]
        places[view] = (places[view, order] * patches.size + patches.origin) @ flip
    landmarks = _favourite(np.hstack(list(places)), np.hstack(list(trust)), AGREEMENT * views[0].size)
    odds = dict(zip(SPANS, votes.present.mean(0).tolist(), strict=True))
    present = {name for name in SPANS if odds[name] + odds[opposite(name)] > 0}
    return Opinion(body_plan, landmarks, present, views[0].size)


def _glance(network: Rigger, points: Floats, axes: Sequence[Floats]) -> tuple[list[Patches], Glance]:
    """Each view has the points in the axes that are one matrix's columns."""
    points = np.ascontiguousarray(points[np.linspace(0, len(points) - 1, POINTS).astype(int)].T, np.float32)
    views = [
        cut_patches(np.float32(turn.T) @ points, shift) for turn, shift in zip(axes, _SHIFTS, strict=False)
    ]
    windows = torch.from_numpy(np.array([view.windows for view in views]))
    places = torch.from_numpy(np.array([view.places for view in views], np.float32))
    with torch.inference_mode(), fast_products():
        return views, network.glance(windows.to(device()), places.to(device()))


def _favourite(places: Floats, trust: Floats, reach: float) -> Floats:
    """For each landmark, the middle of the densest cluster of its votes [landmarks, votes, 3]."""
    best = np.argsort(-trust, axis=1)[:, :96]
    places, trust = np.take_along_axis(places, best[..., None], 1), np.take_along_axis(trust, best, 1)
    centres = places[:, :12]
    for _ in range(3):
        gaps = ((centres[:, :, None] - places[:, None]) ** 2).sum(-1)
        pull = trust[:, None] * np.exp(-0.5 * gaps / reach**2)
        centres = pull @ places / pull.sum(-1, keepdims=True)
    return centres[np.arange(len(centres)), pull.sum(-1).argmax(1)].astype(float)
