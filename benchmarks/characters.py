"""Time making and rigging characters, small and large, and find the pauses that a window would have.

    python -m benchmarks.characters [--largest 1280000]

Times are CPU seconds. A pause is the most that the work computes while another thread waits to run Python,
which is what Blender's window does. Reading and writing the scene are on the window's own thread.
"""

import argparse
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import bpy
import numpy as np

from benchmarks.skinning import subdivided
from motion_avatar_addon.avatar.animal.builder import build_animal
from motion_avatar_addon.core.plan import Plan
from motion_avatar_addon.runtime.progress import SILENT
from motion_avatar_addon.scene.generating import generate_avatar
from motion_avatar_addon.scene.meshes import write_mesh
from motion_avatar_addon.scene.rigging import rig_meshes
from motion_avatar_addon.scene.work import Request

PROMPTS = ("a sailor with a grey beard in a yellow coat", "a striped hyena")
FIRST = Request("a man", generator="built-in")
BUDGETS = ((20_000, 1024), (200_000, 4096))


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def watched(work):
    """What the work returns from a thread of its own, its longest pause, and where that ended."""
    longest, place = 0.0, ""
    with ThreadPoolExecutor(1) as pool:
        last, future = time.process_time(), pool.submit(work, SILENT)
        while not future.done():
            time.sleep(0.01)
            now = time.process_time()
            if now - last > longest:
                longest, place = now - last, _place()
            last = time.process_time()
    return future.result(), longest, place


def _place():
    for thread, frame in sys._current_frames().items():
        while frame and thread != threading.get_ident():
            if "motion_avatar_addon" in frame.f_code.co_filename:
                return f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}"
            frame = frame.f_back
    return ""


def report(title, begin, memory):
    if memory:
        tracemalloc.start()
    work, read = timed(begin)
    (write, pause, place), compute = timed(watched, work)
    peak = f"{tracemalloc.get_traced_memory()[1] / 1e6:,.0f}" if memory else ""
    tracemalloc.stop()
    written = timed(write)[1]
    print(
        f"| {title} | {read:.2f} | {compute:.2f} | {written:.2f} | {pause:.3f} {place} | {peak} |", flush=True
    )
    bpy.ops.wm.read_factory_settings(use_empty=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--largest", type=int, default=1_280_000, help="triangles to rig")
    parser.add_argument("--memory", action="store_true", help="also trace memory, which slows the work")
    parser.add_argument("--only", choices=("generate", "rig"))
    options = parser.parse_args()
    bpy.ops.wm.read_factory_settings(use_empty=True)
    print("| Job | Read | Compute | Write | Longest pause | Arrays at the peak, MB |\n" + "| --- " * 6 + "|")
    if options.only != "rig":
        import torch  # noqa: F401  # its import is the one pause that is allowed

        report("The first character, which loads the planner", lambda: generate_avatar(FIRST), False)
        for prompt in PROMPTS:
            for triangles, size in BUDGETS:
                request = Request(prompt, generator="built-in", triangles=triangles, texture_size=size)
                title = f"Generate {prompt}, {triangles:,} triangles, {size} px"
                report(title, lambda request=request: generate_avatar(request), options.memory)
    if options.only != "generate":
        mesh = build_animal(Plan("goat"), seed=7, texture_size=256)
        rig_meshes([write_mesh(mesh, "Goat", np.zeros(3))], None)(SILENT)
        while len(mesh.faces) <= options.largest:
            body = write_mesh(mesh, "Goat", np.zeros(3))
            bpy.context.view_layer.update()
            title = f"Rig {len(mesh.faces):,} triangles"
            report(title, lambda body=body: rig_meshes([body], None), options.memory)
            if 4 * len(mesh.faces) > options.largest:
                break
            mesh = subdivided(mesh)


if __name__ == "__main__":
    main()
