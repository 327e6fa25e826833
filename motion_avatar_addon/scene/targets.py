"""An artist's armature as something to put motion on."""

from dataclasses import dataclass, replace

import bpy
from bpy.types import Object

from ..core.arrays import Floats
from ..core.clip import Clip
from ..core.errors import MotionAvatarError
from ..core.mesh import Skin
from ..core.skeleton import Skeleton
from ..retarget.chains import RigMap
from ..retarget.mapping import map_rig
from ..retarget.puppet import Puppet, make_puppet
from . import bonelist, rigify
from .armatures import BODY_PLAN, Rig, body_bones, read_rig
from .binding import read_skin, stacked
from .controls import Controls, find_controls
from .meshes import rest_vertices
from .objects import changed, meshes_of, require_editable

MOST_VERTICES = 30_000


@dataclass(frozen=True)
class Target:
    rig: Rig  # with every bone
    skeleton: Skeleton  # the bones that motion is worked out for
    vertices: Floats  # a sample of its meshes at rest
    skin: Skin
    mapped: RigMap

    def puppet(self) -> Puppet:
        return make_puppet(self.skeleton, self.vertices, self.skin, self.mapped)

    @property
    def pose(self) -> Clip:
        bones, pose = [self.rig.skeleton.index(name) for name in self.skeleton.names], self.rig.pose
        return Clip(self.skeleton, pose.fps, pose.rotations[:, bones], pose.positions[:, bones])

    @property
    def bones(self) -> dict[str, str]:
        """Standard names to the rig's."""
        return {name: self.skeleton.names[bone] for name, bone in self.mapped.bones.items()}

    def armature(self) -> Object:
        """The object, for writing at the end of a job. It is refused if its bones changed meanwhile."""
        armature = self.rig.handle.get()
        armature.update_from_editmode()
        if {bone.name for bone in body_bones(armature)} != set(self.rig.skeleton.names):
            raise MotionAvatarError(f"The bones of {armature.name} changed during the job: try again.")
        note_reading(armature, self)
        return armature

    def controls(self) -> Controls:
        return find_controls(self.rig.handle.get(), self.skeleton, self.mapped)


def read_target(armature: Object, frame: int | None = None) -> Target:
    """By the armature's body plan and bone list where it has them."""
    return _read(armature, frame, *bonelist.load(armature, bonelist.CHOSEN))


def set_bone_list(armature: Object, body_plan: str | None, chosen: dict[str, str]) -> dict[str, str]:
    """Keep these choices on the armature, with how it then reads. Choices that cannot work are refused."""
    require_editable(armature)
    target = _read(armature, None, body_plan, chosen)
    bonelist.store(armature, bonelist.CHOSEN, body_plan, chosen)
    note_reading(armature, target)
    return target.bones


def note_reading(armature: Object, target: Target) -> None:
    bonelist.store(armature, bonelist.READING, target.mapped.body_plan, target.bones)


def _read(armature: Object, frame: int | None, body_plan: str | None, chosen: dict[str, str]) -> Target:
    rig = read_rig(armature, frame)
    generated = rigify.is_generated(armature)
    skeleton = rigify.original_skeleton(rig.skeleton) if generated else rig.skeleton
    bone_of = {name: bone for bone, name in enumerate(skeleton.names)}
    vertices, skin = _sample_skin(
        armature, rigify.deformers(rig.skeleton, skeleton) if generated else bone_of
    )
    chosen = rigify.landmarks(rig.skeleton) | chosen if generated else chosen
    mapped = map_rig(skeleton, vertices, skin, body_plan or armature.data.get(BODY_PLAN), chosen)
    if "Root" in mapped.chains and _welded(armature, skeleton, mapped):
        mapped = replace(
            mapped, chains={name: chain for name, chain in mapped.chains.items() if name != "Root"}
        )
    return Target(rig, skeleton, vertices, skin, mapped)


def _welded(armature: Object, skeleton: Skeleton, mapped: RigMap) -> bool:
    """Whether the body is connected to the root, which then cannot stay on the ground."""
    root, hips = (armature.data.bones[skeleton.names[mapped.bones[name]]] for name in ("Root", "Hips"))
    return any(bone.parent == root and bone.use_connect for bone in (hips, *hips.parent_recursive))


def _sample_skin(armature: Object, bone_of: dict[str, int]) -> tuple[Floats, Skin]:
    """From the meshes as they show at rest, so that a Mirror modifier's half counts."""
    with changed(armature.data, pose_position="REST"):
        graph = bpy.context.evaluated_depsgraph_get()
        shown = [obj.evaluated_get(graph) for obj in meshes_of(armature)]
        step = sum(len(obj.data.vertices) for obj in shown) // MOST_VERTICES + 1
        sample = rest_vertices(shown, step), stacked([read_skin(obj, bone_of, step) for obj in shown])
    bpy.context.view_layer.update()
    return sample
