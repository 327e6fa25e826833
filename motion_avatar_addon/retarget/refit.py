"""A rig's own motion after its joints were moved."""

from dataclasses import replace

import numpy as np

from ..core.arrays import UP, Floats
from ..core.clip import Clip
from ..core.curves import envelope
from ..core.rotations import rotate
from ..core.skeleton import Skeleton
from ..core.stance import Stance
from .chains import RigMap
from .legs import Leg, carried, describe_leg, out_of_reach, reach
from .mapping import map_rig
from .puppet import rest_stance


def _leg_in_world(name: str, mapped: RigMap, stance: Stance) -> Leg:
    chain = mapped.chains[name]
    leg = describe_leg(name, replace(chain, points=stance.to_local(chain.points)), mapped.body_plan)
    return replace(
        leg,
        ball=stance.to_world(leg.ball),
        ankle=stance.to_world(leg.ankle),
        hinge=stance.rotation @ leg.hinge,
    )


def refit(clip: Clip, skeleton: Skeleton, vertices: Floats) -> Clip:
    """`skeleton` has the clip's bones, and perhaps more. The skin of its hips and feet moves as it did."""
    old = [clip.skeleton.index(name) if name in clip.skeleton.names else -1 for name in skeleton.names]
    mapped = map_rig(skeleton, vertices)
    hips = mapped.bones["Hips"]
    rotations = np.tile(np.eye(3), (len(clip), len(old), 1, 1))
    slides = np.zeros(rotations.shape[:-1])  # of each head from where its parent would put it
    for bone, parent in enumerate(skeleton.parents):
        if old[bone] < 0:
            rotations[:, bone] = rotations[:, parent] if parent >= 0 else np.eye(3)
            continue
        rotations[:, bone] = clip.rotations[:, old[bone]]
        point = skeleton.heads[bone] if bone == hips or parent < 0 else clip.skeleton.heads[old[bone]]
        held = point if parent < 0 or old[parent] < 0 else carried(clip, old[parent], point)
        slides[:, bone] = carried(clip, old[bone], point) - held

    def posed() -> Clip:
        positions = skeleton.heads + slides
        for bone, parent in enumerate(skeleton.parents):
            if parent >= 0:
                offset = rotate(rotations[:, parent], skeleton.heads[bone] - skeleton.heads[parent])
                positions[:, bone] = positions[:, parent] + offset + slides[:, bone]
        return Clip(skeleton, clip.fps, rotations, positions)

    stance = rest_stance(skeleton, vertices, mapped)
    legs = [_leg_in_world(name, mapped, stance) for name in mapped.legs]
    legs = [leg for leg in legs if old[leg.end] >= 0]
    goals, moved = [carried(clip, old[leg.end], leg.ball) for leg in legs], posed()
    dips = np.zeros(len(clip))
    for leg, goal in zip(legs, goals, strict=True):
        height = skeleton.heads[leg.thigh, 2] - stance.position[2]
        grounded = goal[:, 2] < leg.ball[2] + 0.05 * height
        dips = np.maximum(dips, out_of_reach(moved, leg, goal).clip(max=0.15 * height) * grounded)
    slides[:, hips] -= envelope(dips, clip.fps)[:, None] * UP
    moved = posed()
    for leg, goal in zip(legs, goals, strict=True):
        reach(moved, leg, goal)
    return posed()
