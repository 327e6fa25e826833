"""Exported files as an engine plays them, without Blender and without our own writers' code."""

import json
import struct
import subprocess

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

TYPES = {5121: "u1", 5123: "u2", 5125: "u4", 5126: "f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
DEFAULTS = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}
FROM_Y_UP = np.array([[1, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])


class Glb:
    """Positions come back in the project's metres and axes, if `to_world` takes the file's there."""

    def __init__(self, path, to_world=FROM_Y_UP):
        data, self.to_world = path.read_bytes(), to_world
        size = struct.unpack_from("<I", data, 12)[0]
        self.document, self.buffer = json.loads(data[20 : 20 + size]), data[28 + size :]
        self.nodes = self.document["nodes"]
        self.names = [node.get("name") for node in self.nodes]
        self.parents = {
            own: place for place, node in enumerate(self.nodes) for own in node.get("children", ())
        }
        self.takes = {take["name"]: take for take in self.document.get("animations", ())}

    def view(self, index, offset=0):
        view = self.document["bufferViews"][index]
        return self.buffer[
            view.get("byteOffset", 0) + offset : view.get("byteOffset", 0) + view["byteLength"]
        ]

    def array(self, index):
        own = self.document["accessors"][index]
        data, width = self.view(own["bufferView"], own.get("byteOffset", 0)), WIDTHS[own["type"]]
        return np.frombuffer(data, TYPES[own["componentType"]], own["count"] * width).reshape(-1, width)

    def seconds(self, take):
        return max(self.array(sampler["input"]).max() for sampler in self.takes[take]["samplers"])

    def path(self, name):
        """The node's name after those of all above it."""
        above = self.parents.get(self.names.index(name))
        return name if above is None else f"{self.path(self.names[above])}/{name}"

    def state(self, take=None, time=0.0):
        """Each node's properties, with the take's keys blended as glTF says."""
        nodes = [dict(node) for node in self.nodes]
        for channel in self.takes[take]["channels"] if take else ():
            sampler, target = self.takes[take]["samplers"][channel["sampler"]], channel["target"]
            times = self.array(sampler["input"])[:, 0]
            values = self.array(sampler["output"]).reshape(len(times), -1).astype(float)
            place = np.interp(time, times, np.arange(len(times)))
            first, second = values[int(place)], values[min(int(place) + 1, len(times) - 1)]
            if target["path"] == "rotation" and first @ second < 0:
                second = -second
            nodes[target["node"]][target["path"]] = first + place % 1 * (second - first)
        return nodes

    def matrices(self, take=None, time=0.0):
        nodes, found = self.state(take, time), {None: self.to_world}

        def world(index):
            if index not in found:
                shift, turn, scale = (nodes[index].get(name, value) for name, value in DEFAULTS.items())
                local = np.eye(4)
                local[:3, :3], local[:3, 3] = Rotation.from_quat(turn).as_matrix() * scale, shift
                if "matrix" in nodes[index]:
                    local = np.reshape(nodes[index]["matrix"], (4, 4)).T
                found[index] = world(self.parents.get(index)) @ local
            return found[index]

        return np.array([world(index) for index in range(len(nodes))])

    def joints(self, take=None, time=0.0):
        return dict(zip(self.names, self.matrices(take, time)[:, :3, 3], strict=True))

    def vertices(self, take=None, time=0.0):
        matrices, points = self.matrices(take, time), []
        for node in (node for node in self.state(take, time) if "mesh" in node):
            skin, mesh = self.document["skins"][node["skin"]], self.document["meshes"][node["mesh"]]
            moves = matrices[skin["joints"]] @ self.array(skin["inverseBindMatrices"]).reshape(
                -1, 4, 4
            ).swapaxes(1, 2)
            for primitive in mesh["primitives"]:
                own = {name: self.array(index) for name, index in primitive["attributes"].items()}
                rest = own["POSITION"]
                for weight, target in zip(
                    node.get("weights", mesh.get("weights", ())), primitive.get("targets", ()), strict=False
                ):
                    rest = rest + weight * self.array(target["POSITION"])
                bones, weights = (
                    np.hstack([own[name] for name in sorted(own) if kind in name])
                    for kind in ("JOINTS", "WEIGHTS")
                )
                blended = np.einsum("vk,vkij->vij", weights, moves[bones, :3])
                points.append(np.einsum("vij,vj->vi", blended[..., :3], rest) + blended[..., 3])
        return np.concatenate(points)


def read(path):
    """A GLB file as it is, and any other as assimp finds it."""
    if path.suffix == ".glb":
        return Glb(path)
    converted = path.with_name(f"{path.name}.read")
    subprocess.run(["assimp", "export", path, converted, "-fglb2"], check=True, capture_output=True)
    return Glb(converted)


def gap(first, second):
    """The furthest that a point of either set is from the other set."""
    return max(KDTree(a).query(b)[0].max() for a, b in ((first, second), (second, first)))
