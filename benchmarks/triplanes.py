"""Stand-ins for TripoSR's published weights: test weights for the network, and triplanes fitted to meshes."""

import json
import zlib
from pathlib import Path

import numpy as np
import torch
from scipy import ndimage

from motion_avatar_addon.avatar.finishing import extract_surface
from motion_avatar_addon.avatar.finishing.finish import without_floaters
from motion_avatar_addon.avatar.finishing.topology import areas
from motion_avatar_addon.avatar.picture.generator import FROM_TRIPOSR
from motion_avatar_addon.avatar.picture.network import decoder
from motion_avatar_addon.avatar.picture.triplane import RADIUS, SURFACE, Grid, Triplane
from motion_avatar_addon.core.rotations import from_rotvec

CONTRACTS = Path(__file__).parents[1] / "tests" / "contracts"
VOXELS = 192


def seeded(key, shape, mean, std):
    values = np.random.RandomState(zlib.crc32(key.encode())).standard_normal(shape)
    return torch.from_numpy((mean + std * values).astype(np.float32))


def seeded_weights():
    """A checkpoint with the published names and shapes, from which the golden vectors were computed."""
    tensors = json.loads((CONTRACTS / "triposr.keys.json").read_text(encoding="utf-8"))["tensors"]
    return {key: seeded(key, **entry) for key, entry in tensors.items()}


def camera(turn, above, roll=0.0):
    """The rotation of a body whose picture was taken `turn` degrees to its left and `above` degrees up."""
    roll, above, turn = np.radians([[0, roll, 0], [above, 0, 0], [0, 0, -turn]])
    return from_rotvec(roll) @ from_rotvec(above) @ from_rotvec(turn)


def coloured_points(mesh, count, rng):
    sizes = areas(mesh.vertices[mesh.faces])
    faces = rng.choice(len(sizes), count, p=sizes / sizes.sum())
    weights = rng.dirichlet(np.ones(3), count)[..., None]
    column, row = ((mesh.uvs[faces] * weights).sum(1) * len(mesh.texture)).astype(int).T
    return (mesh.vertices[mesh.faces[faces]] * weights).sum(1), mesh.texture[::-1][row, column] / 255


def studio(mesh, rotation, size=640):
    """RGBA: a textured mesh, lit by its depth, over a pale wall on which it casts a shadow."""
    points, colours = coloured_points(mesh, 1_200_000, np.random.default_rng(0))
    points = points @ rotation.T * [1, 1, -1]
    points = (
        (points - (points.min(0) + points.max(0)) / 2) * 0.85 * size / np.ptp(points[:, ::2], axis=0).max()
    )
    order = np.argsort(-points[:, 1])
    column, row = (points[order, ::2] + size / 2).astype(int).T
    picture, depth = np.zeros((size, size, 4)), np.zeros((size, size))
    picture[row, column, :3], picture[row, column, 3], depth[row, column] = (
        colours[order],
        1,
        points[order, 1],
    )
    down, right = np.gradient(ndimage.gaussian_filter(ndimage.median_filter(depth, 3), 1))
    light = 0.55 + 0.5 * np.clip((0.8 - 0.5 * down - 0.3 * right) / np.sqrt(1 + down**2 + right**2), 0, 1)
    shadow = np.zeros((size, size))
    shadow[row.max() - (row.max() - row) // 6, column] = 0.5
    wall = np.linspace(0.78, 0.88, size)[:, None] * (1 - ndimage.gaussian_filter(shadow, 6))
    picture[..., :3] = np.where(picture[..., 3:], picture[..., :3] * light[..., None], wall[..., None])
    return (255 * picture.clip(0, 1)).astype(np.uint8)


def fit_triplane(mesh, rotation, steps=1500):
    """What TripoSR would ideally give for a textured mesh seen through `rotation`.

    The density is flat away from the surface, so nothing but the limb itself betrays a thin limb.
    """
    rng = np.random.default_rng(0)
    points, colours = coloured_points(mesh, 400_000, rng)
    points = points @ rotation.T @ FROM_TRIPOSR
    points = (points - (points.min(0) + points.max(0)) / 2) * 1.5 / np.ptp(points, axis=0).max()
    solid = np.zeros((VOXELS,) * 3, dtype=bool)
    solid[tuple(np.round(_in_voxels(points)).astype(int))] = True
    outside = ndimage.label(~solid)[0] == 1
    density = ndimage.gaussian_filter(np.where(outside, -12, 8).astype(np.float32), 0.7)

    with torch.random.fork_rng():
        torch.manual_seed(0)
        code, network = (0.01 * torch.randn(3, 40, 64, 64)).requires_grad_(), decoder()
        for layer in network[:-1:2]:
            torch.nn.init.kaiming_normal_(layer.weight)
    optimiser = torch.optim.Adam([{"params": [code]}, {"params": network.parameters()}], fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, [0.03, 0.003], steps, 0.1, cycle_momentum=False)
    for _ in range(steps):
        near = rng.integers(len(points), size=3072)
        spread = np.repeat([0.004, 0.015, 0.06], 1024)[:, None]
        around = points[near] + spread * rng.normal(size=(len(near), 3))
        places = np.concatenate([around, rng.uniform(-RADIUS, RADIUS, (1024, 3))])
        wanted = torch.from_numpy(ndimage.map_coordinates(density, _in_voxels(places), order=1, cval=-12))
        raw = Triplane(code, network).decode(torch.from_numpy(places).float())
        shape = (raw[:, 0] - SURFACE - wanted).square().mean() / 100
        paint = (raw[:2048, 1:].sigmoid() - torch.from_numpy(colours[near[:2048]])).abs().mean()
        optimiser.zero_grad()
        (shape + paint).backward()
        optimiser.step()
        schedule.step()
    return code.detach(), network.requires_grad_(False)


def dense_surfaces(triplane, resolution=256):
    """From every sample of the grid, in float32: interpolating the raw density, and its exponential."""
    grid = Grid(triplane, resolution)
    rows, along = np.indices((resolution, resolution, 1)), np.indices((1, 1, resolution))
    raw = grid.sample(rows.reshape(3, -1).T, along.reshape(3, -1).T).reshape((resolution,) * 3)
    return [extract_surface(field, np.full(3, -RADIUS), grid.cell) for field in (raw, np.expm1(raw))]


def distances(first, second):
    """From each vertex of either mesh to the other's surface, floaters left out."""
    import bpy  # noqa: F401  (it brings mathutils)
    from mathutils.bvhtree import BVHTree

    meshes = [without_floaters(mesh) for mesh in (first, second)]
    trees = [BVHTree.FromPolygons(mesh.vertices.tolist(), mesh.faces.tolist()) for mesh in meshes[::-1]]
    pairs = zip(meshes, trees, strict=True)
    return np.array([tree.find_nearest(point)[3] for mesh, tree in pairs for point in mesh.vertices.tolist()])


def _in_voxels(points):
    return ((points + RADIUS) / (2 * RADIUS) * (VOXELS - 1)).T
