"""Which bone of a humanoid rig plays which standard bone."""

import json
from functools import cache
from itertools import pairwise
from pathlib import Path

from ..core.errors import MotionAvatarError
from ..core.skeleton import SIDES, Skeleton

REMEDY = "use Mixamo's bone names and hierarchy, or remove the armature to have the mesh rigged anew"
LIMBS = [
    ("Hips", *(side + bone for bone in limb))
    for limb in (("Arm", "ForeArm", "Hand"), ("UpLeg", "Leg", "Foot"))
    for side in SIDES
]


def map_bones(skeleton: Skeleton) -> dict[str, int]:
    """Standard names to bone indices, by the naming convention that fits best."""
    index_of = {name.rpartition(":")[2].lower(): bone for bone, name in enumerate(skeleton.names)}
    candidates = (
        {standard: index_of[name] for standard, name in convention.items() if name in index_of}
        for convention in _conventions()
    )
    best = max(candidates, key=len)
    for upper, lower in (pair for limb in LIMBS for pair in pairwise(limb)):
        if missing := [name for name in (upper, lower) if name not in best]:
            raise MotionAvatarError(f"This rig has no bone that reads as {missing[0]}: {REMEDY}.")
        if best[lower] not in skeleton.below(skeleton.names[best[upper]]):
            raise MotionAvatarError(f"This rig's {lower} does not hang from its {upper}: {REMEDY}.")
    return best


@cache
def _conventions() -> list[dict[str, str]]:
    tables = json.loads(Path(__file__).with_name("conventions.json").read_text(encoding="utf-8"))
    return [
        {"Root": "root"}
        | {
            (side if "{" in pattern else "") + bone: pattern.format(Side=side, s=side[0]).lower()
            for bone, pattern in table.items()
            for side in SIDES
        }
        for table in tables.values()
    ]
