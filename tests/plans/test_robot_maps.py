import numpy as np
import pytest
import shapely
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from plans.samples import bodies, crossed_m, flat, share_near, wall_lines

from roomwave import load_scene
from roomwave.errors import InputError
from roomwave.scene.plan import build_scene


def loaded(folder, fields):
    (folder / "map.yaml").write_text(yaml.safe_dump(fields))
    return load_scene(folder / "map.yaml")


def level(pixels_per_m, shift=0, **more):
    corners = [(0, 0), (8, 0), (8, 5), (0, 5), (0, 1)]
    vertices = [[shift + x * pixels_per_m, y * pixels_per_m, 0, ""] for x, y in corners]
    return {
        "vertices": vertices,
        "walls": [[index, index + 1, {"texture_name": [1, "wall_white"]}] for index in range(4)],
        "doors": [[4, 0, {"type": [1, "hinged"]}]],
        "fiducials": [[*vertices[0][:2], "a"], [*vertices[2][:2], "b"]],
        **more,
    }


@given(st.floats(5, 200), st.floats(5, 200), st.floats(-500, 500))
def test_rmf_levels_are_scaled_and_lie_over_each_other(tmp_path_factory, lower_per_m, upper_per_m, shift):
    lower = level(lower_per_m, measurements=[[0, 1, {"distance": [3, 8]}]])
    scene = loaded(
        tmp_path_factory.mktemp("rmf"), {"levels": {"B": lower, "A": level(upper_per_m, shift, elevation=4)}}
    )
    assert scene.bounds_m.ravel() == pytest.approx([0, -5, 0, 8, 0, 6.5], abs=1e-4)
    assert scene.areas_m2[scene.faces_named("door")].sum() == pytest.approx(2 * 2.2)


def test_rmf_without_a_scale_or_with_a_missing_vertex(tmp_path):
    with pytest.raises(InputError, match="no scale"):
        loaded(tmp_path, {"levels": {"L1": level(50)}})
    with pytest.raises(InputError, match="damaged"):
        loaded(tmp_path, {"levels": {"L1": level(50, measurements=[[0, 9, {"distance": [3, 8]}]])}})


def test_the_rmf_office(shared):
    scene = load_scene(shared / "scenes/rmf-office-plan")
    assert np.ptp(scene.bounds_m, axis=0) == pytest.approx((21.4, 10.9, 2.5), abs=0.05)


@settings(max_examples=8)
@given(st.floats(-3, 3), st.sampled_from([0.025, 0.05]), st.booleans())
def test_a_laser_map_gives_one_wall_for_two_faces(tmp_path_factory, yaw_rad, pixel_m, negate):
    folder, area = tmp_path_factory.mktemp("ros"), bodies(flat())
    x_m, y_m = np.meshgrid(np.arange(-1, 13, pixel_m) + pixel_m / 2, np.arange(9, -1, -pixel_m) - pixel_m / 2)
    grey = np.where(shapely.contains_xy(area, x_m, y_m), 0, 254).astype(np.uint8)
    grey[shapely.contains_xy(area.buffer(-0.06), x_m, y_m)] = 205
    grey[100, 60] = 0  # a stray echo
    Image.fromarray(np.where(grey == 205, 128, 255 - grey) if negate else grey).save(folder / "map.pgm")
    origin = (-1 - 1j) * np.exp(1j * yaw_rad)
    fields = {"image": "map.pgm", "resolution": pixel_m, "origin": [float(origin.real), float(origin.imag), yaw_rad]}
    scene = loaded(folder, fields | {"negate": int(negate), "free_thresh": 0.25})
    found, truth = wall_lines(scene), wall_lines(build_scene(flat(np.degrees(yaw_rad))))
    assert min(share_near(found, truth, 0.1), share_near(truth, found, 0.1)) > 0.97
    start, end = (np.array([3 + 1.5j, 7 + 1.5j]) * np.exp(1j * yaw_rad)).view(float).reshape(2, 2)
    assert crossed_m(scene, start, end) == pytest.approx([0.2], abs=0.051)


def test_a_laser_map_needs_its_picture_and_its_resolution(tmp_path):
    with pytest.raises(InputError, match=r"no file .*gone\.pgm"):
        loaded(tmp_path, {"image": "gone.pgm", "resolution": 0.05})
    with pytest.raises(InputError, match="resolution is missing"):
        loaded(tmp_path, {"image": "gone.pgm"})
