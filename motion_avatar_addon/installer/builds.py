"""Which wheels this computer needs. `install.py` uses it too, so it runs on Python 3.9."""

from __future__ import annotations

import json
import platform
import sys
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import MotionAvatarError
from ..runtime import hardware

LOCK = Path(__file__).with_name("lock")


@dataclass(frozen=True)
class Build:
    """One build of torch. The sizes are in megabytes, and include all the other libraries."""

    name: str
    torch: str  # its version; one with a "+" is on PyTorch's own index
    download: int
    unpacked: int
    cards: tuple[float, float] | None = None  # the compute capabilities that it has kernels for
    cuda: float = 0  # the version that the driver has to reach
    with_cuda: bool = False  # NVIDIA's libraries are wheels of their own

    @property
    def title(self) -> str:
        return "NVIDIA" if self.cards else "Apple silicon" if self.name == "mps" else "CPU"

    @property
    def pins(self) -> list[str]:
        """Without "===", pip would take any build of that version."""
        return [f"torch==={self.torch}", *(locked("cuda") if self.with_cuda else ())]

    def suits(self, card: hardware.Card | None) -> bool:
        if self.cards is None:
            return True
        return (
            card is not None and card.cuda >= self.cuda and self.cards[0] <= card.capability <= self.cards[1]
        )


def builds(system: str | None = None) -> list[Build]:
    """All of a system's, best first."""
    table = json.loads(Path(__file__).with_name("builds.json").read_text(encoding="utf-8"))
    return [Build(name, **row) for name, row in table.get(system or sys.platform, {}).items()]


def choose_builds(use_gpu: bool = True) -> list[Build]:
    """The best for this computer, then the package index's own, for networks that shut PyTorch's out."""
    offered = builds()
    if not offered or (sys.platform, platform.machine()) == ("darwin", "x86_64"):
        raise MotionAvatarError(
            "There is no torch for this computer: Motion Avatar needs Windows, Linux, or a Mac with Apple "
            "silicon and Blender's build for it."
        )
    card = hardware.nvidia_card() if use_gpu else None
    best = next(build for build in offered if build.suits(card))
    plain = next(build for build in offered if "+" not in build.torch)
    return [best] if best is plain else [best, plain]


def locked(name: str) -> list[str]:
    lines = (LOCK / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def common_pins(numpy: str) -> list[str]:
    """All but torch, to go with this version of numpy. Blender 4.2 and 4.3 come with 1.24."""
    old = tuple(int(part) for part in numpy.split(".")[:3] if part.isdigit()) < (1, 26, 4)
    pins = locked("common") + (locked("old-numpy") if old else [])
    return list({name_of(pin): pin for pin in pins}.values())


def name_of(pin: str) -> str:
    return pin.partition("=")[0]
