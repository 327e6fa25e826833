"""No two alike: a little variety for the product's animals, and a great deal for training shapes."""

import numpy as np

from ...core.vocabulary import BODY_PLAN_OF
from .figure import Row
from .tables import row_of

SPECIES = tuple(name for name in BODY_PLAN_OF if name != "human")
# For each trait, the numbers of a row that it multiplies: all of a key's, or those at the given places.
_TRAITS: dict[str, dict[str, tuple[int, ...] | None]] = {
    "girth": {"girth": None, "neck": (2,), "legs": (0,), "hind": (0,)},
    "width": {"trunk": (2,)},
    "limbs": {"legs": (1, 2, 3, 4), "hind": (1, 2, 3, 4), "arms": (1, 2, 3, 4)},
    "feet": {"legs": (4,), "hind": (4,), "arms": (4,)},
    "neck": {"neck": (0,)},
    "head": {"head": (0,), "neck": (3,)},
    "eyes": {"eye": (0,)},
    "ears": {"ear": (0, 1)},
    "tail": {"tail": (0,)},
    "wings": {"wing": (0,)},
    "arms": {"arms": (0,)},
}
_SPREAD = {"girth": 0.22, "width": 0.15, "limbs": 0.28, "feet": 0.15, "neck": 0.28, "head": 0.25}
_SPREAD |= {"muzzle": 0.2, "ears": 0.35, "tail": 0.35, "wings": 0.22, "arms": 0.2, "legs": 0.3}
_ODD_PARTS = ("cow_horns", "antlers", "ram_horns", "nose_horn", "tusks", "lion_mane", "hump", "spikes")


def scaled(row: Row, traits: dict[str, float]) -> Row:
    """The row with each named trait multiplied. `legs` is the clearance under the trunk."""
    new = dict(row)
    for trait, factor in traits.items():
        for key, places in _TRAITS.get(trait, {}).items():
            new[key] = [v * factor if places is None or at in places else v for at, v in enumerate(new[key])]
    length, base, tip, *rest = row["muzzle"]
    proud = max(length + tip - 1.1 * row["head"][3], 0)  # only what stands out of the skull can shrink
    new["muzzle"] = [length + 1.4 * proud * (traits.get("muzzle", 1) - 1), base, tip, *rest]
    girth = traits.get("girth", 1)
    if row["tail_girth"][0] > 0.6 * row["girth"][0]:
        new["tail_girth"] = [radius * girth for radius in row["tail_girth"]]
    height, *rest = new["trunk"]
    depth = min(max(row["girth"]), height)
    new["trunk"] = [depth * girth + (height - depth) * traits.get("legs", 1), *rest]
    grown = new["head"][0] - row["head"][0] + row["girth"][-1] * (girth - 1)
    new["neck"] = [max(new["neck"][0] + 0.7 * grown, 0.05), *new["neck"][1:]]
    return new


def individual(row: Row, rng: np.random.Generator) -> Row:
    spread = 0.2 * row["varies"]
    return scaled(row, {trait: 1 + spread * wide * rng.uniform(-1, 1) for trait, wide in _SPREAD.items()})


def mutant(species: str, rng: np.random.Generator) -> Row:
    """Anything that an artist might make with the species' body plan."""
    body_plan, wildness = BODY_PLAN_OF[species], rng.uniform(0.3, 1.2)
    streamlined = body_plan in ("serpent", "fish")
    traits = {name: np.exp(wildness * wide * rng.normal()).clip(0.55, 1.8) for name, wide in _SPREAD.items()}
    if streamlined:
        traits["head"] = traits["girth"] * traits["head"] ** 0.5
    elif rng.random() < 0.2:  # chibi
        traits["head"], traits["legs"], traits["muzzle"] = rng.uniform((1.4, 0.45, 0.7), (2.1, 0.9, 1))
    row = scaled(_crossbred(species, rng), traits)
    row["boxy"] = rng.uniform(0.5, 1.3) if rng.random() < 0.3 else row["boxy"]
    row["smooth"] = rng.uniform(0, 1.3)
    row["reach"] *= rng.uniform(0.6, 1.3)
    row["straddle"] *= rng.uniform(0.9, 1.35)
    row["arm_lift"] = rng.uniform(-25, 48) if body_plan == "biped" else rng.uniform(-15, 15)
    span, chord, *angles = row["wing"]
    row["wing"] = [span, chord * rng.uniform(0.7, 1.3), *rng.normal(angles, (12, 9, 8))]
    if not streamlined:
        for key, degrees in (("neck", 14), ("head", 10), ("trunk", 3)):
            size, angle, *rest = row[key]
            row[key] = [size, rng.normal(angle, wildness * degrees), *rest]
        swing = 30 if body_plan in ("quadruped", "biped", "winged_quadruped") else 10
        length, angle, curl, wide = row["tail"]
        angle, curl = rng.normal((angle, curl), wildness * swing)
        docked = rng.random() < {"biped": 0.5, "quadruped": 0.12}.get(body_plan, 0)
        row["tail"] = [0 if docked else length, angle.clip(-80, 80), curl, wide]
    kept = [part for part in row["parts"].split() if rng.random() < (0.95 if streamlined else 0.8)]
    return row | {"parts": " ".join(kept + [part for part in _ODD_PARTS if rng.random() < 0.025])}


def _crossbred(species: str, rng: np.random.Generator) -> Row:
    """A dragon's wings often go on another beast, and a bee's on another insect."""
    row, body_plan = row_of(species), BODY_PLAN_OF[species]
    if body_plan == "winged_quadruped" and rng.random() < 0.6:
        beasts = [name for name in SPECIES if BODY_PLAN_OF[name] == "quadruped" and row_of(name)["tail"][0]]
        wings = {key: row[key] for key in ("wing", "wing_set")}
        return row_of(rng.choice(beasts)) | wings | {"wings": rng.choice(["feathered", "membrane"])}
    if body_plan == "hexapod" and rng.random() < 0.3:
        return row | {key: row_of("bee")[key] for key in ("wings", "wing", "wing_set")}
    return row
