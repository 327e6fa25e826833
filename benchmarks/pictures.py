"""The picture path, as far as it goes without SDXL's and TripoSR's published weights.

python -m benchmarks.pictures speed                 TripoSR at full size, with test weights
python -m benchmarks.pictures surfaces [SHEET.jpg]  everything after the backbone, on fitted triplanes
python -m benchmarks.pictures standing              every species, tilted and warped
python -m benchmarks.pictures cutouts               the real background remover
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from benchmarks.triplanes import (
    CONTRACTS,
    camera,
    dense_surfaces,
    distances,
    fit_triplane,
    seeded_weights,
    studio,
)
from motion_avatar_addon.avatar.animal.builder import build_animal, random_body
from motion_avatar_addon.avatar.human import build_human
from motion_avatar_addon.avatar.picture.checkpoint import load_triposr
from motion_avatar_addon.avatar.picture.generator import cut_out, sculpt
from motion_avatar_addon.avatar.picture.prompt import VIEWS
from motion_avatar_addon.avatar.picture.standing import levelled, squared_up
from motion_avatar_addon.avatar.picture.triplane import RADIUS, Triplane
from motion_avatar_addon.core.plan import Plan
from motion_avatar_addon.core.vocabulary import BODY_PLAN_OF
from motion_avatar_addon.rigging.fit import fit_skeleton
from motion_avatar_addon.runtime.device import device, fast_dtype
from motion_avatar_addon.runtime.progress import SILENT
from motion_avatar_addon.runtime.store import fetch

# Thin legs, tails and antlers, each with the camera's turn and height in degrees.
SUBJECTS = {
    "human": (15, 15),
    "leopard": (-70, 15, 3),
    "deer": (80, 10),
    "flamingo": (40, 10),
    "spider": (-50, 25),
}


def body(species):
    plan = Plan(species, "a farmer" if species == "human" else species)
    return plan, (build_human if species == "human" else build_animal)(plan, 1)


def timed(work):
    """Its result, and CPU seconds on a CPU or else wall seconds."""
    clock = time.process_time if device().type == "cpu" else time.perf_counter
    began, result = clock(), work()
    if device().type != "cpu":
        torch.accelerator.synchronize()
    return result, clock() - began


def speed():
    golden = np.load(CONTRACTS / "triposr.golden.npz")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        torch.save(seeded_weights(), path := Path(folder, "model.ckpt"))
        model = load_triposr(path, device(), fast_dtype())
    fitted = Triplane(*(part.to(device()) for part in fit_triplane(body("deer")[1], camera(80, 10), 400)))
    for _ in range(2):
        code, forward = timed(lambda: model(golden["prepared_rgb"]))
        mesh, surface = timed(fitted.surface)
    error = code[:, :, ::3, ::3].cpu().numpy() - golden["scene_code"]
    print(
        f"{device()}, {fast_dtype()}: forward {forward:.3f} s, {len(mesh.faces)} triangles in {surface:.3f} s"
    )
    print(f"Scene code against float32: {error.std() / golden['scene_code'].std():.2%} of its deviation")


def surfaces(sheet=None):
    def recognise(mesh, body_plan):
        fit = fit_skeleton(mesh, body_plan)
        return fit.body_plan, fit.stance.heading

    columns, cell = [], 2 * RADIUS / 255
    for species, view in SUBJECTS.items():
        plan, mesh = body(species)
        code, network = fit_triplane(mesh, camera(*view), 800)
        triplane = Triplane(code, network)
        raw = triplane.surface()
        noisy = Triplane(code + 0.01 * code.std() * torch.randn_like(code), network).surface()
        for name, other in zip(
            ("dense", "exponential", "1% noise"), (*dense_surfaces(triplane), noisy), strict=True
        ):
            cells = distances(raw, other) / cell
            print(
                f"{species}, {name}: mean {cells.mean():.3f} cells away, at most {cells.max():.3f}",
                flush=True,
            )
        finished = sculpt(triplane, raw, plan, recognise)[1]
        columns.append(np.vstack([studio(mesh, camera(*view)), studio(finished, camera(55, 10))])[..., :3])
    if sheet:
        Image.fromarray(np.hstack(columns)).reduce(2).save(sheet, quality=88)


def standing():
    rng, errors = np.random.default_rng(0), {}
    for species, body_plan in BODY_PLAN_OF.items():
        mesh = body(species)[1] if species == "human" else random_body(rng, species)[1]
        points = mesh.vertices / np.ptp(mesh.vertices, axis=0).max()
        points = points + 0.012 * np.sin(5 * points @ rng.normal(size=(3, 3)) + rng.uniform(0, 6, 3))
        turn = rng.uniform(-25, 25) if body_plan == "biped" else rng.choice([-1, 1]) * rng.uniform(45, 100)
        rotation = camera(turn, rng.uniform(0, 25), rng.normal(0, 2))
        for step in (squared_up, levelled):
            rotation = step(replace(mesh, vertices=points @ rotation.T), VIEWS[body_plan].rests) @ rotation
        errors[species] = np.degrees(np.arccos(np.abs(rotation.diagonal()).min().clip(0, 1)))
    print(f"{len(errors)} species: median {np.median(list(errors.values())):.1f} degrees. Over 10:")
    print(", ".join(f"{species} {error:.0f}" for species, error in errors.items() if error > 10))


def cutouts():
    fetch("background-remover", online=True)
    for species, view in (SUBJECTS | {"polar bear": (70, 10), "dragon": (60, 15), "snake": (80, 25)}).items():
        picture = studio(body(species)[1], camera(*view))
        wanted, found = picture[..., 3] > 127, cut_out(picture[..., :3].copy(), SILENT)[..., 3] > 127
        print(f"{species}: intersection over union {(wanted & found).sum() / (wanted | found).sum():.3f}")


if __name__ == "__main__":
    {task.__name__: task for task in (speed, surfaces, standing, cutouts)}[sys.argv[1]](*sys.argv[2:])
