"""Rigs for the retargeting tests, with skin of the simplest kind."""

from dataclasses import replace

import numpy as np

from motion_avatar_addon.core.arrays import unit
from motion_avatar_addon.core.character import Character
from motion_avatar_addon.core.mesh import Mesh, Skin
from motion_avatar_addon.core.rotations import about_z, rotate
from motion_avatar_addon.core.skeleton import Skeleton, assemble_skeleton, standard_skeleton
from motion_avatar_addon.retarget.brought import read_source
from motion_avatar_addon.retarget.puppet import make_puppet
from motion_avatar_addon.retarget.retargeter import play


def tubes(skeleton, radius=None, bare=("Root",)):
    """A cloud of points along each bone, none under z = 0. By default the trunk is thicker than the rest."""
    ball = unit(np.random.default_rng(0).normal(size=(20, 3)))
    size, points, owners = np.ptp(skeleton.heads, axis=0).max(), [], []
    for bone, name in enumerate(skeleton.names):
        if name not in bare:
            girth = radius or size * (0.03 if name.startswith(("Hips", "Spine", "Head")) else 0.01)
            line = np.linspace(skeleton.heads[bone], skeleton.tails[bone], 3)
            points.append((line[:, None] + girth * ball).reshape(-1, 3))
            owners += [bone] * len(points[-1])
    vertices = np.maximum(np.concatenate(points), (-np.inf, -np.inf, 0))
    skin = Skin(np.array(owners)[:, None] * (1, 0, 0, 0), np.tile([1.0, 0, 0, 0], (len(owners), 1)))
    return Character(skeleton, Mesh(vertices, np.empty((0, 3), int)), skin, {})


def deformed(character, clip):
    """[T, V, 3]"""
    bones = character.skin.bones[:, 0]
    offsets = character.mesh.vertices - character.skeleton.heads[bones]
    return clip.positions[:, bones] + rotate(clip.rotations[:, bones], offsets)


def rested(character, clip, frame):
    """The character as if it had been modelled in this pose."""
    rig, heads = character.skeleton, clip.positions[frame]
    rig = replace(rig, heads=heads, tails=heads + rotate(clip.rotations[frame], rig.tails - rig.heads))
    return replace(
        character, skeleton=rig, mesh=replace(character.mesh, vertices=deformed(character, clip)[frame])
    )


def placed(character, heading=0.0, scale=1.0, offset=(0, 0, 0)):
    def move(points):
        return scale * points @ about_z(np.array(heading)).T + offset

    rig = replace(
        character.skeleton, heads=move(character.skeleton.heads), tails=move(character.skeleton.tails)
    )
    return replace(
        character, skeleton=rig, mesh=replace(character.mesh, vertices=move(character.mesh.vertices))
    )


def renamed(character, name=lambda bone, _: f"joint{bone}"):
    names = tuple(name(bone, own) for bone, own in enumerate(character.skeleton.names))
    return replace(character, skeleton=replace(character.skeleton, names=names))


def with_chains(body_plan, **counts):
    """The standard skeleton, with these chains cut into so many bones, or through the joints given."""
    standard, rows = standard_skeleton(body_plan), []
    last = {}
    for name, line in standard.chain_points().items():
        wanted = counts.get(name.removeprefix("Left").removeprefix("Right"), len(line) - 1)
        places = np.linspace(0, len(line) - 1, wanted + 1) if isinstance(wanted, int) else wanted
        line = np.transpose([np.interp(places, np.arange(len(line)), values) for values in line.T])
        above = standard.parents[standard.chain(name)[0]]
        parent = -1 if above < 0 else last[above]
        for place in range(len(line) - 1):
            rows.append((name if name == "Root" else f"{name}{place}", parent, line[place], line[place + 1]))
            parent = len(rows) - 1
        for station, bone in enumerate(standard.chain(name)):
            last[bone] = (
                len(rows) - len(line) + 1 + min(np.searchsorted(places, station + 0.5) - 1, len(line) - 2)
            )
    names, parents, heads, tails = zip(*rows, strict=True)
    return Skeleton(names, tuple(map(int, parents)), np.array(heads), np.array(tails))


def varied(body_plan, seed):
    """A standard skeleton with other proportions."""
    stretch = np.random.default_rng(seed).uniform(0.8, 1.25, 3)
    lines = standard_skeleton(body_plan).chain_points()
    return assemble_skeleton({name: line * stretch for name, line in lines.items()})


def retarget(clip, skeleton, vertices, fps, pose=None, in_place=False, skin=None):
    """Onto a rig that has not been read yet."""
    return play(*read_source(clip), make_puppet(skeleton, vertices, skin), fps, pose, in_place)
