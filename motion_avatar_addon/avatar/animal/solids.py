"""Signed distances to the three solids that every animal is made of. Negative is inside.

`measure` takes coordinates that broadcast, so one call serves a grid's axes or a list of points. It also
returns how far along the solid each point lies. Nothing comes out with a half thickness under `thin`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from ...core.arrays import Floats

Triple = tuple[Floats, Floats, Floats]


class Solid(Protocol):
    @property
    def bounds(self) -> Floats:
        """The low and the high corner of a box around it."""

    def measure(self, points: Triple, thin: float) -> tuple[Floats, Floats]: ...


def _local(points: Triple, origin: Floats, axes: Floats) -> list[Floats]:
    x, y, z = (values - start for values, start in zip(points, origin.tolist(), strict=True))
    return [a * x + b * y + c * z for a, b, c in axes.tolist()]


@dataclass(frozen=True, eq=False)
class Cone:
    """The hull of two spheres, stretched along its own axes. With no length it is an ellipsoid."""

    origin: Floats
    axes: Floats  # rows: sideways, upwards, lengthways
    length: float
    radii: tuple[float, float]
    stretch: tuple[float, float, float] = (1, 1, 1)
    boxy: float = 0.0  # 0 is round and 1 a cushion
    span: tuple[float, float] = (0, 1)  # `along` at its two ends

    @cached_property
    def bounds(self) -> Floats:
        reach = np.sqrt(np.square(self.stretch) @ np.square(self.axes))
        ends = np.array([self.origin, self.origin + self.length * self.axes[2]])
        extent = np.outer(self.radii, reach)
        return np.array([(ends - extent).min(0), (ends + extent).max(0)])

    def measure(self, points: Triple, thin: float) -> tuple[Floats, Floats]:
        start, end = (max(float(radius), thin) for radius in self.radii)
        wide, tall, long = (max(float(factor), thin / max(start, end)) for factor in self.stretch)
        u, v, w = _local(points, self.origin, self.axes / [[wide], [tall], [long]])
        u *= u
        v *= v
        length = float(self.length) / long
        first, last = map(float, self.span)
        if length:
            slope = min(max((end - start) / length, -0.9), 0.9)
            share = np.clip((w + np.sqrt(u + v) * (slope / (1 - slope**2) ** 0.5)) / length, 0, 1)
            along = first + w * ((last - first) / length)
            w -= share * length
            radius = np.maximum(start + share * (end - start), thin / min(wide, tall, 1))
        else:
            radius, along = np.array(start, np.float32), 0.5 + w / (2 * start)
        w *= w
        square = u + v + w + 1e-12
        reach = np.sqrt(square)
        if self.boxy:
            reach += float(self.boxy) * (np.sqrt(np.sqrt(u * u + v * v + w * w)) - reach)
        if wide == tall == long == 1:
            return reach - radius, along
        return (reach - radius) * np.sqrt(square / (u / wide**2 + v / tall**2 + w / long**2 + 1e-12)), along


@dataclass(frozen=True, eq=False)
class Plate:
    """A polygon with a rounded edge, which thickens inwards and may curl like a leaf."""

    origin: Floats
    axes: Floats  # rows: across, lengthways, normal
    outline: Floats  # [N, 2]
    thickness: float  # half of it, in the middle
    curl: float = 0.0  # it rises by this times the square of the distance across

    @cached_property
    def bounds(self) -> Floats:
        lift = self.curl * self.outline[:, :1] ** 2
        corners = self.origin + np.hstack([self.outline, lift]) @ self.axes
        pad = self.thickness * np.abs(self.axes[2])
        return np.array([corners.min(0) - pad, corners.max(0) + pad])

    def measure(self, points: Triple, thin: float) -> tuple[Floats, Floats]:
        u, v, w = _local(points, self.origin, self.axes)
        if curl := float(self.curl):
            w = (w - curl * u * u) / np.sqrt(1 + (2 * curl * u) ** 2)
        edge = max(0.35 * float(self.thickness), thin)
        middle = max(float(self.thickness), thin)
        distance = np.abs(w) - middle
        near = distance < 3 * middle + 4 * thin
        outside = self.beyond_outline(u[near], v[near]) + 0.5 * edge
        swell = (middle - edge) * np.tanh(np.maximum(-outside, 0) / (2.5 * middle))
        distance[near] = np.sqrt(np.maximum(outside, 0) ** 2 + w[near] ** 2) - edge - swell
        distance[~near] += float(np.ptp(self.outline))
        return distance, v / float(self.outline[:, 1].max())

    def beyond_outline(self, u: Floats, v: Floats) -> Floats:
        nearest, inside = np.full_like(u, np.inf), np.zeros(u.shape, bool)
        corners = self.outline.tolist()
        for (u0, v0), (u1, v1) in zip(corners, corners[1:] + corners[:1], strict=True):
            du, dv, pu, pv = u1 - u0, v1 - v0, u - u0, v - v0
            share = np.clip((pu * du + pv * dv) / (du * du + dv * dv + 1e-12), 0, 1)
            np.minimum(nearest, (pu - share * du) ** 2 + (pv - share * dv) ** 2, out=nearest)
            inside ^= ((v0 > v) != (v1 > v)) & ((pu * dv < pv * du) == (dv > 0))
        return np.where(inside, -np.sqrt(nearest), np.sqrt(nearest))


@dataclass(frozen=True, eq=False)
class Slit:
    """The gap between two jaws: a sheet across the head, from the corner of the mouth forwards."""

    origin: Floats
    axes: Floats  # rows: sideways, forwards, upwards
    line: Floats  # [N, 3]: distance forwards, height of the gap's middle, half of the gap
    half_width: float
    smile: float  # the sheet rises by this times the square of the distance sideways

    @cached_property
    def bounds(self) -> Floats:
        forward, height, gap = self.line.T
        edge, lift = np.full_like(gap, self.half_width), self.smile * self.half_width**2
        rims = [np.c_[side * edge, forward, height + side * (gap + lift)] for side in (-1, 1)]
        corners = self.origin + np.concatenate(rims) @ self.axes
        return np.array([corners.min(0), corners.max(0)])

    def measure(self, points: Triple, thin: float) -> tuple[Floats, Floats]:
        u, v, above = self._place(points)
        forward, _, gap = self.line.T
        back, front = float(forward[0]), float(forward[-1])
        past = np.maximum(np.maximum(back - v, v - front), np.abs(u) - float(self.half_width))
        distance = np.hypot(above, np.maximum(past, 0)) - np.maximum(np.interp(v, forward, gap), thin)
        return distance.astype(np.float32), (v - back) / (front - back)

    def into_jaw(self, points: Triple) -> Floats:
        """Positive under the sheet and in front of its corner, where the lower jaw is."""
        _, v, above = self._place(points)
        return np.minimum(-above, v - float(self.line[0, 0])).astype(np.float32)

    def _place(self, points: Triple) -> Triple:
        u, v, w = _local(points, self.origin, self.axes)
        lift = float(self.smile) * np.minimum(u * u, float(self.half_width) ** 2)
        forward, height, _ = self.line.T
        slope = np.interp(v, forward, np.gradient(height, forward))
        return u, v, (w - lift - np.interp(v, forward, height)) / np.hypot(1, slope)
