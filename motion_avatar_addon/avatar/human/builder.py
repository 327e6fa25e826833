"""The built-in human: a Plan and a seed to one textured mesh."""

from dataclasses import replace

import numpy as np

from ...core.arrays import UP, Floats, ramp
from ...core.limits import TEXTURE_SIZE, TRIANGLES
from ...core.mesh import Mesh
from ...core.plan import Plan
from ...runtime.progress import SILENT, Progress
from ..paint import shaded
from . import accessories
from .atlas import Piece, assemble
from .body import NEUTRAL_HEIGHT, Body, build_body
from .clothes import dress
from .garment import Layer
from .hair import grow_hair
from .outfit import Person, describe
from .patterns import outside
from .shoes import footwear
from .skin import eye, gloves, skin


def build_human(
    plan: Plan,
    seed: int = 0,
    triangles: int = TRIANGLES,
    texture_size: int = TEXTURE_SIZE,
    progress: Progress = SILENT,
) -> Mesh:
    """A clothed person in an A-pose, standing on z = 0 at real height and facing -Y."""
    rng = np.random.default_rng(seed % 2**64)
    person = describe(plan, rng)
    progress(0.0, "Shaping the body")
    body = build_body(person.physique)
    progress(0.2, "Dressing")
    bare, clothes = _dressed(body, person)
    cloth_points = np.concatenate([piece.surface.vertices for piece in clothes])
    pieces = bare + clothes + _head_and_shoulders(body, person, cloth_points, rng)
    mesh = assemble(pieces, triangles, texture_size, progress.part(0.4, 1))
    vertices = (mesh.vertices - mesh.vertices[:, 2].min() * UP) * person.physique.height / NEUTRAL_HEIGHT
    return replace(mesh, vertices=vertices)


def _dressed(body: Body, person: Person) -> tuple[list[Piece], list[Piece]]:
    """The skin that still shows, and what is worn below the neck."""
    worn = person.worn
    bare = skin(body, person)
    clothes: list[Piece] = []
    for layer in dress(body, person):
        bare = [_beneath(piece, layer) for piece in bare]
        clothes = [_beneath(piece, layer) for piece in clothes] + layer.pieces
    if "barefoot" not in worn:
        boots = "boots" in worn
        sporty = not boots and bool({"jeans", "shorts"} & set(worn))
        shoes = footwear(body, worn["boots" if boots else "shoes"], boots=boots, sporty=sporty)
        bare = [_beneath(piece, shoes) for piece in bare]
        clothes += shoes.pieces
    if "gloves" in worn:
        clothes.append(gloves(body, worn["gloves"]))
    return bare, clothes


def _beneath(piece: Piece, layer: Layer) -> Piece:
    """Remove what the layer hides, so that it cannot poke through, and paint the shadow of its edge."""
    if not (layer.covers(piece.surface.design) > -0.02).any():
        return piece

    def paint(points: Floats) -> Floats:
        return shaded(piece.paint(points), 1 - 0.22 * ramp(layer.covers(points), -0.014, 0.006))

    return Piece(piece.surface.cut(outside(layer.hides)), paint, piece.detail)


def _head_and_shoulders(body: Body, person: Person, clothes: Floats, rng: np.random.Generator) -> list[Piece]:
    worn = person.worn
    pieces = [eye(body, person.eyes)]
    for name, build in (("cape", accessories.cape), ("scarf", accessories.scarf)):
        if name in worn:
            added = build(body, worn[name], clothes)
            clothes = np.concatenate([clothes, *(piece.surface.vertices for piece in added)])
            pieces += added
    if "glasses" in worn:
        pieces += accessories.glasses(body, worn["glasses"])
    hidden_from = None
    for name in [name for name in worn if name in accessories.HATS][:1]:
        pieces.append(accessories.hat(body, accessories.HATS[name], worn[name]))
        hidden_from = accessories.HATS[name].hides_hair_from
    return pieces + grow_hair(body, person.hair, clothes, hidden_from, rng)
