import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import KDTree

from motion_avatar_addon.avatar import assets
from motion_avatar_addon.avatar.human import build_human
from motion_avatar_addon.avatar.human.outfit import describe
from motion_avatar_addon.avatar.paint import rgb
from motion_avatar_addon.core import vocabulary
from motion_avatar_addon.core.errors import CancelledError, ModelMissingError, MotionAvatarError
from motion_avatar_addon.core.plan import Looks, Part, Plan
from motion_avatar_addon.runtime.progress import Progress

ROLES = [row["words"].split()[0] for row in assets.table("wardrobe")["roles"]]
COLOURLESS = ("bald", "barefoot")


@pytest.fixture(scope="module", autouse=True)
def prepared(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MOTION_AVATAR_HOME", str(tmp_path_factory.mktemp("données")))
        assets.prepare()
        yield


def person(*parts, subject="", seed=0, **looks):
    return build_human(Plan(subject=subject, looks=Looks(parts=parts, **looks)), seed)


def face_colours(mesh):
    column, row = (mesh.uvs.mean(1) * len(mesh.texture)).astype(int).T
    return mesh.texture[::-1][row, column] / 255


def faces_in(mesh, colour):
    """Faces of that hue, however shaded."""
    colours, wanted = face_colours(mesh) + 0.08, rgb(colour) + 0.08
    return colours @ wanted > 0.995 * np.linalg.norm(colours, axis=1) * np.linalg.norm(wanted)


def area(mesh, chosen):
    a, b, c = mesh.vertices[mesh.faces[chosen].T]
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2


def random_looks(rng):
    def maybe(words):
        return str(rng.choice(words)) if rng.random() < 0.7 else None

    colours = list(vocabulary.COLOURS)
    names = rng.choice(vocabulary.PARTS, rng.integers(6), replace=False)
    kinds = (vocabulary.SEXES, vocabulary.AGES, vocabulary.BUILDS, vocabulary.SIZES, colours)
    return Looks(*map(maybe, kinds), tuple(Part(str(name), maybe(colours)) for name in names))


def assert_sound(mesh):
    assert np.isfinite(mesh.vertices).all()
    assert 17_000 < len(mesh.faces) <= 20_000
    assert len(np.unique(mesh.faces)) == len(mesh.vertices)
    assert mesh.uvs.shape == (len(mesh.faces), 3, 2) and mesh.uvs.min() >= 0 and mesh.uvs.max() <= 1
    assert mesh.texture.shape == (1024, 1024, 3) and mesh.texture.dtype == np.uint8
    assert mesh.vertices[:, 2].min() == pytest.approx(0, abs=1e-9)
    assert 1.1 < mesh.vertices[:, 2].max() < 2.25
    assert KDTree(mesh.vertices).query(mesh.vertices * [-1, 1, 1])[0].max() < 1e-4
    feet = mesh.vertices[mesh.vertices[:, 2] < 0.03]
    assert np.abs(feet[:, 0]).min() > 0.02
    assert -feet[:, 1].min() > 1.5 * feet[:, 1].max()  # the toes point to -Y


@pytest.mark.parametrize("seed", range(16))
def test_any_looks_give_a_sound_mesh(seed):
    assert_sound(build_human(Plan(looks=random_looks(np.random.default_rng(seed))), seed))


@pytest.mark.parametrize("role", ROLES)
def test_every_role_gives_a_sound_mesh(role):
    assert_sound(person(subject=f"a {role}", seed=len(role)))


@pytest.mark.parametrize("name", [name for name in vocabulary.HUMAN_PARTS if name not in COLOURLESS])
def test_a_part_takes_its_colour(name):
    """No palette holds the vocabulary's pink, so only the part can bring it."""
    mesh = person(Part(name, "pink"), sex="male", age="adult", seed=1)
    assert area(mesh, faces_in(mesh, "pink")) > (5e-5 if name == "eyes" else 5e-4)


def test_no_pink_unasked():
    mesh = person(sex="male", age="adult", seed=1)
    assert area(mesh, faces_in(mesh, "pink")) < 5e-5


def test_bald_and_barefoot_show_skin():
    mesh = person(Part("skin", "green"), Part("bald"), Part("barefoot"))
    heights = mesh.vertices[mesh.faces, 2].mean(1)
    assert faces_in(mesh, "green")[(heights < 0.02) | (heights > heights.max() - 0.04)].mean() > 0.8


@pytest.mark.parametrize("seed", range(8))
def test_no_skin_is_left_between_chest_and_thigh(seed):
    looks = random_looks(np.random.default_rng(100 + seed))
    parts = [Part(part.name, "grey") for part in looks.parts if part.name != "skin"]
    mesh = person(*parts, Part("skin", "teal"), sex=looks.sex, age=looks.age, build=looks.build, colour="red")
    x, _, z = (mesh.vertices[mesh.faces].mean(1) / mesh.vertices[:, 2].max()).T
    trunk = (np.abs(x) < 0.07) & (z > 0.38) & (z < 0.68)
    assert trunk.sum() > 300
    assert not (faces_in(mesh, "teal") & trunk).any()


def test_an_old_woman_in_a_red_coat():
    looks = Looks(sex="female", age="old", parts=(Part("coat", "red"),))
    mesh = build_human(Plan(looks=looks))
    assert area(mesh, faces_in(mesh, "red")) > 0.4 * area(mesh, slice(None))
    crown = face_colours(mesh)[mesh.vertices[mesh.faces, 2].min(1) > mesh.vertices[:, 2].max() - 0.03]
    assert np.median(crown) > 0.5 and np.median(np.ptp(crown, axis=1)) < 0.05  # grey hair


def test_height_and_girth_follow_the_plan():
    def measure(**looks):
        vertices = person(Part("bald"), Part("t-shirt"), Part("jeans"), **looks).vertices
        height = vertices[:, 2].max()
        waist = vertices[(np.abs(vertices[:, 2] / height - 0.6) < 0.02) & (np.abs(vertices[:, 0]) < 0.1)]
        return height, np.ptp(waist[:, 1])

    heights = [
        measure(sex="male", age="child")[0],
        measure(sex="female", age="adult")[0],
        measure(sex="male", age="adult")[0],
        measure(sex="male", age="adult", size="tall")[0],
    ]
    assert heights == pytest.approx([1.31, 1.67, 1.79, 1.95], abs=0.04)
    assert measure(sex="male", build="heavy")[1] > 1.4 * measure(sex="male", build="slim")[1]


def test_the_plan_overrules_the_role():
    looks = Looks(sex="female", age="young", colour="green", parts=(Part("hat", "white"),))
    wizard = describe(Plan(subject="a Wizard", looks=looks), np.random.default_rng(0))
    assert (wizard.physique.sex, wizard.physique.age, wizard.hair.beard) == ("female", "young", 0)
    assert np.array_equal(wizard.worn["robe"], rgb("green"))
    assert np.array_equal(wizard.worn["pointed hat"], rgb("white"))


@pytest.mark.parametrize(("triangles", "texture_size"), [(2_000, 256), (8_000, 2048)])
def test_the_budget_and_the_texture_size_apply(triangles, texture_size):
    plan = Plan(subject="a knight")
    full, light = build_human(plan, 1, 10**6), build_human(plan, 1, triangles, texture_size)
    assert 0.99 * triangles < len(light.faces) <= triangles < len(full.faces)
    assert light.texture.shape == (texture_size, texture_size, 3)
    assert area(light, slice(None)) == pytest.approx(area(full, slice(None)), rel=0.1)


def test_the_default_budget_spares_the_face():
    def on_face(mesh):
        x, y, z = mesh.vertices.T
        return ((np.abs(x) < 0.06) & (y < -0.1) & (np.abs(z - z.max() + 0.15) < 0.06)).sum()

    plan = Plan(looks=Looks(parts=(Part("bald"), Part("coat"), Part("scarf"))))
    assert on_face(build_human(plan)) > 0.75 * on_face(build_human(plan, triangles=10**6)) > 1000


def test_a_seed_repeats_and_another_differs():
    first, again, other = person(seed=-3), person(seed=-3), person(seed=4)
    assert np.array_equal(first.vertices, again.vertices) and np.array_equal(first.texture, again.texture)
    assert not np.array_equal(first.texture, other.texture)


def test_building_before_set_up_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("MOTION_AVATAR_HOME", str(tmp_path))
    assert not assets.ready()
    with pytest.raises(ModelMissingError, match="set-up"):
        build_human(Plan())


def test_a_cancelled_set_up_leaves_nothing(tmp_path, monkeypatch):
    def cancel(fraction, label):
        raise CancelledError

    monkeypatch.setenv("MOTION_AVATAR_HOME", str(tmp_path))
    with pytest.raises(CancelledError):
        assets.prepare(Progress(cancel))
    assert not list(tmp_path.iterdir())


def test_an_unwritable_folder_is_refused(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("MOTION_AVATAR_HOME", str(tmp_path / "file" / "data"))
    with pytest.raises(MotionAvatarError, match="Cannot write"):
        assets.prepare()


def test_asking_whether_it_is_ready_loads_nothing_heavy():
    script = (
        "import sys; from motion_avatar_addon.avatar import assets; assert assets.ready();"
        "assert not {'numpy', 'torch', 'anny'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[1])
