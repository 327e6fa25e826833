"""Score skin weights against the artists' own, beside Blender's automatic weights.

    python benchmarks/skinning.py CREATURES_FOLDER     # the folder that holds index.json
    python benchmarks/skinning.py --speed              # api.rig on up to a million triangles

Every method gets the artist's mesh and weighted bones, under the artist's names. The score is how far
the skin lies from the artist's over their clips, by area, in percent of the mesh's longest side.
"""

import argparse
import json
import resource
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np
from scipy.spatial import KDTree

sys.path.insert(0, str(Path(__file__).parents[1]))

from motion_avatar_addon import api
from motion_avatar_addon.avatar.human import build_human
from motion_avatar_addon.core.mesh import Mesh
from motion_avatar_addon.core.plan import Looks, Part, Plan
from motion_avatar_addon.core.rotations import rotate
from motion_avatar_addon.core.skeleton import BODY_PLANS, Skeleton
from motion_avatar_addon.rigging.skinning import only_bones, skin
from motion_avatar_addon.scene.binding import read_weights
from motion_avatar_addon.scene.characters import read_character
from motion_avatar_addon.scene.meshes import read_object, write_mesh

POSES = 48
KEPT = 0.2
HEAT_SIZE = 10  # bone heat fails more often on small meshes


@dataclass(frozen=True)
class Case:
    mesh: Mesh
    skeleton: Skeleton
    weights: np.ndarray  # [V, J] the artist's
    moves: np.ndarray  # [POSES, J, 3, 4]


def dense(bound, count):
    weights = np.zeros((len(bound.bones), count))
    np.add.at(weights, (np.arange(len(weights))[:, None], bound.bones), bound.weights)
    return weights


def case_of(character):
    """None for a character without clips."""
    if not character.clips:
        return None
    full = character.skeleton
    weights = dense(character.skin, len(full.names))
    used = np.flatnonzero(weights.any(0)).tolist()
    skeleton = only_bones(full, used)
    turns = np.concatenate([clip.rotations[:, used] for clip in character.clips.values()])
    places = np.concatenate([clip.positions[:, used] for clip in character.clips.values()])
    frames = np.linspace(0, len(turns) - 1, POSES).astype(int)
    shifts = places[frames] - rotate(turns[frames], skeleton.heads)
    moves = np.concatenate([turns[frames], shifts[..., None]], -1)
    return Case(character.mesh, skeleton, weights[:, used], moves)


def deviation(case, weights):
    """A vertex without weights stays at rest, as it does in Blender. Those of the artist do not count."""
    vertices, faces = case.mesh.vertices, case.mesh.faces
    areas = np.linalg.norm(np.cross(*(vertices[faces[:, i]] - vertices[faces[:, 0]] for i in (1, 2))), axis=1)
    share = np.bincount(faces.ravel(), np.repeat(areas, 3), len(vertices)) * case.weights.any(1)
    blends = (weights - case.weights) @ (case.moves - np.eye(3, 4)).swapaxes(0, 1).reshape(-1, POSES * 12)
    offsets = blends.reshape(len(vertices), -1, 4) @ np.c_[vertices, np.ones(len(vertices))][..., None]
    apart = np.linalg.norm(offsets.reshape(-1, POSES, 3), axis=2).mean(1)
    return 100 * np.average(apart, weights=share) / np.ptp(vertices, axis=0).max()


def bone_heat(mesh, skeleton, remesh=False):
    """Blender's automatic weights [V, J], the vertices that they are for, and the CPU seconds taken."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scale = HEAT_SIZE / np.ptp(mesh.vertices, axis=0).max()
    body = write_mesh(Mesh(mesh.vertices * scale, mesh.faces), "Body", np.zeros(3))
    body.data.validate()
    armature = bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
    bpy.context.collection.objects.link(armature)
    bpy.context.view_layer.objects.active = armature
    bpy.ops.object.mode_set(mode="EDIT")
    for name, head, tail in zip(skeleton.names, skeleton.heads, skeleton.tails, strict=True):
        bone = armature.data.edit_bones.new(name)
        bone.head, bone.tail = head * scale, tail * scale
    bpy.ops.object.mode_set(mode="OBJECT")
    start = time.process_time()
    if remesh:
        body.modifiers.new("Remesh", "REMESH").voxel_size = HEAT_SIZE / 100
        body = write_mesh(read_object(body).shown, "Proxy", np.zeros(3))
    body.select_set(True)
    armature.select_set(True)
    bpy.ops.object.parent_set(type="ARMATURE_AUTO")
    seconds = time.process_time() - start
    weights = read_weights(body, skeleton.names)
    return weights / weights.sum(1, keepdims=True).clip(1e-9), read_object(body).base / scale, seconds


def repaired_heat(mesh, skeleton, remesh):
    """Bone heat as an expert uses it: on the welded mesh or on a closed proxy, copied to every vertex
    from the nearest that has weights. None where it fails altogether."""
    places = (mesh.vertices / np.ptp(mesh.vertices, axis=0).max()).round(5)
    _, first, merged = np.unique(places, axis=0, return_index=True, return_inverse=True)
    weights, points, _ = bone_heat(Mesh(mesh.vertices[first], merged.ravel()[mesh.faces]), skeleton, remesh)
    weighted = weights.any(1)
    return weights[weighted][KDTree(points[weighted]).query(mesh.vertices)[1]] if weighted.any() else None


def score(case):
    start = time.process_time()
    bound = skin(case.mesh, case.skeleton)
    seconds = time.process_time() - start
    ours = dense(bound, len(case.skeleton.names))
    heat, _, heat_seconds = bone_heat(case.mesh, case.skeleton)
    welded, proxy = (repaired_heat(case.mesh, case.skeleton, remesh) for remesh in (False, True))
    welded, proxy = (next(w for w in pair if w is not None) for pair in ((welded, proxy), (proxy, welded)))
    scores = [deviation(case, weights) for weights in (ours, heat, welded, proxy)]
    return [*scores, (~ours.any(1)).any(), (~heat.any(1)).any(), seconds, heat_seconds, *time_rig(case.mesh)]


def print_scores(folder):
    rows = {}
    for entry in json.loads((folder / "index.json").read_text()):
        if case := case_of(read_character(folder / entry["file"])):
            rows.setdefault(entry["body_plan"], []).append(score(case))
    rows = {plan: rows[plan] for plan in BODY_PLANS if plan in rows}
    rows["all"] = [row for group in rows.values() for row in group]
    print("| Body plan | Characters | Ours | Blender | Welded | Proxy | Closer than Blender | Than welded |")
    print("| --- " * 8 + "|")
    for plan, group in rows.items():
        table = np.array(group, float)
        wins = [str((table[:, 0] < table[:, other]).sum()) for other in (1, 2)]
        print(
            "|", " | ".join([plan, str(len(table)), *map("{:.2f}".format, table[:, :4].mean(0)), *wins]), "|"
        )
    # Where Blender all but reproduces the artist, the artist kept its weights, and none can do better.
    kept = table[:, 1] < KEPT
    for label, part in (("kept Blender's weights", table[kept]), ("did not", table[~kept])):
        ours, heat, wins = *part[:, :2].mean(0), (part[:, 0] < part[:, 1]).sum()
        print(f"{len(part)} whose artist {label}: ours {ours:.2f}, Blender's {heat:.2f}, closer on {wins}")
    print("Meshes with unweighted vertices: ours {:.0f}, Blender's {:.0f}".format(*table[:, 4:6].sum(0)))
    print("Median CPU seconds: ours {:.3f}, Blender's {:.3f}".format(*np.median(table[:, 6:8], axis=0)))
    print("CPU seconds for all: ours {:.2f}, Blender's {:.2f}".format(*table[:, 6:8].sum(0)))
    print("Median api.rig: {:.2f} s, {:.2f} CPU s".format(*np.median(table[:, 8:], axis=0)))


def time_rig(mesh):
    """Seconds on the clock and of CPU for all of api.rig: reading, fitting, skinning and writing."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    body = write_mesh(Mesh(mesh.vertices, mesh.faces), "Body", np.zeros(3))
    wall, cpu = time.perf_counter(), time.process_time()
    api.rig([body])
    return time.perf_counter() - wall, time.process_time() - cpu


def print_speed():
    mesh = build_human(Plan(looks=Looks("female", "old", parts=(Part("coat", "red"),))))
    print("The first call, which loads the model: {:.2f} s, {:.2f} CPU s".format(*time_rig(mesh)))
    print("| Triangles | api.rig, s | CPU s | Peak memory, GB |\n| --- | --- | --- | --- |")
    for _ in range(4):
        wall, cpu = time_rig(mesh)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(f"| {len(mesh.faces):,} | {wall:.2f} | {cpu:.2f} | {peak:.2f} |")
        mesh = subdivided(mesh) if len(mesh.faces) < 10**6 else None


def subdivided(mesh):
    """Four triangles for each."""
    count = len(mesh.vertices)
    ends = np.sort(np.stack([mesh.faces, np.roll(mesh.faces, -1, axis=1)], -1).astype(np.int64), axis=-1)
    edges, middles = np.unique(ends[..., 0] * count + ends[..., 1], return_inverse=True)
    vertices = np.r_[mesh.vertices, (mesh.vertices[edges // count] + mesh.vertices[edges % count]) / 2]
    corners = np.c_[mesh.faces, count + middles.reshape(-1, 3)]
    return Mesh(vertices, corners[:, [0, 3, 5, 3, 1, 4, 5, 4, 2, 3, 4, 5]].reshape(-1, 3))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("folder", type=Path, nargs="?")
    choice.add_argument("--speed", action="store_true")
    arguments = parser.parse_args()
    print_speed() if arguments.speed else print_scores(arguments.folder)
