import numpy as np
import pytest

from motion_avatar_addon.avatar.human.atlas import Piece, assemble
from motion_avatar_addon.avatar.human.drape import Drape
from motion_avatar_addon.avatar.human.surface import loft

CENTRE = np.array([0.0, 0.3, 1.0])


def half_ball(rows=17, columns=19):
    polar, turn = np.meshgrid(np.linspace(0, np.pi, rows), np.linspace(0, np.pi, columns), indexing="ij")
    unit = np.stack([np.sin(polar) * np.sin(turn), np.sin(polar) * np.cos(turn), np.cos(polar)], axis=-1)
    return CENTRE + 0.2 * unit


def area(surface):
    a, b, c = surface.vertices[surface.faces.T]
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2


def is_closed(faces):
    edges = list(zip(faces.flat, np.roll(faces, -1, axis=1).flat, strict=True))
    return len(set(edges)) == len(edges) and set(edges) == {(b, a) for a, b in edges}


def volume(vertices, faces):
    return np.linalg.det(vertices[faces]).sum() / 6


def grey(points):
    return np.full(points.shape, 0.5)


@pytest.mark.parametrize("seed", range(8))
def test_the_two_sides_of_a_cut_make_up_the_whole(seed):
    rng = np.random.default_rng(seed)
    normal, offset = rng.normal(size=3), rng.uniform(-0.05, 0.05)
    normal /= np.linalg.norm(normal)
    surface = loft(half_ball())
    kept = surface.cut(lambda points: (points - CENTRE) @ normal - offset)
    rest = surface.cut(lambda points: offset - (points - CENTRE) @ normal)
    assert area(kept) + area(rest) == pytest.approx(area(surface))
    assert ((kept.vertices - CENTRE) @ normal - offset > -1e-3).all()


@pytest.mark.parametrize("step", [1, -1])
def test_a_lofted_half_mirrors_into_a_closed_solid_that_faces_out(step):
    mesh = assemble([Piece(loft(half_ball()[::step]), grey)])
    assert is_closed(mesh.faces)
    assert volume(mesh.vertices, mesh.faces) == pytest.approx(4 / 3 * np.pi * 0.2**3, rel=0.03)


def test_a_hem_tucked_to_one_point_closes_the_cut():
    dome = loft(half_ball()).cut(lambda points: points[:, 2] - 1.02)
    hemmed = dome.hemmed(lambda points, normals: np.broadcast_to(CENTRE, points.shape))
    assert is_closed(assemble([Piece(hemmed, grey)]).faces)


def test_the_texture_shows_each_piece_s_paint_at_each_place():
    pieces = [
        Piece(loft(half_ball()), lambda points: (points - CENTRE) * 2 + 0.5, detail=2.0),
        Piece(loft(half_ball() + np.array([0, 0, 1])), grey),
    ]
    mesh = assemble(pieces)
    middles = np.abs(mesh.vertices[mesh.faces].mean(1))
    column, row = (mesh.uvs.mean(1) * len(mesh.texture)).astype(int).T
    wanted = np.where(middles[:, 2:] < 1.5, (middles - CENTRE) * 2 + 0.5, 0.5)
    assert np.abs(mesh.texture[::-1][row, column] / 255 - wanted).max() < 0.02


@pytest.mark.parametrize("seed", range(4))
def test_cloth_hangs_straight_down_from_what_holds_it_out(seed):
    rng = np.random.default_rng(seed)
    radius = rng.uniform(0.1, 0.3)
    turn = rng.uniform(0, np.pi, 400)
    hoop = np.column_stack([radius * np.sin(turn), radius * np.cos(turn), np.ones(400)])
    drape = Drape.upright(hoop, 0.0, top=1.0, bottom=0.0, taper=0.05)
    inside = hoop * [0.1, 0.1, 0.5]
    pushed = drape.pushed(inside)
    assert np.hypot(pushed[:, 0], pushed[:, 1]) == pytest.approx(radius - 0.025, abs=0.004)
    assert drape.pushed(hoop * [2, 2, 0.5]) == pytest.approx(hoop * [2, 2, 0.5])
