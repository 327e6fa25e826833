"""The package's boundaries, and the extension zip."""

import ast
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

import install

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "motion_avatar_addon"
STAGES = ("planner", "avatar", "rigging", "motion", "retarget")


@pytest.mark.parametrize("stage", [*STAGES, "core", "runtime"])
def test_a_stage_imports_only_core_and_runtime(stage):
    for path in (PACKAGE / stage).rglob("*.py"):
        depth = len(path.relative_to(PACKAGE).parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == depth:
                assert node.module.split(".")[0] in ("core", "runtime"), path


def test_the_wheel_has_the_manifests_version():
    project, manifest = (
        tomllib.loads((ROOT / name).read_text()) for name in ("pyproject.toml", "blender_manifest.toml")
    )
    assert project["project"]["version"] == manifest["version"]


def test_the_zip_enables_without_our_libraries_and_says_what_is_missing(tmp_path):
    with zipfile.ZipFile(install.build_zip(tmp_path)) as archive:
        archive.extractall(tmp_path / "unpacked")
        names = archive.namelist()
        assert max(member.file_size for member in archive.infolist()) < 16 * 2**20
    assert {"blender_manifest.toml", "__init__.py", "models/human-motion/masked.safetensors"} <= set(names)
    assert not any(name.startswith("training") for name in names)
    script = """
import sys
sys.modules.update(dict.fromkeys(["torch", "scipy", "transformers", "PIL"]))
import unpacked
assert "bpy" not in sys.modules
import bpy
unpacked.register()
try:
    bpy.ops.motion_avatar.generate()
except RuntimeError as error:
    print(error)
unpacked.unregister()
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert "is not installed" in result.stdout, result.stderr
