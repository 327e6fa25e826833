"""Reading BVH motion capture."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from .arrays import Floats
from .clip import Clip
from .errors import MotionAvatarError
from .rotations import rotate
from .skeleton import Skeleton

FROM_Y_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])


def read_bvh(path: Path) -> Clip:
    """The file's motion in its own units, turned from Y up to Z up."""
    try:
        return _parse(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise MotionAvatarError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, IndexError) as error:
        raise MotionAvatarError(f"{path} is not a whole BVH file ({error}).") from error


def _parse(text: str) -> Clip:
    hierarchy, motion = text.split("MOTION")
    skeleton, channels = _parse_hierarchy(hierarchy)
    words = motion.replace(":", " ").split()  # Frames N Frame Time T, then the values
    frames, frame_time = int(words[1]), float(words[4])
    values = np.array(words[5:], float).reshape(frames, sum(map(len, channels)))
    if not (frames and frame_time > 0 and np.isfinite(values).all()):
        raise ValueError("it has no usable frames")

    rotations = np.tile(np.eye(3), (frames, len(channels), 1, 1))
    positions = np.empty((frames, len(channels), 3))
    columns = np.split(values, np.cumsum([len(names) for names in channels])[:-1], axis=1)
    for bone, (parent, names, block) in enumerate(zip(skeleton.parents, channels, columns, strict=True)):
        rest = skeleton.heads[bone] - (skeleton.heads[parent] if parent >= 0 else 0)
        offset = np.tile(rest @ FROM_Y_UP, (frames, 1))
        turns = [i for i, name in enumerate(names) if name.endswith("ROTATION")]
        for i in set(range(len(names))) - set(turns):
            offset[:, "XYZ".index(names[i][0])] = block[:, i]
        positions[:, bone] = offset @ FROM_Y_UP.T
        if turns:
            euler = Rotation.from_euler("".join(names[i][0] for i in turns), block[:, turns], degrees=True)
            rotations[:, bone] = FROM_Y_UP @ euler.as_matrix() @ FROM_Y_UP.T
        if parent >= 0:
            positions[:, bone] = positions[:, parent] + rotate(rotations[:, parent], positions[:, bone])
            rotations[:, bone] = rotations[:, parent] @ rotations[:, bone]
    return Clip(skeleton, 1 / frame_time, rotations, positions)


def _parse_hierarchy(text: str) -> tuple[Skeleton, list[list[str]]]:
    names: list[str] = []
    parents: list[int] = []
    heads: list[Floats] = []
    channels: list[list[str]] = []
    tails: dict[int, Floats] = {}
    open_joints: list[int | None] = []  # None stands for an End Site
    for line in text.replace("{", "\n").replace("}", "\n}\n").splitlines():
        keyword, *rest = line.split() or [""]
        keyword = keyword.upper()
        if keyword in ("ROOT", "JOINT"):
            parents.append(_innermost(open_joints))
            open_joints.append(len(names))
            names.append(" ".join(rest))
            channels.append([])
        elif keyword == "END":
            open_joints.append(None)
        elif keyword == "OFFSET":
            parent = _innermost(open_joints[:-1])
            point = FROM_Y_UP @ np.array(rest, float) + (heads[parent] if parent >= 0 else 0)
            tails.setdefault(parent, point)
            if open_joints[-1] is not None:
                heads.append(point)
        elif keyword == "CHANNELS":
            channels[-1] = [name.upper() for name in rest[1:]]
        elif keyword == "}":
            open_joints.pop()
    if open_joints or not names or len(heads) != len(names):
        raise ValueError("its hierarchy is broken")
    ends = np.array([tails.get(bone, head) for bone, head in enumerate(heads)])
    return Skeleton(tuple(names), tuple(parents), np.array(heads), ends), channels


def _innermost(open_joints: list[int | None]) -> int:
    return next((joint for joint in reversed(open_joints) if joint is not None), -1)
