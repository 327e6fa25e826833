"""Set Up, against a local index and hub. tests/window does it with the real ones, in a real Blender."""

import os
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest
import torch
from servers import serving

from motion_avatar_addon import doctor
from motion_avatar_addon.avatar.picture import models
from motion_avatar_addon.core.errors import CancelledError, MotionAvatarError
from motion_avatar_addon.installer import builds, libraries, steps, wheels
from motion_avatar_addon.runtime import device, hardware, store
from motion_avatar_addon.runtime.hardware import Card
from motion_avatar_addon.runtime.jobs import Job
from motion_avatar_addon.runtime.progress import SILENT, Progress

CUDA, CPU = (replace(build, download=1, unpacked=1) for build in builds.builds("linux"))
NEW_CARD, OLD_CARD, OLD_DRIVER = (
    Card("RTX 5090", 12, 13.1),
    Card("GTX 1080", 6.1, 13),
    Card("RTX 3060", 8.6, 12.4),
)
WEIGHTS = os.urandom(400_000)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("MOTION_AVATAR_HOME", str(tmp_path / "Zoë 山田"))
    return store.data_folder()


@pytest.fixture
def index(home, tmp_path, monkeypatch):
    """With an empty PATH, and none of this machine's settings for pip."""
    (tmp_path / "common.txt").write_text("alpha-beta==1.0\n")
    (tmp_path / "cuda.txt").write_text("nvidia-one==2\nnvidia-two==2\n")
    monkeypatch.setattr(builds, "LOCK", tmp_path)
    monkeypatch.setattr(libraries, "builds", lambda: [CUDA, CPU])
    monkeypatch.setattr(libraries, "_common", lambda: builds.locked("common"))
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    with serving() as server:
        settings = {"PIP_INDEX_URL": f"{server.url}/simple", wheels.INDEX_VARIABLE: f"{server.url}/whl"}
        for name, value in (settings | {"PIP_CONFIG_FILE": os.devnull, "PATH": "", "no_proxy": "*"}).items():
            monkeypatch.setenv(name, value)
        server.offer("simple", "alpha-beta", "1.0", {"alpha_beta.py": "ANSWER = 42", "../outside.py": ""})
        server.offer("simple", "torch", CUDA.torch, {"torch/cuda.txt": "x" * 9999, "torch/include/a.h": ""})
        for name in ("one", "two"):
            server.offer("simple", f"nvidia-{name}", "2", {f"nvidia/lib/{name}.so": name})
        yield server
    libraries.deactivate()


@pytest.fixture
def hub(home, monkeypatch):
    model = store.HubModel("Tiny", "us/tiny", "0123456789", "MIT", 1, ["a/config.json", "weights"])
    with serving() as server:
        server.files = {"/a/config.json": b"{}", "/weights": WEIGHTS}
        monkeypatch.setattr(store, "catalog", lambda: {"tiny": model})
        monkeypatch.setattr(huggingface_hub, "hf_hub_url", lambda _, file, **__: f"{server.url}/{file}")
        yield server, model


@pytest.mark.parametrize(
    ("system", "machine", "card", "versions"),
    [
        ("linux", "x86_64", None, ["+cpu", ""]),
        ("linux", "x86_64", NEW_CARD, [""]),
        ("linux", "x86_64", OLD_DRIVER, ["+cpu", ""]),
        ("win32", "AMD64", None, [""]),
        ("win32", "AMD64", NEW_CARD, ["+cu130", ""]),
        ("win32", "AMD64", OLD_CARD, ["+cu126", ""]),
        ("win32", "AMD64", OLD_DRIVER, ["+cu126", ""]),
        ("win32", "AMD64", Card("GTX 780", 3.5, 11.4), [""]),
        ("darwin", "arm64", None, [""]),
        ("darwin", "x86_64", None, None),
    ],
)
def test_each_computer_gets_its_torch(monkeypatch, system, machine, card, versions):
    monkeypatch.setattr(builds, "sys", SimpleNamespace(platform=system))
    monkeypatch.setattr(builds, "platform", SimpleNamespace(machine=lambda: machine))
    monkeypatch.setattr(hardware, "nvidia_card", lambda: card)
    if versions is None:
        with pytest.raises(MotionAvatarError, match="Apple silicon"):
            builds.choose_builds()
        return
    assert [build.torch.removeprefix(CUDA.torch) for build in builds.choose_builds()] == versions
    assert builds.choose_builds(use_gpu=False)[0].cards is None


def test_the_lock_has_what_the_add_on_asks_for_and_neither_numpy_nor_triton():
    folder = Path(__file__).parents[1] / "requirements"
    lines = [line for name in ("addon.txt", "data.txt") for line in (folder / name).read_text().splitlines()]
    locked = {*builds.common_pins("2.3.4"), *builds.locked("cuda"), f"torch=={CUDA.torch}"}
    assert {line.replace("_", "-") for line in lines if line[0] != "#"} <= locked, "run requirements/lock.py"
    assert not {"numpy", "triton"} & set(map(builds.name_of, locked))
    [older] = set(builds.common_pins("1.24.3")) - locked
    assert older.startswith("scipy==") and builds.common_pins("1.26.4") == builds.common_pins("2.3.4")


def test_the_cpu_build_comes_from_torchs_index_and_imports_without_a_restart(index, home, monkeypatch):
    index.offer("whl/cpu", "torch", CPU.torch, {"torch/cpu.txt": ""})
    fractions = []
    libraries.install([CPU, CUDA], True, Progress(lambda fraction, _: fractions.append(fraction)))
    assert index.downloads() == ["alpha_beta-1.0", f"torch-{CPU.torch}"]
    assert 0 <= min(fractions) < max(fractions) <= 1
    assert [path.name for path in (home / "libraries").iterdir()] == [libraries.folder_of(CPU).name]

    monkeypatch.setenv("MOTION_AVATAR_HOME", str(shutil.move(home, home.with_name("offline computer"))))
    assert libraries.installed() == CPU
    libraries.activate()
    assert __import__("alpha_beta").ANSWER == 42
    with pytest.raises(MotionAvatarError, match="restart Blender"):
        libraries.remove()
    libraries.deactivate()
    libraries.remove()
    assert not libraries.installed() and not list(store.data_folder().glob("libraries/*"))


def test_a_stalled_install_is_cancelled_and_goes_on_from_where_it_stopped(index):
    index.trouble = "nvidia_two"
    job = Job(lambda progress: libraries.install([CPU, CUDA], True, progress))
    assert index.halfway.wait(120)
    job.cancel()
    job.wait()
    assert not index.hang_up.is_set() and not libraries.installed()

    def stop_unpacking(fraction, label):
        if label.startswith("Unpacking") and (folder / "torch" / "cuda.txt").exists():
            raise CancelledError

    index.trouble, index.served, folder = "", [], libraries.folder_of(CUDA)
    with pytest.raises(CancelledError):
        libraries.install([CPU, CUDA], True, Progress(stop_unpacking))
    assert index.downloads() == ["nvidia_two-2"] and not libraries.installed()

    (folder / "torch" / "cuda.txt").write_text("cut short by a kill")
    libraries.install([CPU, CUDA], False, SILENT)  # all the wheels are here, so it needs no network
    assert libraries.installed() == CUDA and (folder / "torch" / "cuda.txt").read_text() == "x" * 9999
    assert sorted(path.name for path in folder.glob("nvidia/lib/*")) == ["one.so", "two.so"]
    assert not (folder / "torch" / "include").exists()


def test_a_missing_wheel_and_a_damaged_one_are_named(index, tmp_path):
    del index.files["/simple/alpha-beta/"]
    with pytest.raises(MotionAvatarError, match="has no alpha-beta"):
        libraries.install([CUDA], True, SILENT)
    (wheel := tmp_path / "torch.whl").write_text("no zip")
    with pytest.raises(MotionAvatarError, match=r"torch\.whl was damaged"):
        wheels.unpack(wheel, tmp_path, print)
    assert not wheel.exists()


def test_offline_or_short_of_space_nothing_is_downloaded(index, home, monkeypatch):
    monkeypatch.setattr(steps, "choose_builds", lambda _: [CPU])
    with pytest.raises(MotionAvatarError, match="Allow Online Access"):
        steps.set_up_blender(True, True, False, SILENT)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2e8))
    with pytest.raises(MotionAvatarError, match=r"needs 3\d\d MB in .*山田, where 200 MB is free"):
        steps.set_up_blender(True, True, True, SILENT)
    assert not index.served


@pytest.mark.parametrize("ranges", [True, False])
def test_a_model_that_broke_off_goes_on_from_that_byte(hub, ranges):
    server, model = hub
    server.trouble, server.ranges = "weights", ranges
    server.hang_up.set()
    with pytest.raises(MotionAvatarError, match="could not be downloaded"):
        store.fetch("tiny", True)
    assert not model.present
    server.trouble, server.served = "", []
    store.fetch("tiny", True)
    assert (model.folder / "weights").read_bytes() == WEIGHTS
    assert server.served == [("/weights", ranges * (len(WEIGHTS) // 2 - 1))]


def test_a_second_download_of_the_same_model_is_refused(hub):
    server, _ = hub
    server.trouble = "weights"
    first = Job(lambda progress: store.fetch("tiny", True, progress))
    assert server.halfway.wait(60)
    with pytest.raises(MotionAvatarError, match="Another program is downloading Tiny"):
        store.fetch("tiny", True)
    server.hang_up.set()
    first.wait()


def test_pictures_are_a_separate_download_the_default_once_they_pass_and_removable(home, monkeypatch):
    fetched = []

    def fetch(name, online, progress):
        fetched.append(name)
        for path in (store.catalog()[name].folder / file for file in store.catalog()[name].files):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("not a model")

    monkeypatch.setattr(steps, "fetch", fetch)
    monkeypatch.setattr(steps, "require_space", lambda _: None)
    monkeypatch.setattr(steps.assets, "ready", lambda: True)
    with monkeypatch.context() as patch:
        passing = [replace(check, run=lambda _: "ran") for check in doctor.PICTURE_CHECKS]
        patch.setattr(doctor, "PICTURE_CHECKS", passing)
        steps.set_up_models(True, SILENT, "own")
        assert fetched == ["planner", "text-encoder", *models.SHAPING] and not models.ready()
        steps.set_up_models(True, SILENT, "all")
        doctor.examine(chosen=[doctor.Check("Another", (), lambda _: "ran")])
        assert models.ready()
    findings = doctor.examine(chosen=doctor.PICTURE_CHECKS)
    assert all("download" in finding.detail and finding.state == doctor.FAILS for finding in findings[1:])
    assert not models.ready()
    steps.remove_models(steps.OPTIONAL["all"])
    assert models.gigabytes() > 8 and steps.models_ready()


@pytest.mark.parametrize(
    ("card", "available", "reason"),
    [
        (NEW_CARD, True, "failed a small test: no kernel image"),
        (NEW_CARD, False, "cannot use the RTX 5090"),
        (OLD_DRIVER, False, "driver of the RTX 3060 is too old"),
        (OLD_CARD, False, "GTX 1080 is too old"),
        (None, False, "No NVIDIA card"),
    ],
)
def test_a_gpu_that_cannot_multiply_is_passed_over_with_the_reason(
    home, monkeypatch, card, available, reason
):
    def no_kernel(*_, **__):
        raise RuntimeError("no kernel image is available\nCompile with more flags")

    monkeypatch.setattr(device, "sys", SimpleNamespace(platform="linux"))
    monkeypatch.setattr(hardware, "nvidia_card", lambda: card)
    monkeypatch.setattr(hardware, "in_use", None)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: available)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert device.device.__wrapped__().type == "cpu"
    home.mkdir()
    steps.remember_device()
    assert reason in steps.remembered_device().passed_over
