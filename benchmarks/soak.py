"""Many jobs in one process, each on a thread of its own as the sidebar runs them. Memory has to stay flat.

.venv/bin/python -m benchmarks.soak [JOBS]
"""

import gc
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import bpy
import numpy as np
import psutil

from motion_avatar_addon import api
from motion_avatar_addon.runtime.jobs import Job
from motion_avatar_addon.scene import generating, operations, record, revising, rigging
from motion_avatar_addon.scene.work import Request

SPECIES = ("a woman", "a fox", "an owl", "a knight", "a horse")
MOST_GROWTH = 0.25  # megabytes a job, over the second half


@dataclass(frozen=True)
class Reading:
    megabytes: float
    threads: int
    blocks: int  # Blender's data-blocks


def request(prompt, seed):
    return Request(prompt, seed, seconds=2, triangles=3000, texture_size=256, generator="built-in")


def run(work):
    return Job(work).result()()


def create(who, seed):
    asked = request(f"{who} walks", seed)
    run(record.remembered(operations.create(asked), asked))


def revise(who, seed):
    run(revising.revise(bpy.context.object, "make it faster"))


def export(who, seed):
    with tempfile.TemporaryDirectory() as folder:
        api.export(bpy.context.object, Path(folder, "soak.glb" if seed % 2 else "soak.fbx"))


def cancel(who, seed):
    job = Job(operations.create(request(f"{who} jumps", seed)))
    while job.fraction < seed % 10 / 10 and not job.done:
        time.sleep(0.005)
    job.cancel()
    job.wait()


def refuse(who, seed):
    with suppress(api.MotionAvatarError):
        run(operations.create(request(" ", seed)))


def mesh(who, seed):
    run(generating.generate_avatar(request(who, seed)))


def rig(who, seed):
    run(rigging.rig_and_animate([bpy.context.object], request("jumps", seed)))


def clear():
    """The artist deletes the characters. Anything else that a job made stays, and is counted."""
    kinds = ("objects", "meshes", "armatures", "actions", "materials", "images")
    bpy.data.batch_remove([block for kind in kinds for block in getattr(bpy.data, kind)])


KINDS = (create, revise, export, cancel, refuse, mesh, rig)


def soak(jobs):
    readings = []
    for number, kind in zip(range(jobs), cycle(KINDS)):
        turn = number // len(KINDS)
        kind(SPECIES[turn % len(SPECIES)], turn)
        if kind is KINDS[-1]:
            clear()
        gc.collect()
        memory = psutil.Process().memory_info().rss / 1e6
        readings.append(Reading(memory, threading.active_count(), len(bpy.data.user_map())))
    return readings


def main():
    readings = soak(int(sys.argv[1]) if sys.argv[1:] else 200)
    memory = np.array([reading.megabytes for reading in readings])
    for start in range(0, len(memory), 25):
        print(f"from job {start + 1}: {np.median(memory[start : start + 25]):.0f} MB")
    later = memory[len(memory) // 2 :]
    growth = np.polyfit(np.arange(len(later)), later, 1)[0]
    print(f"growth over the second half: {growth:.2f} MB a job; {psutil.Process().num_threads()} threads")
    sys.exit(int(growth > MOST_GROWTH))


if __name__ == "__main__":
    main()
