import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from roomwave import InputError, load_scene

BRICK = '<bsdf type="itu-radio-material" id="m"><string name="type" value="brick"/></bsdf>'
WHOLE = """<scene version="2.1.0">
  <default name="thick" value="0.25"/> <default name="part" value="tri"/>
  <sensor type="perspective"><transform name="to_world"><translate x="99"/></transform></sensor>
  <bsdf type="twosided" id="mat-itu_concrete"><bsdf type="diffuse"/></bsdf>
  <bsdf type="radio-material" id="own">
    <float name="relative_permittivity" value="4"/><float name="conductivity" value="0.5"/>
    <float name="thickness" value="$thick"/><float name="scattering_coefficient" value="0.3"/>
  </bsdf>
  <shape type="cube"><ref id="mat-itu_concrete"/>
    <transform name="to_world"><scale value="2, 1, 0.5"/><rotate z="1" angle="90"/><translate x="10"/></transform>
  </shape>
  <shape type="rectangle"><ref name="bsdf" id="own"/>
    <transform name="to_world"><lookat origin="0, 5, 1" target="1, 5, 1" up="0, 0, 1"/></transform>
  </shape>
  <shape type="obj"><string name="filename" value="$part.obj"/><bsdf type="absorber-radio-material" id="foam"/>
    <transform name="to_world"><matrix value="1 0 0 0  0 1 0 0  0 0 1 7  0 0 0 1"/></transform>
  </shape>
</scene>"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("xml")
    (folder / "tri.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")

    def load(text):
        (folder / "scene.xml").write_text(text)
        return load_scene(folder / "scene.xml")

    load.path = folder / "scene.xml"
    return load


def box_m(triangles_m):
    return np.array([triangles_m.min(axis=(0, 1)), triangles_m.max(axis=(0, 1))]).round(6).tolist()


def test_materials_defaults_shapes_and_transforms(read):
    cube, wall, mesh = read(WHOLE).parts()
    assert (cube.material.name, cube.thickness_m[0], len(cube.triangles_m)) == ("concrete", 0.1, 12)
    assert box_m(cube.triangles_m) == [[9, -2, -0.5], [11, 2, 0.5]]
    assert (wall.material.properties(5e9), wall.material.scattering, wall.thickness_m[0]) == ((4, 0.5), 0.3, 0.25)
    assert box_m(wall.triangles_m) == [[0, 4, 0], [0, 6, 2]]
    assert mesh.material.absorbs
    assert box_m(mesh.triangles_m) == [[0, 0, 7], [1, 1, 7]]


vectors = st.tuples(*[st.floats(0.1, 50)] * 3)


@given(vectors, vectors, st.floats(-360, 360), vectors)
def test_steps_apply_in_the_order_written(read, scale, axis, angle_deg, shift_m):
    steps = '<scale x="{}" y="{}" z="{}"/><rotate value="{} {} {}" angle="{}"/><translate value="{},{},{}"/>'
    transform = f'<transform name="to_world">{steps.format(*scale, *axis, angle_deg, *shift_m)}</transform>'
    plain, moved = (read(f'<scene><shape type="cube">{BRICK}{inner}</shape></scene>') for inner in ("", transform))
    turn = Rotation.from_rotvec(np.divide(axis, np.linalg.norm(axis)) * angle_deg, degrees=True).as_matrix()
    np.testing.assert_allclose(moved.triangles_m, plain.triangles_m * scale @ turn.T + shift_m, atol=1e-9)


@given(st.integers(0, len(WHOLE) - 1))
def test_a_cut_off_file_is_refused(read, length):
    with pytest.raises(InputError, match=r"scene\.xml"):
        read(WHOLE[:length])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("$part.obj", "absent.obj", "absent.obj"),
        ("$thick", "$thin", r"\$thin has no value"),
        ("itu_concrete", "itu_concret", "Did you mean concrete"),
        ("mat-itu_concrete", "paint", "not a radio material"),
        ('type="cube"', 'type="sphere"', "sphere"),
        ('x="10"', 'x="nan"', "finite"),
        ('<ref name="bsdf" id="own"/>', "", "no material"),
        ("<sensor", '<include filename="scene.xml"/><sensor', "includes itself"),
    ],
)
def test_bad_scenes(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(WHOLE.replace(old, new))


@pytest.mark.parametrize(
    ("name", "size_m"),
    [
        ("ris-corridor-u/U-shaped.xml", (9.6, 15.6, 3)),
        ("ris-office/Indoor_Scenario_OJAP.xml", (16.8, 16.8, 3)),
        ("sine-two-rooms/two_rooms.xml", (40.1, 40.1, 3)),
    ],
)
def test_real_scenes(shared, name, size_m):
    np.testing.assert_allclose(np.ptp(load_scene(shared / "scenes" / name).bounds_m, axis=0), size_m, atol=0.06)
