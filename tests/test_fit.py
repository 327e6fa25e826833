"""Finding the body plan, the facing and the joints, on bodies whose joints are known."""

from functools import cache

import numpy as np
import pytest
from dolls import STANDARD, doll, join, tube
from scipy.spatial import ConvexHull

from motion_avatar_addon.avatar.animal.builder import random_body
from motion_avatar_addon.core.errors import CancelledError, MotionAvatarError
from motion_avatar_addon.core.lines import distances_to_bones
from motion_avatar_addon.core.mesh import Mesh
from motion_avatar_addon.core.skeleton import BODY_PLANS, MIRROR, SIDES, opposite, standard_skeleton
from motion_avatar_addon.core.stance import Stance
from motion_avatar_addon.core.vocabulary import BODY_PLAN_OF
from motion_avatar_addon.rigging.fit import fit_skeleton
from motion_avatar_addon.rigging.landmarks import SPANS, to_chain, to_landmarks
from motion_avatar_addon.rigging.patches import fill
from motion_avatar_addon.runtime.progress import Progress

PIVOTS = [side + bone for side in SIDES for bone in ("Arm", "ForeArm", "Hand", "UpLeg", "Leg", "Foot")]
SPECIES = ("monkey", "horse", "crocodile", "eagle", "raptor", "dragon", "snake", "shark", "ant", "scorpion")


@cache
def person(droop=35):
    parts, true = doll(droop)
    return join(list(parts.values())), true


@cache
def animal(species):
    return random_body(np.random.default_rng(0), species)[1:]


def anywhere(mesh, random):
    scale = 10 ** random.uniform(-2, 2)
    stance = Stance(random.normal(size=3) * 20 * scale, random.uniform(-np.pi, np.pi), scale)
    return stance, Mesh(stance.to_world(mesh.vertices), mesh.faces)


def pivot_error(fitted, true):
    return max(np.linalg.norm(fitted.head(name) - true.head(name)) for name in PIVOTS)


def assert_standard(fit):
    skeleton = fit.skeleton
    assert set(standard_skeleton(fit.body_plan).names) <= set(skeleton.names)
    assert set(skeleton.names) <= set(standard_skeleton(fit.body_plan, optional=True).names)
    lengths = np.linalg.norm(skeleton.tails - skeleton.heads, axis=1)
    assert lengths.min() > 0.002 * np.ptp(skeleton.heads[1:], axis=0).max()


@pytest.mark.parametrize("droop", [0, 25, 50, 78])
def test_a_person_is_fitted_with_arms_out_or_down(droop):
    mesh, true = person(droop)
    stance, moved = anywhere(mesh, np.random.default_rng(droop))
    fit = fit_skeleton(moved)
    fitted = stance.skeleton_to_local(fit.skeleton)

    assert (fit.body_plan, fitted.names, fitted.parents) == ("biped", STANDARD.names, STANDARD.parents)
    assert pivot_error(fitted, true) < 0.07
    assert np.cos(fit.stance.heading - stance.heading) > np.cos(0.02)
    np.testing.assert_allclose(
        fitted.heads[0], (0, fitted.head("Hips")[1], mesh.vertices[:, 2].min()), atol=0.01
    )
    np.testing.assert_allclose(fit.stance.position, fit.skeleton.heads[0])
    for side in SIDES:
        hip, knee, ankle, ball = (fitted.head(side + bone) for bone in ("UpLeg", "Leg", "Foot", "ToeBase"))
        assert knee[1] < np.interp(knee[2], [ankle[2], hip[2]], [ankle[1], hip[1]]) - 0.01
        assert ball[1] < ankle[1] and ball[2] < 0.06


def test_arms_at_different_angles_are_fitted_one_by_one():
    (level, level_true), (lowered, lowered_true) = doll(0), doll(45)
    fitted = fit_skeleton(join(list((level | {"Rightarm": lowered["Rightarm"]}).values()))).skeleton
    assert np.linalg.norm(fitted.head("LeftHand") - level_true.head("LeftHand")) < 0.07
    assert np.linalg.norm(fitted.head("RightHand") - lowered_true.head("RightHand")) < 0.07


@pytest.mark.parametrize("species", SPECIES)
def test_an_animal_gets_its_body_plan_and_a_symmetric_skeleton(species):
    mesh, true = animal(species)
    stance, moved = anywhere(mesh, np.random.default_rng(len(species)))
    fit = fit_skeleton(moved)
    local, longest = fit.stance.skeleton_to_local(fit.skeleton), np.ptp(mesh.vertices, axis=0).max()
    fitted = stance.skeleton_to_local(fit.skeleton)

    assert fit.body_plan == BODY_PLAN_OF[species]
    assert np.cos(fit.stance.heading - stance.heading) > np.cos(0.02)
    assert_standard(fit)
    assert (
        distances_to_bones(fitted.heads[1:], true.heads[1:], true.tails[1:]).min(1).mean() < 0.025 * longest
    )
    twins = [local.index(opposite(name)) for name in local.names]
    np.testing.assert_allclose(local.heads[twins] * MIRROR, local.heads, atol=1e-6)


def test_place_heading_and_scale_do_not_change_the_answer():
    mesh, _ = animal("horse")
    first, random = fit_skeleton(mesh), np.random.default_rng(0)
    assert first.stance.heading == 0
    for stance, moved in (anywhere(mesh, random) for _ in range(3)):
        again = stance.skeleton_to_local(fit_skeleton(moved).skeleton)
        assert np.abs(again.heads - first.skeleton.heads).max() < 0.01 * np.ptp(mesh.vertices, axis=0).max()


def test_the_bones_of_a_winding_snake_stay_inside_it_in_order():
    along = np.linspace(0, 1, 41)
    line = np.column_stack([0.16 * np.sin(9 * along) * np.minimum(4 * along, 1), along, 0.03 + 0 * along])
    radii = np.interp(along, [0, 0.04, 0.09, 0.4, 1], [0.015, 0.034, 0.022, 0.03, 0.005])
    mesh = join([tube(*line[at : at + 2], radii[at : at + 2], rings=2, around=10) for at in range(40)])
    fit = fit_skeleton(mesh)
    lines = fit.skeleton.chain_points()
    joints = np.vstack([lines["Neck"][::-1], lines["Spine"][-2::-1], lines["Tail"][1:]])
    assert fit.body_plan == "serpent"
    assert distances_to_bones(joints, line[:-1], line[1:]).min(1).max() < 0.022
    assert (np.diff(joints[:, 1]) > 0).all() and joints[-1, 1] > 0.95


@pytest.mark.parametrize("body_plan", BODY_PLANS)
def test_the_artist_may_overrule_the_body_plan_and_the_facing(body_plan):
    fit = fit_skeleton(animal("horse")[0], body_plan, np.pi)
    assert (fit.body_plan, fit.stance.heading) == (body_plan, np.pi)
    assert_standard(fit)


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


def armed(mesh, random):
    grip = person()[1].tails[STANDARD.index("RightHand")]
    return join([mesh, tube(grip * (1, 1, 0.1), grip * (1, 1, 1.9), [0.015, 0.015])])


@pytest.mark.parametrize("spoil", [split_and_flipped, holed, speckled, single_precision, armed])
def test_a_messy_mesh_is_fitted_like_a_clean_one(spoil):
    mesh, true = person()
    assert pivot_error(fit_skeleton(spoil(mesh, np.random.default_rng(0))).skeleton, true) < 0.07


def test_an_arm_does_not_run_on_into_a_club():
    mesh, true = person(0)
    hand = true.tails[true.index("RightHand")]
    fitted = fit_skeleton(join([mesh, tube(hand, hand - (0.5, 0, 0), [0.03, 0.04, 0.05])])).skeleton
    assert np.linalg.norm(fitted.head("RightHand") - true.head("RightHand")) < 0.07


def hull(points):
    return Mesh(points, ConvexHull(points).simplices)


CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T.astype(float)
NORMALS = np.random.default_rng(0).normal(size=(300, 3))


@pytest.mark.parametrize(
    ("mesh", "reason"),
    [
        (hull(CORNERS), "plain solid"),
        (hull(NORMALS / np.linalg.norm(NORMALS, axis=1, keepdims=True)), "plain solid"),
        (tube((0, 0, 0), (0, 0, 2), [1, 1]), "plain solid"),
        (Mesh(CORNERS[:4], np.array([[0, 1, 2], [1, 3, 2]])), "flat"),
        (Mesh(np.empty((0, 3)), np.empty((0, 3), int)), "no faces"),
        (Mesh(np.zeros((3, 3)), np.array([[0, 1, 2]])), "no area"),
        (Mesh(np.where(CORNERS, np.nan, 0), hull(CORNERS).faces), "NaN"),
    ],
)
def test_what_is_no_character_is_refused_with_the_reason(mesh, reason):
    with pytest.raises(MotionAvatarError, match=reason):
        fit_skeleton(mesh)


@pytest.mark.parametrize("choice", [{"body_plan": "centaur"}, {"heading": np.nan}])
def test_an_impossible_choice_is_refused(choice):
    with pytest.raises(MotionAvatarError):
        fit_skeleton(person()[0], **choice)


@pytest.mark.parametrize("seed", range(6))
def test_any_heap_of_sticks_gets_a_whole_skeleton(seed):
    random = np.random.default_rng(seed)
    ends = random.normal(size=(random.integers(2, 9), 2, 3)) * 10 ** random.uniform(-1, 1, 3)
    assert_standard(fit_skeleton(join([tube(*pair, random.uniform(0.02, 0.3, 3)) for pair in ends])))


def test_it_can_be_cancelled():
    def cancel(fraction, label):
        if fraction > 0.4:
            raise CancelledError

    with pytest.raises(CancelledError):
        fit_skeleton(person()[0], progress=Progress(cancel))


@pytest.mark.parametrize("body_plan", BODY_PLANS)
def test_landmarks_give_back_the_standard_joints(body_plan):
    chains = standard_skeleton(body_plan, optional=True).chain_points()
    landmarks, size = to_landmarks(chains), np.ptp(np.vstack(list(chains.values())), axis=0).max()
    for name in chains.keys() & SPANS.keys():
        np.testing.assert_allclose(
            to_chain(landmarks[SPANS[name]], name, body_plan), chains[name], atol=0.015 * size
        )


def test_a_box_without_a_lid_is_filled():
    box = np.zeros((9, 8, 7), bool)
    box[1:-1, 1:-1, 1:-1] = True
    shell = box.copy()
    shell[2:-2, 2:-2, 2:] = False
    np.testing.assert_array_equal(fill(np.array(np.nonzero(shell)), np.array(box.shape)), box)
