"""Which bone of a humanoid rig plays which standard bone."""

import json
from functools import cache
from pathlib import Path

from ..core.errors import MotionAvatarError
from ..core.skeleton import SIDES, Skeleton

LIMB_BONES = ("Arm", "ForeArm", "Hand", "UpLeg", "Leg", "Foot")
REQUIRED = ("Hips", *(side + bone for side in SIDES for bone in LIMB_BONES))


def map_bones(skeleton: Skeleton) -> dict[str, int]:
    """Standard names to bone indices, by the naming convention that fits best."""
    index_of = {name.rpartition(":")[2].lower(): bone for bone, name in enumerate(skeleton.names)}
    candidates = (
        {standard: index_of[name] for standard, name in convention.items() if name in index_of}
        for convention in _conventions()
    )
    best = max(candidates, key=len)
    if missing := [name for name in REQUIRED if name not in best]:
        raise MotionAvatarError(
            f"This rig has no bone that reads as {missing[0]}: name its bones as Mixamo, Unreal or Daz does."
        )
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
