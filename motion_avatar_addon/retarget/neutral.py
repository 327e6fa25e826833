"""Any rig as its body plan's standard skeleton: in the neutral pose, and in motion."""

from collections.abc import Mapping

import numpy as np

from ..core.arrays import Floats
from ..core.clip import Clip
from ..core.lines import arc_lengths
from ..core.rotations import between
from ..core.skeleton import LEGS, MIRROR, Skeleton, assemble_skeleton, opposite, standard_skeleton
from .carry import carry_over
from .chains import Chain, standard_points
from .puppet import Puppet
from .reading import Standard

NECK = 0.15  # of the spine, where a rig has no neck of its own


def neutral_skeleton(puppet: Puppet) -> Skeleton:
    """Exactly the bones of `standard_skeleton(body_plan, optional=True)`, with the rig's proportions.

    It is in the rig's units, with its hips over the origin.
    """
    standard = standard_skeleton(puppet.body_plan, optional=True).chain_points()
    own = _standard_lines(puppet.body_plan, puppet.chains)
    lines = {name: (line + own.get(opposite(name), line * MIRROR) * MIRROR) / 2 for name, line in own.items()}
    lines |= {opposite(name): line * MIRROR for name, line in lines.items() if opposite(name) not in lines}
    for name, line in standard.items():
        if name not in lines and name != "Root":
            lines[name] = np.maximum(_stand_in(name, line, standard, lines), (-np.inf, -np.inf, 0))
    return assemble_skeleton(lines)


def to_neutral(clip: Clip, puppet: Puppet) -> Clip:
    """A clip of the rig on `neutral_skeleton(puppet)`. Chains that the rig lacks follow the body stiffly."""
    neutral = Standard.of(puppet, neutral_skeleton(puppet)).shared
    return neutral.perform(carry_over(puppet.read(clip), puppet, neutral, scale=1))


def _standard_lines(body_plan: str, chains: Mapping[str, Chain]) -> dict[str, Floats]:
    wanted = standard_skeleton(body_plan, optional=True).chain_points().keys() - {"Root"}
    lines = {
        name: standard_points(body_plan, name, chains[name].points, chains[name].stations)
        for name in chains
        if name in wanted
    }
    if "Neck" in wanted and "Neck" not in lines:
        spine, end = lines["Spine"], lines.get("Head", lines["Spine"][-1:])[0].copy()
        spine[-1] += min(NECK * arc_lengths(spine)[-1] / np.linalg.norm(spine[-1] - spine[-2]), 0.5) * (
            spine[-2] - spine[-1]
        )
        lines["Neck"] = np.linspace(spine[-1], end, len(standard_skeleton(body_plan).chain("Neck")) + 1)
    return lines


def _stand_in(name: str, line: Floats, standard: dict[str, Floats], lines: dict[str, Floats]) -> Floats:
    """The standard chain, at the size of the part that it grows from. A leg reaches the ground."""
    part = "Head" if name == "Jaw" else "Spine"
    theirs, ours = standard[part], lines[part]
    scale = arc_lengths(ours)[-1] / arc_lengths(theirs)[-1]
    if name == "Jaw":
        return ours[0] + scale * (line - theirs[0]) @ between(theirs[1] - theirs[0], ours[1] - ours[0]).T
    if name == "Head":
        return lines.get("Neck", ours)[-1] + scale * (line - line[0])
    joint = np.linalg.norm(theirs - line[0], axis=1).argmin()
    line = ours[joint] + scale * (line - theirs[joint])
    if name in LEGS:
        line[:, 2] = standard[name][:, 2] * ours[joint, 2] / theirs[joint, 2]
    return line
