"""Two things at once: some chains of a clip are taken from another."""

from collections.abc import Sequence
from dataclasses import replace

from ..core.arrays import Floats
from ..core.clip import Clip, forward_kinematics, headings
from ..core.rotations import about_z, inverse, slerp

SPINE_SHARE = 0.7  # the rest stays with the legs, whose balance it keeps


def overlaid(clip: Clip, layer: Clip, start: int, chains: Sequence[str], weights: Floats) -> Clip:
    """`layer` from frame `start` on, by a weight for each of its frames. Joints bend as they do in it."""
    skeleton, frames = clip.skeleton, slice(start, start + len(layer))
    shares = {
        bone: SPINE_SHARE if name == "Spine" else 1.0 for name in chains for bone in skeleton.chain(name)
    }
    hips = skeleton.index("Hips")
    rotations = clip.rotations.copy()
    for bone in skeleton.below("Hips")[1:]:
        parent = skeleton.parents[bone]
        bend = inverse(clip.rotations[frames, parent]) @ clip.rotations[frames, bone]
        if bone in shares:
            other = inverse(layer.rotations[:, parent]) @ layer.rotations[:, bone]
            if skeleton.names[bone] in ("LeftArm", "RightArm"):  # a raised hand stays up if the trunk leans
                chest, own = rotations[frames, parent], layer.rotations[:, parent]
                turn = about_z(headings(chest, 1) - headings(own, 1))
                other = inverse(chest) @ turn @ layer.rotations[:, bone]
            bend = slerp(bend, other, shares[bone] * weights)
        rotations[frames, bone] = rotations[frames, parent] @ bend
    positions = forward_kinematics(skeleton, rotations, {hips: clip.positions[:, hips]})
    return replace(clip, rotations=rotations, positions=positions)
