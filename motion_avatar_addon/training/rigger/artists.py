"""Artists' characters, and the figures that their own bones label."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ...core.arrays import LEFT, UP
from ...core.character import Character
from ...core.errors import MotionAvatarError
from ...core.mesh import Mesh
from ...core.skeleton import opposite, standard_skeleton
from ...core.stance import Stance
from ...retarget.chains import RigMap, standard_points
from ...retarget.mapping import map_rig
from ...rigging.joints import Chains, centred, extended, spaced_serpent
from ...rigging.landmarks import CURVES
from ...rigging.solid import Solid
from ...rigging.surface import sample_surface
from .figure import Figure, make_figure


@dataclass(frozen=True, eq=False)
class Creature:
    name: str
    body_plan: str
    pack: str
    character: Character

    @cached_property
    def rig(self) -> RigMap:
        return map_rig(
            self.character.skeleton, self.character.mesh.vertices, self.character.skin, self.body_plan
        )


def read_index(folder: Path) -> list[dict[str, str]]:
    """The `file`, `body_plan` and `pack` of each character in the folder."""
    if not (folder / "index.json").is_file():
        raise MotionAvatarError(f"{folder} has no index.json that lists rigged characters.")
    return json.loads((folder / "index.json").read_text(encoding="utf-8"))


def read_creatures(folder: Path) -> Iterator[Creature]:
    from ...scene.characters import read_character  # training from packed figures needs no Blender

    for row in read_index(folder):
        yield Creature(
            Path(row["file"]).stem, row["body_plan"], row["pack"], read_character(folder / row["file"])
        )


def artist_figure(creature: Creature) -> Figure | None:
    """None if its spine has slipped out of its trunk. Jaws are rigged too diversely to learn from."""
    plan, mesh = creature.body_plan, creature.character.mesh
    stance = Stance(np.zeros(3), creature.rig.heading)
    stance = replace(
        stance, position=stance.to_world(stance.to_local(creature.rig.chains["Spine"].points[0]) * LEFT)
    )
    mesh = Mesh(stance.to_local(mesh.vertices), mesh.faces)
    chains: Chains = {
        name: stance.to_local(
            chain.points if name in CURVES else standard_points(plan, name, chain.points, chain.stations)
        )
        for name, chain in creature.rig.chains.items()
        if name not in ("Root", "Jaw") and name in standard_skeleton(plan, True).chain_points()
    }
    solid = Solid(sample_surface(mesh), np.ptp(mesh.vertices, axis=0).max() / 110)
    plumb = np.linspace(0, solid.voxel * 40, 40)[:, None] * UP
    above, below = (solid.holds(chains["Spine"].mean(0) + side * plumb).sum() for side in (1, -1))
    if "Head" not in chains or below < 0.2 * above:
        return None
    chains = {name: line for name, line in chains.items() if opposite(name) in chains}
    chains = spaced_serpent(chains) if plan == "serpent" else chains
    return make_figure(plan, mesh, extended(centred(chains, plan, solid), solid), 110, creature.pack)
