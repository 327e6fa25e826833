"""An asset as a binary glTF 2.0 file."""

import io
import json
import struct
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..core.arrays import UP, Floats
from .asset import Asset, Material, Part, Take, Texture, thinned

COMPONENTS = {("u", 2): 5123, ("u", 4): 5125, ("f", 4): 5126}
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
VERTICES, INDICES = 34962, 34963  # what a buffer view is for
NEAREST, LINEAR, TRILINEAR, CLAMP, REPEAT = 9728, 9729, 9987, 33071, 10497
TEXTURE_TRANSFORM = "KHR_texture_transform"

Json = dict[str, Any]


def glb_file(asset: Asset) -> bytes:
    """The asset is in metres with Y up already."""
    document = _Document(asset)
    for part in asset.parts:
        document.add_mesh(part)
    for take in asset.takes:
        document.add_take(take)
    return document.encode()


class _Document:
    """The file's lists, and the buffer that they point into. The joints are the first nodes."""

    def __init__(self, asset: Asset) -> None:
        self.asset, self.buffer = asset, bytearray()
        self.lists: dict[str, list[Any]] = defaultdict(list)
        self.meshes: dict[Part, int] = {}
        self.pictures: dict[bytes, int] = {}
        stance = asset.transforms()
        places = zip(asset.joints, stance.translations[0], stance.quaternions()[0], strict=True)
        for (joint, translation, rotation), parent in zip(places, asset.parents, strict=True):
            node = {"name": joint.name, "translation": translation.tolist(), "rotation": rotation.tolist()}
            own = self.add("nodes", node)
            if parent >= 0:
                self.lists["nodes"][parent].setdefault("children", []).append(own)
        # Even without a mesh, the skin is what makes importers take these nodes for a skeleton.
        matrices = self.array(np.linalg.inv(asset.binds).swapaxes(1, 2).reshape(-1, 16))
        joints = list(range(len(asset.joints)))
        self.add(
            "skins", {"name": asset.name, "joints": joints, "skeleton": 0, "inverseBindMatrices": matrices}
        )

    def add(self, kind: str, item: Any, shared: bool = False) -> int:
        items = self.lists[kind]
        if shared and item in items:
            return items.index(item)
        items.append(item)
        return len(items) - 1

    def view(self, data: bytes, **about: Any) -> int:
        place = {"buffer": 0, "byteOffset": len(self.buffer), "byteLength": len(data)}
        self.buffer += data + bytes(-len(data) % 4)
        return self.add("bufferViews", place | about)

    def array(self, values: NDArray[Any], target: int = 0, bounded: bool = False) -> int:
        rows = (values.astype(np.float32) if values.dtype.kind == "f" else values).reshape(len(values), -1)
        accessor = {
            "bufferView": self.view(rows.tobytes(), **({"target": target} if target else {})),
            "componentType": COMPONENTS[rows.dtype.kind, rows.itemsize],
            "count": len(rows),
            "type": TYPES[rows.shape[1]],
        }
        bounds = {"min": rows.min(0).tolist(), "max": rows.max(0).tolist()} if bounded else {}
        return self.add("accessors", accessor | bounds)

    def add_mesh(self, part: Part) -> None:
        kept, places = part.welded()
        skin, slots, primitives = self.asset.skin(part), part.slots.repeat(part.sizes - 2), []
        for slot in np.flatnonzero(np.bincount(slots)):
            triangles, used = places[part.triangles[slots == slot]], np.zeros(len(kept), bool)
            used[triangles] = True
            corners, material = kept[used], part.materials[slot]
            vertices, normals = part.corners[corners], part.normals[corners]
            columns: dict[str, NDArray[Any]] = {
                "POSITION": part.vertices[vertices],
                "NORMAL": np.where(normals.any(1, keepdims=True), normals, UP),
            }
            for place, uvs in enumerate(part.uvs.values()):
                columns[f"TEXCOORD_{place}"] = uvs[corners] * (1, -1) + (0, 1)
            if part.colours is not None and material.painted:
                columns["COLOR_0"] = part.colours[corners].clip(0, 1)
            for first in range(0, skin.bones.shape[1], 4):
                columns[f"JOINTS_{first // 4}"] = skin.bones[vertices, first : first + 4].astype(np.uint16)
                columns[f"WEIGHTS_{first // 4}"] = skin.weights[vertices, first : first + 4]
            primitive = {
                "attributes": {
                    name: self.array(own, VERTICES, name == "POSITION") for name, own in columns.items()
                },
                "indices": self.array((used.cumsum() - 1)[triangles.ravel()].astype(np.uint32), INDICES),
                "material": self._material(material, list(part.uvs)),
            }
            targets = [
                {"POSITION": self.array(own[vertices], VERTICES, True)} for own in part.shapes.values()
            ]
            primitives.append(primitive | ({"targets": targets} if targets else {}))
        mesh: Json = {"name": part.name, "primitives": primitives}
        if part.shapes:
            mesh |= {"weights": list(part.values.values()), "extras": {"targetNames": list(part.shapes)}}
        self.meshes[part] = self.add(
            "nodes", {"name": part.name, "mesh": self.add("meshes", mesh), "skin": 0}
        )

    def _material(self, material: Material, uv_maps: list[str]) -> int:
        own = material.textures if uv_maps else {}
        colour = own.get("colour")
        surface: Json = {
            "baseColorFactor": np.clip([*material.colour, material.alpha], 0, 1).tolist(),
            "metallicFactor": material.metallic,
            "roughnessFactor": material.roughness,
        }
        entry: Json = {
            "name": material.name,
            "pbrMetallicRoughness": surface,
            "emissiveFactor": (np.array(material.emission) / max(1, *material.emission)).tolist(),
            "doubleSided": material.two_sided,
        }
        if "alpha" in own or material.alpha < 1:
            entry["alphaMode"] = "MASK" if material.cut_out else "BLEND"
        rgb = [colour and replace(colour, channel=channel) for channel in range(3)]
        for holder, key, texture in (
            (surface, "baseColorTexture", _packed([*rgb, own.get("alpha")])),
            (surface, "metallicRoughnessTexture", _packed([None, own.get("roughness"), own.get("metallic")])),
            (entry, "occlusionTexture", _packed([own.get("occlusion")])),
            (entry, "normalTexture", own.get("normal")),
            (entry, "emissiveTexture", own.get("emission")),
        ):
            if texture:
                holder[key] = self._texture(texture, uv_maps)
        return self.add("materials", entry, shared=True)

    def _texture(self, texture: Texture, uv_maps: list[str]) -> Json:
        if texture.data not in self.pictures:
            picture = {"name": texture.name, "mimeType": f"image/{texture.kind}"}
            self.pictures[texture.data] = self.add(
                "images", picture | {"bufferView": self.view(texture.data)}
            )
        filters = {"magFilter": LINEAR if texture.smooth else NEAREST, "minFilter": TRILINEAR}
        wrapping = dict.fromkeys(("wrapS", "wrapT"), REPEAT if texture.repeats else CLAMP)
        entry = {
            "source": self.pictures[texture.data],
            "sampler": self.add("samplers", filters | wrapping, True),
        }
        use: Json = {"index": self.add("textures", entry, shared=True)}
        if texture.uv_map in uv_maps:
            use["texCoord"] = uv_maps.index(texture.uv_map)
        if (texture.offset, texture.scale) != ((0, 0), (1, 1)):
            offset = [texture.offset[0], 1 - texture.scale[1] - texture.offset[1]]  # V runs down in glTF
            use["extensions"] = {TEXTURE_TRANSFORM: {"offset": offset, "scale": texture.scale}}
            self.add("extensionsUsed", TEXTURE_TRANSFORM, shared=True)
        return use

    def add_take(self, take: Take) -> None:
        transforms, frames = self.asset.transforms(take), len(take.moves)
        paths = {"translation": transforms.translations, "rotation": transforms.quaternions()}
        paths |= {"scale": transforms.scales} if (transforms.scales != 1).any() else {}
        tracks: list[tuple[int, str, Floats]] = [
            (joint, path, values[:, joint])
            for joint in range(len(self.asset.joints))
            for path, values in paths.items()
        ]
        for part, node in self.meshes.items():
            if any((part.name, name) in take.values for name in part.shapes):
                values = [
                    take.values.get((part.name, name), np.full(frames, still))
                    for name, still in part.values.items()
                ]
                tracks.append((node, "weights", np.stack(values, 1)))
        inputs: dict[int, int] = {}
        samplers, channels = [], []
        for place, (node, path, track) in enumerate(tracks):
            keys = thinned(track, 1e-6)
            if len(keys) not in inputs:
                inputs[len(keys)] = self.array(keys / self.asset.fps, bounded=True)
            output = self.array(track[keys].ravel() if path == "weights" else track[keys])
            samplers.append({"input": inputs[len(keys)], "output": output})
            channels.append({"sampler": place, "target": {"node": node, "path": path}})
        extras = {"loop": take.loop} | ({} if take.speed is None else {"speed": take.speed})
        self.add(
            "animations", {"name": take.name, "samplers": samplers, "channels": channels, "extras": extras}
        )

    def encode(self) -> bytes:
        document = {
            "asset": {"version": "2.0", "generator": "Motion Avatar"},
            "scene": 0,
            "scenes": [{"name": self.asset.name, "nodes": [0, *self.meshes.values()]}],
            "buffers": [{"byteLength": len(self.buffer)}],
            **self.lists,
        }
        text = json.dumps(document, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        header = struct.pack("<4s3I4s", b"glTF", 2, 28 + len(text) + len(self.buffer), len(text), b"JSON")
        return b"".join([header, text, struct.pack("<I4s", len(self.buffer), b"BIN\0"), self.buffer])


def _packed(channels: list[Texture | None]) -> Texture | None:
    """One picture with each of these in its own channel, as glTF wants them. The others are white."""
    given = {place: texture for place, texture in enumerate(channels) if texture}
    if not given:
        return None
    first = next(iter(given.values()))
    if all((texture.data, texture.channel) == (first.data, place) for place, texture in given.items()):
        return first
    pictures = {own.data: Image.open(io.BytesIO(own.data)).convert("RGBA") for own in given.values()}
    size = max(picture.size for picture in pictures.values())
    bands = [Image.new("L", size, 255)] * 4
    for place, texture in given.items():
        bands[place] = pictures[texture.data].getchannel(texture.channel).resize(size)
    Image.merge("RGBA", bands).save(file := io.BytesIO(), "PNG", compress_level=3)
    return replace(first, data=file.getvalue())
