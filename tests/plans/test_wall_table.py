import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plans.samples import crossed_m, face_rings, flat, share_near, wall_lines

from roomwave import load_scene
from roomwave.errors import InputError
from roomwave.scene.plan import build_scene

ROWS = [(0, 0, 6.5, 0), (6.5, 0, 6.5, 4), (6.5, 4, 0, 4), (0, 4, 0, 0), (3, 0, 3, 3)]


def loaded(folder, text, **options):
    (folder / "walls.csv").write_text(text)
    return load_scene(folder / "walls.csv", **options)


@given(
    st.sampled_from([",", ";", "\t"]),
    st.sampled_from(["", "x0 y0 x1 y1", "X1 Y1 X2 Y2", "start_x start_y end_x end_y"]),
    st.sampled_from([1, 1000]),
    st.permutations(ROWS),
)
def test_walls_in_any_spelling(tmp_path_factory, separator, header, per_m, rows):
    titles = [title + "_mm" * (per_m > 1) for title in header.split()]
    lines = [titles, *([f"{value * per_m:g}" for value in row] for row in rows)]
    units = "mm" if per_m > 1 and not header else None
    scene = loaded(tmp_path_factory.mktemp("csv"), "\n".join(map(separator.join, lines)), units=units)
    assert wall_lines(scene).length == pytest.approx(24)
    assert scene.bounds_m[1] == pytest.approx((6.5, 4, 3))


@given(st.floats(-180, 180))
def test_outlines_of_faces_become_single_walls(tmp_path_factory, angle_deg):
    text = "x,y\n" + "\n".join(f"{x:.4f},{y:.4f}" for x, y in np.concatenate(face_rings(flat(angle_deg))))
    found, truth = wall_lines(loaded(tmp_path_factory.mktemp("csv"), text)), wall_lines(build_scene(flat(angle_deg)))
    assert found.length == pytest.approx(truth.length, rel=0.005)
    assert share_near(found, truth, 0.01) > 0.995


def test_columns_of_material_thickness_and_kind(tmp_path):
    text = "x0,y0,x1,y1,material,thickness (mm),type\n0,0,6,0,Concrete,200,\n0,3,6,3,,,\n2,3,3,3,glass,10,door"
    scene = loaded(tmp_path, text)
    assert crossed_m(scene, (2.5, -1), (2.5, 4)) == [0.2, 0.01]
    assert crossed_m(scene, (4, -1), (4, 4)) == [0.2, 0.1]


def test_the_measured_flat_has_each_inner_wall_once(shared):
    scene = load_scene(shared / "measured/ble-flat/layout.csv")
    assert crossed_m(scene, (1, 5), (5, 5)) == [0.12]
    assert crossed_m(scene, (5, 1), (5, 4)) == [0.19]
    assert crossed_m(scene, (1.1, 1), (1.1, 4)) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,rss,snr\n1,-50,9\n2,-60,3", "x0,y0,x1,y1"),
        ("x0,y0,x1,y1\n0,0,4,", "line 2"),
        ("x0,y0,x1,y1,material\n0,0,4,0,concret", "Did you mean concrete"),
        ("x0,y0,x1,y1,thickness\n0,0,4,0,200", "thickness \\(mm\\)"),
        ("x,y\n0,0\n500,0\n500,400\n0,400", "--units"),
        ("x,y\n1,1", "no walls"),
    ],
)
def test_bad_tables(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        loaded(tmp_path, text)
