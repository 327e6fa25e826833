"""The wire shapes that controls are drawn as. They are objects in no scene, shared by every rig."""

from itertools import combinations, product

import bpy
import numpy as np
from bpy.types import Object, PoseBone

from ..core.arrays import Floats

AROUND = 24  # corners of an outline
COLOURS = {"L": (0.15, 0.55, 1.0), "R": (1.0, 0.2, 0.25)}  # the theme's own are too dark for a wire


def give_shape(bone: PoseBone, shape: str, middle: Floats, half_sides: Floats) -> None:
    bone.custom_shape, bone.use_custom_shape_bone_size = _widget(shape), False
    bone.custom_shape_translation, bone.custom_shape_scale_xyz = middle, half_sides
    bone.custom_shape_wire_width = 2


def give_colour(bone: PoseBone, side: str) -> None:
    colour, own = bone.bone.color, np.array(COLOURS[side])
    colour.palette = "CUSTOM"
    colour.custom.normal, colour.custom.select, colour.custom.active = own, (1 + own) / 2, (4 + own) / 5


def _widget(shape: str) -> Object:
    name = f"WGT Motion Avatar {shape}"
    if widget := bpy.data.objects.get((name, None)):
        return widget
    corners, edges = _wires(shape)
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(corners.tolist(), edges, [])
    return bpy.data.objects.new(name, mesh)


def _wires(shape: str) -> tuple[Floats, list[tuple[int, int]]]:
    """From -1 to 1 on each axis."""
    if shape == "Line":
        return np.array([(0, -1.0, 0), (0, 1, 0)]), [(0, 1)]
    if shape in ("Box", "Diamond"):
        corners = np.array([*product((-1.0, 1), repeat=3)] if shape == "Box" else [*np.eye(3), *-np.eye(3)])
        gaps = {
            (a, b): np.linalg.norm(corners[a] - corners[b]) for a, b in combinations(range(len(corners)), 2)
        }
        return corners, [edge for edge, gap in gaps.items() if gap == min(gaps.values())]
    angles = np.linspace(0, 2 * np.pi, AROUND, endpoint=False)
    x, y, loop = np.cos(angles), np.sin(angles), [(at, (at + 1) % AROUND) for at in range(AROUND)]
    if shape == "Ring":
        return np.column_stack([x, 0 * x, y]), loop
    x, y = (np.sign(each) * np.abs(each) ** 0.6 for each in (x, y))  # a sole, wider at the toes
    return np.column_stack([x * (0.85 - 0.15 * y), y, 0 * x]), loop
