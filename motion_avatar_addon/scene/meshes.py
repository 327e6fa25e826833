"""Meshes to and from arrays."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from numpy.typing import NDArray
from PIL import Image
from scipy.spatial import KDTree

from ..core.arrays import Floats, Ints
from ..core.errors import MotionAvatarError
from ..core.mesh import Mesh
from .objects import Handle, changed, link


@dataclass(frozen=True)
class MeshObject:
    """One of the artist's objects as it was when a job began, in world space."""

    handle: Handle
    matrix: Floats
    base: Floats  # its own vertices, which take the weights
    shown: Mesh  # with its shape keys and modifiers
    sources: Floats  # for each shown vertex, the place on the base mesh that it comes from

    def twins(self) -> Ints:
        """For each of its own vertices, the shown one that stands for it."""
        if np.array_equal(self.base, self.sources):
            return np.arange(len(self.base))
        if not len(self.sources):
            raise MotionAvatarError(f"The modifiers of {self.handle.name} hide all of it: deselect it.")
        # A mirrored copy has the same source, so a little of the place decides.
        tree = KDTree(np.hstack([self.sources, 1e-3 * self.shown.vertices]), balanced_tree=False)
        return tree.query(np.hstack([self.base, 1e-3 * self.base]))[1]


def read_object(obj: Object) -> MeshObject:
    obj.update_from_editmode()
    matrix = np.array(obj.matrix_world)
    with changed(obj, add_rest_position_attribute=True):
        evaluated = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
        data = evaluated.to_mesh()
        data.calc_loop_triangles()
        faces = read_array(data.loop_triangles, "vertices", 3, np.int32)
        shown = Mesh(_in_world(data, matrix), faces if np.linalg.det(matrix) > 0 else faces[:, ::-1])
        rest = data.attributes.get("rest_position")  # a modifier that makes a new mesh drops it
        sources = (
            transformed(read_array(rest.data, "vector", 3, np.float32), matrix) if rest else shown.vertices
        )
        evaluated.to_mesh_clear()
    return MeshObject(Handle.of(obj), matrix, _in_world(obj.data, matrix), shown, sources)


def count_triangles(objects: Sequence[Object]) -> int:
    """As their modifiers show them."""
    graph = bpy.context.evaluated_depsgraph_get()
    shown = [obj.evaluated_get(graph).data for obj in objects]
    return sum(len(data.loops) - 2 * len(data.polygons) for data in shown)


def merged(meshes: Sequence[Mesh]) -> Mesh:
    """The vertices and faces of several meshes, or of none, as one."""
    meshes = [Mesh(np.empty((0, 3)), np.empty((0, 3), int)), *meshes]
    firsts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    faces = [mesh.faces + first for mesh, first in zip(meshes, firsts, strict=False)]
    return Mesh(np.vstack([mesh.vertices for mesh in meshes]), np.vstack(faces))


def rest_vertices(objects: Sequence[Object], step: int = 1) -> Floats:
    """Every `step`th vertex of each rigged mesh, as it was bound."""
    points = [_in_world(obj.data, np.array(obj.matrix_world))[::step] for obj in objects]
    return np.vstack([np.empty((0, 3)), *points])


def write_mesh(mesh: Mesh, name: str, location: Floats, png: bytes | None = None) -> Object:
    """`png` is its texture, if that has been encoded already."""
    data = bpy.data.meshes.new(name)
    data.vertices.add(len(mesh.vertices))
    data.vertices.foreach_set("co", mesh.vertices.astype(np.float32).ravel())
    data.loops.add(mesh.faces.size)
    data.loops.foreach_set("vertex_index", mesh.faces.astype(np.int32).ravel())
    data.polygons.add(len(mesh.faces))
    data.polygons.foreach_set("loop_start", np.arange(0, mesh.faces.size, 3, dtype=np.int32))
    data.update(calc_edges=True)
    data.shade_smooth()
    if mesh.uvs is not None:
        data.uv_layers.new(name="UVMap").uv.foreach_set("vector", mesh.uvs.astype(np.float32).ravel())
    if mesh.texture is not None:
        data.materials.append(textured_material(name, png or as_png(mesh.texture)))
    obj = link(bpy.data.objects.new(name, data))
    obj.location = location
    return obj


def as_png(pixels: NDArray[np.uint8]) -> bytes:
    """It needs no bpy, so a job does this slow part of making an image on its own thread."""
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    return file.getvalue()


def packed_image(name: str, png: bytes) -> bpy.types.Image:
    """Packed, so that it is saved with the .blend and embedded in exports."""
    image = bpy.data.images.new(name, 1, 1)
    image.pack(data=png, data_len=len(png))
    image.source = "FILE"
    image.filepath_raw = image.packed_files[0].filepath = f"//textures/{bpy.path.clean_name(image.name)}.png"
    return image


def textured_material(name: str, png: bytes) -> bpy.types.Material:
    material = bpy.data.materials.new(name)
    if not material.node_tree:
        material.use_nodes = True
    nodes = material.node_tree.nodes
    shader = next(node for node in nodes if node.type == "BSDF_PRINCIPLED")
    shader.inputs["Roughness"].default_value = material.roughness = 0.8
    picture = nodes.new("ShaderNodeTexImage")
    picture.image, picture.location = packed_image(name, png), (-350, 300)
    material.node_tree.links.new(picture.outputs["Color"], shader.inputs["Base Color"])
    nodes.active = picture
    return material


def _in_world(data: bpy.types.Mesh, matrix: Floats) -> Floats:
    return transformed(read_array(data.vertices, "co", 3, np.float32), matrix)


def transformed(points: Floats, matrix: Floats) -> Floats:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def read_array(collection: Any, attribute: str, width: int, dtype: type = np.float32) -> NDArray[Any]:
    values: NDArray[Any] = np.empty(width * len(collection), dtype)
    collection.foreach_get(attribute, values)
    return values.reshape(-1, width) if width > 1 else values
