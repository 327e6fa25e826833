"""The JSON in which an armature keeps its plan. The sidebar reads it too, without our libraries."""

import json
from collections.abc import Callable
from os import fspath
from typing import Any, TypeVar

from ..core.errors import MotionAvatarError
from ..core.plan import Plan

RECORD = "motion_avatar_plan"  # a custom property of the armature
VERSION = 1

Read = TypeVar("Read")


def to_text(fields: dict[str, Any]) -> str:
    return json.dumps({"version": VERSION, **fields}, default=fspath)


def from_text(text: str, owner: str, read: Callable[[dict[str, Any]], Read]) -> Read:
    try:
        fields = json.loads(text)
        if fields["version"] <= VERSION:
            return read(fields)
    except (KeyError, TypeError, ValueError) as error:
        raise MotionAvatarError(f"The plan of {owner} is damaged: animate it from a prompt again.") from error
    raise MotionAvatarError(f"The plan of {owner} was saved by a newer Motion Avatar: update the add-on.")


def saved_plan(text: str, owner: str) -> Plan:
    return from_text(text, owner, lambda fields: Plan.from_dict(fields["plan"]))
