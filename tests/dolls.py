"""Bodies whose joints are known: tapered tubes around a skeleton, each a loose part."""

from dataclasses import replace

import numpy as np

from motion_avatar_addon.avatar.finishing import extract_surface
from motion_avatar_addon.core.arrays import UP
from motion_avatar_addon.core.mesh import Mesh
from motion_avatar_addon.core.rotations import between, from_rotvec
from motion_avatar_addon.core.skeleton import SIDES, standard_skeleton

STANDARD = standard_skeleton("biped")


def tube(start, end, radii, depth=1.0, closed=True, rings=16, around=20):
    start, end = np.array(start, float), np.array(end, float)
    along = np.linspace(0, 1, rings)
    radius = np.interp(along, np.linspace(0, 1, len(radii)), radii)
    if closed:
        along, radius = np.r_[0, along, 1], np.r_[0, radius, 0]
    angle = np.arange(around) * 2 * np.pi / around
    circle = np.stack([np.cos(angle), depth * np.sin(angle), 0 * angle], 1) @ between(UP, end - start).T
    vertices = start + along[:, None, None] * (end - start) + radius[:, None, None] * circle
    grid = np.arange(len(along) * around).reshape(-1, around)
    a, b, c, d = grid[:-1], np.roll(grid[:-1], -1, 1), np.roll(grid[1:], -1, 1), grid[1:]
    return Mesh(vertices.reshape(-1, 3), np.stack([a, b, c, a, c, d], -1).reshape(-1, 3))


def join(parts):
    starts = np.cumsum([0] + [len(part.vertices) for part in parts])
    faces = [part.faces + start for part, start in zip(parts, starts, strict=False)]
    return Mesh(np.concatenate([part.vertices for part in parts]), np.concatenate(faces))


def doll(droop=0.0, head=0.095, thigh=0.075):
    """Named parts, and the skeleton inside them. `droop` lowers the arms, in degrees."""
    heads, tails = STANDARD.heads.copy(), STANDARD.tails.copy()
    parts = {
        "trunk": tube((0, 0, 0.84), (0, 0.01, 1.48), [0.15, 0.16, 0.14, 0.155, 0.165, 0.14], depth=0.7),
        "neck": tube((0, 0.015, 1.46), (0, 0, 1.6), [0.052, 0.05]),
        "head": tube((0, -0.01, 1.56), (0, -0.01, 1.56 + 2.2 * head), head * np.array([0.6, 1, 1, 0.9, 0.4])),
    }
    for side, sign in zip(SIDES, (1, -1), strict=True):
        shoulder, arm = STANDARD.head(side + "Arm"), STANDARD.below(side + "Arm")
        turn = from_rotvec(np.array([0, sign * np.radians(droop), 0]))
        heads[arm] = (heads[arm] - shoulder) @ turn.T + shoulder
        tails[arm] = (tails[arm] - shoulder) @ turn.T + shoulder
        out, x = turn @ (sign, 0, 0), 0.09 * sign
        radii = [0.055, 0.05, 0.045, 0.04, 0.04, 0.032, 0.024, 0.04, 0.02]
        parts[side + "arm"] = tube(shoulder - 0.03 * out, shoulder + 0.71 * out, radii, rings=33)
        parts[side + "leg"] = tube((x, 0, 0.92), (x, 0.03, 0.05), [thigh, thigh, 0.055, 0.055, 0.035])
        parts[side + "foot"] = tube((x, 0.08, 0.04), (x, -0.17, 0.04), [0.04, 0.04])
    return parts, replace(STANDARD, heads=heads, tails=tails)


def fused(capsules, cell):
    """One closed surface around (start, end, radius) capsules."""
    ends = np.array([capsule[:2] for capsule in capsules], float).reshape(-1, 3)
    margin = max(capsule[2] for capsule in capsules) + 2 * cell
    low, high = ends.min(0) - margin, ends.max(0) + margin
    grid = np.stack(np.meshgrid(*map(np.arange, low, high, [cell] * 3), indexing="ij"), -1).astype(np.float32)
    field = np.full(grid.shape[:3], -np.inf, np.float32)
    for start, end, radius in capsules:
        offsets, span = grid - np.float32(start), np.float32(np.subtract(end, start))
        along = (offsets @ span / (span @ span + 1e-12)).clip(0, 1)
        field = np.maximum(field, radius - np.linalg.norm(offsets - along[..., None] * span, axis=-1))
    return extract_surface(field, low, cell)


def dense(bound, skeleton):
    return (np.eye(len(skeleton.names))[bound.bones] * bound.weights[..., None]).sum(1)
