"""Part the jaw from the skull along the mouth that the mesh really has."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter
from scipy.spatial import KDTree

from ..core.arrays import UP, Bools, Floats, Ints, ramp, unit
from ..core.skeleton import Skeleton
from .fabric import Net, conduct

# Lengths here are in jaw lengths, measured from the hinge: across, along the jaw, and up.
STATIONS = np.linspace(0.05, 1.3, 26)  # where a mouth is looked for
USUAL_HEIGHT = 0.12  # of the lips over the bone
FURTHEST = 0.6  # from there
LIP = 0.05  # this near the mouth's plane, only the surface can tell one lip from the other
SHUT_SHARE = 0.15  # of its motion that a jaw passes on to a face without a mouth


@dataclass(frozen=True)
class Mouth:
    along: Floats  # [S] from its corner to the lips
    height: Floats  # [S] halfway between its floor and its roof


def part_jaw(net: Net, normals: Floats, bearers: Bools, skeleton: Skeleton, weights: Floats) -> None:
    """Move the jaw's share of the head's weight to it. A tooth or an eye goes whole to one or the other."""
    head, jaw = skeleton.index("Head"), skeleton.index("Jaw")
    span = skeleton.tails[jaw] - skeleton.heads[jaw]
    length, side = float(np.linalg.norm(span)), unit(np.cross(span, UP))
    axes = np.stack([side, unit(span), np.cross(side, unit(span))], 1)
    on_head = weights[:, head] > 0.01
    sizes = net.totals(net.pieces, on_head)
    flesh = bearers & (sizes > 0.03 * sizes.sum())[net.pieces]
    nodes, fittings = np.flatnonzero(on_head & flesh), np.flatnonzero(on_head & ~flesh)
    if len(nodes) == 0 or length < 1e-6:
        return
    face = net.within(nodes)
    places = (face.points - skeleton.heads[jaw]) @ axes / length
    skull = face.faces[(weights[nodes, head] > 0.5)[face.faces].all(1)]
    head_ends = np.array([skeleton.heads[head], skeleton.tails[head]]) - skeleton.heads[jaw]
    _, along, height = (head_ends @ axes).T / length
    ceiling = np.maximum(np.interp(STATIONS, along, height), USUAL_HEIGHT) + 0.15  # above are horns and brows
    mouth = _find_mouth(places, normals[nodes] @ axes[:, 2], skull, ceiling)

    along = places[:, 1]
    above = places[:, 2] - (np.interp(along, mouth.along, mouth.height) if mouth else USUAL_HEIGHT)
    corner = mouth.along[0] if mouth else np.inf
    lips = (along > corner) & (np.abs(above) < LIP)
    lower = (above < 0) & (along > -0.2)
    # Fangs, tusks and trunks cross the plane, but are joined to the rest of their side only across it.
    patch = face.patches(np.where(lips, 2, lower))
    upper_area = face.totals(patch, ~lower)[patch]
    chin = face.totals(patch, (lower & ~lips) * np.exp(-4 * ((places - (0, 0.6, 0)) ** 2).sum(1))).argmax()
    strays = np.where(lower, patch != chin, upper_area < 0.02 * upper_area.max())
    reach = np.where(along > corner, 0.04, 0.12 if mouth else 0.25) * length
    pull = face.areas / reach**2 * np.where(lips | strays, 1e-4, 1)
    throat = ramp((-above - 0.3) / 0.5) * ramp((0.9 - along) / 0.3)
    source = (lower != strays) * ramp((along + 0.2) / 0.5) * (1 - throat)
    share = np.zeros(len(net))
    share[nodes] = conduct(face.links, pull, source[:, None])[:, 0] * (1 if mouth else SHUT_SHARE)
    share[nodes] = ((share[nodes] - 0.03) / 0.94).clip(0, 1)
    if len(fittings):
        share[fittings] = share[nodes][KDTree(face.points).query(net.points[fittings])[1]]
        share[fittings] = net.means(net.pieces, share)[fittings] > 0.5
    weights[:, jaw] = weights[:, head] * share
    weights[:, head] -= weights[:, jaw]


def _find_mouth(places: Floats, rise: Floats, faces: Ints, ceiling: Floats) -> Mouth | None:
    """Upright lines through the middle of the head: a mouth is a floor with a roof over it.

    `rise` [N] is the upward part of each normal.
    """
    corners = places[faces]
    middle = (corners[..., 0].min(1) < 1e-3) & (corners[..., 0].max(1) >= 1e-3)
    corners, faces = corners[middle], faces[middle]
    first, second = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    turn = first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0] + 1e-18
    across, along = 1e-3 - corners[:, 0, 0], STATIONS[:, None] - corners[:, 0, 1]
    u = (across * second[:, 1] - along * second[:, 0]) / turn
    v = (along * first[:, 0] - across * first[:, 1]) / turn
    heights = corners[:, 0, 2] + u * first[:, 2] + v * second[:, 2]
    upwards = turn * np.sign(turn @ rise[faces].sum(1)) > 0
    found = []
    for station, top, hit, height in zip(
        STATIONS, ceiling, (u >= 0) & (v >= 0) & (u + v <= 1), heights, strict=True
    ):
        floors, roofs = height[hit & upwards, None], height[hit & ~upwards]
        # Shut lips may overlap a little, but a floor has a chin under it and a roof a skull over it.
        inner = (roofs > floors - LIP) & (floors < floors.max(initial=-9)) & (roofs > roofs.min(initial=9))
        misses = np.where(
            inner & (floors < top), np.abs(floors - USUAL_HEIGHT) + 0.5 * np.abs(roofs - floors), np.inf
        )
        if misses.min(initial=np.inf) < FURTHEST:
            found.append((station, ((floors + roofs) / 2).flat[misses.argmin()]))
    if len(found) < 3:
        return None
    stations, middles = np.array(found).T
    return Mouth(stations, median_filter(middles, 3, mode="nearest"))
