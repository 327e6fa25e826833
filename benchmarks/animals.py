"""A contact sheet of the built-in animals, and how long each took to build.

.venv/bin/python -m benchmarks.animals OUT.jpg [species | variants | NAME ...] [--seed N] [--size PIXELS]
"""

import argparse
import tempfile
import time
from pathlib import Path

import bpy
import numpy as np
from mathutils import Vector
from PIL import Image, ImageDraw

from motion_avatar_addon.avatar.animal.builder import build_animal
from motion_avatar_addon.avatar.animal.tables import VARIANTS, row_of
from motion_avatar_addon.avatar.animal.variety import SPECIES
from motion_avatar_addon.core.plan import Plan
from motion_avatar_addon.scene.files import start_empty
from motion_avatar_addon.scene.meshes import write_mesh

BACKGROUND = "#cdd7de"
# Degrees round from the front, and up. Spread wings only show from above.
STANDING, FLYING, UPRIGHT, CRAWLING = (50, 13), (52, 40), (28, 8), (42, 26)


def studio(size):
    start_empty()
    scene = bpy.context.scene
    scene.render.engine, scene.render.film_transparent = "BLENDER_WORKBENCH", True
    scene.render.resolution_x = scene.render.resolution_y = 2 * size
    scene.view_settings.view_transform, scene.view_settings.exposure = "Standard", 0.9
    scene.display.render_aa, scene.display.shading.color_type = "OFF", "TEXTURE"
    scene.display.shading.show_specular_highlight = False
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.camera.data.type = "ORTHO"
    return scene


def view_of(plan, mesh):
    wide, long, tall = np.ptp(mesh.vertices, axis=0)
    if plan.body_plan == "biped" or plan.species in ("penguin", "bat"):
        return UPRIGHT
    if plan.body_plan in ("bird", "winged_quadruped") and wide > 1.2 * tall:
        return FLYING
    return CRAWLING if tall < 0.2 * long or plan.body_plan in ("hexapod", "octopod") else STANDING


def portrait(scene, mesh, view, size):
    obj = write_mesh(mesh, "Animal", np.zeros(3))
    around, up = np.radians(view)
    towards = Vector((np.sin(around) * np.cos(up), -np.cos(around) * np.cos(up), np.sin(up)))
    turn = towards.to_track_quat("Z", "Y")
    axes = np.array(turn.to_matrix())
    seen = mesh.vertices @ axes
    reach, camera = np.ptp(seen, axis=0), scene.camera
    camera.location = axes @ (seen.min(0) + reach / 2 + (0, -0.03 * reach[:2].max(), 2 * reach.max()))
    camera.rotation_euler, camera.data.ortho_scale = turn.to_euler(), 1.14 * reach[:2].max()
    camera.data.clip_start, camera.data.clip_end = reach.max(), 3 * reach.max()
    with tempfile.TemporaryDirectory() as folder:
        scene.render.filepath = str(Path(folder) / "animal.png")
        bpy.ops.render.render(write_still=True)
        with Image.open(scene.render.filepath) as picture:
            tile = Image.alpha_composite(Image.new("RGBA", picture.size, BACKGROUND), picture)
    bpy.data.objects.remove(obj)
    return tile.convert("RGB").resize((size, size), Image.LANCZOS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("names", nargs="*", default=["species"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--size", type=int, default=240)
    options = parser.parse_args()
    groups = {"species": SPECIES, "variants": VARIANTS}
    names = [name for word in options.names for name in groups.get(word, [word])]
    size, columns = options.size, int(np.ceil(len(names) ** 0.5))
    sheet = Image.new("RGB", (size * columns, size * -(-len(names) // columns)), BACKGROUND)
    scene, seconds = studio(size), []
    for index, name in enumerate(names):
        plan = Plan(row_of(name)["species"], name)
        start = np.array([time.perf_counter(), time.process_time()])
        mesh = build_animal(plan, options.seed)
        seconds.append((time.perf_counter(), time.process_time()) - start)
        tile = portrait(scene, mesh, view_of(plan, mesh), size)
        ImageDraw.Draw(tile).text((size / 2, size - 2), name, "#28323a", anchor="md", font_size=size / 17)
        sheet.paste(tile, (index % columns * size, index // columns * size))
    sheet.save(options.path, quality=82, optimize=True)
    for clock, times in zip(("Wall", "CPU"), np.transpose(seconds), strict=True):
        print(
            f"{clock}: median {np.median(times):.2f} s, at most {times.max():.2f} s ({names[times.argmax()]})"
        )


if __name__ == "__main__":
    main()
