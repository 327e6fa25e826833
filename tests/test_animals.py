from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import label
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from motion_avatar_addon.avatar.animal.body import shape
from motion_avatar_addon.avatar.animal.breeding import describe, unhonoured
from motion_avatar_addon.avatar.animal.builder import animal_skeleton, build_animal, random_body
from motion_avatar_addon.avatar.animal.field import grid_for, sample
from motion_avatar_addon.avatar.animal.figure import plate, tube
from motion_avatar_addon.avatar.animal.palette import colour, gradient
from motion_avatar_addon.avatar.animal.tables import LOOKS, VARIANTS, row_of
from motion_avatar_addon.avatar.animal.variety import SPECIES
from motion_avatar_addon.core.plan import Looks, Part, Plan
from motion_avatar_addon.core.skeleton import standard_skeleton
from motion_avatar_addon.core.vocabulary import (
    AGES,
    ANIMAL_PARTS,
    BODY_PLAN_OF,
    BUILDS,
    COLOURS,
    METRES,
    SIZES,
)
from motion_avatar_addon.runtime.progress import Progress

ONE_OF_EACH = ("robot", "deer", "eagle", "raptor", "dragon", "cobra", "shark", "bee", "scorpion")


def row_for(species, subject="", seed=0, **looks):
    return describe(Plan(species, subject, Looks(**looks)), seed, np.random.default_rng(seed))


def small(plan, seed=0):
    return build_animal(plan, seed, 4000, 256)


def colours_of(mesh):
    """The middle of each face, its colour and its area."""
    u, v = (mesh.uvs.mean(1) * len(mesh.texture)).astype(int).T
    corners = mesh.vertices[mesh.faces]
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    return corners.mean(1), mesh.texture[::-1][v, u].astype(float), areas


def is_closed(faces):
    edges = np.stack([faces, np.roll(faces, -1, axis=1)], axis=-1).reshape(-1, 2)
    forwards = set(map(tuple, edges.tolist()))
    return len(forwards) == len(edges) and forwards == set(map(tuple, edges[:, ::-1].tolist()))


def winding(mesh, points):
    """1 inside a closed surface whose faces point outwards, and 0 outside."""
    rays = mesh.vertices[mesh.faces][None] - points[:, None, None]
    a, b, c = np.moveaxis(rays / np.linalg.norm(rays, axis=-1, keepdims=True), 2, 0)
    angles = np.arctan2((a * np.cross(b, c)).sum(-1), 1 + (a * b + b * c + c * a).sum(-1))
    return angles.sum(1) / (2 * np.pi)


def has_standard_bones(skeleton, body_plan):
    least, most = (set(standard_skeleton(body_plan, optional).names) for optional in (False, True))
    return least <= set(skeleton.names) <= most


def check_paint(row):
    for skin in {form.skin for form in shape(row).forms} | {
        "iris",
        "pupil",
        "spots",
        "stripes",
        "belly",
        "back",
    }:
        paint = gradient(row, skin, np.linspace(-0.5, 1.5, 5))
        assert paint.shape == (3, 5) and paint.min() >= 0 and paint.max() <= 1, skin


def faults(row):
    """What would spoil the rig: loose pieces, legs that touch, and jaws that are joined."""
    figure = shape(row)
    grid = grid_for(figure, 110_000, 26)
    inside, points = sample(figure, grid) < 0, grid.points((slice(None),) * 3)
    found = []
    if np.sort(np.bincount(label(inside)[0].ravel())[1:])[:-1].sum() > 0.0005 * inside.sum():
        found.append("loose pieces")

    legs = [line for name, line in figure.chains.items() if name.endswith("Leg")]
    if legs:
        pieces = label(inside & (points[2] < max(line[3, 2] for line in legs) + grid.cell))[0]
        balls = [
            tuple(np.abs(axis - at).argmin() for axis, at in zip(grid.axes, line[3], strict=True))
            for line in legs
        ]
        feet = {pieces[ball] for ball in balls} - {0} - set(pieces[0].ravel())
        if len(feet) < len(legs):
            found.append("feet touch")

    mouth, head = figure.mouth, figure.frames["head"]
    window = grid.window(mouth.bounds, 0.5 * head.size)
    x, y, z = points = grid.points(window)
    forward = (y - head.origin[1]) * head.axes[1, 1] + (z - head.origin[2]) * head.axes[1, 2]
    chin = (figure.chains["Jaw"][1] - head.origin) @ head.axes[1]
    front = inside[window] & (forward > mouth.line[0, 0] + grid.cell) & (x < mouth.half_width - grid.cell)
    pieces, depth = label(front)[0], mouth.into_jaw(points)
    lower = pieces[front & (x == 0) & (depth > 0) & (forward < chin)]
    upper = pieces[front & (depth < -0.08 * head.size)]
    if not len(lower) or not len(upper) or np.bincount(lower).argmax() == np.bincount(upper).argmax():
        found.append("jaws joined")
    return found


@pytest.mark.parametrize("species", SPECIES)
def test_every_species_is_one_piece_with_free_feet_and_jaws(species):
    assert faults(row_for(species)) == []


def test_every_species_has_its_standard_skeleton():
    for species in SPECIES:
        skeleton = animal_skeleton(species)
        assert has_standard_bones(skeleton, BODY_PLAN_OF[species]), species
        assert np.linalg.norm(skeleton.tails - skeleton.heads, axis=1).min() > 0.005 * METRES[species], (
            species
        )
        assert skeleton.tails[skeleton.index("Head"), 1] < skeleton.head("Hips")[1], species
        assert all(skeleton.head(name)[0] > 0 for name in skeleton.names if name.startswith("Left")), species


def test_every_row_has_only_known_keys_and_colours():
    known = set(row_of("fox")) | {"like", "words"}
    for name in (*SPECIES, *VARIANTS):
        row = row_of(name)
        assert set(row) <= known, name
        for seed in range(1 + len(row["morphs"])):
            check_paint(row_for(row["species"], name, seed))


@pytest.mark.parametrize("species", ONE_OF_EACH)
def test_a_body_is_closed_at_real_size_around_its_skeleton(species):
    mesh, skeleton = build_animal(Plan(species), 3, 8000, 256), animal_skeleton(species, 3)
    count = len(mesh.vertices)
    links = coo_matrix(
        (np.ones(mesh.faces.size), (mesh.faces.ravel(), np.roll(mesh.faces, 1, 1).ravel())), (count,) * 2
    )
    assert is_closed(mesh.faces) and connected_components(links, directed=False)[0] == 1
    assert 7000 < len(mesh.faces) <= 8000 and mesh.texture.shape == (256, 256, 3)
    assert np.ptp(mesh.vertices, axis=0)[1:].max() == pytest.approx(METRES[species], rel=0.04)
    assert mesh.vertices[:, 2].min() == pytest.approx(0, abs=1e-9)
    assert (winding(mesh, skeleton.heads[1:]) > 0.5).mean() > 0.95


def test_the_seed_alone_decides():
    first, again, other = (small(Plan("dog"), seed) for seed in (5, 5, -6))
    assert np.array_equal(first.vertices, again.vertices) and np.array_equal(first.texture, again.texture)
    assert not np.allclose(np.ptp(first.vertices, axis=0), np.ptp(other.vertices, axis=0), rtol=1e-3)


def test_a_snow_leopard_is_pale_and_spotted_with_a_blue_collar():
    mesh = small(Plan("leopard", "a snow leopard", Looks(parts=(Part("collar", "blue"),))))
    places, colours, areas = colours_of(mesh)
    blue = colours[:, 2] > colours[:, 0] + 70
    assert areas[colours.min(1) > 170].sum() > 0.5 * areas.sum()
    assert areas[colours.max(1) < 110].sum() > 0.05 * areas.sum()
    assert 0.005 < areas[blue].sum() / areas.sum() < 0.08
    neck = animal_skeleton("leopard").head("Neck1")
    assert np.linalg.norm(places[blue].mean(0) - neck) < 0.15


def test_a_colour_is_read_as_the_species_would_wear_it():
    def coat(species, name=None):
        return colour(row_for(species, colour=name), "coat")

    assert np.array_equal(coat("fox", "red"), coat("fox"))
    assert coat("horse", "red")[1] > coat("wyvern", "red")[1] + 0.08
    assert coat("fox", "blue").argmax() == 2
    assert colour(row_for("cat", colour="black"), "belly").max() < 0.3


@pytest.mark.parametrize(
    ("species", "subject", "like"),
    [
        ("bear", "a giant Panda", "panda"),
        ("fox", "the red panda", "red panda"),
        ("whale", "a killer-whale", "orca"),
        ("eagle", "a snowy owl", "snowy owl"),
        ("dog", "a pit bull", "bulldog"),
        ("elephant", "a bull elephant", "elephant"),
        ("shark", "a bull shark", "shark"),
        ("dog", "a bull terrier", "dog"),
        ("chicken", "a duck with a hat", "duck"),
        ("sand mouse", "a sand mouse", "sand mouse"),
        ("sand mouse", "a mouse", "mouse"),
        ("horse", "a rambling horse", "horse"),
    ],
)
def test_the_subject_chooses_the_variant(species, subject, like):
    row = row_for(species, subject)
    assert (row["parts"], row["metres"]) == (row_of(like)["parts"], row_of(like)["metres"])


def test_age_sex_size_and_build_show():
    adult, cub = row_for("lion"), row_for("lion", age="child")
    assert (
        "lion_mane" in adult["parts"]
        and "lion_mane" not in cub["parts"] + row_for("lion", sex="female")["parts"]
    )
    assert cub["metres"] < 0.6 * adult["metres"] and cub["head"][0] > 1.3 * adult["head"][0]
    assert row_for("lion", size="short")["metres"] < adult["metres"] < row_for("lion", size="tall")["metres"]
    assert row_for("lion", build="slim")["girth"] < adult["girth"] < row_for("lion", build="heavy")["girth"]


def test_every_part_shows_or_is_reported():
    for species in ONE_OF_EACH:
        plain = row_for(species)
        for name in {*ANIMAL_PARTS, *LOOKS["parts"], "jeans"} - {"barefoot"}:
            plan = Plan(species, looks=Looks(parts=(Part(name, "purple"),)))
            row = row_for(species, parts=plan.looks.parts)
            left_out = [warning for warning in unhonoured(plan) if "stay still" not in warning]
            assert (row == plain) == bool(left_out), (species, name)
    assert unhonoured(Plan("fox", looks=Looks(parts=(Part("beak"), Part("collar"))))) == [
        'The built-in fox cannot show "beak".'
    ]


@pytest.mark.parametrize("seed", range(8))
def test_any_looks_give_a_closed_body(seed):
    rng = np.random.default_rng(seed)

    def pick(choices):
        return [*choices, None][rng.integers(len(choices) + 1)]

    parts = tuple(Part(pick(LOOKS["parts"]) or "hair", pick(COLOURS)) for _ in range(3))
    looks = Looks(None, pick(AGES), pick(BUILDS), pick(SIZES), pick(COLOURS), parts)
    plan = Plan(pick(SPECIES) or "fox", looks=looks)
    mesh = small(replace(plan, subject=pick(VARIANTS) or ""), seed)
    assert is_closed(mesh.faces) and np.isfinite(mesh.vertices).all() and len(mesh.faces) <= 4000


def test_progress_rises_to_the_end():
    seen = []
    build_animal(Plan("pig"), 0, 2000, 512, Progress(lambda fraction, _: seen.append(fraction)))
    assert seen == sorted(seen) and seen[0] == 0 and 0.7 < seen[-1] <= 1


def test_random_bodies_of_every_plan_hold_their_skeletons():
    rng = np.random.default_rng(0)
    bodies = [random_body(rng, species) for species in (*ONE_OF_EACH, *[None] * 12)]
    assert tuple(species for species, _, _ in bodies[:9]) == ONE_OF_EACH
    for species, mesh, skeleton in bodies:
        assert is_closed(mesh.faces) and has_standard_bones(skeleton, BODY_PLAN_OF[species]), species
        assert (winding(mesh, skeleton.heads[1:]) > 0.5).mean() > 0.85, species


@pytest.mark.parametrize("seed", range(10))
def test_solids_stay_in_their_boxes(seed):
    rng = np.random.default_rng(seed)
    knots = np.c_[rng.uniform(-1, 1, (2, 3)), rng.uniform(0.1, 0.5, 2)]
    solids = tube(knots, *rng.uniform(0.4, 1.6, 2)) + plate(rng.uniform(-1, 1, (3, 3)), 0.1)
    points = rng.uniform(-2, 2, (3, 50_000))
    for solid in solids:
        inside = points.T[solid.measure(tuple(points), 0.01)[0] < 0]
        assert (
            len(inside)
            and (inside > solid.bounds[0] - 0.04).all()
            and (inside < solid.bounds[1] + 0.04).all()
        )
