"""The operation that gives a rig an action."""

from collections.abc import Callable

from bpy.types import Object

from ..core.arrays import Floats
from ..core.clip import Clip
from ..core.errors import MotionAvatarError
from ..core.plan import Plan
from ..core.skeleton import Skeleton
from ..retarget.mapping import map_bones
from ..retarget.retargeter import retarget
from ..runtime.progress import Progress
from .actions import write_action
from .armatures import read_rig, require_free
from .objects import frame_rate, require_editable
from .prompting import Prompting
from .work import Outcome, Request, Work, safe_name


class Animating:
    """The three phases of giving a rig its action."""

    def __init__(self, request: Request) -> None:
        self.request, self.fps, self.prompting = request, frame_rate(), Prompting(request)

    def plan(self, progress: Progress) -> Plan:
        return self.prompting.plan(progress)

    def clip(
        self, plan: Plan, skeleton: Skeleton, vertices: Floats, pose: Clip | None, progress: Progress
    ) -> Clip:
        motion = self.prompting.motion(plan, "biped", skeleton, progress.part(0, 0.9))
        progress(0.9, "Planting the feet")
        return retarget(motion, skeleton, vertices, self.fps, pose, self.request.in_place)

    def write(self, armature: Object, matrix: Floats, plan: Plan, clip: Clip) -> Outcome:
        name = safe_name(", ".join(step.text for step in plan.steps))
        keyed = set(map_bones(clip.skeleton).values())
        action = write_action(armature, matrix, clip, keyed, name, self.request.start)
        action["prompt"], action["seed"] = self.request.prompt, str(self.request.seed)
        return Outcome(armature, plan, action)


def animate_rig(armature: Object, request: Request | None) -> Work:
    require_editable(armature)
    animating = Animating(request) if request else None
    found = read_rig(armature, request.start if request else None)
    if animating is None:
        return lambda progress: lambda: Outcome(found.handle.get())
    require_free(armature, (found.skeleton.names[bone] for bone in map_bones(found.skeleton).values()))

    def compute(progress: Progress) -> Callable[[], Outcome]:
        plan = animating.plan(progress.part(0, 0.4))
        clip = animating.clip(plan, found.skeleton, found.vertices, found.pose, progress.part(0.4, 1))

        def write() -> Outcome:
            target = found.handle.get()
            target.update_from_editmode()
            if set(target.data.bones.keys()) != set(found.skeleton.names):
                raise MotionAvatarError(f"The bones of {target.name} changed during the job: try again.")
            return animating.write(target, found.matrix, plan, clip)

        return write

    return compute
