"""The operation that gives several characters the same named clips, and exports a file for each."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from bpy.types import Object

from ..core.clipsets import SetClip, check_clip_set
from ..core.errors import MotionAvatarError
from ..core.files import make_folder
from ..core.names import character_stem, numbered
from ..runtime.progress import SILENT, Progress
from .animating import SPECIES, Animating
from .clips import CLIP
from .exporting import Export, Exported, check_export, export_character
from .objects import require_editable
from .targets import read_target
from .work import Request


def apply_clip_set(
    armatures: Sequence[Object],
    clips: Sequence[SetClip],
    request: Request,
    folder: Path,
    suffix: str,
    options: Export,
    names: Sequence[str] = (),
) -> Callable[[Progress], Callable[[], list[Exported]]]:
    """`request` has the seed and the model. The files are named as the characters are, or else `names`.

    No rig is touched until every clip has been worked out. Each then plays the set's first.
    """
    check_clip_set(clips)
    if not armatures:
        raise MotionAvatarError("Select the rigged characters that are to get the clips.")
    paths = [
        folder / f"{name}{suffix}"
        for name in numbered(names or [character_stem(armature.name) for armature in armatures])
    ]
    characters = [_Character(armature, clips, request) for armature in armatures]
    make_folder(folder)
    check_export(paths[0], options)

    def compute(progress: Progress) -> Callable[[], list[Exported]]:
        for done, character in enumerate(characters):
            character.perform(progress.part(done / len(paths), (done + 1) / len(paths)))

        def write() -> list[Exported]:
            found = [character.target.armature() for character in characters]
            return [
                character.write(armature, path, options)
                for character, armature, path in zip(characters, found, paths, strict=True)
            ]

        return write

    return compute


class _Character:
    """The three phases for one rig, which is read once for all its clips."""

    def __init__(self, armature: Object, clips: Sequence[SetClip], request: Request) -> None:
        require_editable(armature)
        self.target, self.species = read_target(armature, 1), armature.data.get(SPECIES)
        self.target.controls()  # a rig that would hide the motion is refused before the work
        animal, self.clips = self.target.mapped.body_plan != "biped", {}
        for clip in clips:
            prompt = clip.animal_prompt if animal and clip.animal_prompt.strip() else clip.prompt
            own = replace(
                request, prompt=prompt, seconds=None, start=1, loop=clip.loop, in_place=clip.in_place
            )
            self.clips[clip.name.strip()] = Animating(own)

    def perform(self, progress: Progress) -> None:
        target, self.made = self.target, {}
        puppet = target.puppet()
        for done, (name, animating) in enumerate(self.clips.items()):
            part = progress.part(done / len(self.clips), (done + 1) / len(self.clips))
            plan = animating.plan(part.part(0, 0.2), puppet.body_plan, self.species)
            self.made[name] = plan, animating.perform(plan, puppet, target.pose, part.part(0.2, 1))

    def write(self, armature: Object, path: Path, options: Export) -> Exported:
        actions, target = {}, self.target
        for name, animating in reversed(self.clips.items()):
            action = animating.write(armature, target.rig.matrix, *self.made[name], target.mapped).action
            assert action
            action.name = action[CLIP] = name
            actions[name] = action
        exported = export_character(armature, path, options, {name: actions[name] for name in self.clips})(
            SILENT
        )
        warnings = (
            f"{name}: {warning}" for name, (plan, _) in self.made.items() for warning in plan.warnings
        )
        return replace(exported, warnings=(*exported.warnings, *warnings))
