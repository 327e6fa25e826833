"""What is known of the GPU without torch: Set Up asks before torch is there, and the sidebar never waits."""

from __future__ import annotations

import ctypes
import sys
from dataclasses import dataclass
from functools import cache

_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76  # CUdevice_attribute


@dataclass(frozen=True)
class Card:
    name: str
    capability: float  # such as 8.6
    cuda: float  # the newest version that its driver runs


@dataclass(frozen=True)
class DeviceReport:
    name: str
    passed_over: str = ""  # why that is not a GPU


in_use: DeviceReport | None = None  # once torch has chosen


@cache
def nvidia_card() -> Card | None:
    """The first one, as its driver describes it."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    card, version, major, minor = (ctypes.c_int() for _ in range(4))
    name = ctypes.create_string_buffer(256)
    if driver.cuInit(0) or driver.cuDeviceGet(ctypes.byref(card), 0):
        return None
    driver.cuDriverGetVersion(ctypes.byref(version))
    driver.cuDeviceGetName(name, len(name), card)
    driver.cuDeviceGetAttribute(ctypes.byref(major), _CAPABILITY_MAJOR, card)
    driver.cuDeviceGetAttribute(ctypes.byref(minor), _CAPABILITY_MINOR, card)
    cuda = version.value // 1000 + version.value % 1000 / 100
    return Card(name.value.decode(errors="replace"), major.value + minor.value / 10, cuda)
