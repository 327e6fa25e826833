"""Finding the official checkpoints, and refusing what is not them."""

import subprocess
import sys
import zipfile

import pytest

from motion_avatar_addon.core.errors import ModelMissingError, MotionAvatarError
from motion_avatar_addon.motion.momask.checkpoints import FILES, RVQ, ZIP, check_official, find_checkpoints
from motion_avatar_addon.runtime.store import HOME_VARIABLE


def content(name):
    return name.encode() * 100


def unpacked(folder, names=FILES):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content(name))
    return folder


def assert_found(path):
    checkpoints = find_checkpoints(path)
    assert [checkpoints.read(name) for name in FILES] == [content(name) for name in FILES]


@pytest.mark.parametrize(
    "chosen",
    ["", "mo [1]", "mo [1]/checkpoints", "mo [1]/checkpoints/t2m"]
    + [f"mo [1]/checkpoints/t2m/{part}" for part in (RVQ, FILES[1])],
)
def test_a_folder_above_or_a_part_of_it_is_taken(tmp_path, chosen):
    unpacked(tmp_path / "mo [1]/checkpoints/kit", [FILES[3]])
    unpacked(tmp_path / "mo [1]/checkpoints/t2m")
    assert_found(tmp_path / chosen)


@pytest.mark.parametrize("top", ["", "humanml3d_models/", "checkpoints/t2m/", "windows\\"])
def test_a_repacked_zip_is_taken(tmp_path, top):
    with zipfile.ZipFile(tmp_path / ZIP, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in FILES:
            folder, _, file = name.rpartition("/")
            archive.writestr(f"__MACOSX/{top}{folder}/._{file}", "resource fork")
            archive.writestr(top + (name.replace("/", "\\") if "\\" in top else name), content(name))
    assert_found(tmp_path / ZIP)
    assert_found(tmp_path)


def test_refusals_say_what_is_wrong(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "page.zip").write_text("<html>Too many users have downloaded this file</html>")
    (tmp_path / "notes.txt").write_text("notes")
    zipfile.ZipFile(tmp_path / "other.zip", "w").close()
    unpacked(tmp_path / "partial", FILES[:-1])
    (unpacked(tmp_path / "clone") / FILES[1]).write_text("version https://git-lfs.github.com/spec/v1")
    for name, words in {
        "absent": "does not exist",
        "empty": r"lacks rvq.*, and 5 more of its 6 files\.",
        "notes.txt": "lacks rvq",
        "other.zip": "lacks rvq",
        "page.zip": "not a whole zip file",
        "partial": r"lacks rvq.*std\.npy\.",
        "clone": r"latest\.tar in .* is damaged",
    }.items():
        with pytest.raises(MotionAvatarError, match=words):
            check_official(tmp_path / name)
    with pytest.raises(MotionAvatarError, match=r"choose humanml3d_models\.zip"):
        check_official(None)


def test_missing_clip_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv(HOME_VARIABLE, str(tmp_path / "home"))
    with pytest.raises(ModelMissingError, match=r"(?i)clip"):
        check_official(unpacked(tmp_path / "t2m"))


def test_checking_loads_no_torch():
    code = "import sys, motion_avatar_addon.motion.momask.checkpoints; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
