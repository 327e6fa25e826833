"""A body's mirror plane, where it has one. Its longest side is about 1."""

import numpy as np
from scipy.spatial import KDTree

from ..core.arrays import Bools, Floats
from ..core.skeleton import MIRROR
from ..core.stance import Stance

REACH = 0.03  # a point with no twin this near is on a prop or a moved limb, and costs no more
TWIN_GAP = 0.009
SYMMETRIC_SHARE = 0.3  # of the surface has a twin across a plane that is worth following
TURNS = np.radians(np.linspace(-30, 30, 11))
SHIFTS = np.linspace(-0.1, 0.1, 11)


class Surface:
    """Points on a surface, ready to be matched with their mirror images."""

    def __init__(self, points: Floats) -> None:
        self.points = np.random.default_rng(0).permutation(points)
        self.tree = KDTree(self.points, balanced_tree=False, compact_nodes=False)

    def mirror_near(self, heading: float) -> tuple[Stance, bool]:
        """The best upright plane that runs roughly along the heading, as a stance's x = 0.

        If there is none, the stance has that very heading, and comes with False.
        """
        starts = []
        for turn in heading + TURNS:
            normal = np.array([np.cos(turn), np.sin(turn), 0])
            middle = np.median(self.points[:2000] @ normal)
            starts += [(normal, float(middle + shift)) for shift in SHIFTS]
        starts.sort(key=lambda plane: self._twins(100, *plane)[0].mean())
        settled = [self._settle(300, *plane) for plane in starts[:3]]
        best = min(settled, key=lambda plane: self._twins(600, *plane)[0].mean())
        normal, offset = self._settle(1500, *best)
        share = np.mean(self._twins(1500, normal, offset)[0] < TWIN_GAP)
        found = float(np.arctan2(normal[1], normal[0]))
        if share < SYMMETRIC_SHARE or np.cos(found - heading) < np.cos(1.25 * TURNS[-1]):
            return Stance(np.zeros(3), heading), False
        return Stance(normal * offset, found), True

    def twinned(self, stance: Stance) -> tuple[Floats, Bools]:
        """Some of the points in the stance's axes, and which of them have a twin."""
        local = stance.to_local(self.points[:2000])
        gaps = self.tree.query(stance.to_world(local * MIRROR), distance_upper_bound=REACH)[0]
        return local, gaps < TWIN_GAP

    def _twins(self, count: int, normal: Floats, offset: float) -> tuple[Floats, Floats]:
        probes = self.points[:count]
        images = probes - 2 * (probes @ normal - offset)[:, None] * normal
        gaps, nearest = self.tree.query(images, distance_upper_bound=REACH)
        return np.minimum(gaps, REACH), self.points[np.minimum(nearest, len(self.points) - 1)]

    def _settle(self, count: int, normal: Floats, offset: float) -> tuple[Floats, float]:
        """Iterate closest points between the surface and its image."""
        probes = self.points[:count]
        for _ in range(8):
            gaps, twins = self._twins(count, normal, offset)
            trust = (gaps < REACH) / (1 + (gaps / TWIN_GAP) ** 2) + 1e-9
            middle = np.average((probes + twins) / 2, axis=0, weights=trust)
            scatter = ((probes - middle)[:, :2] * trust[:, None]).T @ (twins - middle)[:, :2]
            found = np.append(np.linalg.eigh(scatter + scatter.T)[1][:, 0], 0)
            normal = found if found @ normal > 0 else -found
            offset = float(middle @ normal)
        return normal, offset
