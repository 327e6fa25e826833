"""Prompts, picture files, cut-outs, and standing a body up."""

import numpy as np
import pytest
from PIL import Image

from benchmarks.triplanes import camera, studio
from motion_avatar_addon.avatar.animal.builder import build_animal, random_body
from motion_avatar_addon.avatar.picture import generator
from motion_avatar_addon.avatar.picture.checks import check_background_remover, red_ball
from motion_avatar_addon.avatar.picture.pictures import faults, framed, read_picture
from motion_avatar_addon.avatar.picture.prompt import VIEWS, picture_prompt
from motion_avatar_addon.avatar.picture.standing import levelled, life_sized, squared_up
from motion_avatar_addon.core.errors import ModelMissingError, MotionAvatarError
from motion_avatar_addon.core.mesh import Mesh
from motion_avatar_addon.core.plan import Looks, Part, Plan
from motion_avatar_addon.core.vocabulary import BODY_PLAN_OF, METRES
from motion_avatar_addon.runtime.progress import SILENT
from motion_avatar_addon.runtime.store import fetch

BALL = red_ball(128)
CROPPED, TWINS, BLANK = BALL[40:], np.hstack([BALL, BALL]), np.zeros_like(BALL)


def test_the_prompt_keeps_the_subjects_words_and_adds_what_they_lack():
    looks = Looks(parts=(Part("collar", "blue"), Part("saddle", "red")))
    prompt = picture_prompt(Plan("leopard", "a snow leopard with a blue collar", looks))
    assert "side view of a snow leopard with a blue collar, with red saddle, standing on all four" in prompt
    assert "front view of a person" in picture_prompt(Plan()) and "A-pose" in picture_prompt(Plan())
    assert len(picture_prompt(Plan(subject="a very " + "tall " * 200 + "man")).split()) < 70
    assert {view.species: plan for plan, view in VIEWS.items()}.items() <= BODY_PLAN_OF.items()
    assert set(VIEWS) == set(BODY_PLAN_OF.values())


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [
        *((mode, "png") for mode in ("RGBA", "RGB", "LA", "L", "P")),
        ("RGB", "jpg"),
        ("CMYK", "jpg"),
        ("RGBA", "webp"),
    ],
)
def test_every_kind_of_file_reads_the_right_way_up(tmp_path, mode, suffix):
    upright, exif = Image.fromarray(CROPPED).convert(mode), Image.Exif()
    exif[0x0112] = 6
    upright.rotate(90, expand=True).save(path := tmp_path / f"bällchen.{suffix}", exif=exif, exact=True)
    assert np.abs(read_picture(path).astype(int) - np.array(upright.convert("RGBA"))).mean() < 3


def test_sixteen_bits_are_scaled_rather_than_clipped(tmp_path):
    Image.fromarray(BALL[..., 1].astype(np.uint16) * 257).save(tmp_path / "deep.png")
    assert np.array_equal(read_picture(tmp_path / "deep.png")[..., 0], BALL[..., 1])


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        ("missing", "choose the file"),
        ("text", "save it as a PNG"),
        ("cut short", "save it as a PNG"),
        *((fault, "blank.*one whole character") for fault in ("white", "clear", "dot")),
    ],
)
def test_a_useless_picture_names_the_remedy(tmp_path, fault, remedy):
    path, dot = tmp_path / "picture.png", BLANK.copy()
    dot[9, 9] = 255
    Image.fromarray({"white": BLANK + 255, "clear": BLANK, "dot": dot}.get(fault, BALL)).save(path)
    path.write_bytes({"text": b"hello", "cut short": path.read_bytes()[:900]}.get(fault, path.read_bytes()))
    with pytest.raises(MotionAvatarError, match=remedy):
        generator.own_cut_out(tmp_path / "other.png" if fault == "missing" else path)


def test_a_stray_pixel_does_not_shrink_the_subject_and_a_cropped_one_is_told(tmp_path):
    stray = BALL.copy()
    stray[0, 0, 3], stray[120, 3, 3] = 3, 255
    Image.fromarray(stray).save(tmp_path / "stray.png")
    cut_out = generator.own_cut_out(tmp_path / "stray.png")
    assert np.array_equal(framed(cut_out.pixels), framed(BALL)) and not cut_out.warnings
    Image.fromarray(CROPPED).save(tmp_path / "cropped.png")
    assert "cut off" in generator.own_cut_out(tmp_path / "cropped.png").warnings[0]


@pytest.fixture
def easel(monkeypatch):
    """Stands in for SDXL and the remover: they give the pictures in this list, and note their seeds."""
    pictures, seeds = [], []

    def drawn(prompt, size, seed, progress):
        seeds.append(seed)
        return pictures.pop(0)

    monkeypatch.setattr(generator, "drawn", drawn)
    monkeypatch.setattr(generator, "cut_out", lambda picture, progress: picture)
    monkeypatch.setattr(generator, "hub_model", str)
    monkeypatch.setattr(generator, "_last_drawn", {})
    return pictures, seeds


def test_it_draws_again_until_the_subject_is_whole_and_keeps_that_drawing(easel):
    pictures, seeds = easel
    pictures += [BLANK, CROPPED, TWINS, BALL]
    assert [len(faults(picture)) for picture in pictures] == [0, 1, 1, 0]
    assert generator.drawn_cut_out(Plan(), -5).pixels is BALL
    assert generator.drawn_cut_out(Plan(), -5).pixels is BALL
    assert len(set(seeds)) == 4


@pytest.mark.parametrize(("picture", "reason"), [(BLANK, "missing"), (TWINS, "more than one piece")])
def test_it_gives_up_with_the_reason(easel, picture, reason):
    easel[0].extend([picture] * generator.ATTEMPTS)
    with pytest.raises(MotionAvatarError, match=f"{reason}.*roll again"):
        generator.drawn_cut_out(Plan(), 0)


def test_the_real_remover_keeps_thin_legs_and_leaves_the_shadow():
    try:
        fetch("background-remover", online=True)
    except ModelMissingError:
        pytest.skip("the background remover cannot be downloaded here")
    assert "ball" in check_background_remover(SILENT)
    picture = studio(build_animal(Plan("deer"), 0, 4000, 256), camera(70, 10), 400)
    found, wanted = generator.cut_out(picture[..., :3].copy(), SILENT)[..., 3] > 127, picture[..., 3] > 127
    assert (found & wanted)[270:].sum() / (found | wanted)[270:].sum() > 0.85


@pytest.mark.parametrize(
    ("species", "turn"),
    [("horse", 70), ("dog", -90), ("robot", 20), ("shark", -60), ("ant", 50), ("snake", 80)],
)
def test_a_tilted_body_is_stood_up_at_its_size(species, turn):
    mesh, rests = random_body(np.random.default_rng(1), species)[1], VIEWS[BODY_PLAN_OF[species]].rests
    rotation = camera(turn, above=20, roll=2)
    for step in (squared_up, levelled):
        rotation = step(Mesh(mesh.vertices @ rotation.T, mesh.faces), rests) @ rotation
    assert np.degrees(np.arccos(np.abs(rotation.diagonal()).clip(0, 1))).max() < 7
    vertices = life_sized(Mesh(7 * mesh.vertices @ rotation.T + 3, mesh.faces), Plan(species))
    assert vertices[:, 2].min() == 0 and np.ptp(vertices, axis=0)[1:].max() == pytest.approx(METRES[species])
