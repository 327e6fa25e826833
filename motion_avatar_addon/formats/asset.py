"""What goes into an exported file."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..core.arrays import Floats, Ints, unit
from ..core.clip import Clip
from ..core.mesh import Skin
from ..core.rotations import flattened, from_6d, rotate, to_6d
from ..core.skeleton import Skeleton

SMALLEST_SCALE = 1e-4  # a bone that is scaled to nothing, to hide it, still needs an inverse


@dataclass(frozen=True)
class Texture:
    name: str
    data: bytes = field(repr=False)  # a PNG or JPEG file
    channel: int = 0  # where one number is read from it
    uv_map: str = ""  # empty for the first
    offset: tuple[float, ...] = (0, 0)
    scale: tuple[float, ...] = (1, 1)
    repeats: bool = True
    smooth: bool = True

    @property
    def kind(self) -> str:
        return "png" if self.data.startswith(b"\x89PNG") else "jpeg"


@dataclass(frozen=True, eq=False)
class Material:
    """Colours are linear. A texture multiplies the value of the same name."""

    name: str
    colour: tuple[float, ...] = (0.8, 0.8, 0.8)
    alpha: float = 1.0
    metallic: float = 0.0
    roughness: float = 0.5
    emission: tuple[float, ...] = (0, 0, 0)
    textures: dict[str, Texture] = field(default_factory=dict)  # also "normal" and "occlusion"
    painted: bool = True  # the mesh's own colours show
    cut_out: bool = False  # its alpha is all or nothing
    two_sided: bool = True


@dataclass(frozen=True, eq=False)
class Part:
    """One mesh at rest. Its polygons are runs of corners."""

    name: str
    vertices: Floats  # [V, 3]
    skin: Skin  # as many bones to a vertex as the artist gave it
    shapes: dict[str, Floats]  # [V, 3], how far each shape key moves the vertices
    values: dict[str, float]  # of those keys, where no take says otherwise
    corners: Ints  # [C] their vertices
    normals: Floats  # [C, 3]
    uvs: dict[str, Floats]  # [C, 2]
    colours: Floats | None  # [C, 4] linear
    sizes: Ints  # [P] the corners in each polygon
    slots: Ints  # [P] into `materials`
    triangles: Ints  # [F, 3] corners, polygon by polygon
    materials: tuple[Material, ...]

    def moved(self, matrix: Floats) -> "Part":
        linear = matrix[:3, :3]
        return replace(
            self,
            vertices=self.vertices @ linear.T + matrix[:3, 3],
            shapes={name: shifts @ linear.T for name, shifts in self.shapes.items()},
            normals=unit(self.normals @ np.linalg.pinv(linear).astype(np.float32)),
        )

    def welded(self) -> tuple[Ints, Ints]:
        """One corner for each group that is alike in everything, and each corner's place among those."""
        colours = [] if self.colours is None else [self.colours]
        values = np.hstack([self.normals, *self.uvs.values(), *colours])
        pending, twins = np.arange(len(values)), np.empty(len(values), int)
        leaders = np.empty(len(self.vertices), int)
        while len(pending):  # once for each seam that meets at a vertex
            vertices = self.corners[pending]
            leaders[vertices] = pending
            twins[pending] = leader = leaders[vertices]
            pending = pending[(values[pending] != values[leader]).any(1) & (pending != leader)]
        kept = twins == np.arange(len(twins))
        return np.flatnonzero(kept), (kept.cumsum() - 1)[twins]


@dataclass(frozen=True, eq=False)
class Joint:
    name: str
    parent: str  # empty for the root
    bind: Floats  # [4, 4] without scale: where it is when the meshes are at rest
    tail: Floats
    source: int  # the bone that it moves with, as skins and takes count them
    added: bool = False  # it carries none of that bone's flesh

    @property
    def head(self) -> Floats:
        return self.bind[:3, 3]


@dataclass(frozen=True, eq=False)
class Take:
    name: str
    moves: Floats  # [T, bones, 4, 4], each from rest to posed
    values: dict[tuple[str, str], Floats]  # [T] by part and shape key
    loop: bool = False
    speed: float | None = None  # of the ground under a take that is in place, in metres a second


@dataclass(frozen=True)
class Transforms:
    """Of each joint in its parent's space."""

    translations: Floats  # [T, J, 3]
    rotations: Floats  # [T, J, 3, 3]
    scales: Floats  # [T, J, 3]

    def quaternions(self) -> Floats:
        """[T, J, 4] with w last, never jumping to the opposite sign."""
        flat = flattened(self.rotations).as_quat()
        turns = flat.reshape(*self.rotations.shape[:2], 4)
        turns[1:] *= (-1.0) ** ((turns[1:] * turns[:-1]).sum(-1, keepdims=True) < 0).cumsum(0)
        return turns


@dataclass(frozen=True, eq=False)
class Asset:
    """It stands at the origin, in the project's units and axes until it is `converted`."""

    name: str
    joints: tuple[Joint, ...]  # the root first, and parents before their children
    parts: tuple[Part, ...]
    takes: tuple[Take, ...]
    fps: float
    stance: Floats | None = None  # [J, 4, 4], moves to the pose that it shows while nothing plays

    @property
    def parents(self) -> list[int]:
        places = {joint.name: place for place, joint in enumerate(self.joints)}
        return [places.get(joint.parent, -1) for joint in self.joints]

    @property
    def binds(self) -> Floats:
        return np.array([joint.bind for joint in self.joints])

    def skin(self, part: Part) -> Skin:
        """The part's, by joints. Flesh that belongs to no joint goes with the root."""
        places = np.zeros(max(joint.source for joint in self.joints) + 1, int)
        for place, joint in enumerate(self.joints):
            if not joint.added:
                places[joint.source] = place
        return Skin(places[part.skin.bones] * (part.skin.weights > 0), part.skin.weights)

    def moves(self, take: Take) -> Floats:
        """[T, J, 4, 4]"""
        return take.moves[:, [joint.source for joint in self.joints]]

    def transforms(self, take: Take | None = None) -> Transforms:
        """In each frame of the take, or else in the stance."""
        stance = np.eye(4) if self.stance is None else self.stance
        poses = self.moves(take) @ self.binds if take else (stance @ self.binds)[None]
        rotations, scales = np.empty((*poses.shape[:2], 3, 3)), np.empty((*poses.shape[:2], 3))
        translations, inverses = np.empty_like(scales), {-1: np.eye(4)}
        for joint, parent in enumerate(self.parents):
            local = inverses[parent] @ poses[:, joint]
            translations[:, joint] = local[:, :3, 3]
            rotations[:, joint], scales[:, joint] = _without_shear(local[:, :3, :3])
            # Children are placed in the joint as the engine will have it, so the shear's loss ends here.
            undo = np.zeros_like(local) + np.eye(4)
            undo[:, :3, :3] = rotations[:, joint].swapaxes(1, 2) / scales[:, joint, :, None]
            undo[:, :3, 3:] = -undo[:, :3, :3] @ local[:, :3, 3:]
            inverses[joint] = undo @ inverses[parent]
        return Transforms(translations, rotations, scales)

    def converted(self, matrix: Floats) -> "Asset":
        """Turned, evenly scaled and shifted as a whole. The root stays at the origin and on the axes."""
        inverse, size = np.linalg.inv(matrix), np.linalg.norm(matrix[:3, 0])
        joints = [
            replace(
                joint,
                bind=matrix @ joint.bind / np.array([size, size, size, 1]) if joint.parent else np.eye(4),
                tail=matrix[:3, :3] @ joint.tail + matrix[:3, 3],
            )
            for joint in self.joints
        ]
        return replace(
            self,
            joints=tuple(joints),
            parts=tuple(part.moved(matrix) for part in self.parts),
            takes=tuple(replace(take, moves=matrix @ take.moves @ inverse) for take in self.takes),
            stance=None if self.stance is None else matrix @ self.stance @ inverse,
        )


def as_clip(skeleton: Skeleton, fps: float, moves: Floats) -> Clip:
    linear = moves[..., :3, :3]
    turns = from_6d(to_6d(linear + 1e-6 * np.eye(3)))  # which is a turn even for a bone scaled to nothing
    return Clip(skeleton, fps, turns, rotate(linear, skeleton.heads) + moves[..., :3, 3])


def affine(linear: Floats, shift: Floats | float = 0.0) -> Floats:
    """[..., 4, 4]"""
    matrices = np.zeros((*linear.shape[:-2], 4, 4))
    matrices[..., :3, :3], matrices[..., :3, 3], matrices[..., 3, 3] = linear, shift, 1
    return matrices


def srgb(linear: Floats) -> Floats:
    linear = linear.clip(0, 1)
    return np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def thinned(values: Floats, noise: float) -> Ints:
    """The frames that need keys: all, or the two ends of what does not change."""
    return np.arange(len(values)) if np.ptp(values, axis=0).max() > noise else np.array([0, len(values) - 1])


def _without_shear(linear: Floats) -> tuple[Floats, Floats]:
    """The nearest rotations and scales along their axes."""
    flat = np.linalg.norm(linear[:, :, :2], axis=1).min(1) < SMALLEST_SCALE
    turns = from_6d(to_6d(np.where(flat[:, None, None], np.eye(3), linear)))
    scales = (turns * linear).sum(1)
    scales[np.abs(scales) < SMALLEST_SCALE] = SMALLEST_SCALE
    scales[np.abs(scales - 1) < 1e-5] = 1  # Blender's matrices are float32
    return turns, scales
