"""Following a curve in the scene, in the gait that suits the speed."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ..core.arrays import Floats
from ..core.clip import Clip
from ..core.errors import MotionAvatarError
from ..core.limits import check_seconds
from ..core.plan import TRAVELS, Step
from ..motion.gaits import gaits_like
from ..retarget.looping import cycle_move
from ..retarget.paths import Course, along
from ..retarget.reading import travels
from .editing import Desk, Edited, Editing
from .objects import link
from .targets import read_target
from .work import Request, Work

SMOOTH = 48  # points in each of the curve's segments
SHORTEST = 0.05  # of the character's size
SUITS = (0.65, 1.5)  # the changes of speed that a gait can take
FASTEST = 2.5  # times the speed of its fastest gait


def follow(armature: Object, curve: Object, request: Request) -> Work:
    """In the prompt's gait, or the playing one. In the request's seconds, it changes gait if it has to."""
    points, editing = _line(curve), Editing(armature, request, still=True)
    size = np.ptp(editing.target.skeleton.heads, axis=0).max()
    if np.linalg.norm(np.diff(points[:, :2], axis=0), axis=1).sum() < SHORTEST * size:
        raise MotionAvatarError(f"The curve {curve.name} has no length over the ground: draw a longer one.")
    editing.name = ""

    def edit(desk: Desk) -> Edited:
        puppet = desk.bench.puppet
        course = Course.through(puppet.stance.to_local(points), puppet.leg_length)
        cycle, first = _gait(desk, request.seconds and course.length / request.seconds)
        seconds = request.seconds or course.length / _speed(cycle)
        check_seconds(max(seconds, 0.5))
        if course.length / seconds > FASTEST * _speed(cycle):
            needed = course.length / _speed(cycle)
            raise MotionAvatarError(
                f"At its fastest it takes about {needed:.2g} seconds for this curve: allow more time."
            )
        clip, frames = along(cycle, puppet, course, seconds)
        sources = np.zeros(len(clip), int) if first is None else np.rint(first + frames).astype(int)
        return Edited(
            clip, sources.clip(max=len(desk.clip) - 1), np.zeros((len(clip), 3)), anew=True, closing=True
        )

    return editing.work(edit, f"Along {curve.name}"[:40])


def curve_from(armature: Object, points: Sequence[Sequence[float]]) -> Object:
    """A smooth curve from where the rig rests through these points on its ground."""
    start = read_target(armature).puppet().stance.position
    places = [tuple(start), *((x, y, start[2]) for x, y in points)]
    return curve_through([place for place, _ in groupby(places)])


def curve_through(points: Sequence[Any], closed: bool = False) -> Object:
    data = bpy.data.curves.new("Path", "CURVE")
    data.dimensions, spline = "3D", data.splines.new("BEZIER")
    spline.use_cyclic_u = closed
    spline.bezier_points.add(len(points) - 1)
    for knot, point in zip(spline.bezier_points, points, strict=True):
        knot.co, knot.handle_left_type, knot.handle_right_type = point, "AUTO", "AUTO"
    return link(bpy.data.objects.new("Path", data))


def _gait(desk: Desk, speed: float | None) -> tuple[Clip, int | None]:
    """A straight cycle, and where it begins in the playing clip if it comes from that."""
    bench, fps = desk.bench, desk.clip.fps

    def suits(cycle: Clip) -> bool:
        return travels(cycle, bench.puppet) and (not speed or SUITS[0] < speed / _speed(cycle) < SUITS[1])

    step = bench.lone_step(desk.steps)
    if desk.plan and not (step and step.action in TRAVELS):
        raise MotionAvatarError('A curve is followed in one gait, such as "walks" or "runs like a ninja".')
    if not step and travels(desk.clip, bench.puppet):
        cycle, first = bench.looped(desk.clip)
        if suits(cycle) and abs(cycle_move(cycle)[1]) < 1e-3:
            return cycle, first
    if not step and desk.reading.flying:
        step = bench.lone_step((Step("fly", "flies"),))
    gaits = gaits_like(step, bench.species)
    if step or not speed:
        cycle = bench.performed(gaits[:1], None, fps, loop=True)
        if suits(cycle):
            return cycle, None
    paces = bench.redrawing.paces(gaits) / bench.standard.scale
    nearest = np.abs(np.log(paces.clip(1e-9) / speed)).argmin() if speed else 1
    cycle = bench.performed((gaits[nearest],), None, fps, loop=True)
    if not travels(cycle, bench.puppet):
        raise MotionAvatarError(f'"{gaits[nearest].text}" did not get anywhere: try another seed.')
    return cycle, None


def _speed(cycle: Clip) -> float:
    return float(np.linalg.norm(cycle_move(cycle)[0])) / cycle.seconds


def _line(curve: Object) -> Floats:
    """Points along its longest spline, in the world."""
    if curve is None or curve.type != "CURVE":
        raise MotionAvatarError("Choose a curve to follow.")
    curve.update_from_editmode()
    bpy.context.view_layer.update()
    data = curve.data.copy()
    bare = bpy.data.objects.new("Path", data)
    try:
        longest = max(data.splines, key=lambda spline: spline.calc_length(), default=None)
        for spline in [own for own in data.splines if own != longest]:
            data.splines.remove(spline)
        closed = bool(longest and longest.use_cyclic_u)
        data.dimensions, data.bevel_mode, data.bevel_depth, data.extrude, data.offset = "3D", "ROUND", 0, 0, 0
        data.resolution_u = SMOOTH
        points = [curve.matrix_world @ vertex.co for vertex in getattr(bare.to_mesh(), "vertices", ())]
    finally:
        bpy.data.batch_remove([bare, data])
    return np.reshape(points + points[:closed], (-1, 3))
