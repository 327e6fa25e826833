"""Lines through points [n, 3], and straight bones."""

import numpy as np
from scipy.spatial.distance import cdist

from .arrays import Floats


def arc_lengths(points: Floats) -> Floats:
    """[n], the way from the first point to each."""
    return np.linalg.norm(np.diff(points, axis=0, prepend=points[:1]), axis=1).cumsum()


def shares_along(points: Floats) -> Floats:
    """[n], how far along the line each point lies, rising from 0 to 1 even where points coincide."""
    arcs = arc_lengths(points) + 1e-12 * np.arange(len(points))
    return arcs / arcs[-1]


def points_at(places: Floats, known: Floats, points: Floats) -> Floats:
    """Along a line whose `points` are at the places `known`."""
    return np.stack([np.interp(places, known, values) for values in points.T], -1)


def resampled(points: Floats, shares: Floats) -> Floats:
    """The points at these shares of the line's length."""
    return points_at(shares, shares_along(points), points)


def distances_to_bones(points: Floats, heads: Floats, tails: Floats) -> Floats:
    """[points, bones]"""
    spans = tails - heads
    lengths = (spans**2).sum(1) + 1e-18
    reach = points @ spans.T - (heads * spans).sum(1)
    along = np.clip(reach / lengths, 0, 1)
    return np.sqrt(np.maximum(cdist(points, heads, "sqeuclidean") - along * (2 * reach - along * lengths), 0))
