"""The two steps of the picture path: get a cut-out, and make a mesh of it. Models load on first use."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...core.arrays import UP, Floats
from ...core.errors import MotionAvatarError
from ...core.limits import TEXTURE_SIZE, TRIANGLES
from ...core.mesh import Mesh
from ...core.plan import Plan
from ...core.rotations import from_rotvec
from ...runtime.memory import is_out_of_memory, reporting, run_large
from ...runtime.progress import SILENT, Progress
from ...runtime.store import hub_model
from ..finishing import finish
from ..finishing.finish import without_floaters
from .models import DRAWING
from .pictures import Pixels, faults, framed, has_subject, is_blank, is_cut_out, read_picture, without_specks
from .prompt import VIEWS, picture_prompt
from .standing import levelled, life_sized, squared_up

if TYPE_CHECKING:
    from .network import TripoSR
    from .triplane import Triplane

# Of a mesh and its body plan if that is known: the body plan, and its heading in radians left of -Y.
Recognise = Callable[[Mesh, str | None], tuple[str, float]]

ATTEMPTS = 4
FROM_TRIPOSR = np.array([[0.0, 1, 0], [-1, 0, 0], [0, 0, 1]])  # the pictured side then faces -Y


@dataclass(frozen=True)
class CutOut:
    pixels: Pixels  # RGBA
    warnings: tuple[str, ...] = ()


_last_drawn: dict[tuple[str, int], CutOut] = {}  # so that the picture which was previewed is not drawn twice


def drawn_cut_out(plan: Plan, seed: int, progress: Progress = SILENT) -> CutOut:
    """SDXL's picture of the character, drawn again until it is whole and in one piece."""
    prompt, size = picture_prompt(plan), VIEWS[plan.body_plan].size
    if (prompt, seed) in _last_drawn:
        return _last_drawn[prompt, seed]
    for name in (*DRAWING, "background-remover"):
        hub_model(name)
    problems = ["is missing from the picture"]
    for attempt in np.random.default_rng(seed % 2**64).integers(2**63, size=ATTEMPTS).tolist():
        rgb = drawn(prompt, size, attempt, progress.part(0, 0.8))
        if is_blank(rgb) or not has_subject(rgba := cut_out(rgb, progress.part(0.8, 1))):
            continue
        if not (problems := faults(rgba)):
            _last_drawn.clear()
            return _last_drawn.setdefault((prompt, seed), CutOut(rgba))
    raise MotionAvatarError(
        f"After {ATTEMPTS} drawings the subject still {problems[0]}: "
        "roll again, describe one character in fewer words, or run `motion-avatar doctor`."
    )


def own_cut_out(path: Path, progress: Progress = SILENT) -> CutOut:
    """The artist's picture. Its own alpha is kept if it outlines anything."""
    rgba = read_picture(path)
    if is_cut_out(rgba):
        rgba = without_specks(rgba)
    elif is_blank(rgba):
        rgba[..., 3] = 0
    else:
        rgba = cut_out(np.ascontiguousarray(rgba[..., :3]), progress)
    if not has_subject(rgba):
        raise MotionAvatarError(
            f"{path.name} is blank, or no subject stands out in it: choose a picture of one whole character "
            "on a plain or transparent background."
        )
    found = faults(rgba, touching=0.3)  # artists trim a picture to its subject
    return CutOut(rgba, tuple(f"The subject {fault}, and the mesh will show it." for fault in found))


def drawn(prompt: str, size: list[int], seed: int, progress: Progress) -> Pixels:
    with _explained("SDXL"):
        from .drawing import draw

        return draw(prompt, size, seed, progress)


def cut_out(rgb: Pixels, progress: Progress) -> Pixels:
    with _explained("The background remover"):
        from .matting import subject_alpha

        return without_specks(np.dstack([rgb, subject_alpha(rgb, progress)]))


def reconstruct(rgba: Pixels, progress: Progress = SILENT) -> tuple["Triplane", Mesh]:
    """TripoSR's solid, and its raw surface in TripoSR's own axes."""

    def work(model: "TripoSR") -> tuple["Triplane", Mesh]:
        from .triplane import Triplane

        steps = [
            *list(model.encoder.layers)[::3],
            *(part for block in model.blocks for part in (block, block.norm2, block.norm3)),
        ]
        with reporting(steps, progress.part(0.1, 0.8), "Shaping"):
            triplane = Triplane(model(framed(rgba)), model.decoder)
        return triplane, triplane.surface(progress=progress.part(0.8, 1))

    progress(0, "Loading TripoSR")
    with _explained("TripoSR"):
        return run_large("TripoSR", _TRIPOSR, work, "close other programs, or use the built-in body")


def sculpt(
    triplane: "Triplane",
    raw: Mesh,
    plan: Plan,
    recognise: Recognise,
    triangles: int = TRIANGLES,
    texture_size: int = TEXTURE_SIZE,
    progress: Progress = SILENT,
) -> tuple[Plan, Mesh]:
    """The finished mesh, standing at the origin and facing -Y. A plan with no subject gets its species."""
    progress(0, "Standing it up")
    mesh, body_plan = _turned(without_floaters(raw), FROM_TRIPOSR), plan.body_plan if plan.subject else None
    rests = VIEWS[body_plan].rests if body_plan else None
    rotation = squared_up(mesh, rests)
    rotation = levelled(_turned(mesh, rotation), rests or "as drawn") @ rotation
    back = rotation @ FROM_TRIPOSR

    def paint(points: Floats, _: Floats) -> Floats:
        return triplane.colours(points @ back)

    mesh = finish(_turned(mesh, rotation), paint, triangles, texture_size, progress=progress.part(0.1, 0.8))
    progress(0.8, "Finding its head")
    found, heading = recognise(mesh, body_plan)
    quarters = np.round(2 * heading / np.pi)  # the mirror plane is more exact than a heading
    mesh = _turned(mesh, from_rotvec(-UP * (heading if found == "serpent" else quarters * np.pi / 2)))
    if body_plan is None:
        plan = replace(plan, species=VIEWS[found].species)
        mesh = _turned(mesh, levelled(mesh, VIEWS[found].rests))
    return plan, replace(mesh, vertices=life_sized(mesh, plan))


def _turned(mesh: Mesh, rotation: Floats) -> Mesh:
    return replace(mesh, vertices=mesh.vertices @ rotation.T)


def _load_triposr(on_cpu: bool) -> "TripoSR":
    import torch

    from ...runtime.device import device, fast_dtype
    from .checkpoint import load_triposr

    # In float32 on the CPU the weights stay in the mapped file, which is the lightest way of all.
    where, dtype = (torch.device("cpu"), torch.float32) if on_cpu else (device(), fast_dtype())
    return load_triposr(hub_model("triposr") / "model.ckpt", where, dtype)


_TRIPOSR = [partial(_load_triposr, False), partial(_load_triposr, True)]


@contextmanager
def _explained(name: str) -> Iterator[None]:
    """A library, a driver or a card can fail in ways that an artist can only report."""
    try:
        yield
    except MotionAvatarError:
        raise
    except Exception as error:
        if is_out_of_memory(error):
            raise MotionAvatarError(
                f"{name} ran out of memory: close other programs and try again."
            ) from error
        reason = str(error).partition("\n")[0][:160].rstrip(".")
        raise MotionAvatarError(f"{name} failed ({reason}): run `motion-avatar doctor`.") from error
