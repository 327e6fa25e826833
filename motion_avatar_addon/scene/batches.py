"""A file for each line of a list of prompts: a crowd, or one character's library of clips.

The scene stays as it was. The folder's `batch.json` says what was made, so that another run can resume.
"""

import json
import unicodedata
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from os import fspath
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Object

from ..core.errors import CancelledError, ModelMissingError, MotionAvatarError
from ..core.files import make_folder, replacing
from ..core.limits import check_prompt
from ..core.names import character_stem, file_stem, numbered
from ..formats.presets import PRESETS
from ..runtime.progress import SILENT, Progress
from .animating import SPECIES, Animating
from .characters import scratch_scene
from .exporting import Export, Exported, check_export, export_character
from .generating import Generating
from .objects import changed, frame_rate, set_frame_rate
from .operations import create
from .standin import stand_in
from .targets import read_target
from .work import Request, safe_name

JOURNAL, VERSION = "batch.json", 1

Step = Callable[[Progress], Callable[[], Any]]


@dataclass(frozen=True)
class Line:
    number: int  # in the list
    prompt: str
    path: Path
    state: str = "waiting"  # then "made" or "failed"; "kept" if an earlier run made it
    notes: tuple[str, ...] = ()  # its clip and any warnings, or why it failed

    def describe(self) -> str:
        what = self.prompt[:60] if self.state == "failed" else self.path.name
        return " ".join(
            [f"Line {self.number}, {self.state}: {what}.", *(f"{n.rstrip('.')}." for n in self.notes)]
        )


def read_prompts(path: Path) -> dict[int, str]:
    """By line number. Blank lines and # comments are skipped, and a spreadsheet's quotes dropped."""
    try:
        text = unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise MotionAvatarError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise MotionAvatarError(f"{path.name} is not in UTF-8: save it again with that encoding.") from error
    lines = {
        number: " ".join(line.split()).strip('" \x1a') for number, line in enumerate(text.split("\n"), 1)
    }
    if not (prompts := {number: line for number, line in lines.items() if line and line[0] != "#"}):
        raise MotionAvatarError(f"{path.name} holds no prompts: write one on each line.")
    return prompts


class Batch:
    """With an armature, each line is a clip for it. Without, each is a new character with its own seed."""

    def __init__(
        self,
        prompts: Path,
        folder: Path,
        suffix: str,
        request: Request,
        options: Export,
        armature: Object | None = None,
        name: str = "",
        report: Callable[[Line], None] = lambda line: None,
    ) -> None:
        listed, self.name = read_prompts(prompts), name or (character_stem(armature.name) if armature else "")
        Generating(request), Animating(request)  # settings that would fail every line are refused once
        self.request, self.options, self.report = request, options, report
        self.target = armature and read_target(armature, 1)
        if self.target:
            self.target.controls()
        make_folder(folder)
        self.model, self.journal = folder / f"{self.name or 'Character'}{suffix}", folder / JOURNAL
        check_export(self.model, options)
        settings = {
            **asdict(replace(request, prompt="")),
            **asdict(options),
            "format": suffix,
            "fps": frame_rate(),
        }
        self.settings = json.loads(json.dumps(settings, default=fspath))
        self.entries, self.keys = self._load(), self._keys(listed)
        prefix = self.name + PRESETS[options.preset].joiner if armature else ""
        self._enter(listed, [path.stem.removeprefix(prefix) for path in folder.iterdir()])
        self.lines = {}
        for number, prompt in listed.items():
            entry = self.entries[self.keys[number]]
            line = Line(number, prompt, folder / f"{prefix}{entry['name']}{suffix}")
            done = entry.get("settings") == self.settings and all(
                (folder / f).is_file() for f in entry["files"]
            )
            self.lines[number] = replace(line, state="kept", notes=tuple(entry["notes"])) if done else line
        self.waiting = deque(line for line in self.lines.values() if line.state == "waiting")
        self.total = len(self.waiting)
        if (
            armature
            and suffix != ".bvh"
            and not options.animation_only
            and (self.waiting or not self.model.exists())
        ):
            export_character(armature, self.model, options, [])(SILENT)

    def run(self, progress: Progress = SILENT) -> list[Line]:
        while self.waiting:
            self.next_step()(progress)()
        return list(self.lines.values())

    def summary(self) -> str:
        counts = Counter(line.state for line in self.lines.values())
        return f"Made {counts['made']}, kept {counts['kept']} from before, and {counts['failed']} failed."

    def next_step(self) -> Step:
        """Reads the scene for the next line. A line that fails is noted, and stops nothing."""
        if not self.waiting:
            return lambda progress: lambda: None
        line = self.waiting.popleft()
        entry, done = self.entries[self.keys[line.number]], self.total - len(self.waiting) - 1
        request = replace(self.request, prompt=line.prompt, start=1, seed=self.request.seed + entry["place"])

        def read() -> Step:
            check_prompt(line.prompt)
            return self._clip(request, entry["name"]) if self.target else self._character(request, line.path)

        work = self._noted(line, read)

        def compute(progress: Progress) -> Callable[[], Any]:
            labelled = Progress(lambda fraction, _: progress(fraction, f"Prompt {done + 1} of {self.total}"))
            part = labelled.part(done / self.total, (done + 1) / self.total)
            write = work and self._noted(line, lambda: work(part))
            return lambda: write and self._noted(line, write)

        return compute

    def _character(self, request: Request, path: Path) -> Step:
        work, fps = create(request), frame_rate()

        def compute(progress: Progress) -> Callable[[], Exported]:
            write = work(progress)

            def export() -> Exported:
                with scratch_scene():
                    set_frame_rate(fps)
                    outcome = write()
                    assert outcome.plan
                    return _warned(
                        export_character(outcome.target, path, self.options)(SILENT), outcome.plan.warnings
                    )

            return export

        return compute

    def _clip(self, request: Request, name: str) -> Step:
        target, animating = self.target, Animating(request)
        assert target
        species = target.rig.handle.get().data.get(SPECIES)

        def compute(progress: Progress) -> Callable[[], Exported]:
            plan = animating.plan(progress.part(0, 0.3), target.mapped.body_plan, species)
            made = animating.perform(plan, target.puppet(), target.pose, progress.part(0.3, 1))

            def export() -> Exported:
                armature, scene = target.armature(), bpy.context.scene
                frames = {"frame_start": scene.frame_start, "frame_end": scene.frame_end}
                with stand_in(armature) as (double, _), changed(scene, **frames):
                    action = animating.write(double, target.rig.matrix, plan, made, target.mapped).action
                try:
                    options = replace(self.options, split=True, animation_only=True)
                    return _warned(
                        export_character(armature, self.model, options, {name: action})(SILENT), plan.warnings
                    )
                finally:
                    bpy.data.actions.remove(action)

            return export

        return compute

    def _noted(self, line: Line, attempt: Callable[[], Any]) -> Any:
        """What the attempt returns, or None if it fails. Its files or its failure go in the journal."""
        try:
            result = attempt()
        except (CancelledError, ModelMissingError):
            raise
        except Exception as error:  # even a fault of ours must not end a night's run
            reason = str(error) if isinstance(error, MotionAvatarError) else repr(error)
            self._record(replace(line, state="failed", notes=(reason,)), ())
            return None
        if isinstance(result, Exported):
            self._record(replace(line, state="made", notes=tuple(result.describe())), result.paths)
        return result

    def _record(self, line: Line, paths: tuple[Path, ...]) -> None:
        entry = self.entries[self.keys[line.number]]
        entry |= {
            "files": [path.name for path in paths],
            "notes": line.notes,
            "settings": paths and self.settings,
        }
        entry["seed"] = self.request.seed + entry["place"]
        self._save()
        self.lines[line.number] = line
        self.report(line)

    def _keys(self, listed: dict[int, str]) -> dict[int, tuple[str, str, int]]:
        """A line is known by its words and by how often they came before, so the list may be edited."""
        seen: Counter[str] = Counter()
        keys = {}
        for number, prompt in listed.items():
            keys[number], seen[prompt] = (self.name, prompt, seen[prompt]), seen[prompt] + 1
        return keys

    def _enter(self, listed: dict[int, str], others: list[str]) -> None:
        """Give each new line its place and a name that no file has, before any is written."""
        new = [key for key in self.keys.values() if key not in self.entries]
        taken = {name.casefold() for name in others} | {
            entry["name"].casefold() for key, entry in self.entries.items() if key[0] == self.name
        }
        names = numbered([*taken, *(file_stem(safe_name(prompt)) for _, prompt, _ in new)])[len(taken) :]
        for (character, prompt, copy), name in zip(new, names, strict=True):
            place = sum(key[0] == character for key in self.entries)
            entry = {"character": character, "prompt": prompt, "copy": copy, "name": name, "place": place}
            self.entries[character, prompt, copy] = entry
        self._save()

    def _load(self) -> dict[tuple[str, str, int], dict[str, Any]]:
        if not self.journal.exists():
            return {}
        try:
            document = json.loads(self.journal.read_bytes())
            if document["version"] > VERSION:
                raise MotionAvatarError(f"{self.journal} is from a newer Motion Avatar: update the add-on.")
            return {
                (entry["character"], entry["prompt"], entry["copy"]): entry
                | {"name": file_stem(entry["name"]), "place": int(entry["place"])}
                for entry in document["lines"]
            }
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise MotionAvatarError(
                f"{self.journal} is damaged: delete it, or use another folder."
            ) from error

    def _save(self) -> None:
        text = json.dumps({"version": VERSION, "lines": list(self.entries.values())}, ensure_ascii=False)
        with replacing(self.journal) as scratch:
            scratch.write_text(text.replace('{"character"', '\n{"character"') + "\n", encoding="utf-8")


def _warned(exported: Exported, warnings: tuple[str, ...]) -> Exported:
    return replace(exported, warnings=(*exported.warnings, *warnings))
