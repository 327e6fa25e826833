"""The colour of any point on a figure: each form paints what is nearest to it, then marks go over the fur."""

from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter

from ...core.arrays import Floats, Ints, ramp
from .field import Grid, cleared, combined
from .figure import Eye, Figure, Form, Row, X, Z, resample
from .palette import colour, gradient
from .patterns import Noise, Scatter, spot_cover, trilinear

# Besides red, green and blue, every point carries how far it takes marks, the stripes' wave, and spots.
_FUR, _STRIPE, _SPOTTED = 3, 4, 5
_FAR = 1.0
_AROUND_MIDLINE = {"body", "back", "neck", "ruff", "hood", "tail", "hackle"}


class _Batch:
    """Points [3, N] sorted from back to front, so that a box is a slice and a short test."""

    def __init__(self, points: Floats, normals: Floats, noise: Noise, shaggy: float) -> None:
        self.order = np.argsort(points[:, 1])
        self.points = np.ascontiguousarray(points[self.order].T, np.float32)
        self.normals = np.ascontiguousarray(normals[self.order].T, np.float32)
        self.waves = noise(self.points * 3.2)
        self.hairs = noise(self.points * np.array([[30], [7], [22]], np.float32))
        self.ragged = shaggy * self.hairs  # roughens the edges between colours
        self.upness = np.zeros(0)
        self.layers = np.zeros((6, len(points)), np.float32)

    def within(self, bounds: Floats, margin: float) -> Ints:
        (x0, y0, z0), (x1, y1, z1) = (bounds + np.array([[-margin], [margin]])).astype(np.float32)
        start, stop = self.points[1].searchsorted([y0, y1])
        x, _, z = self.points[:, start:stop]
        return start + np.flatnonzero((z > z0) & (z < z1) & (x > x0) & (x < x1))

    def measure(self, form: Form, margin: float, thin: float) -> tuple[Ints, Floats, Floats]:
        """The points within the margin of a form, their distances, and how far along it they lie."""
        near = self.within(form.bounds, margin)
        if not len(near):
            return near, np.zeros(0), np.zeros(0)
        x, y, z = self.points.take(near, axis=1)
        distance, along = np.full((2, len(near)), _FAR, np.float32)
        for solid in form.solids:
            (_, y0, z0), (x1, y1, z1) = (solid.bounds + np.array([[-margin], [margin]])).astype(np.float32)
            start, stop = y.searchsorted([y0, y1])
            some = start + np.flatnonzero((z[start:stop] > z0) & (z[start:stop] < z1) & (x[start:stop] < x1))
            if len(some):
                own, place = solid.measure((x[some], y[some], z[some]), thin)
                nearer = own < distance[some]
                distance[some[nearer]], along[some[nearer]] = own[nearer], place[nearer]
        kept = distance < margin
        return near[kept], distance[kept], along[kept]

    def lay(self, where: Ints | slice, values: Floats, amount: Floats) -> None:
        under = self.layers[: len(values), where]
        self.layers[: len(values), where] = under + (values.reshape(len(values), -1) - under) * amount


def _upness(points: Floats, midline: Floats, wide: float) -> Floats:
    """From 1 straight above the midline, given as [N, 2] forward and up, to -1 straight under it."""
    x, y, z = points
    nearest, above = np.full_like(x, np.inf), np.zeros(len(x), bool)
    for (y0, z0), (y1, z1) in pairwise(midline.tolist()):
        dy, dz, py, pz = y1 - y0, z1 - z0, y - y0, z - z0
        share = np.clip((py * dy + pz * dz) / (dy * dy + dz * dz + 1e-12), 0, 1)
        square = (py - share * dy) ** 2 + (pz - share * dz) ** 2
        np.copyto(above, pz * dy > py * dz, where=square < nearest)
        np.minimum(nearest, square, out=nearest)
    return np.sqrt(nearest / (nearest + (x / float(wide)) ** 2 + 1e-12)) * (2 * above - 1).astype(np.float32)


class Coat:
    """Call it with points and normals [N, 3] in design space for sRGB colours."""

    def __init__(
        self, figure: Figure, row: Row, grid: Grid, field: Floats, vertices: Floats, rng: np.random.Generator
    ) -> None:
        self._figure, self._row, self._grid, self._noise = figure, row, grid, Noise(rng)
        self._fur = set(row["fur"].split())
        head = figure.frames["head"]
        self._ups = dict.fromkeys(("head", "muzzle", "jaw", "cheek", "snout", "whiskers"), head.axes[2])
        self._ups |= dict.fromkeys(("thigh", "leg", "arm"), X)
        places = np.linspace(max(figure.midline[0, 0], -1), 2, 16)
        self._midline = resample(figure.midline[:, 2:4], places, figure.midline[:, 0])

        off_head = ramp(np.linalg.norm(vertices - head.origin, axis=1) / head.size, 1.1, 2.4)
        belly = figure.frames["body"].origin[2] - figure.frames["body"].size
        off_legs = ramp(vertices[:, 2] - belly, -0.15, 0.1) if "LeftLeg" in figure.chains else 1
        self._spots = self._scales = None
        if "kind" in (spots := row["spots"]):
            dwindle = spots.get("dwindle", 0.55) * (1 - off_head * (0.2 + 0.8 * off_legs))
            self._spots = Scatter(vertices, spots["size"] * (1 - dwindle), rng)
        if row["scales"]:
            self._scales = Scatter(vertices, row["scales"] * (0.7 + 0.3 * off_head * off_legs), rng)

        self._step = 2.5 * grid.cell
        even = [axis[:-1].searchsorted(np.arange(axis[0], axis[-1], self._step)) for axis in grid.axes]
        solid = (field[np.ix_(*even)] < 0).astype(np.float32)
        self._crowding = gaussian_filter(solid, 1.6, mode=("mirror", "constant", "constant"))

    def __call__(self, points: Floats, normals: Floats) -> Floats:
        batch = _Batch(points, normals, self._noise, self._row["shaggy"])
        batch.upness = _upness(batch.points, self._midline, self._row["trunk"][2])
        distance = np.full(len(points), _FAR, np.float32)
        for form in self._figure.forms:
            self._paint_form(batch, form, distance)
        self._paint_patterns(batch)
        batch.layers[:3] = (batch.layers[:3] + 0.06) * self._light(batch) - 0.06
        for eye in self._figure.eyes:
            self._paint_eye(batch, eye)
        result = np.empty((len(points), 3), np.float32)
        result[batch.order] = batch.layers[:3].T
        return result.clip(0, 1)

    def _paint_form(self, batch: _Batch, form: Form, distance: Floats) -> None:
        """`distance` is to the forms before this one, and is brought up to date."""
        cell, stain = self._grid.cell, form.mode in ("stain", "mark")
        thin = 0 if stain else self._grid.thin(form)
        where, own, along = batch.measure(form, form.blend + 2 * cell + form.thickness, thin)
        if not len(where):
            return
        if form.mode == "mark":
            amount = ramp(own + 0.008 * batch.ragged[where], form.blend, -form.blend)
            batch.lay(where, colour(self._row, form.skin), amount * batch.layers[_FUR, where])
            return
        if stain:
            amount = ramp(own, form.blend, -form.blend)
        else:
            x, y, z = batch.points.take(where, axis=1)
            before = cleared(self._figure, form, distance[where], own, (x, y, z), cell)
            distance[where] = combined(form, before, own, cell)
            if form.mode == "cut":
                amount = ramp(own, 0.55 * thin, 0.3 * thin)
                along = -before / self._figure.frames["head"].size  # a cut is painted by its depth
            elif form.mode == "wrap":
                amount = ramp(own, 0.3 * cell, 0.1 * cell)
            else:
                soft = 0.3 * form.blend * (form.skin in self._fur) + 0.1 * cell
                amount = ramp(before - own, -soft, soft)
        shows = amount > 0
        batch.lay(where[shows], self._skin(batch, where[shows], form, along[shows]), amount[shows])

    def _skin(self, batch: _Batch, where: Ints, form: Form, along: Floats) -> Floats:
        row, region = self._row, form.skin
        furry = region in self._fur
        ragged = batch.ragged[where] * furry
        layers = np.zeros((6, len(where)), np.float32)
        layers[:3] = gradient(row, region, along + 0.03 * ragged)
        layers[_FUR], layers[_STRIPE] = furry, -1
        layers[_SPOTTED] = region in row["spots"]["on"].split() if "on" in row["spots"] else furry
        fanned = region in ("body", "thigh") and row["stripes"].get("fan")
        if count := row["stripes"].get("body" if fanned else region):
            place = self._fan(batch.points.take(where, axis=1)) if fanned else along
            wobble = row["stripes"].get("wobble", 0.25) * batch.waves[where]
            layers[_STRIPE] = np.sin(2 * np.pi * (place * count + wobble))
        if count := row["ribs"].get(region):
            layers[:3] *= 1 - 0.24 * ramp(np.cos(2 * np.pi * along * count), 0.55, 1)
        around = batch.upness[where] + 0.07 * ragged
        facing = self._ups.get(region, Z).astype(np.float32) @ batch.normals.take(where, axis=1)
        upness = around if region in _AROUND_MIDLINE else facing + 0.07 * ragged
        if share := row["over"].get("body" if region == "thigh" else region):
            back = ramp(around if region == "thigh" else upness, 0.7 - 2 * share, 1.3 - 2 * share)
            layers[:3] += (colour(row, "back")[:, None] - layers[:3]) * back
        if share := row["under"].get(region):
            belly = ramp(upness, 2 * share - 1 + row["fade"], 2 * share - 1 - row["fade"])
            plates: Floats | float = 1.0
            if row["belly_plates"]:
                plates = 1 - 0.2 * ramp(np.cos(2 * np.pi * along * form.length / row["belly_plates"]), 0.6, 1)
            layers[:3] += (colour(row, "belly")[:, None] * plates - layers[:3]) * belly
            layers[_STRIPE] -= row["bare_belly"] * belly * (layers[_STRIPE] + 1)
            layers[_SPOTTED] *= 1 - row["bare_belly"] * belly
        return layers

    def _fan(self, points: Floats) -> Floats:
        """A place along the trunk, whose level lines stand upright on the ribs and lie flat on the haunch."""
        body = self._figure.frames["body"]
        _, forward, up = body.axes @ (points - body.origin[:, None])
        behind, height = np.maximum(-0.15 - forward, 0), up + 1.25 * body.size
        return forward + behind - 1.5 * body.size * np.arctan2(behind, height) * (behind > 0)

    def _paint_patterns(self, batch: _Batch) -> None:
        row, everywhere = self._row, slice(None)
        if stripes := row["stripes"]:
            level = np.cos(np.pi * stripes.get("width", 0.5))
            if broken := stripes.get("broken", 0):
                level = level + broken * self._noise(
                    batch.points * np.array([[2.5], [7], [2.5]], np.float32) + 3
                )
            wave = batch.layers[_STRIPE] + 0.1 * batch.ragged - np.maximum(level, -0.8)
            batch.lay(everywhere, colour(row, "stripes"), ramp(wave, -0.1, 0.1))
        if self._spots:
            spots = row["spots"]
            where = np.flatnonzero(batch.layers[_SPOTTED] > 0)
            points = batch.points.take(where, axis=1)
            wobble = self._noise(points * (spots.get("grain", 1.7) / spots["size"])) * spots.get("wobble", 1)
            cover = spot_cover(spots["kind"], self._spots(points), spots["fill"], wobble)
            batch.lay(where, colour(row, "spots"), cover * ramp(batch.layers[_SPOTTED, where], 0.2, 0.8))

    def _light(self, batch: _Batch) -> Floats:
        """Shade in the creases, and the grain of fur or scales."""
        corner = np.array([[axis[0]] for axis in self._grid.axes], np.float32)
        places = (batch.points - corner) / self._step + 1.2 * batch.normals
        limit = np.array(self._crowding.shape, np.float32)[:, None] - 1.001
        crowding = trilinear(self._crowding, np.minimum(np.abs(places), limit))
        light = 1.02 - 0.3 * ramp(crowding, 0.2, 0.85) + 0.02 * batch.waves + 0.035 * batch.ragged
        if self._scales:
            cells = self._scales(batch.points)
            relief = 0.09 * (cells.luck - 0.3) - 0.1 * ramp(cells.border, 0.11, 0.02)
            light += relief * np.clip(batch.layers[_SPOTTED], 0, 1) * batch.layers[_FUR]
        return light

    def _paint_eye(self, batch: _Batch, eye: Eye) -> None:
        row = self._row
        where = batch.within(np.array([eye.centre] * 2), 1.7 * eye.radius)
        u, v, depth = eye.axes @ (batch.points[:, where] - eye.centre[:, None]) / eye.radius
        lowered, slant = row["lid"]
        outside = np.maximum(np.hypot(u, v) - 1, v - (1 - 1.3 * lowered + slant * u - 0.22 * u * u))
        outside = np.where(depth > -1.15, outside, 1)

        def fill(paint: Floats, beyond: Floats) -> None:
            batch.lay(where, paint, ramp(np.maximum(beyond, outside), 0.04, -0.04))

        liner = 0.1 + 0.1 * ramp(v, -0.3, 0.6)
        batch.lay(where, colour(row, "liner"), ramp(outside - liner, 0.05, -0.05))
        u = u + 0.12 + 0.4 * row["sclera"]  # it looks ahead, not out to the side
        fill(colour(row, "sclera"), outside)
        iris = np.hypot(u, v) - (1.25 - 1.6 * row["sclera"])
        fill(colour(row, "iris")[:, None] * (0.88 - 0.32 * v), iris)
        wide, tall = row["pupil"]
        fill(colour(row, "pupil"), (np.hypot(u / wide, v / tall) - 1) * min(wide, tall))
        fill(np.ones(3), np.hypot(u - 0.26, v - 0.34 + 0.6 * lowered) - 0.2)
