"""Score the rigger on artists' characters, each by a network that never trained on its pack.

    python benchmarks/rigging.py CREATURES WORK [--sheet skeletons.jpg]

CREATURES has the characters and their index.json. WORK is the folder in which `motion-avatar train rigger`
left a network for each fold of packs. Without it the shipped network is scored, which has seen them all.
"""

import argparse
import sys
import time
from collections import defaultdict
from itertools import cycle
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

sys.path.insert(0, str(Path(__file__).parents[1]))

from motion_avatar_addon.core.errors import MotionAvatarError
from motion_avatar_addon.core.lines import distances_to_bones
from motion_avatar_addon.core.mesh import Mesh
from motion_avatar_addon.core.rotations import about_z, from_rotvec
from motion_avatar_addon.core.skeleton import BODY_PLANS, opposite
from motion_avatar_addon.core.stance import Stance
from motion_avatar_addon.rigging.autorig import dress
from motion_avatar_addon.rigging.fit import TUMBLES, fit_skeleton
from motion_avatar_addon.rigging.opinion import load_network, shipped_network
from motion_avatar_addon.training.rigger.artists import read_creatures, read_index
from motion_avatar_addon.training.rigger.trainer import split_packs

FACING_TOLERANCE = np.radians(15)
TILE, COLUMNS = 200, 10
COLOURS = {"Left": "#d62728", "Right": "#1f5fd6", "Tail": "#e08a00", "Head": "#a020c0", "Jaw": "#00a0a0"}


def bones_of(skeleton, kept, with_tips):
    """[B, 2, 3] from each kept joint to the next one above it, and perhaps from the last to their tips."""
    kept, last, ends = set(kept), set(kept), []
    for bone in kept:
        above = skeleton.parents[bone]
        while above >= 0 and above not in kept:
            above = skeleton.parents[above]
        last.discard(above)
        ends.append(skeleton.heads[[bone, above if above >= 0 else bone]])
    return np.array(ends + [(skeleton.heads[bone], skeleton.tails[bone]) for bone in last if with_tips])


def joint_error(ours, our_bones, theirs, their_bones, with_tips=False):
    """The Chamfer distance from each skeleton's joints to the other's bones, both ways averaged."""
    sides = ((ours, list(our_bones)), (theirs, list(their_bones)))
    return np.mean(
        [
            distances_to_bones(one.heads[joints], *bones_of(*other, with_tips).swapaxes(0, 1)).min(1).mean()
            for (one, joints), other in (sides, sides[::-1])
        ]
    )


def sides_agree(skeleton, creature):
    """Our left limbs lie left of our right ones, and our head is nearer the artist's head than their tail."""
    lines, theirs = skeleton.chain_points(), creature.rig.chains
    left = Stance(np.zeros(3), creature.rig.heading).rotation[:, 0]
    pairs = [
        (line - lines[opposite(name)]).mean(0)
        for name, line in lines.items()
        if name.startswith("Left") and opposite(name) in lines
    ]
    ends = (
        theirs["Head"].points[0],
        theirs["Tail"].points[-1] if "Tail" in theirs else theirs["Spine"].points[0],
    )
    to_head, to_tail = np.linalg.norm(skeleton.head("Head") - ends, axis=1)
    return all(pair @ left > 0 for pair in pairs) and to_head < to_tail


def score(creature, network, random):
    """Its row of figures at a random heading, place and scale, and our skeleton in its own coordinates."""
    mesh, artist, skin = creature.character.mesh, creature.character.skeleton, creature.character.skin
    longest = np.ptp(mesh.vertices, axis=0).max()
    moved = Stance(random.normal(size=3), random.uniform(0, 2 * np.pi), 10 ** random.uniform(-2, 2))
    turned = Mesh(moved.to_world(mesh.vertices), mesh.faces)
    start = time.process_time()
    fit = fit_skeleton(turned, network=network)
    fitted = time.process_time()
    ours = moved.skeleton_to_local(dress(turned, fit).skeleton)
    seconds = [fitted - start, time.process_time() - start]

    facing = np.cos(fit.stance.heading - moved.heading - creature.rig.heading) > np.cos(FACING_TOLERANCE)
    right = [fit.body_plan == creature.body_plan, facing, sides_agree(ours, creature)]
    every, weighted = range(1, len(ours.names)), np.unique(skin.bones[skin.weights > 0])
    shared = (creature.rig.chains.keys() & ours.chain_points().keys()) - {"Root"}
    our_shared = [bone for name in shared for bone in ours.chain(name)]
    their_shared = {bone for name in shared for bone in creature.rig.chains[name].bones}
    errors = [
        joint_error(ours, every, artist, weighted),
        joint_error(ours, every, artist, weighted, with_tips=True),
        joint_error(ours, our_shared, artist, their_shared, with_tips=True),
    ]
    if not all(right):
        print(f"{creature.name}: read as {fit.body_plan}; facing right: {facing}; sides right: {right[2]}")
    return [*(100 * np.array([*right, all(right)])), *(100 * np.array(errors) / longest), *seconds], ours


def refused_lying(creature, network, tumble, random):
    """Whether it is refused when it lies on its back, its face or a side, or is upside down."""
    mesh, heading = creature.character.mesh, about_z(np.array(random.uniform(0, 2 * np.pi)))
    try:
        fit_skeleton(Mesh(mesh.vertices @ (heading @ tumble).T, mesh.faces), network=network)
    except MotionAvatarError:
        return True
    return False


def tile(creature, skeleton):
    """The mesh in grey from the front left, with the bones over it."""
    around = creature.rig.heading + {"biped": 0.5, "quadruped": 1.2, "fish": 1.2}.get(
        creature.body_plan, 0.85
    )
    camera = from_rotvec(np.array([0, 0, around])) @ from_rotvec(np.array([-0.25, 0, 0]))
    corners = (creature.character.mesh.vertices @ camera)[creature.character.mesh.faces]
    low, high = corners.min((0, 1))[::2], corners.max((0, 1))[::2]

    def pixels(points):
        return (points[..., ::2] - (low + high) / 2) * (1.8 * TILE / (high - low).max()) * (1, -1) + TILE

    picture = Image.new("RGB", (2 * TILE, 2 * TILE), "white")
    draw = ImageDraw.Draw(picture)
    corners = corners[np.argsort(-corners[..., 1].mean(1))]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    greys = 150 + 80 * np.abs(normals[:, 1]) / (np.linalg.norm(normals, axis=1) + 1e-30)
    for triangle, grey in zip(
        pixels(corners).reshape(-1, 6).tolist(), greys.astype(int).tolist(), strict=True
    ):
        draw.polygon(triangle, fill=(grey,) * 3)
    ends = pixels(np.stack([skeleton.heads, skeleton.tails], 1) @ camera)
    for name, (head, tail) in list(zip(skeleton.names, ends, strict=True))[1:]:
        colour = next((colour for start, colour in COLOURS.items() if name.startswith(start)), "#208020")
        draw.line([*head, *tail], colour, 3)
        draw.ellipse([*(head - 4), *(head + 4)], colour)
    picture = picture.reduce(2)
    ImageDraw.Draw(picture).text((3, 2), creature.name, "black")
    return picture


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("creatures", type=Path)
    parser.add_argument("work", type=Path, nargs="?")
    parser.add_argument("--headings", type=int, default=2)
    parser.add_argument("--sheet", type=Path)
    options = parser.parse_args()
    networks = defaultdict(shipped_network)
    folds = split_packs([row["pack"] for row in read_index(options.creatures)])
    for number, fold in enumerate(folds if options.work else ()):
        networks |= dict.fromkeys(fold, load_network(options.work / f"fold{number}.safetensors"))

    random, rows, tiles = np.random.default_rng(0), defaultdict(list), []
    tumbling, refusals = np.random.default_rng(1), defaultdict(list)
    for creature, tumble in zip(read_creatures(options.creatures), cycle(TUMBLES), strict=False):
        refused = refused_lying(creature, networks[creature.pack], tumble, tumbling)
        runs = [score(creature, networks[creature.pack], random) for _ in range(options.headings)]
        walker = ["biped and quadruped"] * (creature.body_plan in ("biped", "quadruped"))
        for group in (creature.body_plan, *walker, "all"):
            rows[group].append(np.mean([row for row, _ in runs], axis=0))
            refusals[group].append(refused)
        tiles += [tile(creature, runs[0][1])] if options.sheet else []

    print(
        "| Body plan | Characters | Plan, % | Facing, % | Sides, % | All three, % "
        "| Joint error, % | With tips | Shared chains |"
    )
    print("| --- " * 9 + "|")
    for group in filter(rows.get, (*BODY_PLANS, "biped and quadruped", "all")):
        means = np.mean(rows[group], axis=0)
        cells = [group, len(rows[group]), *(f"{x:.0f}" for x in means[:4]), *(f"{x:.2f}" for x in means[4:7])]
        print("|", " | ".join(map(str, cells)), "|")
    print(
        "Median CPU s: {:.2f} to fit, {:.2f} with fingers and weights".format(
            *np.median(rows["all"], axis=0)[7:]
        )
    )
    print("Refused when lying:", ", ".join(f"{name} {sum(own)}/{len(own)}" for name, own in refusals.items()))
    if options.sheet:
        sheet = Image.new("RGB", (TILE * COLUMNS, TILE * -(-len(tiles) // COLUMNS)), "white")
        for place, picture in enumerate(tiles):
            sheet.paste(picture, (TILE * (place % COLUMNS), TILE * (place // COLUMNS)))
        sheet.save(options.sheet, quality=85)


if __name__ == "__main__":
    main()
