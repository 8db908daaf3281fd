import numpy as np
import pytest

from roomwave import InputError, Material, Predictor, Scene
from roomwave.files import written_whole
from roomwave.physics.world import geometry_of
from roomwave.scene.materials import MATERIALS, as_material
from roomwave.scene.scene import Part
from roomwave.scene.shapes import box, upright
from roomwave.units import parse_hz

ROOM = Scene.from_parts(
    [Part(box((0, 0, 0), (5, 4, 3)), "concrete", 0.2), Part(upright((2, 0), (2, 3), 0, 3), "brick", 0.1, "wall")]
)


def test_edits_return_new_scenes():
    glazed = ROOM.with_materials({"Wall": ("glass", 0.01)})
    assert [material.name for material in glazed.materials] == ["concrete", "glass"]
    assert (glazed.thickness_m[-1], ROOM.thickness_m[-1]) == (0.01, 0.1)
    rebuilt = ROOM.without("brick").with_wall((2, 0), (2, 3), "brick")
    assert rebuilt.content_hash == ROOM.content_hash != glazed.content_hash
    with pytest.raises(ValueError, match="read-only"):
        ROOM.triangles_m[0] = 0
    with pytest.raises(InputError, match="wall"):
        ROOM.without("wal")


def test_a_cut_gives_the_plan():
    segments_m, _ = ROOM.cut(1.0)
    assert np.linalg.norm(segments_m[:, 1] - segments_m[:, 0], axis=1).sum() == pytest.approx(21)


def test_bad_geometry_is_refused():
    with pytest.raises(InputError, match="NaN"):
        Scene.from_parts([Part(box((0, 0, 0), (np.nan, 1, 1)), "wood")])
    with pytest.raises(InputError, match="thick"):
        Scene.from_parts([Part(box((0, 0, 0), (1, 1, 1)), "wood", 0)])


def test_materials():
    assert as_material("ITU Ceiling-Board") is MATERIALS["ceiling_board"]
    assert MATERIALS["concrete"].properties(868e6) == pytest.approx((5.24, 0.0462 * 0.868**0.7822))
    assert MATERIALS["plasterboard"].properties(105e9)[0] == 2.65
    assert Material.from_json(MATERIALS["glass"].to_json()) == MATERIALS["glass"]
    with pytest.raises(InputError, match="plasterboard"):
        as_material("plasterbord")
    with pytest.raises(InputError, match="1 to 40"):
        Predictor(ROOM, 60e9)
    with pytest.raises(InputError, match="at least 1"):
        Material.constant("odd", 0.5, 0)


def test_frequencies():
    assert [parse_hz(text) for text in ("5.5GHz", "2400 mhz", "5,5 GHz", "8.68e8")] == [5.5e9, 2.4e9, 5.5e9, 8.68e8]
    with pytest.raises(InputError, match="Cannot read"):
        parse_hz("2,400 MHz")
    with pytest.raises(InputError, match=r"5\.5e9"):
        Predictor(ROOM, 5.5)


def test_the_ray_caster_agrees_with_a_slow_twin():
    rng = np.random.default_rng(0)
    triangles_m = rng.uniform(-3, 3, (30, 1, 3)) + rng.normal(size=(30, 3, 3)) + 10_000
    origins_m, directions = rng.uniform(-3, 3, (200, 3)) + 10_000, rng.normal(size=(200, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)

    def distance_m(origin, direction, a, b, c):
        t, u, v = np.linalg.solve(np.stack([-direction, b - a, c - a], axis=1), origin - a)
        return t if min(t, u, v, 1 - u - v) >= 0 else np.inf

    slow_m = [
        min(distance_m(*ray, *corners) for corners in triangles_m) for ray in zip(origins_m, directions, strict=True)
    ]
    fast_m, _ = geometry_of(Scene.from_parts([Part(triangles_m, "wood")])).first_hits(origins_m, directions)
    assert 20 < np.isinf(slow_m).sum() < 180
    np.testing.assert_allclose(fast_m, slow_m, atol=1e-4)  # Embree works in float32


def test_a_failed_write_keeps_the_earlier_file(tmp_path):
    path = tmp_path / "kept.txt"
    path.write_text("earlier")
    with pytest.raises(RuntimeError), written_whole(path) as draft:
        draft.write_text("half")
        raise RuntimeError
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
