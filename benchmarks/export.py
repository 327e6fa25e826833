"""Our export beside Blender's own exporters with their default settings, in CPU seconds.

python -m benchmarks.export
"""

import io
import statistics
import tempfile
import time
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import bpy

from motion_avatar_addon import api
from motion_avatar_addon.scene.files import start_empty
from motion_avatar_addon.scene.objects import set_frame_rate

CASES = ((20_000, 5), (20_000, 50), (200_000, 5))  # triangles and seconds
RUNS = 3


def seconds(export):
    times = []
    for _ in range(RUNS):
        start = time.process_time()
        with redirect_stdout(io.StringIO()):
            export()
        times.append(time.process_time() - start)
    return statistics.median(times)


def main():
    print("| Triangles | Frames | FBX | Blender's | GLB | Blender's | BVH |\n|" + " --- |" * 7)
    for triangles, length in CASES:
        start_empty()
        set_frame_rate(30)
        armature = api.create("a red fox trots", seconds=length, triangles=triangles)
        [mesh] = armature.children
        with tempfile.TemporaryDirectory() as folder:
            fbx, glb, bvh = (str(Path(folder, f"fox.{suffix}")) for suffix in ("fbx", "glb", "bvh"))
            exports = (
                partial(api.export, armature, fbx),
                partial(bpy.ops.export_scene.fbx, filepath=fbx),
                partial(api.export, armature, glb),
                partial(bpy.ops.export_scene.gltf, filepath=glb),
                partial(api.export, armature, bvh),
            )
            times = " | ".join(f"{seconds(export):.2f} s" for export in exports)
        print(
            f"| {len(mesh.data.loop_triangles):,} | {bpy.context.scene.frame_end:,} | {times} |", flush=True
        )


if __name__ == "__main__":
    main()
