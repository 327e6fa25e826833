"""What an artist does, inside Blender's window. Each session is a generator that yields to the event loop."""

import os
import signal
import subprocess
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path

import addon_utils
import bpy
import numpy as np

STARTED = time.monotonic()
ADDON = "bl_ext.user_default.motion_avatar"
SESSION, PICTURES, STRICT = sys.argv[sys.argv.index("--") + 1 :]
TARGETS = {"enable": 0.2, "cancel": 2, "pause": 0.1}  # seconds
FOX, WOMAN = "a red fox trots, then jumps", "an old woman in a red coat walks forward, then waves"
LONG = "a man dances for 20 seconds, then runs for 20 seconds, then sits down"


def say(text):
    print(f"window: {text}", flush=True)


def timed(kind, text, times):
    """On shared cores the wall clock says little, and only a gross excess of CPU time is a fault."""
    say(f"{text}: {times[0]:.3f} s ({times[1]:.3f} s of CPU)")
    assert (times[0] if STRICT else times[1] / 20) <= TARGETS[kind], f"the target is {TARGETS[kind]} s"


def ours(name):
    return import_module(f"{ADDON}.{name}")


def status():
    return ours("ui.operators").status


def readiness():
    return ours("ui.readiness").readiness


def view():
    window = bpy.context.window_manager.windows[0]
    area = next(area for area in window.screen.areas if area.type == "VIEW_3D")
    region = next(region for region in area.regions if region.type == "UI")
    return {"window": window, "area": area, "region": region}


def press(operator, **properties):
    with bpy.context.temp_override(**view()):
        return operator("INVOKE_DEFAULT", True, **properties)


def until(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, (
            f"waited in vain; {status().job and status().job.label} {status().error}"
        )
        yield


def rest(seconds=0.5):
    end = time.monotonic() + seconds
    yield from until(lambda: time.monotonic() > end)


def settle():
    """Until the window has drawn all that it had to, and its panels have slid into place."""
    for _ in range(8):
        yield from rest(0.1)


def finish(seconds=600):
    """Returns the window's longest pause while the job computed, on both clocks."""
    job, longest, last = status().job, np.zeros(2), clocks()
    for _ in until(lambda: job.done, seconds):
        longest, last = np.maximum(longest, clocks() - last), clocks()
        yield
    yield from until(lambda: not status().busy)
    return longest


def clocks():
    return np.array([time.monotonic(), time.process_time()])


def generate(prompt):
    bpy.context.scene.motion_avatar.prompt = prompt
    assert press(bpy.ops.motion_avatar.generate) == {"RUNNING_MODAL"}


def halfway():
    yield from until(lambda: status().job.fraction > 0.25)
    assert status().busy, status().error


def cancel(text):
    began = clocks()
    press(bpy.ops.motion_avatar.cancel)
    assert not status().busy
    yield from until(lambda: status().job.done)
    timed("cancel", text, clocks() - began)
    yield from rest()


def contents():
    return [sorted(getattr(bpy.data, kind).keys()) for kind in ("objects", "meshes", "actions", "images")]


def rigs():
    return [obj for obj in bpy.data.objects if obj.type == "ARMATURE"]


def picture(name):
    """Blender's own screenshots are black on a virtual screen."""
    ours("ui.readiness").redraw()
    yield from settle()
    if PICTURES:
        subprocess.run(["/usr/bin/scrot", "--overwrite", f"{PICTURES}/{name}.png"], check=True)


def preferences_picture(name):
    """In the main window, where they have room."""
    area = view()["area"]
    bpy.context.preferences.active_section = "ADDONS"
    bpy.context.window_manager.addon_search = "Motion Avatar"
    [listed] = [module for module in addon_utils.modules() if module.__name__ == ADDON]
    addon_utils.module_bl_info(listed)["show_expanded"] = True
    area.type = "PREFERENCES"
    yield from picture(name)
    area.type = "VIEW_3D"
    yield from rest()


def enable(text):
    sys.path.append(str(Path.home() / "site"))  # it has a triton that aborts
    began = clocks()
    assert addon_utils.enable(ADDON, default_set=True)
    timed("enable", text, clocks() - began)
    assert not {"torch", "scipy", "PIL"} & set(sys.modules)
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    view()["area"].spaces.active.show_region_ui = True
    yield from until(lambda: view()["region"].active_panel_category != "UNSUPPORTED")
    view()["region"].active_panel_category = "Motion Avatar"
    press(bpy.ops.ed.undo_push)


def interrupted():
    """Set Up is refused offline, then cancelled, then killed."""
    yield from enable("enabling for the first time")
    assert not readiness().ready and not bpy.app.online_access
    yield from picture("offline")
    press(bpy.ops.motion_avatar.set_up)
    yield from finish()
    assert "Allow Online Access" in status().error
    status().error, bpy.context.preferences.system.use_online_access = "", True
    yield from picture("before-set-up")
    yield from preferences_picture("preferences-before")
    for stop in ("cancel", "kill"):
        count = len(wheels())
        press(bpy.ops.motion_avatar.set_up)
        yield from until(lambda count=count: len(wheels()) > count or not status().busy, 600)
        assert status().busy, status().error
        if stop == "cancel":
            yield from picture("setting-up")
            yield from cancel("cancelling Set Up")
    say("end of interrupted")
    os.kill(os.getpid(), signal.SIGKILL)


def wheels():
    return list(Path(readiness().folder).glob("libraries/*/*.whl"))


def set_up():
    yield from until(lambda: readiness().needs)
    assert readiness().needs.begun
    began, bpy.context.preferences.system.use_online_access = time.monotonic(), True
    press(bpy.ops.motion_avatar.set_up)
    yield from finish(1200)
    assert not status().error, status().error
    yield from until(lambda: readiness().ready, 30)
    say(f"Set Up, with torch for {readiness().build.title}: {time.monotonic() - began:.0f} s")
    assert not wheels() and not np.__file__.startswith(readiness().folder)
    assert sys.modules["torch"].__file__.startswith(readiness().folder)


def working():
    yield from enable("enabling")
    if not readiness().ready:
        yield from set_up()
    bpy.context.preferences.system.use_online_access = False
    empty = contents()

    generate(FOX)
    yield from finish()
    assert len(rigs()) == 1 and rigs()[0].animation_data.action, status().error
    say(f"{readiness().device}")
    with_fox = contents()
    press(bpy.ops.ed.undo)
    assert contents() == empty
    press(bpy.ops.ed.redo)
    assert contents() == with_fox

    generate(LONG)
    yield from halfway()
    yield from cancel("cancelling Generate")
    assert contents() == with_fox

    generate(WOMAN)  # undo in mid-job takes the fox away, and the woman still arrives
    yield from halfway()
    press(bpy.ops.ed.undo)
    yield from finish()
    assert len(rigs()) == 1 and "woman" in rigs()[0].name.lower(), status().error
    export()

    bpy.context.scene.motion_avatar.prompt = LONG  # the target is deleted in mid-job
    assert press(bpy.ops.motion_avatar.rig_and_animate) == {"RUNNING_MODAL"}
    bpy.data.batch_remove([*rigs()[0].children, *rigs()])
    deleted = contents()
    yield from finish()
    assert "no longer in the scene" in status().error and contents() == deleted

    other = str(Path.home() / "other.blend")
    bpy.ops.wm.save_as_mainfile(filepath=other, copy=True)
    saved = sorted(bpy.data.objects.keys())
    generate(LONG)
    yield from halfway()
    job = status().job
    bpy.ops.wm.open_mainfile(filepath=other, load_ui=False)
    yield from rest()
    assert job.done and not status().busy and sorted(bpy.data.objects.keys()) == saved

    generate(LONG)
    yield from halfway()
    say("end of working")  # and Blender quits in mid-job


def export():
    path, before = Path.home() / "çà.fbx", contents()
    path.unlink(missing_ok=True)
    with bpy.context.temp_override(**view()):
        assert bpy.ops.motion_avatar.export(filepath=str(path)) == {"FINISHED"}
    assert path.read_bytes().startswith(b"Kaydara FBX Binary") and contents() == before


def multiply():
    """Left to the system's BLAS, float32 products fall behind even a product that bypasses BLAS."""
    import torch

    def gigaflops(product):
        def seconds():
            began = time.process_time()
            product()
            return time.process_time() - began

        return 2 * len(square) ** 3 / 1e9 / min(seconds() for _ in range(5))

    square = torch.rand(768, 768)
    packed = square.to_mkldnn()
    plain, bypassing = (
        gigaflops(lambda: square @ square),
        gigaflops(lambda: torch.nn.functional.linear(packed, packed)),
    )
    say(f"float32 products: {plain:.0f} GFLOP/s a core; through oneDNN {bypassing:.0f}")
    assert plain > bypassing / 8


def returning():
    """The next day: a first FBX from a cold start, the doctor, and every panel drawn."""
    yield from enable("enabling, once set up")
    assert readiness().ready and readiness().device
    generate(FOX)
    yield from finish()
    export()
    say(f"from an open window to the first FBX: {time.monotonic() - STARTED:.1f} s")
    frame_character()
    yield from picture("sidebar")
    pauses = []
    for prompt in (WOMAN, LONG, FOX):
        yield from settle()  # drawing a new character in software is no part of the next job
        generate(prompt)
        pauses.append((yield from finish()))
    assert len(rigs()) == 4, status().error
    timed("pause", "longest pause while computing", np.max(pauses, axis=0))
    multiply()
    press(bpy.ops.motion_avatar.doctor)
    yield from finish()
    states = [state for _, state, _ in readiness().findings]
    assert "works" in states and "FAILS" not in states, readiness().findings
    yield from preferences_picture("preferences")
    panels = [cls for cls in ours("ui").CLASSES if getattr(cls, "bl_parent_id", "")]
    for index, panel in enumerate(panels):  # each one alone and open, under a name that Blender has not seen
        if index == 0:
            for each in reversed(panels):
                bpy.utils.unregister_class(each)
        name = panel.__name__.rpartition("_PT_")[2]
        alone = {"bl_idname": f"OPEN_PT_{name}", "bl_options": set(), "bl_parent_id": "MOTION_AVATAR_PT_main"}
        members = {key: value for key, value in vars(panel).items() if key != "bl_rna"}
        copy = type(f"OPEN_PT_{name}", panel.__bases__, members | alone)
        bpy.utils.register_class(copy)
        yield from picture(f"panel-{name}")
        bpy.utils.unregister_class(copy)
    for panel in panels:
        bpy.utils.register_class(panel)
    addon_utils.disable(ADDON, default_set=True)
    assert not any(path.startswith(readiness().folder) for path in sys.path)
    say("end of returning")


def frame_character():
    place = view()
    place["region"] = next(region for region in place["area"].regions if region.type == "WINDOW")
    bpy.context.scene.frame_set(12)
    with bpy.context.temp_override(**place):
        bpy.ops.view3d.view_selected()


def step():
    try:
        next(steps)
    except StopIteration:
        with bpy.context.temp_override(window=bpy.context.window_manager.windows[0]):
            bpy.ops.wm.quit_blender()
        return None
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
        os._exit(1)
    return 0.01


bpy.context.preferences.view.show_splash = False
steps = {"interrupted": interrupted, "working": working, "returning": returning}[SESSION]()
bpy.app.timers.register(step, first_interval=0.5, persistent=True)
