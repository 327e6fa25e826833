"""The synthesiser's cost and foot skate, over every built-in species and every way it does each action."""

import time

import numpy as np

from motion_avatar_addon.avatar.animal.builder import animal_skeleton
from motion_avatar_addon.core.vocabulary import BODY_PLAN_OF
from motion_avatar_addon.motion.animal.repertoire import actions_of
from motion_avatar_addon.training.zoogen.synth.synthesiser import synthesise, variants_of

rng = np.random.default_rng(0)
costs, skates = [], {}
for species in (name for name, plan in BODY_PLAN_OF.items() if plan != "biped"):
    skeleton = animal_skeleton(species)
    for action in actions_of(species):
        for move in variants_of(species, action):
            start = time.process_time()
            clip = synthesise(skeleton, species, action, rng, variant=move.name)
            costs.append(time.process_time() - start)
            if move.name == "walk":
                joints = clip.positions[:, [skeleton.chain(leg)[2:] for leg in skeleton.legs], :2]
                speeds = np.sort(np.linalg.norm(np.diff(joints, axis=0), axis=-1).min(-1)) * clip.fps
                longest = np.ptp(np.vstack([skeleton.heads[1:], skeleton.tails[1:]]), axis=0).max()
                skates[species] = speeds[:, : len(skeleton.legs) // 2].mean() * 180 / longest
print(f"{len(costs)} clips, {1000 * np.mean(costs):.1f} CPU ms each")
print(f"foot skate on {len(skates)} walks: median {np.median(list(skates.values())):.2f} cm/s")
print("over 1 cm/s:", {name: round(float(skate), 1) for name, skate in skates.items() if skate > 1})
