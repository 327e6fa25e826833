"""A material as engines take it: the Principled shader's values, and the pictures that lead into it."""

import io
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import bpy
import numpy as np
import PIL.Image
from bpy.types import Image, Node, NodeSocket

from ..core.arrays import Floats
from ..formats.asset import Material, Texture, srgb

INPUTS = {
    "colour": "Base Color",
    "alpha": "Alpha",
    "metallic": "Metallic",
    "roughness": "Roughness",
    "emission": "Emission Color",
    "normal": "Normal",
}
CHANNELS = {"Green": 1, "Blue": 2, "Alpha": 3}
SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff")  # the two formats that every engine reads
THRESHOLDS = ("ROUND", "LESS_THAN", "GREATER_THAN")


class Materials:
    """Reads each material and each picture once."""

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self.read, self._file = cache(self._read), cache(self._picture)

    def _read(self, material: bpy.types.Material | None) -> Material:
        if material is None:
            return Material("Default")
        tree = material.node_tree
        output = tree and tree.get_output_node("EEVEE")
        used = [socket.node for socket in _upstream(output.inputs["Surface"])] if output else []
        shader = next((node for node in used if node.type == "BSDF_PRINCIPLED"), None)
        if shader:
            sockets = {use: shader.inputs[name] for use, name in INPUTS.items()}
            for node in tree.nodes:
                if node.type == "GROUP" and "Occlusion" in node.inputs:  # as glTF's importer makes
                    sockets["occlusion"] = node.inputs["Occlusion"]
            strength = shader.inputs["Emission Strength"].default_value
            if not strength:
                del sockets["emission"]
        else:
            sockets = dict([("colour", node.inputs["Color"]) for node in used if "Color" in node.inputs][:1])
        textures = {use: found for use, socket in sockets.items() if (found := self._texture(use, socket))}
        painted = any(node.type in ("VERTEX_COLOR", "ATTRIBUTE") for node in used)
        values = {"colour": np.array(material.diffuse_color), "emission": np.zeros(4)}
        values |= {"alpha": np.ones(1), "metallic": np.zeros(1), "roughness": np.full(1, material.roughness)}
        for use in values.keys() & sockets.keys():
            if use in textures or (use == "colour" and painted):
                values[use] = _factor(sockets[use])
            elif not sockets[use].links:  # of a procedural one, the viewport's colour is the best guess
                values[use] = np.ravel(sockets[use].default_value)
        alpha = [socket.node for socket in _upstream(sockets["alpha"])] if shader else []
        shares = {use: float(value[0].clip(0, 1)) for use, value in values.items()}
        return Material(
            material.name,
            tuple(values["colour"][:3].tolist()),
            shares["alpha"],
            shares["metallic"],
            shares["roughness"],
            tuple((values["emission"][:3] * (strength if shader else 0)).tolist()),
            textures,
            painted,
            cut_out=any(node.type == "MATH" and node.operation in THRESHOLDS for node in alpha),
            two_sided=not material.use_backface_culling,
        )

    def _texture(self, use: str, socket: NodeSocket) -> Texture | None:
        way = _way_to_picture(socket)
        if not way or (use == "normal" and not any(output.node.type == "NORMAL_MAP" for output in way)):
            return None
        node = way[-1].node
        if not (data := self._file(node.image)):
            return None
        placing = {output.node.type: output.node for output in _upstream(node.inputs["Vector"])}
        inputs = placing["MAPPING"].inputs if "MAPPING" in placing else None
        return Texture(
            Path(node.image.name).stem,
            data,
            max(CHANNELS.get(output.name, 0) for output in way),
            placing["UVMAP"].uv_map if "UVMAP" in placing else "",
            tuple(inputs["Location"].default_value[:2]) if inputs and "Location" in inputs else (0, 0),
            tuple(inputs["Scale"].default_value[:2]) if inputs else (1, 1),
            repeats=node.extension == "REPEAT",
            smooth=node.interpolation != "Closest",
        )

    def _picture(self, image: Image) -> bytes:
        """Its own file if engines read that, or else a PNG."""
        path = Path(bpy.path.abspath(image.filepath, library=image.library))
        data = image.packed_file.data if image.packed_file else path.read_bytes() if path.is_file() else b""
        if data.startswith(SIGNATURES) and not image.is_dirty:
            return data
        width, height = image.size
        if not width:
            self.warnings.append(f"The picture {image.name} is missing, so it was left out.")
            return b""
        values = np.empty(len(image.pixels), np.float32)
        image.pixels.foreach_get(values)
        pixels = values.reshape(height, width, -1)[::-1]
        if image.is_float and not image.colorspace_settings.is_data:
            pixels[..., :3] = srgb(pixels[..., :3])
        picture = PIL.Image.fromarray(np.rint(255 * pixels.clip(0, 1)).astype(np.uint8))
        picture.save(file := io.BytesIO(), "PNG", compress_level=3)
        return file.getvalue()


def _upstream(socket: NodeSocket, seen: set[Node] | None = None) -> Iterator[NodeSocket]:
    """The outputs that lead into this input, one for each node."""
    seen = set() if seen is None else seen
    for link in socket.links:
        if link.from_node not in seen:
            seen.add(link.from_node)
            yield link.from_socket
            for earlier in link.from_node.inputs:
                yield from _upstream(earlier, seen)


def _way_to_picture(socket: NodeSocket) -> list[NodeSocket]:
    """The outputs from this input back to the first picture that leads into it."""
    for link in socket.links:
        if link.from_node.type == "TEX_IMAGE" and link.from_node.image:
            return [link.from_socket]
        for earlier in sorted(
            link.from_node.inputs, key=lambda own: own.name.startswith("Fac")
        ):  # masks last
            if way := _way_to_picture(earlier):
                return [link.from_socket, *way]
    return []


def _factor(socket: NodeSocket) -> Floats:
    """[4], the constants by which nodes multiply what leads into this input."""
    factor = np.ones(4)
    for node in (output.node for output in _upstream(socket)):
        if "MULTIPLY" in (getattr(node, "blend_type", ""), getattr(node, "operation", "")):
            for own in [own for own in node.inputs if own.enabled and not own.name.startswith("Fac")][:2]:
                factor *= 1 if own.links else np.resize(own.default_value, 4)
    return factor
