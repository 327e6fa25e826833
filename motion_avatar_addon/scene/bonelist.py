"""What an armature remembers of how its bones are read. The sidebar draws from it, so it needs no library."""

from bpy.types import Object

CHOSEN = "motion_avatar_chosen"  # custom properties of the armature's data: what the artist chose,
READING = "motion_avatar_reading"  # and how the rig was last read


def load(armature: Object, key: str) -> tuple[str | None, dict[str, str]]:
    """A body plan, and standard names to the rig's bones. The artist's choice of no bone is an empty name."""
    stored = armature.data.get(key, {})
    return stored.get("body_plan") or None, dict(stored.get("bones", {}))


def store(armature: Object, key: str, body_plan: str | None, bones: dict[str, str]) -> None:
    armature.data[key] = {"body_plan": body_plan or "", "bones": bones}
