"""Set up Motion Avatar. It needs only Python's standard library.

python3 install.py          build the extension and install it, with its libraries and models, into Blender
python3 install.py demo     build .venv, fetch the models, and write an animated FBX and a GIF to out/
python3 install.py test     build .venv, fetch the models, and run the tests
python3 install.py setup    build .venv and fetch the models
python3 install.py zip      build the extension zip in dist/
"""

from __future__ import annotations

import argparse
import hashlib
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from motion_avatar_addon.core.errors import MotionAvatarError
from motion_avatar_addon.installer.builds import LOCK, choose_builds
from motion_avatar_addon.installer.wheels import Wheels

ROOT = Path(__file__).resolve().parent
REQUIREMENTS = ROOT / "requirements"
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHONS = ("3.11", "3.13")  # those that bpy is built for
DEMO = "an old woman in a red coat walks forward, then waves"
PIP_INSTALL = (
    "-m",
    "pip",
    "install",
    "--disable-pip-version-check",
    "--only-binary",
    ":all:",
    "--no-compile",
)


def run(*command: str | Path, capture: bool = False) -> str:
    result = subprocess.run(
        [str(part) for part in command], cwd=ROOT, stdout=subprocess.PIPE if capture else None
    )
    output = result.stdout.decode(errors="replace") if capture else ""
    if result.returncode:
        sys.exit(f"{output}{Path(command[0]).name} stopped with status {result.returncode}; see above.")
    return output


def say(message: str) -> None:
    print(f"== {message}", flush=True)


def fingerprint(salt: str, *files: Path) -> str:
    return hashlib.sha256(salt.encode() + b"".join(file.read_bytes() for file in files)).hexdigest()


def find_python() -> list[str]:
    candidates = [[sys.executable], *([f"python{v}"] for v in PYTHONS), *(["py", f"-{v}"] for v in PYTHONS)]
    for command in candidates:
        if shutil.which(command[0]):
            version = subprocess.run([*command, "--version"], capture_output=True, text=True).stdout
            if version.startswith(tuple(f"Python {v}." for v in PYTHONS)):
                return command
    sys.exit("Blender's Python module needs Python 3.11 or 3.13: install one and run this again.")


def set_up_venv() -> None:
    stamp = VENV / "installed.txt"
    pins = (ROOT / "pyproject.toml", *sorted(REQUIREMENTS.glob("*.txt")), LOCK / "common.txt")
    if not stamp.exists() or stamp.read_text() != fingerprint(str(ROOT), *pins):
        say("Building .venv")
        run(*find_python(), "-m", "venv", VENV)
        install_packages(PROGRAMS / "python")
        stamp.write_text(fingerprint(str(ROOT), *pins))
    say("Checking the models")
    run(PROGRAMS / "motion-avatar", "setup")


def install_packages(python: Path) -> None:
    wheels = Wheels(VENV / "wheels", python=str(python))
    try:
        choices = choose_builds()
        say(f"Downloading torch for {choices[0].title}")
        torch = wheels.find(wheels.download_torch(choices).pins[0])
    except MotionAvatarError as error:
        sys.exit(str(error))
    files = [f"--requirement={REQUIREMENTS / name}.txt" for name in ("addon", "command", "test")]
    run(python, *PIP_INSTALL, "--constraint", LOCK / "common.txt", str(torch), *files)
    run(python, *PIP_INSTALL, "--no-deps", "--editable", ".", "--requirement", REQUIREMENTS / "data.txt")
    shutil.rmtree(wheels.folder)


def build_zip(folder: Path) -> Path:
    manifest, package = ROOT / "blender_manifest.toml", ROOT / "motion_avatar_addon"
    version = re.findall(r'^version = "(.+)"', manifest.read_text(encoding="utf-8"), re.MULTILINE)[0]
    members = {
        file: file.relative_to(ROOT) for file in (manifest, ROOT / "LICENSE", *(ROOT / "models").rglob("*"))
    }
    members.update({file: file.relative_to(package) for file in package.rglob("*")})
    path = folder / f"motion_avatar-{version}.zip"
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file, name in sorted(members.items()):
            if (
                file.is_file()
                and name.parts[0] not in ("training", "commands", "cli.py")
                and "__pycache__" not in name.parts
            ):
                packing = zipfile.ZIP_STORED if file.suffix == ".safetensors" else None  # they hardly shrink
                archive.write(file, name.as_posix(), packing)
    return path


def find_blender(given: str | None) -> Path:
    """The one that was given or is on the PATH, or else the newest in the usual folders."""
    if given:
        path = Path(shutil.which(given) or given).expanduser().absolute()
        inside = (path / "Contents/MacOS/Blender", path / "blender.exe", path / "blender")
        return next((file for file in (path, *inside) if file.is_file()), None) or sys.exit(
            f"There is no Blender at {given}."
        )
    if found := shutil.which("blender"):
        return Path(found)
    places = {
        os.environ.get("PROGRAMFILES", "C:/Program Files"): "Blender Foundation/Blender*/blender.exe",
        os.environ.get(
            "PROGRAMFILES(X86)", "C:/Program Files (x86)"
        ): "Steam/steamapps/common/Blender/blender.exe",
        "/Applications": "Blender*.app/Contents/MacOS/Blender",
        "/opt": "blender*/blender",
        str(Path.home()): "blender*/blender",
    }
    files = sorted(file for folder, pattern in places.items() for file in Path(folder).glob(pattern))
    return files[-1] if files else sys.exit("No Blender was found: name it with --blender PATH.")


def install_extension(blender: Path) -> None:
    """The last step presses the add-on's own Set Up button."""
    version = re.search(r"Blender (\d+)\.(\d+)", run(blender, "--version", capture=True))
    if version is None or tuple(map(int, version.groups())) < (4, 2):
        sys.exit(f"{blender} is older than Blender 4.2: name a newer one with --blender PATH.")
    say(f"Installing the extension into {blender}")
    archive = build_zip(ROOT / "dist")
    run(blender, "--command", "extension", "install-file", "--repo", "user_default", "--enable", archive)
    say("Setting it up")
    script = "import bpy; bpy.ops.motion_avatar.set_up()"
    run(blender, "--background", "--online-mode", "--python-exit-code", "1", "--python-expr", script)
    say("Done. Start Blender, press N in the 3D view, and open the Motion Avatar tab.")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("task", nargs="?", choices=("demo", "test", "setup", "zip"))
    parser.add_argument("--blender", metavar="PATH", help="the Blender to install into")
    options = parser.parse_args()
    if options.task is None:
        install_extension(find_blender(options.blender))
    elif options.task == "zip":
        print(build_zip(ROOT / "dist"))
    else:
        set_up_venv()
    if options.task == "demo":
        say(DEMO)
        (ROOT / "out").mkdir(exist_ok=True)
        run(
            PROGRAMS / "motion-avatar",
            "create",
            DEMO,
            "--output",
            "out/demo.fbx",
            "--preview",
            "out/demo.gif",
        )
    elif options.task == "test":
        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # the files run side by side
        os.environ["PYTHONHASHSEED"] = "0"  # or the workers would list a set's cases in different orders
        run(
            PROGRAMS / "python",
            "-m",
            "pytest",
            "-q",
            "--numprocesses",
            "logical",
            "--maxprocesses",
            "4",
            "--dist",
            "loadfile",
        )


if __name__ == "__main__":
    main()
