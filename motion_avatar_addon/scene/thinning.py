"""Few Bezier keys in place of one on every frame. Arrays are [groups, frames] or [groups, 4, frames].

A group is the curves of one property, such as a quaternion's four, which are keyed on the same frames. A key
has the sampled value, and handles that are in line and a third of the way to the next key: a Hermite spline.
"""

import numpy as np
from scipy.linalg import solveh_banded

from ..core.arrays import Bools, Floats, Ints

STEADY = 0.02  # the pull of a slope towards the sampled one, which decides where keys are too close to tell


class Splines:
    """`stillness` [groups] is the change per frame under which a group holds: it then stays exactly flat."""

    def __init__(self, samples: Floats, stillness: Floats) -> None:
        self.samples, self.values, self.stillness = samples, samples.copy(), stillness
        still = np.linalg.norm(np.diff(samples), axis=1) <= stillness[:, None]
        pairs = np.pad(still[:, 1:] & still[:, :-1], ((0, 0), (2, 2)))
        before, within, after = pairs[:, :-2], pairs[:, 1:-1], pairs[:, 2:]
        self.holding = before | within | after
        self.needed = self.holding & ~within
        self.needed[:, [0, -1]] = True
        self.pinned = self.holding | self.needed  # the ends keep their slopes, and so a loop its seam
        self.sampled_slopes = np.gradient(samples, axis=2) * ~self.holding[:, None]
        self.keys, self.slopes = self.needed.copy(), self.sampled_slopes.copy()
        self._fit(np.arange(len(samples)), np.ones_like(self.keys))

    @property
    def errors(self) -> Floats:
        return self._errors(np.s_[:])

    def thin(self, budgets: Floats) -> None:
        """Key until no error is over its budget, then drop the keys that later ones have made needless."""
        self.refine(budgets)
        for turn in range(4):
            spare = self.keys & ~self.needed & (self.keys.cumsum(1) % 3 == turn % 3)
            rows = np.flatnonzero(spare.any(1))
            self.keys &= ~spare
            self._fit(rows, ~self.pinned[rows])
            segments = self.keys.cumsum().reshape(self.keys.shape)
            self.keys |= spare & np.isin(segments, segments[self.errors > budgets])
            self._fit(rows, ~self.pinned[rows])
        self.refine(budgets)

    def refine(self, budgets: Floats) -> None:
        """Split each segment that is over its budget. The rest stay as they are, but for its neighbours."""
        rows = np.arange(len(self.keys))
        while len(rows := rows[(self._errors(rows) > budgets[rows]).any(1)]):
            _, segment, share, _ = _segments(self.keys[rows])
            excess = (self._errors(rows) / budgets[rows]).ravel()
            starts = np.flatnonzero(self.keys[rows])
            failing = np.maximum.reduceat(excess, starts) > 1
            score = excess * share * (1 - share)  # towards the middle, or splitting would take many rounds
            worst = (score == np.maximum.reduceat(score, starts)[segment]) & failing[segment] & (share > 0)
            free = worst.copy()
            free[starts[segment[worst]]] = free[starts[segment[worst] + 1]] = True
            self.keys[rows] |= worst.reshape(len(rows), -1)
            self._fit(rows, free.reshape(len(rows), -1))

    def _errors(self, rows: Ints | slice) -> Floats:
        misses = self.values[rows] - self.samples[rows]
        return np.sqrt(np.einsum("gct,gct->gt", misses, misses))

    def _fit(self, rows: Ints, free: Bools) -> None:
        """The least-squares slopes of the `free` keys. All the rows are one tridiagonal system."""
        if not len(rows):
            return
        starts, segment, share, length = _segments(self.keys[rows])
        samples, slopes, sampled = (
            each[rows].swapaxes(0, 1).reshape(4, -1)
            for each in (self.samples, self.slopes, self.sampled_slopes)
        )
        following = np.minimum(segment + 1, len(starts) - 1)
        keyed, slopes, sampled = samples[:, starts], slopes[:, starts], sampled[:, starts]
        eased = keyed[:, segment] + (keyed[:, following] - keyed[:, segment]) * share**2 * (3 - 2 * share)
        leaving, arriving = length * share * (1 - share) ** 2, -length * share**2 * (1 - share)
        left = samples - eased - leaving * slopes[:, segment] - arriving * slopes[:, following]

        def summed(of_leaving: Floats, of_arriving: Floats) -> Floats:
            totals = np.add.reduceat(of_leaving, starts, axis=-1)
            totals[..., 1:] += np.add.reduceat(of_arriving, starts, axis=-1)[..., :-1]
            return totals

        loose = (free & ~self.pinned[rows]).ravel()[starts]
        coupling = np.add.reduceat(leaving * arriving, starts) * loose * np.roll(loose, -1)
        pull = (summed(leaving * left, arriving * left) + STEADY * (sampled - slopes)) * loose
        bands = np.stack([summed(leaving**2, arriving**2) + STEADY, coupling])
        slopes += solveh_banded(bands, pull.T, lower=True, check_finite=False).T
        values = eased + leaving * slopes[:, segment] + arriving * slopes[:, following]
        self.values[rows] = values.reshape(4, len(rows), -1).swapaxes(0, 1)
        row, frame = np.divmod(starts, self.keys.shape[1])
        self.slopes[rows[row], :, frame] = slopes.T


def _segments(keys: Bools) -> tuple[Ints, Ints, Floats, Ints]:
    """With the rows end to end: the keys' places, and each frame's segment, share of it and its length."""
    starts, segment = np.flatnonzero(keys), keys.cumsum() - 1
    length = np.diff(starts, append=keys.size)[segment]
    return starts, segment, (np.arange(keys.size) - starts[segment]) / length, length
