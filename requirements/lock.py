"""Write the locks that Set Up installs from, and check that they are wheels everywhere. It needs uv.

python -m requirements.lock          after a change to addon.txt or data.txt; other pins stay as they are
python -m requirements.lock check    resolve the locks for each system and each Blender
"""

import os
import subprocess
import sys
from itertools import product
from pathlib import Path

from motion_avatar_addon.installer.builds import LOCK, common_pins, locked, name_of

HERE = Path(__file__).parent
SYSTEMS = ("x86_64-pc-windows-msvc", "aarch64-apple-darwin", "x86_64-manylinux_2_28")
BLENDERS = {"4.2": ("3.11", "1.24.3"), "4.5": ("3.11", "1.26.4"), "5.2": ("3.13", "2.3.4")}  # Python, numpy
LEFT_OUT = ("numpy", "triton", "torch")  # Blender's own; it crashes the window; builds.json chooses it
HEADING = "# Written by requirements/lock.py.\n"


def lines(name: str) -> list[str]:
    return [line for line in (HERE / name).read_text().splitlines() if not line.startswith("#")]


def resolve(wanted: list[str], system: str, python: str, *options: str) -> set[str]:
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--quiet", "--only-binary", ":all:"]
    command += ["--no-header", "--no-annotate", "--python-platform", system, "--python-version", python]
    output = subprocess.check_output(
        [*command, *options],
        input="\n".join(wanted),
        text=True,
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"},
    )
    return {pin for pin in output.split() if name_of(pin) not in LEFT_OUT}


def write() -> None:
    direct = lines("addon.txt")
    named = {name_of(pin).replace("_", "-").lower() for pin in direct}
    kept = LOCK / "kept.txt"
    kept.write_text("\n".join(pin for pin in locked("common") + locked("cuda") if name_of(pin) not in named))
    try:
        found = [resolve(direct, system, "3.11", "--constraint", str(kept)) for system in SYSTEMS]
    finally:
        kept.unlink()
    everything = set[str]().union(*found, lines("data.txt"))
    cuda = {pin for pin in everything if pin.startswith(("nvidia-", "cuda-"))}
    for name, pins in (("common", everything - cuda), ("cuda", cuda)):
        (LOCK / f"{name}.txt").write_text(HEADING + "".join(f"{pin}\n" for pin in sorted(pins)))


def check() -> None:
    """Each pin has a wheel, and together they satisfy one another and Blender's numpy."""
    data, torch = lines("data.txt"), [pin for pin in lines("addon.txt") if name_of(pin) == "torch"]
    for system, (blender, (python, numpy)) in product(SYSTEMS, BLENDERS.items()):
        pins = common_pins(numpy) + (locked("cuda") if "linux" in system else [])
        found = resolve([*(set(pins) - set(data)), *torch, f"numpy=={numpy}"], system, python)
        found |= resolve(data, system, python, "--no-deps")
        if found != set(pins):
            sys.exit(f"The lock differs for Blender {blender} on {system}: {sorted(found ^ set(pins))}")
        print(f"Blender {blender} (Python {python}, numpy {numpy}) on {system}: {len(pins) + 1} wheels")


if __name__ == "__main__":
    check() if sys.argv[1:] == ["check"] else write()
