"""Score the rigger on artist-rigged characters, beside Blender's automatic weights.

    python benchmarks/rigging.py FOLDER_OF_GLTF_FILES

The characters must face -Y. Each is turned to random headings before it is rigged.
"""

import argparse
import re
import sys
import time
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from motion_avatar_addon.avatar.human import build_human
from motion_avatar_addon.core.mesh import Mesh
from motion_avatar_addon.core.plan import Looks, Part, Plan
from motion_avatar_addon.core.rotations import about_z
from motion_avatar_addon.rigging.autorig import rig

HEADINGS = 5
FINGER = re.compile("thumb|index|middle|ring|pinky", re.IGNORECASE)


def load(path):
    """All meshes at rest as one, and the names and ends [B, 2, 3] of the bones that move them."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(path), disable_bone_shape=True)
    armature = next(item for item in bpy.data.objects if item.type == "ARMATURE")
    armature.data.pose_position = "REST"
    graph = bpy.context.evaluated_depsgraph_get()
    vertices, faces, weighted = [], [], set()
    for item in (item for item in bpy.data.objects if item.type == "MESH"):
        data = item.evaluated_get(graph).data
        faces += [[len(vertices) + corner for corner in face.vertices] for face in data.loop_triangles]
        vertices += [item.matrix_world @ vertex.co for vertex in data.vertices]
        groups = {entry.group for vertex in item.data.vertices for entry in vertex.groups if entry.weight > 0}
        weighted |= {item.vertex_groups[group].name for group in groups}
    bones = [bone for bone in armature.data.bones if bone.name in weighted]
    ends = [[armature.matrix_world @ end for end in (bone.head_local, bone.tail_local)] for bone in bones]
    return Mesh(np.array(vertices), np.array(faces)), [bone.name for bone in bones], np.array(ends)


def joint_error(ours, theirs):
    """The Chamfer distance from each skeleton's joints to the other's bones, both ways averaged."""

    def one_way(joints, bones):
        offsets, spans = joints[:, None] - bones[:, 0], bones[:, 1] - bones[:, 0]
        along = np.clip((offsets * spans).sum(-1) / (spans**2).sum(-1), 0, 1)
        return np.linalg.norm(offsets - along[..., None] * spans, axis=-1).min(1).mean()

    return (one_way(ours[:, 0], theirs) + one_way(theirs[:, 0], ours)) / 2


def automatic_weights(mesh, skeleton):
    """CPU seconds that Blender's bone heat takes on our skeleton, and the vertices it leaves unweighted."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    body = bpy.data.objects.new("Body", bpy.data.meshes.new("Body"))
    body.data.from_pydata(mesh.vertices.tolist(), [], mesh.faces.tolist())
    armature = bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
    for item in (body, armature):
        bpy.context.collection.objects.link(item)
        item.select_set(True)
    bpy.context.view_layer.objects.active = armature
    bpy.ops.object.mode_set(mode="EDIT")
    for name, head, tail in list(zip(skeleton.names, skeleton.heads, skeleton.tails, strict=True))[1:]:
        bone = armature.data.edit_bones.new(name)
        bone.head, bone.tail = head, tail
    bpy.ops.object.mode_set(mode="OBJECT")
    start = time.process_time()
    bpy.ops.object.parent_set(type="ARMATURE_AUTO")
    seconds = time.process_time() - start
    return seconds, sum(not any(entry.weight for entry in vertex.groups) for vertex in body.data.vertices)


def score(path, random):
    mesh, names, artist = load(path)
    body_bones = artist[[not FINGER.search(name) for name in names]]
    longest = np.ptp(mesh.vertices, axis=0).max()
    runs = []
    for turn in about_z(random.uniform(0, 2 * np.pi, HEADINGS)):
        turned = Mesh(mesh.vertices @ turn.T, mesh.faces)
        start = time.process_time()
        skeleton, skin = rig(turned)
        seconds = time.process_time() - start
        ends = np.stack([skeleton.heads, skeleton.tails], axis=1) @ turn
        back = ends[0, 1] - ends[0, 0]
        errors = [100 * joint_error(ends[1:], bones) / longest for bones in (artist, body_bones)]
        unweighted = (~np.isclose(skin.weights.sum(1), 1)).sum()
        runs.append([*errors, abs(np.degrees(np.arctan2(back[0], back[1]))), seconds, unweighted])
    error, body_error, _, seconds, _ = np.mean(runs, axis=0)
    _, _, facing, _, unweighted = np.max(runs, axis=0)
    heat_seconds, heat_unweighted = automatic_weights(turned, skeleton)
    return (
        f"| {path.stem} | {len(mesh.faces):,} | {error:.2f} | {body_error:.2f} | {facing:.1f} "
        f"| {seconds:.2f} | {heat_seconds:.2f} | {unweighted:.0f} | {heat_unweighted:,} |"
    )


def subdivide(mesh):
    """Four triangles for each, split at every edge."""
    corners = mesh.vertices[mesh.faces]
    points = np.concatenate([corners, (corners + np.roll(corners, -1, axis=1)) / 2], axis=1)
    pattern = np.array([[0, 3, 5], [3, 1, 4], [5, 4, 2], [3, 4, 5]])
    faces = 6 * np.arange(len(points))[:, None, None] + pattern
    vertices, merged = np.unique(points.reshape(-1, 3), axis=0, return_inverse=True)
    return Mesh(vertices, merged.ravel()[faces.reshape(-1, 3)])


def time_person(name, mesh, compare=True):
    start = time.process_time()
    skeleton, skin = rig(mesh)
    seconds = time.process_time() - start
    unweighted = (~np.isclose(skin.weights.sum(1), 1)).sum()
    heat_seconds, heat_unweighted = "", ""
    if compare:
        heat_seconds, heat_unweighted = map(format, automatic_weights(mesh, skeleton), (".2f", ","))
    return (
        f"| {name} | {len(mesh.faces):,} | | | "
        f"| {seconds:.2f} | {heat_seconds} | {unweighted} | {heat_unweighted} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    random = np.random.default_rng(0)
    rows = [score(path, random) for path in sorted(parser.parse_args().folder.glob("*.gl*"))]
    person = build_human(Plan(looks=Looks("female", "old", parts=(Part("coat", "red"),))))
    rows.append(time_person("built-in, in a coat", person))
    rows.append(time_person("the same, subdivided", subdivide(subdivide(subdivide(person))), compare=False))
    print(
        "| Character | Triangles | Joint error, % | Without fingers, % | Worst facing, ° "
        "| CPU s | Blender's CPU s | Unweighted | Blender's unweighted |",
        "| --- " * 9 + "|",
        *rows,
        sep="\n",
    )


if __name__ == "__main__":
    main()
