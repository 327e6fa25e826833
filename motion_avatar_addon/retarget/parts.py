"""Which of a rig's bones an artist means by "upper body", "tail" or a list of names."""

from collections.abc import Sequence

from ..core.errors import MotionAvatarError
from ..core.parts import PARTS
from ..core.skeleton import Skeleton, standard_skeleton
from .chains import RigMap
from .puppet import Puppet


def open_chains(names: Sequence[str], rig: Skeleton, mapped: RigMap) -> list[str]:
    """The standard chains that have any of the bones, and "Hips" if those are among them."""
    chosen, hips = _chosen(names, rig, mapped), mapped.bones["Hips"]
    drawn = standard_skeleton(mapped.body_plan, optional=mapped.body_plan != "biped")
    chains = [
        name
        for name, own in mapped.chains.items()
        if name != "Root" and drawn.chain(name) and (chosen - {hips}) & {*own.bones}
    ]
    if not chains and hips not in chosen:
        raise MotionAvatarError(
            f"The model moves none of these on this rig: {', '.join(names) or 'no bones'}."
        )
    return chains + ["Hips"] * (hips in chosen)


def kept_bones(names: Sequence[str], puppet: Puppet) -> set[int]:
    """The puppet's bones that are not among them."""
    return set(range(len(puppet.skeleton.names))) - {
        int(puppet.follows[bone])
        for bone in _chosen(names, puppet.rig, puppet.mapped)
        & {own for chain in puppet.mapped.chains.values() for own in chain.bones}
    }


def _chosen(names: Sequence[str], rig: Skeleton, mapped: RigMap) -> set[int]:
    """A name is a bone's own, a part's, or a standard bone's."""
    chosen = set()
    for name in names:
        part = name.lower().replace("_", " ")
        if part in PARTS and name not in rig.names:
            chains = [own for chain, own in mapped.chains.items() if chain.endswith(PARTS[part])]
            chosen |= {bone for chain in chains for bone in chain.bones} - {mapped.bones["Hips"]}
            chosen |= {mapped.bones["Hips"]} if part == "lower body" else set()
        elif name in rig.names or name in mapped.bones:
            chosen.add(rig.index(name) if name in rig.names else mapped.bones[name])
        else:
            raise MotionAvatarError(f'"{name}" is neither a bone of this rig nor one of {", ".join(PARTS)}.')
    return chosen
