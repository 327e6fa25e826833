"""The sidebar. It loads without our libraries: the operations are imported when a button is pressed."""

import os

import bpy

from ..scene import layers
from . import (
    avatar,
    clipsets,
    editable,
    editing,
    export,
    operators,
    panel,
    preferences,
    retarget,
    rigging,
    settings,
    setup,
    steps,
)
from .readiness import open_data_folder, readiness

# Sub-panels appear in this order. Each module has CLASSES, and may have PROPERTIES: {(type, name): property}.
MODULES = (operators, export, steps, editing, avatar, rigging, retarget, editable, clipsets, setup)
CLASSES = (
    panel.MOTION_AVATAR_PT_main,
    *(cls for module in MODULES for cls in module.CLASSES),
    settings.Settings,
    preferences.Preferences,
)
PROPERTIES = {
    (bpy.types.Scene, "motion_avatar"): bpy.props.PointerProperty(type=settings.Settings),
    **{place: value for module in MODULES for place, value in getattr(module, "PROPERTIES", {}).items()},
}


def _leave_a_core() -> None:
    """On two cores, the libraries' threads would spin while they wait for the one that draws the window."""
    if (os.cpu_count() or 1) <= 2 and not bpy.app.background:
        for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
            os.environ.setdefault(variable, "1")


def register() -> None:
    _leave_a_core()
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    for (owner, name), value in PROPERTIES.items():
        setattr(owner, name, value)
    bpy.app.handlers.load_pre.append(operators.stop_job)
    layers.watch()
    open_data_folder()
    avatar.installed.refresh()


def unregister() -> None:
    operators.stop_job()
    layers.stop_watching()
    bpy.app.handlers.load_pre.remove(operators.stop_job)
    for owner, name in PROPERTIES:
        delattr(owner, name)
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
    readiness.forget()
