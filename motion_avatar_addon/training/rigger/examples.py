"""An endless supply of examples: a figure is drawn, altered, posed, warped and cut into patches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from ...core.arrays import FORWARD, Floats, Ints, unit
from ...core.rotations import about_z, between, from_rotvec
from ...core.skeleton import BODY_PLANS
from ...rigging.landmarks import SPANS, among
from ...rigging.patches import POINTS, Patches, cut_patches
from ...rigging.surface import PLASTIC_STEPS
from .figure import Figure
from .poses import vary
from .props import adorn, as_toy, graft, on_base, with_wings

SHARES = {
    "biped": 0.25,
    "quadruped": 0.27,
    "bird": 0.13,
    "theropod": 0.06,
    "winged_quadruped": 0.06,
    "serpent": 0.04,
    "fish": 0.07,
    "hexapod": 0.06,
    "octopod": 0.06,
}
ARTISTS_SHARE = 0.55  # at the most; less for a body plan of which they made few
_SPREAD = (np.arange(POINTS) * PLASTIC_STEPS[:, None]) % 1
_SPREAD = np.where(_SPREAD.sum(0) > 1, 1 - _SPREAD, _SPREAD).astype(np.float32)


@dataclass(frozen=True)
class Example:
    patches: Patches
    body_plan: int
    heading: float
    landmarks: Floats  # [COUNT, 3] among the patches' places, NaN where there is none
    by_artist: bool


class Examples:
    def __init__(self, figures: Sequence[Figure]) -> None:
        self.pools: dict[tuple[str, bool], list[Figure]] = {
            (plan, by_artist): [] for plan in BODY_PLANS for by_artist in (False, True)
        }
        for figure in figures:
            self.pools[figure.body_plan, bool(figure.pack)].append(figure)

    def pick(self, body_plans: Sequence[str], random: Generator) -> Figure:
        plan = body_plans[random.integers(len(body_plans))]
        count = len(self.pools[plan, True])
        pool = self.pools[plan, bool(random.random() < ARTISTS_SHARE * count / (count + 2.5))]
        return pool[
            random.choice(len(pool), p=_chances(pool)) if pool[0].pack else random.integers(len(pool))
        ]

    def figure(self, random: Generator) -> Figure:
        """A new body that faces -Y."""
        plan = str(random.choice(list(SHARES), p=list(SHARES.values())))

        def donors(body_plans: tuple[str, ...]) -> Figure:
            return self.pick(body_plans, random)

        if plan == "winged_quadruped" and random.random() < 0.45:
            figure = with_wings(donors(("quadruped", "quadruped", "theropod")), donors, random)
        else:
            figure = graft(donors((plan,)), donors, random)
        if random.random() < {"biped": 0.18, "fish": 0.0}.get(plan, 0.07):
            figure = as_toy(figure, random)
        figure, symmetric = vary(
            adorn(figure, random), random, random.uniform(0.2, 1.15 if plan == "biped" else 0.9)
        )
        figure = _warp(figure, random, symmetric)
        if plan == "biped":
            figure.landmarks[among("Wing")] = np.nan
        return on_base(figure, random) if random.random() < 0.025 else figure

    def draw(self, random: Generator, turned: bool) -> Example:
        """One that faces any way if `turned`, and else nearly -Y."""
        figure = self.figure(random)
        heading = random.normal(0, 0.02 if random.random() < 0.7 else 0.12)
        if turned:
            heading += (
                random.uniform(0, 2 * np.pi) if random.random() < 0.6 else random.integers(1, 4) * np.pi / 2
            )
        turn = about_z(np.array(heading)).T
        patches = cut_patches(_scatter(figure.vertices @ turn, figure.faces), random.random(3))
        landmarks = (figure.landmarks @ turn - patches.origin) / patches.size
        return Example(patches, BODY_PLANS.index(figure.body_plan), heading, landmarks, bool(figure.pack))


def _chances(pool: Sequence[Figure]) -> Floats:
    """A pack's characters are rigged alike, so a large pack does not count in full."""
    packs = [figure.pack for figure in pool]
    weights = np.array([packs.count(pack) ** -0.5 for pack in packs])
    return weights / weights.sum()


def _warp(figure: Figure, random: Generator, symmetric: bool) -> Figure:
    """Stretch and bend space, and make the surface lumpy."""
    points = np.vstack([figure.landmarks, figure.vertices]).astype(np.float32)
    count = len(figure.landmarks)

    def waves(where: Floats, frequency: float, height: float) -> Floats:
        folded = np.column_stack([np.abs(where[:, 0]), where[:, 1:]])
        phases = folded @ random.normal(0, frequency, (3, 4)).astype(np.float32)
        phases += 7 * random.random(4, np.float32)
        moves = np.sin(phases) @ random.normal(0, height, (4, 3)).astype(np.float32)
        moves[:, 0] *= np.clip(where[:, 0] / 0.1, -1, 1)
        return moves

    points += waves(points, 5, 0.012 * random.random())
    if random.random() < 0.4:
        points[count:] += waves(points[count:], 30, 0.006 * random.random())
    linear = np.diag(
        np.exp(random.normal(0, (0.35, 0.15, 0.25) if figure.body_plan == "fish" else (0.12, 0.08, 0.08)))
    )
    if not symmetric and random.random() < 0.3:
        linear = linear @ from_rotvec(random.normal(0, (0.07, 0.05, 0)))
    if figure.body_plan == "serpent":  # it faces where its head is and points
        (nape, nose), middle = points[SPANS["Head"]], np.nanmean(points[:count], axis=0)
        ahead = 0.3 * unit(nose - nape) + (nose - middle) / 0.3
        linear = between(ahead * (1, 1, 0), FORWARD).T @ linear
    points = points @ linear
    return replace(figure, landmarks=points[:count], vertices=points[count:])


def _scatter(vertices: Floats, faces: Ints) -> Floats:
    """[3, POINTS] spread by area, ten times as fast as the rigger's own careful sampling."""
    corner, first, second = (
        np.ascontiguousarray(vertices.T, np.float32).take(faces.T, axis=1).transpose(1, 0, 2)
    )
    first, second = first - corner, second - corner
    squares = (first**2).sum(0) * (second**2).sum(0) - (first * second).sum(0) ** 2
    area = np.cumsum(np.sqrt(np.maximum(squares, 0)), dtype=float)
    counts = np.diff(np.round(area * (POINTS / area[-1])).astype(int), prepend=0)
    corner, first, second = np.repeat(np.stack([corner, first, second]).T, counts, axis=0).T
    return np.ascontiguousarray(corner + first * _SPREAD[0] + second * _SPREAD[1])
