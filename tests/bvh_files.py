"""Writing a clip as BVH, for tests of whatever reads it."""

import numpy as np
from scipy.spatial.transform import Rotation

from motion_avatar_addon.core.bvh import FROM_Y_UP


def bvh_text(clip, order="ZYX"):
    """Hips is the root, in centimetres with Y up."""
    skeleton, lines, columns = clip.skeleton, ["HIERARCHY"], []

    def numbers(vector):
        return " ".join(f"{value:.5f}" for value in 100 * vector @ FROM_Y_UP)

    def joint(bone, parent):
        channels = [f"{axis}rotation" for axis in order]
        turns = clip.rotations[:, bone]
        if parent is None:
            channels = ["Xposition", "Yposition", "Zposition", *channels]
            columns.append(100 * clip.positions[:, bone] @ FROM_Y_UP)
        else:
            turns = clip.rotations[:, parent].swapaxes(1, 2) @ turns
        columns.append(Rotation.from_matrix(FROM_Y_UP.T @ turns @ FROM_Y_UP).as_euler(order, degrees=True))
        offset = skeleton.heads[bone] - skeleton.heads[bone if parent is None else parent]
        lines.extend([f"{'ROOT' if parent is None else 'JOINT'} {skeleton.names[bone]}", "{"])
        lines.extend([f"OFFSET {numbers(offset)}", f"CHANNELS {len(channels)} {' '.join(channels)}"])
        children = [child for child, own in enumerate(skeleton.parents) if own == bone]
        for child in children:
            joint(child, bone)
        if not children:
            lines.extend(
                ["End Site", "{", f"OFFSET {numbers(skeleton.tails[bone] - skeleton.heads[bone])}", "}"]
            )
        lines.append("}")

    joint(skeleton.index("Hips"), None)
    lines += ["MOTION", f"Frames: {len(clip)}", f"Frame Time: {1 / clip.fps}"]
    return "\n".join(lines + [" ".join(f"{v:.5f}" for v in row) for row in np.hstack(columns)]) + "\n"
