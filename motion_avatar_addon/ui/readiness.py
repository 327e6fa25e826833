"""What is installed, looked up around each job so that drawing reads nothing from the disk."""

import os
from dataclasses import dataclass, field
from typing import TypeVar

import bpy

from ..core.errors import MotionAvatarError
from ..installer import libraries, steps
from ..installer.builds import Build
from ..runtime import hardware
from ..runtime.store import HOME_VARIABLE, catalog, data_folder, megabytes_in, shipped_models

ADDON = __name__.rpartition(".ui.")[0]
EXTENSION = ADDON.startswith("bl_ext.")  # or else a script has imported us, beside its own libraries
_GIVEN_HOME = os.environ.get(HOME_VARIABLE, "")

Value = TypeVar("Value")


@dataclass(frozen=True)
class Row:
    title: str
    megabytes: float
    licence: str
    state: str
    option: str = ""


@dataclass
class Readiness:
    ready: bool = False
    has_libraries: bool = False
    build: Build | None = None
    folder: str = ""
    rows: list[Row] = field(default_factory=list)
    needs: steps.Needs | None = None
    obstacle: str = ""  # to Set Up
    remembered: hardware.DeviceReport | None = None
    findings: list[tuple[str, str, str]] = field(default_factory=list)  # the doctor's: name, state, detail

    @property
    def device(self) -> hardware.DeviceReport | None:
        return hardware.in_use or self.remembered

    def refresh(self) -> None:
        self.build, self.folder = libraries.installed(), str(data_folder())
        self.has_libraries = self.build is not None or (not EXTENSION and libraries.importable())
        self.ready = self.has_libraries and steps.models_ready()
        self.remembered, self.rows = steps.remembered_device(), _rows()
        if not self.ready and not bpy.app.timers.is_registered(_measure):
            bpy.app.timers.register(_measure, persistent=True)  # enabling does not wait for the driver

    def forget(self) -> None:
        if bpy.app.timers.is_registered(_measure):
            bpy.app.timers.unregister(_measure)
        libraries.deactivate()
        if EXTENSION:
            steps.remember_device()
            os.environ[HOME_VARIABLE] = _GIVEN_HOME


readiness = Readiness()


def preference(name: str, default: Value) -> Value:
    """A script can register the add-on without enabling it, and then it has no preferences."""
    addon = bpy.context.preferences.addons.get(ADDON)
    return getattr(addon.preferences, name) if addon and addon.preferences else default


def open_data_folder() -> None:
    """Use the chosen folder's libraries and models. The default one outlives upgrades of the add-on."""
    if EXTENSION:
        chosen = os.path.expanduser(bpy.path.abspath(preference("folder", "")))  # noqa: PTH111
        os.environ[HOME_VARIABLE] = chosen or _GIVEN_HOME or bpy.utils.extension_path_user(ADDON)
        libraries.activate()
    readiness.refresh()


def require_libraries() -> None:
    if not readiness.has_libraries:
        raise MotionAvatarError("Motion Avatar is not set up yet: press Set Up in its tab of the sidebar.")


def redraw() -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                if (area.type, region.type) in (("VIEW_3D", "UI"), ("PREFERENCES", "WINDOW")):
                    region.tag_redraw()


def _measure() -> None:
    try:
        readiness.needs = steps.needs(not readiness.has_libraries, preference("use_gpu", True))
        readiness.obstacle = ""
    except MotionAvatarError as error:
        readiness.needs, readiness.obstacle = None, str(error)
    redraw()


def _rows() -> list[Row]:
    rows = [
        Row(f"Our {folder.name.replace('-', ' ')}", megabytes_in(folder), "GPL-3.0", "Built in")
        for folder in sorted(shipped_models().iterdir())
        if (folder / "README.md").is_file()
    ]
    for model in catalog().values():
        done = 1 - model.megabytes_left / model.megabytes
        state = "Installed" if model.present else f"{done:.0%} downloaded" if done > 0 else "Not installed"
        rows.append(Row(model.title, model.megabytes, model.licence, state, model.option))
    return rows
