"""The package's boundaries, and the extension zip."""

import ast
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import distributions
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
    assert {
        "blender_manifest.toml",
        "__init__.py",
        "models/catalog.json",
        "installer/lock/common.txt",
    } <= set(names)
    assert not any(name.startswith(("training", "commands")) for name in names)
    script = """
import sys
sys.modules.update(dict.fromkeys(["torch", "scipy", "transformers", "PIL", "huggingface_hub", "filelock"]))
import unpacked
assert "bpy" not in sys.modules
import bpy
before = set(sys.modules)
unpacked.register()
assert "numpy" not in set(sys.modules) - before, "it would take a third of the time allowed for enabling"
try:
    bpy.ops.motion_avatar.generate()
except RuntimeError as error:
    print(error)
unpacked.unregister()
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert "press Set Up" in result.stdout, result.stderr


def test_installed_from_a_git_url_outside_the_checkout_the_command_makes_a_character(tmp_path):
    """The last commit, as a wheel. It borrows this environment's libraries."""
    if not (ROOT / ".git").exists():
        pytest.skip("the checkout has no history")
    pip = [sys.executable, "-m", "pip", "--quiet"]
    alone = ["--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    subprocess.run([*pip, "wheel", *alone, f"git+{ROOT.as_uri()}"], cwd=tmp_path, check=True)
    [wheel] = tmp_path.glob("*.whl")
    subprocess.run(
        [*pip, "install", *alone, "--no-compile", "--target", tmp_path / "site", wheel], check=True
    )
    [installed] = distributions(path=[str(tmp_path / "site")])
    assert any(line.startswith("anny==") for line in installed.requires)
    script = (
        "import sys; sys.path.insert(0, 'site'); from motion_avatar_addon import cli; print(cli.__file__);"
        "sys.exit(cli.main(['create', 'a man waves', '-o', 'man.fbx']))"
    )
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0 and result.stdout.startswith(str(tmp_path)), result.stderr
    assert (tmp_path / "man.fbx").read_bytes().startswith(b"Kaydara FBX Binary")
