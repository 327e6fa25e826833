"""Skin weights, on bodies whose skeletons are known."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from dolls import STANDARD, dense, doll, fused, join, tube

from motion_avatar_addon.avatar.animal.builder import random_body
from motion_avatar_addon.core.errors import CancelledError
from motion_avatar_addon.core.mesh import Mesh
from motion_avatar_addon.core.rotations import about_z
from motion_avatar_addon.core.skeleton import BODY_PLANS, MIRROR, Skeleton, opposite, standard_skeleton
from motion_avatar_addon.core.stance import Stance
from motion_avatar_addon.rigging.rolls import z_axes
from motion_avatar_addon.rigging.skinning import skin
from motion_avatar_addon.runtime.progress import Progress

DOG = standard_skeleton("quadruped")


def weights_by_part(parts, skeleton):
    ends = np.cumsum([len(part.vertices) for part in parts.values()])
    weights = dense(skin(join(list(parts.values())), skeleton), skeleton)
    return dict(zip(parts, np.split(weights, ends[:-1]), strict=True))


def share(weights, bone, skeleton=STANDARD):
    return weights[:, skeleton.below(bone)].sum(1)


def assert_valid(bound, mesh):
    assert bound.bones.shape == bound.weights.shape == (len(mesh.vertices), 4)
    assert (bound.weights >= 0).all()
    np.testing.assert_allclose(bound.weights.sum(1), 1, atol=1e-6)
    assert (bound.bones != 0).all()


def ball(centre, radius):
    ends = np.add(centre, [[0, 0, -radius], [0, 0, radius]])
    return tube(*ends, radius * np.array([0.3, 0.85, 1, 0.85, 0.3]), rings=5, around=8)


@cache
def plain():
    parts, true = doll(35)
    mesh = join(list(parts.values()))
    return mesh, true, dense(skin(mesh, true), true)


def split(mesh, random):
    return Mesh(
        mesh.vertices[mesh.faces.ravel()], np.arange(mesh.faces.size).reshape(-1, 3)
    ), mesh.faces.ravel()


def inside_out(mesh, random):
    return Mesh(mesh.vertices, mesh.faces[:, ::-1]), slice(None)


def wound_at_random(mesh, random):
    return Mesh(mesh.vertices, random.permuted(mesh.faces, axis=1)), slice(None)


def holed(mesh, random):
    return Mesh(mesh.vertices, mesh.faces[random.random(len(mesh.faces)) > 0.05]), slice(None)


def speckled(mesh, random):
    places = np.r_[random.normal(size=(13, 3)), [[300, 0, -40]]]
    specks = [Mesh(place + 0.005 * np.eye(3), np.array([[0, 1, 2]])) for place in places]
    return join([mesh, *specks, Mesh(places, np.zeros((1, 3), int))]), slice(None)


def single_precision(mesh, random):
    return Mesh(mesh.vertices.astype(np.float32), mesh.faces.astype(np.int32)), slice(None)


@pytest.mark.parametrize("spoil", [split, inside_out, wound_at_random, holed, speckled, single_precision])
def test_a_messy_mesh_is_skinned_like_a_clean_one(spoil):
    clean, true, expected = plain()
    mesh, rows = spoil(clean, np.random.default_rng(0))
    bound = skin(mesh, true)
    assert_valid(bound, mesh)
    weights = dense(bound, true)
    assert np.abs(weights[: len(expected[rows])] - expected[rows]).sum(1).mean() < 0.15
    _, first, same = np.unique(mesh.vertices, axis=0, return_index=True, return_inverse=True)
    np.testing.assert_array_equal(weights, weights[first[same.ravel()]])


@pytest.mark.parametrize("scale", [0.01, 100])
def test_place_heading_and_scale_do_not_matter(scale):
    mesh, true, expected = plain()
    stance = Stance(np.array([30, -20, 5]) * scale, 2.0, scale)
    bound = skin(Mesh(stance.to_world(mesh.vertices), mesh.faces), stance.skeleton_to_world(true))
    assert np.abs(dense(bound, true) - expected).sum(1).mean() < 0.01


@pytest.mark.parametrize("droop", [0, 60, 80])
def test_limbs_do_not_pull_on_what_they_touch(droop):
    parts, true = doll(droop, thigh=0.088)
    weights = weights_by_part(parts, true)
    below_crotch = parts["Leftleg"].vertices[:, 2] < 0.74
    assert share(weights["Leftleg"], "RightUpLeg")[below_crotch].max() < 0.02
    assert share(weights["Leftleg"], "LeftUpLeg")[below_crotch].min() > 0.85
    assert share(weights["trunk"], "LeftArm")[parts["trunk"].vertices[:, 2] < 1.22].max() < 0.02


def test_limbs_that_are_fused_as_in_a_scan_do_not_pull_on_each_other():
    true = doll(86)[1]
    radii = {
        "Hips": 0.13,
        "Spine": 0.13,
        "Spine1": 0.13,
        "Spine2": 0.12,
        "Head": 0.09,
        "UpLeg": 0.085,
        "Leg": 0.095,
    }
    names = [name.removeprefix("Left").removeprefix("Right") for name in true.names]
    mesh = fused(
        list(zip(true.heads, true.tails, [radii.get(n, 0.045) for n in names], strict=True))[1:], 0.015
    )
    weights, (x, _, z) = dense(skin(mesh, true), true), mesh.vertices.T
    assert share(weights, "RightUpLeg")[(x > 0.04) & (z < 0.45)].max() < 0.02
    assert share(weights, "LeftArm")[(x < 0.12) & (z < 1.05)].max() < 0.05


@pytest.mark.parametrize("head", [0.095, 0.3])
def test_head_hat_and_soles_are_rigid(head):
    parts, true = doll(head=head)
    crown = 1.56 + 1.9 * head
    parts["hat"] = tube((0, 0, crown), (0, 0, crown + 0.15), [3 * head, head, head, 0.8 * head])
    weights = weights_by_part(parts, true)
    assert share(weights["hat"], "Head").min() > 0.99
    assert share(weights["head"], "Head")[parts["head"].vertices[:, 2] > 1.59].min() > 0.99
    assert share(weights["Leftfoot"], "LeftFoot")[parts["Leftfoot"].vertices[:, 2] < 0.02].min() > 0.99


def test_an_elbow_blends_smoothly_and_its_sleeve_moves_with_it():
    parts, true = doll()
    arm = parts["Leftarm"]
    axis = arm.vertices * (1, 0, 0) + STANDARD.head("LeftArm") * (0, 1, 1)
    parts["sleeve"] = Mesh(axis + 1.2 * (arm.vertices - axis), arm.faces)
    weights = weights_by_part(parts, true)
    forearm = share(weights["Leftarm"], "LeftForeArm")
    assert np.ptp(forearm) > 0.99
    assert np.ptp(forearm[arm.faces], axis=1).max() < 0.45
    assert np.abs(forearm - share(weights["sleeve"], "LeftForeArm")).max() < 0.1


@pytest.mark.parametrize("hem", [0.5, 0.06])
def test_a_skirt_blends_between_the_legs_and_ignores_the_feet(hem):
    parts, true = doll(40)
    skirt = parts["skirt"] = tube((0, 0, hem), (0, 0, 1.05), [0.28, 0.24, 0.17], 0.8, False, 30, 60)
    weights = weights_by_part(parts, true)
    left = share(weights["skirt"], "LeftUpLeg")
    steps, below_hips = np.ptp(left[skirt.faces], axis=1), skirt.vertices[skirt.faces, 2].max(1) < 0.85
    assert steps[below_hips].max() < 0.25
    assert steps.max() < 0.35
    assert left[(skirt.vertices[:, 0] > 0.22) & (skirt.vertices[:, 2] < 0.65)].min() > 0.85
    assert share(weights["skirt"], "LeftFoot").max() < 0.05


def test_hands_that_hang_beside_a_skirt_do_not_join_it():
    parts, true = doll(68)
    parts["skirt"] = tube((0, 0, 0.3), (0, 0, 1.05), [0.28, 0.24, 0.17], 0.8, False, 30, 60)
    fingers = parts["Leftarm"].vertices[:, 2] < 0.85
    assert share(weights_by_part(parts, true)["Leftarm"], "LeftHand")[fingers].min() > 0.99


def test_an_arm_does_not_carry_off_a_cape():
    parts, true = doll(55)
    cape = tube((0, 0.02, 0.5), (0, 0.02, 1.44), [0.42, 0.33, 0.17], 0.6, False, 30, 60)
    parts["cape"] = Mesh(cape.vertices, cape.faces[cape.vertices[cape.faces, 1].min(1) > 0.1])
    low = (cape.vertices[:, 2] < 1.15) & (cape.vertices[:, 1] > 0.11)
    assert share(weights_by_part(parts, true)["cape"], "LeftArm")[low].max() < 0.02


def test_a_sword_follows_the_hand_and_a_ponytail_the_head():
    parts, true = doll()
    parts["sword"] = tube((-0.8, 0.1, 1.42), (-0.8, -0.9, 1.42), [0.02, 0.03, 0.01])
    parts["ponytail"] = tube((0, 0.07, 1.7), (0, 0.22, 1.42), [0.02, 0.035, 0.01])
    weights = weights_by_part(parts, true)
    assert share(weights["sword"], "RightHand").min() > 0.99
    assert share(weights["ponytail"], "Head").min() > 0.99


@cache
def dog(mouth):
    """Its skull and jaw are two rods with a slit between them, or else one muzzle."""
    radii = {"Hips": 0.1, "Spine": 0.1, "Spine1": 0.1, "Spine2": 0.1, "Neck": 0.06, "Neck1": 0.055}
    capsules = [
        (head, tail, radii.get(name, 0.026))
        for name, head, tail in zip(DOG.names, DOG.heads, DOG.tails, strict=True)
        if name not in ("Root", "Jaw")
    ]
    capsules += [((0, -0.45, 0.76), (0, -0.48, 0.75), 0.07), ((0, -0.5, 0.7), (0, -0.68, 0.672), 0.018)]
    return fused(capsules + ([] if mouth else [((0, -0.5, 0.73), (0, -0.68, 0.7), 0.03)]), 0.012)


@pytest.mark.parametrize("mouth", [True, False])
def test_a_jaw_opens_a_mouth_and_barely_moves_a_face_without_one(mouth):
    mesh = dog(mouth)
    jaw = dense(skin(mesh, DOG), DOG)[:, DOG.index("Jaw")]
    _, y, z = mesh.vertices.T
    lips, lower = y < -0.62, z < 0.697 + 0.12 * (y + 0.68)
    assert jaw[(z > 0.76) | (y > -0.4)].max() < 0.01
    if mouth:
        assert jaw[lips & lower].min() > 0.98
        assert jaw[lips & ~lower].max() < 0.02
    else:
        assert jaw.max() < 0.2


def test_a_belly_that_hangs_between_the_legs_does_not_tear():
    belly = ((0, -0.28, 0.52), (0, 0.28, 0.52), 0.18)
    mesh = fused(
        [belly, *((head, tail, 0.04) for head, tail in zip(DOG.heads[1:], DOG.tails[1:], strict=True))], 0.015
    )
    left = share(dense(skin(mesh, DOG), DOG), "LeftFrontUpLeg", DOG)
    middle = (np.abs(mesh.vertices[:, 0]) < 0.02)[mesh.faces].all(1)
    assert np.ptp(left[mesh.faces[middle]], axis=1).max() < 0.3


def test_eyes_teeth_horns_and_a_shell_are_rigid():
    parts = {
        "body": dog(True),
        "eye": ball((0.055, -0.51, 0.77), 0.015),
        "fang": tube((0.018, -0.66, 0.725), (0.024, -0.66, 0.68), [0.007, 0.001], rings=4, around=6),
        "tooth": tube((0, -0.675, 0.675), (0, -0.675, 0.7), [0.005, 0.001], rings=4, around=6),
        "horn": tube((0.03, -0.5, 0.8), (0.06, -0.2, 0.8), [0.02, 0.003]),
        "shell": tube((0, -0.2, 0.73), (0, 0.25, 0.73), [0.03, 0.09, 0.09, 0.03], 0.5),
    }
    weights = weights_by_part(parts, DOG)
    for name, bone in (("eye", "Head"), ("fang", "Head"), ("tooth", "Jaw"), ("horn", "Head")):
        assert weights[name][:, DOG.index(bone)].min() > 0.99, name
    assert np.ptp(weights["shell"], axis=0).max() < 1e-6


@pytest.mark.parametrize(
    "species", ["horse", "turtle", "eagle", "tyrannosaurus", "dragon", "snake", "shark", "bee", "spider"]
)
def test_every_body_plan_keeps_each_limb_to_itself(species):
    _, mesh, skeleton = random_body(np.random.default_rng(0), species)
    bound = skin(mesh, skeleton)
    assert_valid(bound, mesh)
    weights = dense(bound, skeleton)
    for chain in [skeleton.chain(name) for name in (*skeleton.legs, "LeftWing") if skeleton.chain(name)]:
        middle = (skeleton.heads[chain[-1]] + skeleton.tails[chain[-1]]) / 2
        assert weights[np.linalg.norm(mesh.vertices - middle, axis=1).argmin(), chain].sum() > 0.95
        across = mesh.vertices[:, 0] * np.sign(middle[0]) < -0.5 * abs(middle[0])
        assert weights[across][:, chain[1]].max(initial=0) < 0.1  # these bodies may be fused at the knees
        assert weights[across][:, chain[2:]].max(initial=0) < 0.01


def test_the_coils_of_a_snake_with_any_names_do_not_stick_together():
    angles = np.linspace(0, 4 * np.pi, 241)
    line = (0.3 + 0.102 * angles / (2 * np.pi))[:, None] * about_z(angles)[:, :, 0]
    straight = tube((0, 0, 0), (0, 0, 1), [0.05], closed=False, rings=241, around=12)
    ring = np.repeat(np.arange(241), 12)
    outwards, down = straight.vertices[:, :1], straight.vertices[:, 1:2] * (0, 0, -1)
    mesh = Mesh(line[ring] + outwards * about_z(angles)[ring, :, 0] + down, straight.faces)
    snake = Skeleton(tuple(f"b{n}" for n in range(16)), tuple(range(-1, 15)), line[:-1:15], line[15::15])
    bound = skin(mesh, snake)
    assert np.abs(bound.bones + 0.5 - ring[:, None] / 15).max() < 1.6


def test_a_dense_mesh_gets_the_same_smooth_weights():
    joints = np.array([[0, y, 0.1] for y in (0.0, 0.5, 1.0, 1.5)])
    worm = Skeleton(("a", "b", "c"), (-1, 0, 1), joints[:-1], joints[1:])
    coarse, fine = (tube(*joints[[0, -1]], [0.1], closed=False, rings=n, around=n // 2) for n in (75, 371))
    expected = dense(skin(coarse, worm), worm).reshape(75, -1, 3).mean(1)
    weights = dense(skin(fine, worm), worm).reshape(371, -1, 3)
    assert np.abs(weights[::5] - expected[:, None]).max() < 0.1
    assert np.abs(np.diff(weights, axis=0)).max() < 0.07


def test_a_soup_of_unjoined_triangles_still_bends_at_the_joints():
    joints = np.array([[0, y, 0.1] for y in (0.0, 0.5, 1.0)])
    worm, hose = (
        Skeleton(("a", "b"), (-1, 0), joints[:-1], joints[1:]),
        tube(*joints[::2], [0.05], rings=300, around=99),
    )
    corners = hose.vertices[hose.faces.ravel()] + np.random.default_rng(0).normal(
        0, 1e-4, (hose.faces.size, 3)
    )
    weights = dense(skin(Mesh(corners, np.arange(len(corners)).reshape(-1, 3)), worm), worm)
    assert weights[corners[:, 1] < 0.35, 0].min() > 0.95
    assert weights[corners[:, 1] > 0.65, 1].min() > 0.95


@pytest.mark.parametrize("seed", range(18))
def test_any_heap_of_sticks_can_be_skinned_to_any_skeleton(seed):
    random = np.random.default_rng(seed)
    ends = random.normal(size=(random.integers(1, 9), 2, 3)) * random.uniform(0.1, 1, 3)
    mesh = join([tube(start, end, random.uniform(0.01, 0.2, 3), rings=3, around=5) for start, end in ends])
    skeleton = standard_skeleton(BODY_PLANS[seed % 9], optional=True)
    if seed >= 9:
        skeleton = replace(skeleton, tails=skeleton.heads + random.integers(-1, 2, skeleton.heads.shape) / 9)
    assert_valid(skin(mesh, skeleton), mesh)


@pytest.mark.parametrize("body_plan", BODY_PLANS)
def test_rolls_are_mirrored_and_each_leg_bends_about_one_axis(body_plan):
    skeleton = standard_skeleton(body_plan, optional=True)
    z = z_axes(skeleton)
    np.testing.assert_allclose(np.linalg.norm(z, axis=1), 1)
    np.testing.assert_allclose(
        z[[skeleton.index(opposite(n)) for n in skeleton.names]], z * MIRROR, atol=1e-9
    )
    x = np.cross(skeleton.tails - skeleton.heads, z)
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    assert x[skeleton.chain("Spine") + skeleton.chain("Tail") + skeleton.chain("Jaw"), 0].min() > 0.99
    for leg in skeleton.legs:
        assert (x[skeleton.chain(leg)] @ x[skeleton.chain(leg)[0]]).min() > 0.9


def test_progress_only_rises_and_can_cancel():
    seen = []

    def report(fraction, label):
        seen.append(fraction)
        if fraction > 0.7:
            raise CancelledError

    with pytest.raises(CancelledError):
        skin(*plain()[:2], Progress(report))
    assert len(seen) > 4
    assert seen == sorted(seen)
