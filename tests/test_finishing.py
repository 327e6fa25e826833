import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from test_avatar_geometry import is_closed, volume

from motion_avatar_addon.avatar.finishing import extract_surface, finish
from motion_avatar_addon.avatar.finishing.finish import without_floaters
from motion_avatar_addon.avatar.finishing.reduce import reduce
from motion_avatar_addon.avatar.finishing.texture import rasterise
from motion_avatar_addon.avatar.finishing.topology import areas, distinct, shells
from motion_avatar_addon.core.errors import MotionAvatarError

AXIS = np.linspace(-1, 1, 49)
X, Y, Z = np.meshgrid(AXIS, AXIS, AXIS, indexing="ij")
SPACING = AXIS[1] - AXIS[0]


def ball(radius, x=0.0, y=0.0, z=0.0):
    return radius - np.sqrt((X - x) ** 2 + (Y - y) ** 2 + (Z - z) ** 2)


def surface(field, half=False):
    if half:
        return extract_surface(field[24:], np.array([0, -1, -1]), SPACING, half=True)
    return extract_surface(field, np.full(3, -1), SPACING)


def lumps(seed):
    """A symmetric tangle with handles, thin necks and hollows, that runs out of the grid."""
    noise = gaussian_filter(np.random.default_rng(seed).normal(size=X.shape), 3)
    return (noise + noise[::-1]) / noise.std() + 4 * ball(0.8)


def by_place(points, normals):
    return np.column_stack([np.abs(points[:, 0]), points[:, 1:] / 2.2 + 0.5])


def shown(mesh):
    column, row = (mesh.uvs.mean(1) * len(mesh.texture)).astype(int).T
    return mesh.texture[::-1][row, column] / 255


def genus(faces):
    return len(np.unique(shells(faces))) - (len(np.unique(faces)) - len(faces) // 2) // 2


@pytest.mark.parametrize("seed", range(4))
def test_any_field_gives_a_closed_surface(seed):
    field = np.random.default_rng(seed).normal(size=(9, 14, 11))
    mesh = extract_surface(np.round(field) if seed % 2 else field, np.zeros(3), 1.0)
    assert is_closed(mesh.faces)
    assert areas(mesh.vertices[mesh.faces]).min() > 0
    assert volume(mesh.vertices, mesh.faces) > 0


def test_a_ball_comes_out_in_its_place():
    mesh = surface(ball(0.6, 0.1, -0.2, 0.3))
    assert np.linalg.norm(mesh.vertices - [0.1, -0.2, 0.3], axis=1) == pytest.approx(0.6, abs=1e-3)
    assert volume(mesh.vertices, mesh.faces) == pytest.approx(4 / 3 * np.pi * 0.6**3, rel=0.01)


def test_floaters_and_hollows_are_dropped():
    mesh = without_floaters(surface(np.maximum(np.minimum(ball(0.6), -ball(0.4)), ball(0.06, 0.8))))
    assert np.linalg.norm(mesh.vertices, axis=1) == pytest.approx(0.6, abs=1e-3)


def test_an_empty_field_is_refused():
    with pytest.raises(MotionAvatarError, match="another seed"):
        finish(surface(ball(-1)), by_place)


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize(("seed", "budget"), [(0, 6000), (1, 4000), (2, 3001)])
def test_a_finished_tangle_is_closed_light_and_rightly_painted(seed, budget, mirror):
    whole = without_floaters(surface(lumps(seed)), 0)
    mesh = finish(surface(lumps(seed), mirror), by_place, budget, 512, mirror=mirror, floater=0)
    assert budget - 4 <= len(mesh.faces) <= budget
    assert is_closed(mesh.faces) and genus(mesh.faces) == genus(whole.faces)
    assert volume(mesh.vertices, mesh.faces) == pytest.approx(volume(whole.vertices, whole.faces), rel=0.06)
    assert mesh.uvs.min() > 0 and mesh.uvs.max() < 1
    assert np.abs(shown(mesh) - by_place(mesh.vertices[mesh.faces].mean(1), None).clip(0, 1)).max() < 0.06
    own = mesh.uvs[: len(mesh.faces) // 2] if mirror else mesh.uvs
    assert np.bincount(rasterise(own * 512, 512)[1]).max() == 1


def test_a_ramp_that_winds_over_itself_gets_texels_of_its_own():
    rise = (Z - np.arctan2(Y, X) / np.pi * 0.25 + 0.25) % 0.5 - 0.25
    mesh = finish(surface(0.14 - np.hypot(np.hypot(X, Y) - 0.6, rise)), by_place, 4000, 512)
    assert np.bincount(rasterise(mesh.uvs * 512, 512)[1]).max() == 1


def test_detail_brings_texels_and_triangles_and_the_charts_are_few():
    mesh = finish(surface(ball(0.8)), by_place, 3000, 256, detail=lambda points: 1.0 + (points[:, 2] > 0))
    real, top = areas(mesh.vertices[mesh.faces]), mesh.vertices[mesh.faces, 2].mean(1) > 0
    density = areas(mesh.uvs) / real
    assert np.median(density[top]) / np.median(density[~top]) == pytest.approx(4, rel=0.15)
    assert top.mean() > 0.6
    corners = np.column_stack([mesh.faces.ravel(), np.round(mesh.uvs.reshape(-1, 2) * 1e6)])
    assert len(np.unique(shells(distinct(corners)[1].reshape(-1, 3)))) <= 16


def test_the_paint_is_told_which_way_the_surface_faces():
    mesh = finish(surface(ball(0.5)), lambda points, normals: normals / 2 + 0.5, 2000, 256)
    assert shown(mesh) == pytest.approx(mesh.vertices[mesh.faces].mean(1) + 0.5, abs=0.05)


def test_an_impossible_budget_leaves_a_solid():
    mesh = surface(ball(0.2))
    faces, _ = reduce(mesh.vertices, mesh.faces, 0)
    assert 4 <= len(faces) <= 20 and is_closed(faces) and volume(mesh.vertices, faces) > 0
