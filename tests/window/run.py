"""Install the zip into a real Blender, with an empty PATH and a non-ASCII home, and drive its window.

python3 -m tests.window.run HOME     on Linux, with a display; Set Up is left out if HOME has had it
"""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import install

SESSIONS = ("interrupted", "working", "returning")
TRITON = "import os; print('Traceback: triton was imported', flush=True); os.abort()"
FAULTS = re.compile(r"Traceback|Segmentation fault|unknown operator|property not found")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("--blender", default="blender")
    parser.add_argument("--pictures", type=Path, help="a folder for screenshots")
    parser.add_argument(
        "--strict", action="store_true", help="hold the times to their targets: needs idle cores"
    )
    parser.add_argument("--only", choices=SESSIONS, help="one of the sessions in drive.py")
    options = parser.parse_args()
    home, blender = options.home.absolute() / "Zoë 山田", shutil.which(options.blender)
    (home / "site" / "triton").mkdir(parents=True, exist_ok=True)
    (home / "site" / "triton" / "__init__.py").write_text(TRITON)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    environment |= {"HOME": str(home), "LANG": "C.UTF-8", "MOTION_AVATAR_HOME": ""}
    log = options.home / "blender.log"

    def start(*arguments, status=0):
        command = [blender, *map(str, arguments)]
        with log.open("wb") as file:
            code = subprocess.run(command, env=environment, stdout=file, stderr=file, timeout=2400).returncode
        output = log.read_text(encoding="utf-8", errors="replace")
        if code != status or FAULTS.search(output):
            sys.exit(f"{output}\n{' '.join(command)} failed, with status {code}.")
        print("".join(re.findall(r"^window: .*\n", output, re.MULTILINE)), end="", flush=True)
        return output

    def drive(session, status):
        script = Path(__file__).with_name("drive.py")
        asked = (session, options.pictures.absolute() if options.pictures else "", options.strict * "strict")
        output = start(
            "--factory-startup", "--enable-event-simulate", "--python", script, "--", *asked, status=status
        )
        if f"window: end of {session}" not in output:
            sys.exit(f"{output}\nBlender left before the end.")

    archive = install.build_zip(home)
    start("--command", "extension", "validate", archive)
    start("--command", "extension", "install-file", "--repo", "user_default", archive)
    environment["PATH"] = ""  # Blender's own installer needs one
    is_set_up = any(home.glob(".config/blender/*/extensions/.user/*/*/libraries/*/complete.txt"))
    for session in [options.only] if options.only else SESSIONS[is_set_up:]:
        drive(session, status=-signal.SIGKILL if session == "interrupted" else 0)


if __name__ == "__main__":
    main()
