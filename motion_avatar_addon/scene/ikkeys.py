"""The channels that make an IK limb show a motion, through its controls and through its own bones."""

from collections.abc import Iterable, Mapping

import numpy as np
from bpy.types import Object, PoseBone
from scipy.spatial.transform import Rotation

from ..core.arrays import Floats
from .actions import rotation_channel
from .channels import Channel
from .iklimbs import Limb, Matrices, limb_channels, local
from .ikrig import is_loose
from .layers import SWITCH


def control_channels(armature: Object, limb: Limb, rests: Matrices, poses: Matrices) -> dict[str, Channel]:
    """By path. `poses` need only hold the rig's own bones."""
    lengths = {name: armature.data.bones[name].length for name in (limb.upper, limb.lower)}
    return _channels(armature, limb_channels(limb, rests, lengths, poses))


def own_channels(armature: Object, limb: Limb, rests: Matrices, poses: Matrices) -> dict[str, Channel]:
    """With these the limb looks the same when its switch is turned off."""
    bones, values = [armature.pose.bones[name] for name in limb.bones], {}
    for bone in bones:
        rest = rests[bone.name][None]
        carried = (
            poses[bone.parent.name] @ np.linalg.solve(rests[bone.parent.name], rest) if bone.parent else rest
        )
        turned = carried if bone.bone.use_inherit_rotation else rest
        values[bone.name, "rotation"] = local(turned, poses[bone.name], "rotation")
        if is_loose(bone, bones) and bone.bone.use_local_location:
            values[bone.name, "location"] = local(carried, poses[bone.name], "location")
    return _channels(armature, values)


def switch_channels(armature: Object, limbs: Iterable[Limb], values: Floats) -> dict[str, Channel]:
    paths = [f'{armature.pose.bones[limb.control].path_from_id()}["{SWITCH}"]' for limb in limbs]
    return {f"{path}[0]": Channel(path, (0,), values[:, None]) for path in paths}


def _channels(armature: Object, values: Mapping[tuple[str, str], Floats]) -> dict[str, Channel]:
    channels = [
        _channel(armature.pose.bones[name], kind, samples) for (name, kind), samples in values.items()
    ]
    return {channel.path: channel for channel in channels}


def _channel(bone: PoseBone, kind: str, samples: Floats) -> Channel:
    if kind == "rotation":
        kind, samples = rotation_channel(bone, Rotation.from_matrix(samples))
    return Channel(bone.path_from_id(kind), tuple(range(samples.shape[1])), samples, bone.name)
