"""A clean exit where Blender is the `bpy` module of another program.

Blender shuts down when that module is freed. With torch loaded, the classes of the glTF add-on and of this
package outlive the interpreter and hold on to it, so the process prints leak reports or hangs.
"""

import atexit
import sys

import addon_utils
import bpy

HOLDERS = ("io_scene_gltf2", "io_scene_fbx", __name__.partition(".")[0])


def release_bpy_at_exit() -> None:
    if not bpy.app.binary_path:
        atexit.register(_release)


def _release() -> None:
    addon_utils.disable_all()
    for name, module in list(sys.modules.items()):
        if name.startswith(HOLDERS):
            vars(module).pop("bpy", None)
