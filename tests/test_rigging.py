"""The rigger, on dolls whose joints are known: tapered tubes around a skeleton, each a loose part."""

from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from motion_avatar_addon.core.arrays import UP
from motion_avatar_addon.core.errors import CancelledError, MotionAvatarError
from motion_avatar_addon.core.mesh import Mesh
from motion_avatar_addon.core.rotations import about_z, between, from_rotvec
from motion_avatar_addon.core.skeleton import SIDES, Skeleton, standard_skeleton
from motion_avatar_addon.rigging.autorig import fit_skeleton, rig
from motion_avatar_addon.rigging.skinning import skin
from motion_avatar_addon.runtime.progress import Progress

STANDARD = standard_skeleton("biped")
BONE_COUNT = len(STANDARD.names)
PIVOTS = [side + bone for side in SIDES for bone in ("Arm", "ForeArm", "Hand", "UpLeg", "Leg", "Foot")]


def tube(start, end, radii, depth=1.0, closed=True, rings=16, around=20):
    start, end = np.array(start, float), np.array(end, float)
    along = np.linspace(0, 1, rings)
    radius = np.interp(along, np.linspace(0, 1, len(radii)), radii)
    if closed:
        along, radius = np.r_[0, along, 1], np.r_[0, radius, 0]
    angle = np.arange(around) * 2 * np.pi / around
    circle = np.stack([np.cos(angle), depth * np.sin(angle), 0 * angle], 1) @ between(UP, end - start).T
    vertices = start + along[:, None, None] * (end - start) + radius[:, None, None] * circle
    grid = np.arange(len(along) * around).reshape(-1, around)
    a, b, c, d = grid[:-1], np.roll(grid[:-1], -1, 1), np.roll(grid[1:], -1, 1), grid[1:]
    return Mesh(vertices.reshape(-1, 3), np.stack([a, b, c, a, c, d], -1).reshape(-1, 3))


def join(parts):
    starts = np.cumsum([0] + [len(part.vertices) for part in parts])
    faces = [part.faces + start for part, start in zip(parts, starts, strict=False)]
    return Mesh(np.concatenate([part.vertices for part in parts]), np.concatenate(faces))


def doll(droop=0.0, head=0.095, thigh=0.075):
    """Named parts, and the skeleton inside them. `droop` lowers the arms, in degrees."""
    heads = STANDARD.heads.copy()
    parts = {
        "trunk": tube((0, 0, 0.84), (0, 0.01, 1.48), [0.15, 0.16, 0.14, 0.155, 0.165, 0.14], depth=0.7),
        "neck": tube((0, 0.015, 1.46), (0, 0, 1.6), [0.052, 0.05]),
        "head": tube((0, -0.01, 1.56), (0, -0.01, 1.56 + 2.2 * head), head * np.array([0.6, 1, 1, 0.9, 0.4])),
    }
    for side, sign in zip(SIDES, (1, -1), strict=True):
        shoulder, arm = STANDARD.head(side + "Arm"), STANDARD.below(side + "Arm")
        turn = from_rotvec(np.array([0, sign * np.radians(droop), 0]))
        heads[arm] = (heads[arm] - shoulder) @ turn.T + shoulder
        out, x = turn @ (sign, 0, 0), 0.09 * sign
        radii = [0.055, 0.05, 0.045, 0.04, 0.04, 0.032, 0.024, 0.04, 0.02]
        parts[side + "arm"] = tube(shoulder - 0.03 * out, shoulder + 0.71 * out, radii, rings=33)
        parts[side + "leg"] = tube((x, 0, 0.92), (x, 0.03, 0.05), [thigh, thigh, 0.055, 0.055, 0.035])
        parts[side + "foot"] = tube((x, 0.08, 0.04), (x, -0.17, 0.04), [0.04, 0.04])
    return parts, replace(STANDARD, heads=heads)


def weights_by_part(parts):
    """The fitted skeleton, and for each part its weights [V, J]."""
    skeleton, bound = rig(join(list(parts.values())))
    ends = np.cumsum([len(part.vertices) for part in parts.values()])
    return skeleton, dict(zip(parts, np.split(dense(bound), ends[:-1]), strict=True))


def dense(bound, bones=BONE_COUNT):
    return (np.eye(bones)[bound.bones] * bound.weights[..., None]).sum(1)


def share(weights, bone):
    return weights[:, STANDARD.below(bone)].sum(1)


def pivot_error(fitted, true):
    return max(np.linalg.norm(fitted.head(name) - true.head(name)) for name in PIVOTS)


def assert_valid(bound, mesh):
    assert bound.bones.shape == bound.weights.shape == (len(mesh.vertices), 4)
    assert (bound.weights >= 0).all()
    np.testing.assert_allclose(bound.weights.sum(1), 1, atol=1e-6)
    assert (bound.bones != STANDARD.index("Root")).all()


@cache
def plain():
    parts, true = doll(35)
    return join(list(parts.values())), true


@pytest.mark.parametrize("seed", range(7))
def test_joints_are_found_at_any_pose_heading_scale_and_place(seed):
    random = np.random.default_rng(seed)
    parts, true = doll(droop=10 * seed)
    mesh = join(list(parts.values()))
    turn, scale = about_z(np.array(random.uniform(0, 2 * np.pi))), 10 ** random.uniform(-2, 2)
    shift = random.normal(size=3) * 20 * scale
    fitted = fit_skeleton(Mesh(mesh.vertices @ turn.T * scale + shift, mesh.faces))
    heads, tails = ((ends - shift) @ turn / scale for ends in (fitted.heads, fitted.tails))

    assert (fitted.names, fitted.parents) == (STANDARD.names, STANDARD.parents)
    assert pivot_error(replace(fitted, heads=heads), true) < 0.05
    np.testing.assert_allclose(heads[0], (0, heads[0, 1], mesh.vertices[:, 2].min()), atol=0.003)
    back = tails[0] - heads[0]
    np.testing.assert_allclose(back / np.linalg.norm(back), (0, 1, 0), atol=0.02)
    assert np.linalg.norm(tails - heads, axis=1).min() > 0.02


def test_arms_at_different_angles_are_fitted_one_by_one():
    (level, level_true), (lowered, lowered_true) = doll(0), doll(45)
    fitted = fit_skeleton(join(list((level | {"Rightarm": lowered["Rightarm"]}).values())))
    assert np.linalg.norm(fitted.head("LeftHand") - level_true.head("LeftHand")) < 0.05
    assert np.linalg.norm(fitted.head("RightHand") - lowered_true.head("RightHand")) < 0.05


def split_and_flipped(mesh, random):
    corners = random.permuted(mesh.faces, axis=1)
    return Mesh(mesh.vertices[corners.ravel()], np.arange(corners.size).reshape(-1, 3))


def holed(mesh, random):
    return Mesh(mesh.vertices, mesh.faces[random.random(len(mesh.faces)) > 0.05])


def speckled(mesh, random):
    places = np.r_[random.normal(size=(13, 3)), [[300, 0, -40]]]
    return join([mesh] + [Mesh(place + 0.005 * np.eye(3), np.array([[0, 1, 2]])) for place in places])


def single_precision(mesh, random):
    return Mesh(mesh.vertices.astype(np.float32), mesh.faces.astype(np.int32))


@pytest.mark.parametrize("spoil", [split_and_flipped, holed, speckled, single_precision])
def test_a_messy_mesh_is_rigged_like_a_clean_one(spoil):
    mesh, true = plain()
    mesh = spoil(mesh, np.random.default_rng(0))
    fitted, bound = rig(mesh)
    assert pivot_error(fitted, true) < 0.05
    assert_valid(bound, mesh)
    _, first, same = np.unique(mesh.vertices, axis=0, return_index=True, return_inverse=True)
    np.testing.assert_array_equal(dense(bound), dense(bound)[first[same.ravel()]])


def test_rig_agrees_with_its_two_halves():
    mesh, _ = plain()
    skeleton, bound = rig(mesh)
    np.testing.assert_array_equal(fit_skeleton(mesh).heads, skeleton.heads)
    assert np.abs(dense(skin(mesh, skeleton)) - dense(bound)).sum(1).mean() < 0.05


@pytest.mark.parametrize("droop", [0, 60])
def test_limbs_do_not_pull_on_what_they_touch(droop):
    parts, _ = doll(droop, thigh=0.088)
    _, weights = weights_by_part(parts)
    below_crotch = parts["Leftleg"].vertices[:, 2] < 0.74
    assert share(weights["Leftleg"], "RightUpLeg")[below_crotch].max() < 0.02
    assert share(weights["Leftleg"], "LeftUpLeg")[below_crotch].min() > 0.85
    assert share(weights["trunk"], "LeftArm")[parts["trunk"].vertices[:, 2] < 1.22].max() < 0.02


@pytest.mark.parametrize("head", [0.095, 0.3])
def test_head_hat_and_soles_are_rigid(head):
    parts, _ = doll(head=head)
    crown = 1.56 + 1.9 * head
    parts["hat"] = tube((0, 0, crown), (0, 0, crown + 0.15), [3 * head, head, head, 0.8 * head])
    _, weights = weights_by_part(parts)
    assert share(weights["hat"], "Head").min() > 0.99
    assert share(weights["head"], "Head")[parts["head"].vertices[:, 2] > 1.59].min() > 0.99
    assert share(weights["Leftfoot"], "LeftFoot")[parts["Leftfoot"].vertices[:, 2] < 0.02].min() > 0.99


def test_an_elbow_blends_smoothly_and_its_sleeve_moves_with_it():
    parts, _ = doll()
    arm = parts["Leftarm"]
    axis = arm.vertices * (1, 0, 0) + STANDARD.head("LeftArm") * (0, 1, 1)
    parts["sleeve"] = Mesh(axis + 1.2 * (arm.vertices - axis), arm.faces)
    _, weights = weights_by_part(parts)
    forearm = share(weights["Leftarm"], "LeftForeArm")
    assert np.ptp(forearm) > 0.99
    assert np.ptp(forearm[arm.faces], axis=1).max() < 0.45
    assert np.abs(forearm - share(weights["sleeve"], "LeftForeArm")).max() < 0.1


@pytest.mark.parametrize("hem", [0.5, 0.06])
def test_a_skirt_blends_between_the_legs_and_ignores_the_feet(hem):
    parts, true = doll(40)
    skirt = parts["skirt"] = tube((0, 0, hem), (0, 0, 1.05), [0.28, 0.24, 0.17], 0.8, False, 30, 60)
    fitted, weights = weights_by_part(parts)
    left = share(weights["skirt"], "LeftUpLeg")
    assert pivot_error(fitted, true) < 0.06
    steps, below_hips = np.ptp(left[skirt.faces], axis=1), skirt.vertices[skirt.faces, 2].max(1) < 0.85
    assert steps[below_hips].max() < 0.25
    assert steps.max() < 0.35
    assert left[(skirt.vertices[:, 0] > 0.22) & (skirt.vertices[:, 2] < 0.65)].min() > 0.85
    assert share(weights["skirt"], "LeftFoot").max() < 0.05


def test_a_sword_follows_the_hand_without_lengthening_the_arm():
    parts, true = doll()
    parts["sword"] = tube((-0.8, 0.1, 1.42), (-0.8, -0.9, 1.42), [0.02, 0.03, 0.01])
    fitted, weights = weights_by_part(parts)
    assert pivot_error(fitted, true) < 0.05
    assert share(weights["sword"], "RightHand").min() > 0.95


@pytest.mark.parametrize(
    "extras",
    [
        [tube((x * 0.05, 0.1, 1.3), (x * 0.9, 0.4, 1.55), [0.05, 0.25, 0.25, 0.05], 0.1) for x in (1, -1)],
        [tube((0.66, 0, 0), (0.66, 0, 1.9), [0.02])],
        [tube((0, 0, 0), (0, 0, 1.05), [0.45, 0.36, 0.26, 0.16], 0.9, False, 30, 60)],
        [tube((0, 0.08, 0.9), (0, 0.9, 0.4), [0.07, 0.02])],
    ],
    ids=["wings", "staff", "gown", "tail"],
)
def test_other_things_that_stick_out_are_not_taken_for_limbs(extras):
    parts, true = doll(40)
    assert pivot_error(fit_skeleton(join([*parts.values(), *extras])), true) < 0.06


def test_a_ponytail_follows_the_head_below_the_neck():
    parts, _ = doll()
    parts["ponytail"] = tube((0, 0.07, 1.7), (0, 0.22, 1.42), [0.02, 0.035, 0.01])
    assert share(weights_by_part(parts)[1]["ponytail"], "Head").min() > 0.99


@pytest.mark.parametrize("seed", range(4))
def test_a_heap_of_sticks_is_refused_or_rigged_and_can_always_be_skinned(seed):
    random = np.random.default_rng(seed)
    ends = random.normal(size=(random.integers(1, 9), 2, 3)) * random.uniform(0.1, 1, 3)
    mesh = join([tube(start, end, random.uniform(0.01, 0.2, 3), rings=3, around=5) for start, end in ends])
    with suppress(MotionAvatarError):
        assert_valid(rig(mesh)[1], mesh)
    assert_valid(skin(mesh, STANDARD), mesh)


def test_any_skeleton_can_be_skinned():
    joints = np.array([[0, y, 0.1] for y in (0.0, 0.5, 1.0, 1.5)])
    snake = Skeleton(("Tail1", "Tail2", "Tail3"), (-1, 0, 1), joints[:-1], joints[1:])
    mesh = tube(joints[0], joints[-1], [0.1, 0.1], rings=32)
    strongest = dense(skin(mesh, snake), 3).argmax(1)
    np.testing.assert_array_equal(strongest, np.digitize(mesh.vertices[:, 1], [0.5, 1.0]))


def horse():
    legs = [tube((x, y, 0), (x, y, 1), [0.05, 0.1]) for x in (-0.2, 0.2) for y in (-0.6, 0.6)]
    body, neck = tube((0, -0.8, 1.2), (0, 0.8, 1.2), [0.3]), tube((0, -0.7, 1.3), (0, -1.2, 1.9), [0.15])
    return join([body, neck, *legs])


@pytest.mark.parametrize(
    ("mesh", "reason"),
    [
        (Mesh(np.zeros((0, 3)), np.zeros((0, 3), int)), "no faces"),
        (Mesh(np.zeros((3, 3)), np.array([[0, 1, 2]])), "no area"),
        (Mesh(np.eye(3), np.array([[0, 1, 2]])), "flat"),
        (Mesh(np.full((3, 3), np.nan), np.array([[0, 1, 2]])), "NaN"),
        (tube((0, 0, 0), (0, 0, 2), [2**0.5], around=4), "humanoid"),
        (tube((0, 0, 0), (0, 0, 2), [0.2]), "arms"),
        (horse(), "humanoid"),
        (Mesh(plain()[0].vertices[:, [0, 2, 1]], plain()[0].faces), "upright"),
    ],
    ids=["empty", "point", "plane", "nan", "cube", "pillar", "horse", "lying"],
)
def test_what_is_not_a_standing_humanoid_is_refused(mesh, reason):
    with pytest.raises(MotionAvatarError, match=reason):
        rig(mesh)


def test_progress_only_rises_and_can_cancel():
    seen = []

    def report(fraction, label):
        seen.append(fraction)
        if fraction > 0.8:
            raise CancelledError

    with pytest.raises(CancelledError):
        rig(plain()[0], Progress(report))
    assert len(seen) > 4
    assert seen == sorted(seen)
