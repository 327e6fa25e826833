"""The operations that make a mesh, or the picture for one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Image, Object

from ..avatar import assets
from ..avatar.animal.breeding import unhonoured
from ..avatar.animal.builder import build_animal
from ..avatar.human import build_human
from ..avatar.picture import generator, models
from ..avatar.picture.generator import CutOut
from ..avatar.picture.pictures import check_picture
from ..core.arrays import Floats
from ..core.errors import CancelledError, MotionAvatarError
from ..core.limits import check_budget
from ..core.mesh import Mesh
from ..core.plan import Plan
from ..rigging.fit import fit_skeleton
from ..runtime.progress import Progress
from ..runtime.store import hub_model
from .meshes import as_png, packed_image, write_mesh
from .work import GENERATORS, Outcome, Request, Work, read_plan, safe_name, selected

GENERATOR, PICTURE = "motion_avatar_generator", "motion_avatar_picture"  # properties of a generated object


@dataclass(frozen=True)
class Avatar:
    plan: Plan  # with the generator's warnings, and the species if only the picture told it
    mesh: Mesh
    generator: str  # in words
    texture: bytes  # as a PNG
    picture: bytes | None = None

    def write(self, location: Floats) -> Object:
        obj = write_mesh(self.mesh, _name(self.plan), location, self.texture)
        obj[GENERATOR] = self.generator
        if self.picture is not None:
            obj[PICTURE] = _write_picture(self.picture, self.plan)
        return obj

    def credited(self, outcome: Outcome, obj: Object) -> Outcome:
        return replace(outcome, generator=self.generator, picture=obj.get(PICTURE))


class Generating:
    """Reads and checks a request on the main thread. Its methods need no bpy."""

    def __init__(self, request: Request) -> None:
        check_budget(request.triangles, request.texture_size)
        if request.generator not in GENERATORS:
            raise MotionAvatarError(
                f"The generator has to be one of {', '.join(GENERATORS)}, not {request.generator}."
            )
        if request.image and request.generator == "built-in":
            raise MotionAvatarError(
                "The built-in generator cannot use a picture: leave out one or the other."
            )
        self.request = request
        self.image = Path(bpy.path.abspath(str(request.image))).expanduser() if request.image else None
        if self.image:
            check_picture(self.image)

    def avatar(self, plan: Plan, progress: Progress) -> Avatar:
        if self.image or self.request.generator == "picture":
            return self._from_picture(plan, progress)
        if self.request.generator == "auto" and models.ready():
            try:
                return self._from_picture(plan, progress)
            except CancelledError:
                raise
            except MotionAvatarError as error:
                plan = _warned(plan, f"{error} The built-in body was used instead.")
        return self._built_in(plan, progress)

    def cut_out(self, plan: Plan, progress: Progress) -> CutOut:
        if self.image:
            return generator.own_cut_out(self.image, progress)
        return generator.drawn_cut_out(plan, self.request.seed, progress)

    def _from_picture(self, plan: Plan, progress: Progress) -> Avatar:
        if not self.image:
            hub_model("triposr")  # refuse now rather than after the drawing
        cut_out = self.cut_out(plan, progress.part(0, 0.5))
        triplane, raw = generator.reconstruct(cut_out.pixels, progress.part(0.5, 0.8))
        warnings = list(cut_out.warnings)

        def recognise(mesh: Mesh, body_plan: str | None) -> tuple[str, float]:
            try:
                fit = fit_skeleton(mesh, body_plan, None, progress.part(0.95, 1))
            except CancelledError:
                raise
            except MotionAvatarError:
                warnings.append("Its head could not be found, so it may face the wrong way.")
                return body_plan or "biped", 0.0
            return fit.body_plan, fit.stance.heading

        budget = self.request.triangles, self.request.texture_size
        plan, mesh = generator.sculpt(triplane, raw, plan, recognise, *budget, progress.part(0.8, 1))
        name = "TripoSR, from your picture" if self.image else "SDXL and TripoSR"
        return Avatar(_warned(plan, *warnings), mesh, name, _texture(mesh), as_png(cut_out.pixels))

    def _built_in(self, plan: Plan, progress: Progress) -> Avatar:
        options = self.request.seed % 2**63, self.request.triangles, self.request.texture_size, progress
        if plan.species != "human":
            plan, mesh = _warned(plan, *unhonoured(plan)), build_animal(plan, *options)
        else:
            if not assets.ready():
                assets.prepare(progress)
            mesh = build_human(plan, *options)
        return Avatar(plan, mesh, "Built-in body", _texture(mesh))


def generate_avatar(request: Request) -> Work:
    generating, planning = Generating(request), _planning(request)
    cursor = np.array(bpy.context.scene.cursor.location)

    def compute(progress: Progress) -> Callable[[], Outcome]:
        avatar = generating.avatar(planning(progress.part(0, 0.3)), progress.part(0.3, 1))

        def write() -> Outcome:
            obj = avatar.write(cursor)
            return selected(avatar.credited(Outcome(obj, avatar.plan), obj))

        return write

    return compute


def show_picture(request: Request) -> Work:
    """The cut-out that this request would make its mesh from, as an image in the file."""
    generating, planning = Generating(request), _planning(request)

    def compute(progress: Progress) -> Callable[[], Outcome]:
        plan = planning(progress.part(0, 0.1))
        cut_out = generating.cut_out(plan, progress.part(0.1, 1))
        png = as_png(cut_out.pixels)

        def write() -> Outcome:
            image = _write_picture(png, plan)
            return Outcome(image, _warned(plan, *cut_out.warnings), picture=image)

        return write

    return compute


def _planning(request: Request) -> Callable[[Progress], Plan]:
    """A picture needs no words."""
    return (lambda _: Plan()) if request.image and not request.prompt.strip() else read_plan(request.prompt)


def _texture(mesh: Mesh) -> bytes:
    assert mesh.texture is not None
    return as_png(mesh.texture)


def _warned(plan: Plan, *warnings: str) -> Plan:
    return replace(plan, warnings=(*plan.warnings, *warnings))


def _name(plan: Plan) -> str:
    return safe_name(plan.subject or ("Person" if plan.species == "human" else "Creature"))


def _write_picture(png: bytes, plan: Plan) -> Image:
    return packed_image(f"{_name(plan)} picture", png)
