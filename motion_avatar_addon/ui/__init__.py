"""The sidebar. It loads without our libraries: the operations are imported when a button is pressed."""

import os
import sys
from pathlib import Path

import bpy

from ..runtime.store import HOME_VARIABLE
from . import avatar, operators, panel, preferences, retarget, rigging, settings, steps
from .preferences import ADDON

CLASSES = (
    panel.MOTION_AVATAR_PT_main,
    *operators.CLASSES,
    *steps.CLASSES,
    *avatar.CLASSES,
    *rigging.CLASSES,
    *retarget.CLASSES,
    settings.Settings,
    preferences.Preferences,
)


def libraries_folder() -> Path:
    """Where set-up puts torch and the rest. It outlives upgrades of the add-on."""
    return Path(bpy.utils.extension_path_user(ADDON, create=True), "libraries", sys.implementation.cache_tag)


def register() -> None:
    if ADDON.startswith("bl_ext."):
        os.environ.setdefault(HOME_VARIABLE, bpy.utils.extension_path_user(ADDON))
        sys.path.insert(0, str(libraries_folder()))
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    bpy.types.Scene.motion_avatar = bpy.props.PointerProperty(type=settings.Settings)
    bpy.app.handlers.load_pre.append(operators.stop_job)


def unregister() -> None:
    operators.stop_job()
    bpy.app.handlers.load_pre.remove(operators.stop_job)
    del bpy.types.Scene.motion_avatar
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
    if ADDON.startswith("bl_ext."):
        sys.path.remove(str(libraries_folder()))
