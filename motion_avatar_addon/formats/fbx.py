"""An asset as a binary FBX file, with the root bone and the meshes at the top and nothing above them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.names import file_stem, numbered
from ..core.rotations import euler_angles
from .asset import Asset, Material, Part, Take, Texture, Transforms, srgb, thinned
from .fbx_records import CREATION_TIME, FILE_ID, VERSION, Record, encode, fields, properties

TICKS = 46_186_158_000  # in a second
TIME_MODES = {120: 1, 100: 2, 60: 3, 50: 4, 48: 5, 30: 6, 29.97: 9, 25: 10, 24: 11, 23.98: 13, 59.94: 17}
CUSTOM_RATE = 14
LINEAR_KEYS = np.array([0x6104], np.int32)
DEFAULT_TANGENTS = np.array([0, 0, 0x0D3F0D3F, 0], np.int32).view(np.float32)
CHANNELS = {"T": "Lcl Translation", "R": "Lcl Rotation", "S": "Lcl Scaling"}
TEXTURE_PLACES = {
    "colour": "DiffuseColor",
    "alpha": "TransparencyFactor",
    "emission": "EmissiveColor",
    "normal": "NormalMap",
    "roughness": "ShininessExponent",
    "metallic": "ReflectionFactor",
}
CLASSES = {  # where an object's class is not called as its record is
    "AnimationStack": "AnimStack",
    "AnimationLayer": "AnimLayer",
    "AnimationCurveNode": "AnimCurveNode",
    "AnimationCurve": "AnimCurve",
    "Cluster": "SubDeformer",
    "BlendShapeChannel": "SubDeformer",
}

Id = np.int64
SCENE = Id(0)


def fbx_file(asset: Asset, up: str, metres: float, triangulated: bool) -> bytes:
    """The asset is in the file's axes and units already: `up` is "Y" or "Z", and a unit is `metres` long."""
    document = _Document(asset)
    for part in asset.parts:
        document.add_mesh(part, triangulated)
    if not asset.parts:  # Unity would take a lone top node for the file itself, and shorten every bone's path
        document.add_model(numbered([*(joint.name for joint in asset.joints), asset.name])[-1], "Null", SCENE)
    takes = [document.add_take(take) for take in asset.takes]
    counts = Counter(["GlobalSettings", *(record.name for record in document.objects)])
    kinds = [Record("ObjectType", kind, holds=fields(Count=count)) for kind, count in counts.items()]
    return encode(
        [
            *_heading(asset, up, metres),
            Record("Definitions", holds=[*fields(Version=100, Count=counts.total()), *kinds]),
            Record("Objects", holds=document.objects),
            Record("Connections", holds=document.links),
            Record("Takes", holds=[Record("Current", ""), *takes]),
        ]
    )


class _Document:
    """The file's objects, and the links between them. It begins with the joints."""

    def __init__(self, asset: Asset) -> None:
        self.asset = asset
        self.objects: list[Record] = []
        self.links: list[Record] = []
        self.joints: list[Id] = []
        self.shapes: dict[tuple[str, str], Id] = {}
        self.materials: dict[Material, Id] = {}
        self.pictures: dict[bytes, tuple[Id, str]] = {}
        stance = _channels(asset.transforms())
        for place, (joint, parent) in enumerate(zip(asset.joints, asset.parents, strict=True)):
            rows = [(name, name, "", "A+", *stance[key][0, place]) for key, name in CHANNELS.items()]
            model = self.add_model(joint.name, "LimbNode", self.joints[parent] if place else SCENE, rows)
            self.add("NodeAttribute", joint.name, "LimbNode", fields(TypeFlags="Skeleton"), model)
            self.joints.append(model)

    def add(self, record: str, name: str, kind: str, holds: Sequence[Record], *owner: Any) -> Id:
        """`owner` is the object that it belongs to, and then the property of that one, if any."""
        own = Id(1000 + len(self.objects))
        title = f"{name}\0\1{CLASSES.get(kind) or CLASSES.get(record, record)}"
        self.objects.append(Record(record, own, title, kind, holds=holds))
        if owner:
            self.link(own, *owner)
        return own

    def link(self, own: Id, *owner: Any) -> None:
        self.links.append(Record("C", "OP" if len(owner) > 1 else "OO", own, *owner))

    def add_model(self, name: str, kind: str, parent: Id, rows: Sequence[Sequence[Any]] = ()) -> Id:
        settings = properties(
            *rows, ("DefaultAttributeIndex", "int", "Integer", "", 0), ("InheritType", "enum", "", "", 1)
        )
        holds = [Record("Version", 232), settings, *fields(Shading=True, Culling="CullingOff")]
        return self.add("Model", name, kind, holds, parent)

    def add_mesh(self, part: Part, triangulated: bool) -> None:
        model = self.add_model(part.name, "Mesh", SCENE)
        geometry = self.add("Geometry", part.name, "Mesh", _geometry(part, triangulated), model)
        for material in part.materials:
            self.link(self.materials.get(material) or self._add_material(material), model)
        self._add_skin(part, model, geometry)
        if part.shapes:
            deformer = self.add("Deformer", part.name, "BlendShape", fields(Version=100), geometry)
        for name, shifts in part.shapes.items():
            holds = fields(Version=100, DeformPercent=100 * part.values[name], FullWeights=np.array([100.0]))
            channel = self.shapes[part.name, name] = self.add(
                "Deformer", name, "BlendShapeChannel", holds, deformer
            )
            moved = np.union1d(np.flatnonzero(shifts.any(1)), [0]).astype(np.int32)  # never empty
            holds = fields(Version=100, Indexes=moved, Vertices=shifts[moved], Normals=0 * shifts[moved])
            self.add("Geometry", name, "Shape", holds, channel)

    def _add_skin(self, part: Part, model: Id, geometry: Id) -> None:
        skin, binds = self.asset.skin(part), self.asset.binds
        placed = [(model, np.eye(4)), *zip(self.joints, binds, strict=True)]
        nodes = [Record("PoseNode", holds=fields(Node=node, Matrix=matrix.T)) for node, matrix in placed]
        self.add(
            "Pose",
            part.name,
            "BindPose",
            fields(Type="BindPose", Version=100, NbPoseNodes=len(nodes)) + nodes,
        )
        deformer = self.add(
            "Deformer", part.name, "Skin", fields(Version=101, Link_DeformAcuracy=50.0), geometry
        )
        vertices, places = np.nonzero(skin.weights)
        bones = skin.bones[vertices, places].astype(np.uint16)
        groups = np.split(bones.argsort(kind="stable"), np.bincount(bones, minlength=len(binds)).cumsum())
        for joint, node, own in zip(self.asset.joints, self.joints, groups, strict=False):
            holds = [Record("Version", 100), Record("UserData", "", "")]
            if len(own):
                weights = skin.weights[vertices[own], places[own]].astype(float)
                holds += fields(Indexes=vertices[own].astype(np.int32), Weights=weights)
            holds += fields(Transform=np.linalg.inv(joint.bind).T, TransformLink=joint.bind.T)
            self.link(node, self.add("Deformer", joint.name, "Cluster", holds, deformer))

    def _add_material(self, material: Material) -> Id:
        """FBX has only Phong's model, so roughness and metal go where Blender's importer looks for them."""
        colours = {
            "DiffuseColor": material.colour,
            "EmissiveColor": material.emission,
            "TransparentColor": (1 - material.alpha,) * 3,
        }
        numbers = {
            "DiffuseFactor": 1,
            "EmissiveFactor": 1,
            "SpecularFactor": 0.25,
            "TransparencyFactor": 1 - material.alpha,
            "Opacity": material.alpha,
            "Shininess": 100 * (1 - material.roughness) ** 2,
            "ShininessExponent": 100 * (1 - material.roughness) ** 2,
            "ReflectionFactor": material.metallic,
        }
        settings = properties(
            *((name, "Color", "", "A", *map(float, colour)) for name, colour in colours.items()),
            *((name, "Number", "", "A", float(number)) for name, number in numbers.items()),
        )
        holds = [*fields(Version=102, ShadingModel="Phong", MultiLayer=0), settings]
        own = self.materials[material] = self.add("Material", material.name, "", holds)
        for use, texture in material.textures.items():
            if use in TEXTURE_PLACES and (
                use == "alpha" or texture.channel == 0
            ):  # FBX cannot pick a channel
                self._add_texture(texture, own, TEXTURE_PLACES[use])
        return own

    def _add_texture(self, texture: Texture, material: Id, place: str) -> None:
        if texture.data not in self.pictures:
            stems = [file.rpartition(".")[0] for _, file in self.pictures.values()]
            file = f"{numbered([*stems, file_stem(texture.name)])[-1]}.{texture.kind}"
            holds = fields(
                Type="Clip", UseMipMap=0, Filename=file, RelativeFilename=file, Content=texture.data
            )
            holds.insert(1, properties(("Path", "KString", "XRefUrl", "", file)))
            self.pictures[texture.data] = self.add("Video", file, "Clip", holds), file
        picture, file = self.pictures[texture.data]
        settings = properties(
            *([("UVSet", "KString", "", "", texture.uv_map)] if texture.uv_map else []),
            *((f"WrapMode{axis}", "enum", "", "", int(not texture.repeats)) for axis in "UV"),
            ("Translation", "Vector", "", "A", *map(float, (*texture.offset, 0))),
            ("Scaling", "Vector", "", "A", *map(float, (*texture.scale, 1))),
            ("UseMaterial", "bool", "", "", 1),
        )
        holds = [
            *fields(Type="TextureVideoClip", Version=202, TextureName=f"{file}\0\1Texture"),
            settings,
            *fields(Media=f"{file}\0\1Video", FileName=file, RelativeFilename=file),
        ]
        self.link(picture, self.add("Texture", file, "", holds, material, place))

    def add_take(self, take: Take) -> Record:
        times = np.rint(np.arange(len(take.moves)) * (TICKS / self.asset.fps)).astype(np.int64)
        span = properties(
            *(
                (f"{kind}{end}", "KTime", "Time", "", time)
                for kind in ("Local", "Reference")
                for end, time in (("Start", times[0]), ("Stop", times[-1]))
            )
        )
        layer = self.add(
            "AnimationLayer", take.name, "", [], self.add("AnimationStack", take.name, "", [span])
        )
        for key, values in _channels(self.asset.transforms(take)).items():
            if key != "S" or (values != 1).any():
                for node, own in zip(self.joints, values.swapaxes(0, 1), strict=True):
                    self._add_curves(
                        key, dict(zip("XYZ", own.T, strict=True)), times, layer, node, CHANNELS[key]
                    )
        for shape, values in take.values.items():
            if shape in self.shapes:
                name = "DeformPercent"
                self._add_curves(name, {name: 100 * values}, times, layer, self.shapes[shape], name)
        spans = [Record(kind, times[0], times[-1]) for kind in ("LocalTime", "ReferenceTime")]
        return Record("Take", take.name, holds=[Record("FileName", f"{take.name}.tak"), *spans])

    def _add_curves(self, name: str, curves: dict[str, Floats], times: Ints, layer: Id, *target: Any) -> None:
        settings = properties(
            *((f"d|{axis}", "Number", "", "A", values[0]) for axis, values in curves.items())
        )
        node = self.add("AnimationCurveNode", name, "", [settings], layer)
        self.link(node, *target)
        for axis, values in curves.items():
            frames = thinned(values, 1e-5)
            holds = fields(
                Default=values[0],
                KeyVer=4008,
                KeyTime=times[frames],
                KeyValueFloat=values[frames].astype(np.float32),
                KeyAttrFlags=LINEAR_KEYS,
                KeyAttrDataFloat=DEFAULT_TANGENTS,
                KeyAttrRefCount=np.array([len(frames)], np.int32),
            )
            self.add("AnimationCurve", "", "", holds, node, f"d|{axis}")


def _heading(asset: Asset, up: str, metres: float) -> list[Record]:
    axes = {"UpAxis": (1, 1), "FrontAxis": (2, 1)} if up == "Y" else {"UpAxis": (2, 1), "FrontAxis": (1, -1)}
    axes |= {"CoordAxis": (0, 1), "OriginalUpAxis": axes["UpAxis"]}
    longest = max((len(take.moves) - 1 for take in asset.takes), default=asset.fps) / asset.fps
    settings = properties(
        *(
            (name + suffix, "int", "Integer", "", value)
            for name, values in axes.items()
            for suffix, value in zip(("", "Sign"), values, strict=True)
        ),
        *((f"{which}UnitScaleFactor", "double", "Number", "", 100.0 * metres) for which in ("", "Original")),
        ("TimeMode", "enum", "", "", TIME_MODES.get(round(asset.fps, 2), CUSTOM_RATE)),
        ("TimeSpanStart", "KTime", "Time", "", np.int64(0)),
        ("TimeSpanStop", "KTime", "Time", "", np.int64(round(longest * TICKS))),
        ("CustomFrameRate", "double", "Number", "", float(asset.fps)),
    )
    stamp = fields(Version=1000, Year=1970, Month=1, Day=1, Hour=10, Minute=0, Second=0, Millisecond=0)
    about = Record("MetaData", holds=fields(Version=100, Title=asset.name))
    header = [
        *fields(FBXHeaderVersion=1003, FBXVersion=VERSION, EncryptionType=0),
        Record("CreationTimeStamp", holds=stamp),
        Record("Creator", "Motion Avatar"),
        Record(
            "SceneInfo",
            "GlobalInfo\0\1SceneInfo",
            "UserData",
            holds=[*fields(Type="UserData", Version=100), about],
        ),
    ]
    playing = properties(("SourceObject", "object", "", ""), ("ActiveAnimStackName", "KString", "", "", ""))
    scene = Record("Document", Id(1), "Scene", "Scene", holds=[playing, Record("RootNode", SCENE)])
    return [
        Record("FBXHeaderExtension", holds=header),
        *fields(FileId=FILE_ID, CreationTime=CREATION_TIME, Creator="Motion Avatar"),
        Record("GlobalSettings", holds=[Record("Version", 1000), settings]),
        Record("Documents", holds=[Record("Count", 1), scene]),
        Record("References"),
    ]


def _geometry(part: Part, triangulated: bool) -> list[Record]:
    corners: Ints = np.arange(len(part.corners))
    sizes, slots = part.sizes, part.slots
    if triangulated:
        corners, sizes, slots = (
            part.triangles.ravel(),
            np.full(len(part.triangles), 3),
            slots.repeat(sizes - 2),
        )
    vertices = part.corners[corners].astype(np.int32)
    vertices[sizes.cumsum() - 1] ^= -1  # which marks a polygon's last
    kept, places = part.welded()
    index = places[corners].astype(np.int32)
    # Unreal warns of a mesh without smoothing groups, though it uses the normals.
    layers: list[tuple[str, str, str, dict[str, Any]]] = [
        (
            "Normal",
            "",
            "ByPolygonVertex",
            {"Normals": part.normals[kept].astype(float), "NormalsIndex": index},
        ),
        ("Smoothing", "", "ByPolygon", {"Smoothing": np.ones(len(sizes), np.int32)}),
        ("Material", "", "ByPolygon", {"Materials": slots.astype(np.int32)}),
    ]
    for name, uvs in part.uvs.items():
        layers.append(("UV", name, "ByPolygonVertex", {"UV": uvs[kept].astype(float), "UVIndex": index}))
    if part.colours is not None:
        colours = part.colours[kept].astype(float)
        colours[:, :3] = srgb(colours[:, :3])
        layers.append(("Color", "Color", "ByPolygonVertex", {"Colors": colours, "ColorIndex": index}))
    holds = fields(GeometryVersion=124, Vertices=part.vertices.astype(float), PolygonVertexIndex=vertices)
    stacks = [Record("Layer", place, holds=fields(Version=100)) for place in range(max(len(part.uvs), 1))]
    for kind, name, mapping, arrays in layers:
        place, record = list(part.uvs).index(name) if kind == "UV" else 0, f"LayerElement{kind}"
        version, reference = (102, "Direct") if kind == "Smoothing" else (101, "IndexToDirect")
        about = fields(
            Version=version, Name=name, MappingInformationType=mapping, ReferenceInformationType=reference
        )
        holds.append(Record(record, place, holds=about + fields(**arrays)))
        stacks[place].holds.append(Record("LayerElement", holds=fields(Type=record, TypedIndex=place)))
    return holds + stacks


def _channels(transforms: Transforms) -> dict[str, Floats]:
    return {"T": transforms.translations, "R": euler_angles(transforms.rotations), "S": transforms.scales}
