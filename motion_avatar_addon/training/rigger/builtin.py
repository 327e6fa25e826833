"""Figures made from the built-in people and animals, whose joints are known."""

import numpy as np

from ...avatar.animal.builder import random_body
from ...avatar.assets import table
from ...avatar.human import build_human
from ...avatar.human.body import NEUTRAL_HEIGHT, PHYSIQUE, build_body
from ...avatar.human.outfit import describe
from ...core.arrays import UP, Floats
from ...core.mesh import Mesh
from ...core.plan import Looks, Part, Plan
from ...core.vocabulary import BODY_PLAN_OF
from .figure import Figure, make_figure

_EXTRAS = ("cape", "robe", "dress", "skirt", "coat", "armour", "hat", "long hair", "beard", "barefoot")
_BONES = {
    "Spine": ("pelvis", "spine_01", "spine_02", "spine_03", "neck_01"),
    "Neck": ("neck_01", "head"),
    "LeftArm": ("clavicle", "upperarm", "lowerarm", "hand", "middle_01"),
    "LeftLeg": ("thigh", "calf", "foot", "ball"),
}


def random_animal(body_plan: str, random: np.random.Generator) -> Figure:
    kinds = [name for name, plan in BODY_PLAN_OF.items() if plan == body_plan and name != "human"]
    _, mesh, skeleton = random_body(random, str(random.choice(kinds)))
    grid = random.uniform(45, 80) * (1 if body_plan in ("biped", "quadruped", "fish") else 1.4)
    chains = skeleton.chain_points()
    if body_plan == "biped":  # as a person's, its Head points up
        chains["Head"][1] = chains["Head"][0] + 0.8 * np.linalg.norm(np.diff(chains["Head"], axis=0)) * UP
    return make_figure(body_plan, mesh, chains, grid)


def random_person(random: np.random.Generator) -> Figure:
    roles = [row["words"].split()[0] for row in table("wardrobe")["roles"]]
    looks = Looks(
        age=random.choice(list(PHYSIQUE["ages"])),
        build=random.choice(list(PHYSIQUE["builds"])),
        parts=tuple(Part(name) for name in _EXTRAS if random.random() < 0.07),
    )
    plan = Plan(subject=random.choice(roles) if random.random() < 0.5 else "", looks=looks)
    mesh, chains = person_with_joints(plan, int(random.integers(2**31)))
    return make_figure("biped", mesh, chains, random.uniform(45, 80))


def person_with_joints(plan: Plan, seed: int) -> tuple[Mesh, dict[str, Floats]]:
    mesh = build_human(plan, seed)
    physique = describe(plan, np.random.default_rng(seed)).physique
    body, scale = build_body(physique), physique.height / NEUTRAL_HEIGHT
    chains = {name: np.array([body.bone(bone)[0] for bone in bones]) for name, bones in _BONES.items()}
    chains["LeftLeg"] = np.vstack([chains["LeftLeg"], body.bone("ball")[1]])
    chains["Head"] = np.array([body.bone("head")[0], [0, body.bone("head")[0, 1], NEUTRAL_HEIGHT]])
    chains |= {name.replace("Left", "Right"): chains[name] * (-1, 1, 1) for name in ("LeftArm", "LeftLeg")}
    # Soles lift the whole body, and the fingertips show by how much.
    dressed, bare = (
        points[points[:, 0].argmax(), 2] for points in (mesh.vertices / scale, body.skin.vertices)
    )
    lift = np.clip(dressed - bare, 0, 0.04) * UP
    return mesh, {name: (line + lift) * scale for name, line in chains.items()}
