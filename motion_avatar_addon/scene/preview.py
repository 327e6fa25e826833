"""A character's action as a GIF. It renders with Cycles on the CPU, which needs no display or driver."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Object, Scene
from mathutils import Vector
from PIL import Image
from scipy.ndimage import gaussian_filter1d

from ..core.arrays import Floats
from ..core.errors import MotionAvatarError
from ..core.files import replacing
from ..core.stance import Stance
from ..retarget.puppet import rest_stance
from ..runtime.progress import Progress
from .meshes import as_png, textured_material
from .objects import changed, frame_rate, meshes_of
from .targets import read_target

SIZE = 400  # pixels
FRAME_MILLISECONDS = 80
MOST_FRAMES = 150
VIEW = np.array([0.85, -2.25, 0.7])  # from the character to the camera, in its sizes
ANIMAL_VIEW = np.array([2.0, -1.35, 0.75])
TILES = 128  # across the floor
FLOOR_COLOURS = np.array([(214, 218, 224), (198, 203, 211)], np.uint8)


def check_preview(path: Path) -> None:
    if path.suffix.lower() != ".gif":
        raise MotionAvatarError(f"Cannot write the preview {path.name}: the name has to end in .gif.")


def render_preview(armature: Object, path: Path, progress: Progress) -> None:
    check_preview(path)
    action = armature.animation_data and armature.animation_data.action
    first, last = action.frame_range if action else (1, 1)
    stride = max(frame_rate() * FRAME_MILLISECONDS / 1000, (last - first) / MOST_FRAMES)
    with replacing(path) as scratch:
        frames = np.arange(first, last + 1e-6, stride)
        pictures = render_frames(armature, frames.tolist(), SIZE, progress)
        sample = np.concatenate([np.asarray(picture) for picture in pictures[:: len(pictures) // 8 + 1]])
        palette = Image.fromarray(sample).quantize(255, Image.Quantize.MEDIANCUT, kmeans=1)
        head, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures)
        head.save(
            scratch, save_all=True, append_images=rest, duration=round(1000 * stride / frame_rate()), loop=0
        )


def render_frames(
    armature: Object, frames: list[float], size: int, progress: Progress, view: Floats | None = None
) -> list[Image.Image]:
    """Square pictures from a camera that follows the character over a chequered floor."""
    target, meshes = read_target(armature), meshes_of(armature)
    stance = rest_stance(target.skeleton, target.vertices, target.mapped)
    follow = [target.skeleton.names[target.mapped.bones[name]] for name in ("Hips", "Head")]
    width, length, tall = np.ptp(
        stance.to_local(np.concatenate([target.vertices, target.skeleton.heads])), axis=0
    )
    height, upright = float(max(tall, 0.9 * length, 0.7 * width)), target.mapped.body_plan == "biped"
    if view is None:
        view = VIEW if upright else ANIMAL_VIEW
    pictures: list[Image.Image] = []
    with _studio([armature, *meshes], stance, height, size) as scene, tempfile.TemporaryDirectory() as folder:
        layer, path = scene.view_layers[0], []
        for frame in frames:
            scene.frame_set(int(frame // 1), subframe=frame % 1)
            posed = armature.evaluated_get(layer.depsgraph)
            path.append([posed.matrix_world @ posed.pose.bones[name].head for name in follow])
        lag = 0.15 * frame_rate() / np.diff(frames).max(initial=1)
        hips, head = gaussian_filter1d(np.array(path), lag, axis=0, mode="nearest").swapaxes(0, 1)
        aims = hips + (0 if upright else 0.25) * (head - hips)
        aloft = hips[:, 2] - target.skeleton.head(follow[0])[2] - 0.25 * height
        aims[:, 2] = stance.position[2] + max(0.56 * tall, 0.3 * height) + aloft.clip(0)
        offset = stance.rotation @ view * height
        scene.camera.rotation_euler = Vector(offset).to_track_quat("Z", "Y").to_euler()
        scene.render.filepath = str(Path(folder) / "frame.bmp")
        for frame, aim in zip(frames, aims, strict=True):
            progress(len(pictures) / len(frames), "Rendering the preview")
            scene.camera.location = aim + offset
            scene.frame_set(int(frame // 1), subframe=frame % 1)
            with _silence(), bpy.context.temp_override(scene=scene, view_layer=layer):
                bpy.ops.render.render(write_still=True)
            with Image.open(scene.render.filepath) as picture:
                pictures.append(picture.convert("RGB"))
    return pictures


@contextmanager
def _studio(objects: list[Object], stance: Stance, height: float, size: int) -> Iterator[Scene]:
    kinds = ("objects", "meshes", "materials", "images", "cameras", "lights", "worlds", "scenes")
    before = {block for kind in kinds for block in getattr(bpy.data, kind)}
    try:
        scene = bpy.data.scenes.new("Preview")
        scene.render.engine = "CYCLES"
        scene.render.resolution_x = scene.render.resolution_y = size
        scene.render.image_settings.file_format = "BMP"
        scene.render.use_persistent_data, scene.render.dither_intensity = True, 0
        scene.cycles.samples, scene.cycles.max_bounces, scene.cycles.use_denoising = 4, 0, False
        scene.cycles.filter_width = 1.2
        scene.view_settings.view_transform = "Standard"
        scene.world = bpy.data.worlds.new("Preview")
        scene.world.color, scene.world.cycles.sampling_method = (0.6, 0.62, 0.66), "NONE"

        scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
        scene.camera.data.lens = 68
        scene.camera.data.clip_start, scene.camera.data.clip_end = height / 10, height * 500
        for obj in (*objects, scene.camera, _floor(stance, height), _sun(stance)):
            scene.collection.objects.link(obj)
        scene.view_layers[0].update()
        # One hard sun and a sky that nothing blocks leave no noise in four samples.
        with ExitStack() as stack:
            for obj in (obj for obj in scene.objects if obj.type == "MESH"):
                stack.enter_context(changed(obj, visible_diffuse=False))
                for socket in _specular_sockets(obj):
                    stack.enter_context(changed(socket, default_value=0))
            yield scene
    finally:
        bpy.data.batch_remove({block for kind in kinds for block in getattr(bpy.data, kind)} - before)
        bpy.context.scene.frame_set(bpy.context.scene.frame_current)


def _specular_sockets(obj: Object) -> list[bpy.types.NodeSocket]:
    trees = [
        slot.material.node_tree for slot in obj.material_slots if slot.material and slot.material.node_tree
    ]
    return [
        node.inputs["Specular IOR Level"]
        for tree in trees
        for node in tree.nodes
        if node.type == "BSDF_PRINCIPLED"
    ]


def _floor(stance: Stance, height: float) -> Object:
    data = bpy.data.meshes.new("Floor")
    square = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * 100.0 * height
    data.from_pydata(square + stance.position, [], [(0, 1, 2, 3)])
    repeats = 200 / 0.35 / TILES
    data.uv_layers.new().uv.foreach_set("vector", (np.array([0, 0, 1, 0, 1, 1, 0, 1]) * repeats).tolist())
    squares = np.indices((TILES, TILES)).sum(0) % 2
    material = textured_material("Floor", as_png(FLOOR_COLOURS[squares]))
    material.node_tree.nodes.active.interpolation = "Closest"
    data.materials.append(material)
    return bpy.data.objects.new("Floor", data)


def _sun(stance: Stance) -> Object:
    light = bpy.data.lights.new("Sun", "SUN")
    light.energy, light.angle = 2.0, 0
    sun = bpy.data.objects.new("Sun", light)
    sun.rotation_euler = Vector(stance.rotation @ (-0.45, -1, 1.0)).to_track_quat("Z", "Y").to_euler()
    return sun


@contextmanager
def _silence() -> Iterator[None]:
    """The renderer prints dozens of lines a frame, from C."""
    kept = os.dup(1)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 1)
        yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)
