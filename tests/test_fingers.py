"""Finger bones, on hands made of capsules."""

import numpy as np
import pytest
from dolls import STANDARD, dense, doll, fused, join, tube

from motion_avatar_addon.core.mesh import Mesh
from motion_avatar_addon.core.skeleton import MIRROR
from motion_avatar_addon.rigging.fingers import add_fingers
from motion_avatar_addon.rigging.skinning import skin

WRIST = STANDARD.head("LeftHand")
THUMB = (np.add(WRIST, (0.03, -0.02, 0)), np.add(WRIST, (0.075, -0.085, 0)), 0.011)


def person(count, thumb=True, spread=0.012, both=True):
    """With `count` fingers on the left hand, and their tips. Without `spread` they fuse into a mitten."""
    sides = np.linspace(-1, 1, count)
    knuckles = WRIST + np.array(
        [(0.09, (0.01 if spread else 0.007) * (count - 1) * side, 0) for side in sides]
    )
    tips = knuckles + np.array([(0.085, spread * side, -0.01) for side in sides])
    capsules = [(WRIST - (0.08, 0, 0), WRIST, 0.024), *([THUMB] if thumb else [])]
    capsules += [(WRIST, knuckle, 0.015) for knuckle in knuckles]
    capsules += [(a, b, 0.008 if spread else 0.012) for a, b in zip(knuckles, tips, strict=True)]
    hand, parts = fused(capsules, 0.004), doll()[0]
    parts["Leftarm"] = tube(STANDARD.head("LeftArm"), WRIST - (0.03, 0, 0), [0.05, 0.03])
    if both:
        parts["Rightarm"] = Mesh(parts["Leftarm"].vertices * MIRROR, parts["Leftarm"].faces[:, ::-1])
        parts["other"] = Mesh(hand.vertices * MIRROR, hand.faces[:, ::-1])
    return join([hand, *parts.values()]), tips


def fingers_of(skeleton, side):
    return [name for name in ("Thumb", "Index", "Middle", "Ring", "Pinky") if skeleton.chain(side + name)]


@pytest.mark.parametrize(("count", "thumb"), [(4, True), (3, True), (2, True), (3, False)])
def test_each_finger_gets_a_chain_that_moves_it_alone(count, thumb):
    mesh, tips = person(count, thumb)
    skeleton = add_fingers(mesh, STANDARD)
    names = ["Index", "Middle", "Ring", "Pinky"][:count]
    assert fingers_of(skeleton, "Left") == fingers_of(skeleton, "Right") == ["Thumb"] * thumb + names
    weights = dense(skin(mesh, skeleton), skeleton)
    for name, tip in [*zip(names, tips, strict=True), *[("Thumb", THUMB[1])] * thumb]:
        left, right = skeleton.chain("Left" + name), skeleton.chain("Right" + name)
        assert np.linalg.norm(skeleton.tails[left[-1]] - tip) < 0.015
        np.testing.assert_allclose(skeleton.heads[right], skeleton.heads[left] * MIRROR, atol=0.004)
        assert weights[np.linalg.norm(mesh.vertices - tip, axis=1) < 0.013][:, left].sum(1).min() > 0.98
        if name != "Thumb":
            assert abs(skeleton.heads[left[0], 0] - WRIST[0] - 0.085) < 0.02


@pytest.mark.parametrize("thumb", [True, False])
def test_a_mitten_gets_at_most_a_thumb(thumb):
    skeleton = add_fingers(person(4, thumb, spread=0)[0], STANDARD)
    assert fingers_of(skeleton, "Left") == ["Thumb"] * thumb


def test_a_stump_that_holds_a_sword_does_not_borrow_the_other_hands_fingers():
    sword = tube((-0.8, 0.1, 1.42), (-0.8, -0.9, 1.42), [0.02, 0.03, 0.01])
    skeleton = add_fingers(join([person(4, both=False)[0], sword]), STANDARD)
    assert len(fingers_of(skeleton, "Left")) == 5
    assert fingers_of(skeleton, "Right") == []
