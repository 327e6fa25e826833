"""The solid that a scene code describes, in TripoSR's axes: +X towards the viewer, +Y right and +Z up."""

import math

import numpy as np
import torch
from scipy.ndimage import maximum_filter
from torch import Tensor, nn
from torch.nn.functional import grid_sample

from ...core.arrays import Floats, Ints
from ...core.mesh import Mesh
from ...runtime.progress import SILENT, Progress
from ..finishing import extract_surface

RADIUS = 0.87
SURFACE = 1 + math.log(25)  # the raw density there. Its exponential would interpolate into terraces
_AXES = [[0, 1], [0, 2], [1, 2]]  # each plane's column and row
_BLOCK = 4  # samples along a block's side
_LABEL = "Finding the surface"


class Triplane:
    def __init__(self, scene_code: Tensor, decoder: nn.Sequential) -> None:
        # The first layer is linear, so it is applied once to the planes rather than to every point.
        first = decoder[0].state_dict(keep_vars=True)
        self.planes = torch.einsum("opc,pchw->pohw", first["weight"].unflatten(1, (3, -1)), scene_code)
        self.bias, self.rest = first["bias"], decoder[1:]
        self.batch = 1 << 13 if scene_code.device.type == "cpu" else 1 << 19  # points: the cache, or the card

    def decode(self, points: Tensor) -> Tensor:
        """[N, 4]: raw density, and colour before its sigmoid."""
        places = (points / RADIUS)[:, _AXES].transpose(0, 1)[:, None]
        return self.rest(grid_sample(self.planes, places, align_corners=False).sum(0)[:, 0].T + self.bias)

    @torch.inference_mode()
    def colours(self, points: Floats) -> Floats:
        batches = torch.tensor(points, dtype=torch.float32, device=self.planes.device).split(self.batch)
        return torch.cat([self.decode(batch)[:, 1:].sigmoid() for batch in batches]).cpu().numpy()

    @torch.inference_mode()
    def surface(self, resolution: int = 256, progress: Progress = SILENT) -> Mesh:
        """Coarse to fine. One sample guesses each block, and a block is sampled in full once both signs are
        next to it. That spreads along a leg or a tail however thin, so a piece that is found is found whole.
        """
        grid, count = Grid(self, resolution), resolution // _BLOCK
        blocks = np.indices((count,) * 3).reshape(3, -1).T
        guess = grid.sample(_BLOCK * blocks, np.full((1, 3), _BLOCK // 2), progress.part(0, 0.3))
        guess = guess.reshape((count,) * 3)
        has_inside, has_outside, known = guess > 0, guess <= 0, np.zeros(guess.shape, dtype=bool)
        offsets = np.indices((_BLOCK,) * 3).reshape(3, -1).T
        places, samples = [], []
        stage = progress.part(0.3, 0.9)
        while len(
            blocks := np.argwhere(~known & maximum_filter(has_inside, 3) & maximum_filter(has_outside, 3))
        ):
            values = grid.sample(_BLOCK * blocks, offsets, stage)
            at, stage = tuple(blocks.T), progress.part(0.9, 0.9)
            known[at], has_inside[at], has_outside[at] = True, values.max(1) > 0, values.min(1) <= 0
            places.append(blocks)
            samples.append(values)
        if not places:
            return Mesh(np.empty((0, 3)), np.empty((0, 3), dtype=int))
        used = np.argwhere(known | has_inside)
        low, high = used.min(0), used.max(0) + 1
        field = np.empty([side for length in high - low for side in (length, _BLOCK)], dtype=np.float32)
        field[:] = guess[low[0] : high[0], None, low[1] : high[1], None, low[2] : high[2], None]
        x, y, z = (np.concatenate(places) - low).T
        field[x, :, y, :, z] = np.concatenate(samples).reshape(-1, _BLOCK, _BLOCK, _BLOCK)
        return extract_surface(
            field.reshape(_BLOCK * (high - low)), _BLOCK * low * grid.cell - RADIUS, grid.cell
        )


class Grid:
    """The planes resampled onto the grid, so that a sample is three look-ups."""

    def __init__(self, triplane: Triplane, resolution: int) -> None:
        self.triplane, self.resolution, self.cell = triplane, resolution, 2 * RADIUS / (resolution - 1)
        axis = torch.linspace(-1, 1, resolution, device=triplane.planes.device)
        places = torch.stack(torch.meshgrid(axis, axis, indexing="ij"), dim=-1).expand(3, -1, -1, -1)
        self.tables = grid_sample(triplane.planes, places, align_corners=False).flatten(2).mT.contiguous()
        self.tables[0] += triplane.bias

    def sample(self, corners: Ints, offsets: Ints, progress: Progress = SILENT) -> Floats:
        """[corners, offsets]: how far the raw density is above the surface's, at these grid indices."""
        starts, steps = (torch.from_numpy(each).to(self.tables.device) for each in (corners, offsets))
        batches, values = starts.split(max(self.triplane.batch // len(offsets), 1)), []
        for done, batch in enumerate(batches):
            progress(done / len(batches), _LABEL)
            index = (batch[:, None] + steps).flatten(0, 1)
            xy, xz, yz = (
                table.index_select(0, index[:, column] * self.resolution + index[:, row])
                for table, (column, row) in zip(self.tables, _AXES, strict=True)
            )
            values.append(self.triplane.rest(xy.add_(xz).add_(yz))[:, 0] - SURFACE)
        return torch.cat(values).view(len(corners), -1).cpu().numpy()
