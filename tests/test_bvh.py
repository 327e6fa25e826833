import contextlib

import numpy as np
import pytest
from bvh_files import bvh_text
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from motion_avatar_addon.core.bvh import read_bvh
from motion_avatar_addon.core.errors import MotionAvatarError
from motion_avatar_addon.training.motion.capture import clean

AS_SAVED = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "blank lines": lambda text: text.replace("\n", " \n\n"),
    "braces on the line": lambda text: text.replace("\n{", " {"),
}


@pytest.mark.parametrize("order", ["ZYX", "ZXY", "XYZ", "YXZ"])
@pytest.mark.parametrize("saved", AS_SAVED)
def test_a_written_clip_reads_back(wander, tmp_path, order, saved):
    clip = wander(1, frames=5)
    (tmp_path / "a.bvh").write_bytes(AS_SAVED[saved](bvh_text(clip, order)).encode())
    read = read_bvh(tmp_path / "a.bvh")
    assert read.fps == pytest.approx(clip.fps)
    for name in clip.skeleton.names[1:]:
        assert_allclose(read.path(name) / 100, clip.path(name), atol=1e-5)
        assert_allclose(read.turn(name), clip.turn(name), atol=1e-5)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.floats(0, 1), st.integers(1, 200))
def test_a_file_with_a_piece_cut_out_is_read_whole_or_refused(wander, tmp_path_factory, where, size):
    text, path = bvh_text(wander(2, frames=2)), tmp_path_factory.getbasetemp() / "cut.bvh"
    start = int(where * len(text))
    path.write_text(text[:start] + text[start + size :])
    with contextlib.suppress(MotionAvatarError):
        clip = read_bvh(path)
        assert len(clip) == 2
        assert np.isfinite(clip.positions).all()


def test_a_missing_or_truncated_file_is_named(wander, tmp_path):
    with pytest.raises(MotionAvatarError, match=r"Cannot read .*none\.bvh"):
        read_bvh(tmp_path / "none.bvh")
    (tmp_path / "short.bvh").write_text(bvh_text(wander(0))[:-300])
    with pytest.raises(MotionAvatarError, match=r"short\.bvh is not a whole BVH file"):
        read_bvh(tmp_path / "short.bvh")


def test_two_conversions_of_one_capture_clean_to_the_same_elbow_bend(shared_data):
    clips = [
        clean(read_bvh(shared_data / f"human/originals/cmu_05_20_{kind}.bvh"))
        for kind in ("daz", "motionbuilder")
    ]
    daz, original = (np.linalg.norm(clip.path("LeftHand") - clip.path("LeftArm"), axis=1) for clip in clips)
    assert np.median(np.abs(daz - original)) < 0.005
