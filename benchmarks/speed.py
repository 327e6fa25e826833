"""Time and memory from a prompt to an FBX, through the API, the sidebar's operator and the command line.

.venv/bin/python -m benchmarks.speed
"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import bpy

import motion_avatar_addon
from motion_avatar_addon import api
from motion_avatar_addon.scene.files import start_empty

PROMPTS = {
    "one step": "a farmer jumps",
    "two steps": "an old woman in a red coat walks forward, then waves",
    "an animal, two steps": "a red fox trots, then jumps",
    "20 s of one step": "a ninja runs for 20 seconds",
    "six steps": "a tall guard in black boots walks, turns left, crouches, stands up, kicks and then bows",
}
RUNS = 5


def through_api(prompt, seed, path):
    api.export(api.create(prompt, seed), path)


def through_sidebar(prompt, seed, path):
    settings = bpy.context.scene.motion_avatar
    settings.prompt, settings.seed = prompt, seed
    bpy.ops.motion_avatar.generate()
    bpy.ops.motion_avatar.export(filepath=str(path))


def through_command(prompt, seed, path):
    command = [
        Path(sys.executable).with_name("motion-avatar"),
        "create",
        prompt,
        f"--seed={seed}",
        "-o",
        path,
    ]
    subprocess.run(command, check=True, capture_output=True)


def timed(route, prompt, seed, path):
    start_empty()
    start = time.perf_counter()
    route(prompt, seed, path)
    return time.perf_counter() - start


def main():
    motion_avatar_addon.register()
    lines = ["| prompt | API, warm | sidebar, warm | command line, cold |", "| --- | --- | --- | --- |"]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "a.fbx")
        timed(through_api, "a man waves", 0, path)
        timed(through_api, "a cat sits", 0, path)
        for name, prompt in PROMPTS.items():
            routes = ((through_api, RUNS), (through_sidebar, RUNS), (through_command, 1))
            times = [[timed(route, prompt, seed, path) for seed in range(runs)] for route, runs in routes]
            lines.append(
                f"| {name} | " + " | ".join(f"{statistics.median(own):.1f} s" for own in times) + " |"
            )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(*lines, f"Peak memory: {peak / 1e9:.2f} GB", sep="\n")
    motion_avatar_addon.unregister()


if __name__ == "__main__":
    main()
