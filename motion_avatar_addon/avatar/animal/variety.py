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
_ODD_PARTS = (
    "cow_horns",
    "antlers",
    "ram_horns",
    "nose_horn",
    "tusks",
    "lion_mane",
    "hump",
    "spikes",
    "crest",
)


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
    row, body_plan = row_of(species), BODY_PLAN_OF[species]
    if body_plan == "winged_quadruped" and rng.random() < 0.6:
        beast = row_of(rng.choice([name for name in SPECIES if BODY_PLAN_OF[name] == "quadruped"]))
        row = beast | {key: row[key] for key in ("wing", "wing_set")}
        row["wings"] = rng.choice(["feathered", "membrane"])
        row["tail"] = row["tail"] if row["tail"][0] else [0.8, -20, 0, 1]
    if body_plan == "hexapod" and rng.random() < 0.3:
        row |= {key: row_of("bee")[key] for key in ("wings", "wing", "wing_set")}
    wildness = rng.uniform(0.3, 1.2)
    traits = {name: float(np.exp(wildness * wide * rng.normal())) for name, wide in _SPREAD.items()}
    traits = {name: float(np.clip(factor, 0.55, 1.8)) for name, factor in traits.items()}
    streamlined = body_plan in ("serpent", "fish")
    if streamlined:
        traits["head"] = traits["girth"] * traits["head"] ** 0.5
    elif rng.random() < 0.2:  # chibi
        traits |= {
            "head": rng.uniform(1.4, 2.1),
            "legs": rng.uniform(0.45, 0.9),
            "muzzle": rng.uniform(0.7, 1),
        }
    row = scaled(row, traits)
    row["boxy"] = rng.uniform(0.5, 1.3) if rng.random() < 0.3 else row["boxy"]
    row["smooth"] = rng.uniform(0, 1.3)
    row["reach"] *= rng.uniform(0.6, 1.3)
    row["straddle"] *= rng.uniform(0.9, 1.35)
    row["arm_lift"] = rng.uniform(-25, 48) if body_plan == "biped" else rng.uniform(-15, 15)
    row["wing"] = (
        row["wing"] * np.array([1, rng.uniform(0.7, 1.3), 1, 1, 1]) + rng.normal(0, (0, 0, 12, 9, 8))
    ).tolist()
    if not streamlined:
        turn = wildness * rng.normal(size=5)
        for key, place, degrees in (
            ("neck", 1, 14 * turn[0]),
            ("head", 1, 10 * turn[1]),
            ("trunk", 1, 3 * turn[2]),
        ):
            row[key] = [value + degrees * (at == place) for at, value in enumerate(row[key])]
        swing = 30 if body_plan in ("quadruped", "biped", "winged_quadruped") else 10
        length, angle, curl, wide = row["tail"]
        docked = body_plan in ("quadruped", "biped") and rng.random() < (
            0.5 if body_plan == "biped" else 0.12
        )
        row["tail"] = [
            0 if docked else length,
            np.clip(angle + swing * turn[3], -80, 80),
            curl + swing * turn[4],
            wide,
        ]
    kept = [part for part in row["parts"].split() if rng.random() < (0.95 if streamlined else 0.8)]
    row["parts"] = " ".join(kept + [part for part in _ODD_PARTS if rng.random() < 0.025])
    return row
