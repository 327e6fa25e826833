"""Reading and writing BVH motion capture."""

import re
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from .arrays import Floats
from .clip import Clip
from .errors import MotionAvatarError
from .names import numbered
from .rotations import euler_angles, inverse, rotate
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


def bvh_file(clip: Clip) -> str:
    """In centimetres with Y up. The skeleton has one root. A joint that shifts gets six channels."""
    skeleton, to_file = clip.skeleton, 100 * FROM_Y_UP
    names = numbered(re.sub(r"[\s{}]", "_", name) for name in skeleton.names)
    lines, columns = ["HIERARCHY"], []

    def add(bone: int, indent: str) -> None:
        parent, turns, places = skeleton.parents[bone], clip.rotations[:, bone], clip.positions[:, bone]
        offset = np.zeros(3)
        if parent >= 0:
            back, offset = inverse(clip.rotations[:, parent]), skeleton.heads[bone] - skeleton.heads[parent]
            turns, places = back @ turns, rotate(back, places - clip.positions[:, parent])
        if parent == 0 and skeleton.parents.count(0) == 1:
            offset = np.zeros(3)  # readers differ on whether the hips' position is added to it
        channels = "3 Zrotation Yrotation Xrotation"
        if parent < 0 or np.abs(places - offset).max() > 2e-5:
            channels = "6 Xposition Yposition Zposition" + channels[1:]
            columns.append(places @ to_file)
        columns.append(euler_angles(FROM_Y_UP.T @ turns @ FROM_Y_UP)[:, ::-1])
        lines.append(f"{indent}{'JOINT' if parent >= 0 else 'ROOT'} {names[bone].replace(' ', '_')}")
        lines.extend(
            [indent + "{", f"{indent}\tOFFSET {_numbers(offset @ to_file)}", f"{indent}\tCHANNELS {channels}"]
        )
        children = [child for child, own in enumerate(skeleton.parents) if own == bone]
        for child in children:
            add(child, indent + "\t")
        if not children:
            tip = _numbers((skeleton.tails[bone] - skeleton.heads[bone]) @ to_file)
            lines.extend(f"{indent}\t{line}" for line in ("End Site", "{", f"\tOFFSET {tip}", "}"))
        lines.append(indent + "}")

    add(0, "")
    lines += ["MOTION", f"Frames: {len(clip)}", f"Frame Time: {1 / clip.fps:.8f}"]
    return "\n".join([*lines, *map(_numbers, np.hstack(columns)), ""])


def _numbers(values: Floats) -> str:
    return ("%.4f " * len(values) % tuple(values.tolist()))[:-1]


def _parse(text: str) -> Clip:
    hierarchy, motion = re.split(r"(?<![^\s}])MOTION(?=\s+Frames)", text)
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
