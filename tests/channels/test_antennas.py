import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pytest import approx

from roomwave import Antenna, InputError, Predictor, Scene
from roomwave.physics.antennas import as_antenna, map_fields, port_fields, steered
from roomwave.physics.mounting import fibonacci_sphere

SPHERE = fibonacci_sphere(4000)
FREE_SPACE = Scene.from_parts([])


def gain_dbi(antenna, *direction):
    fields = map_fields(as_antenna(antenna), np.array([direction]) / np.linalg.norm(direction), 0.1, True)
    return 10 * np.log10((np.abs(fields) ** 2).sum())


def over_isotropic_db(tx_antenna, rx_antenna):
    gains_db = [
        Predictor(FREE_SPACE, 3e9, tx_antenna=tx, rx_antenna=rx).paths((0, 0, 1), (10, 0, 1)).total_gain_db[0]
        for tx, rx in ((tx_antenna, rx_antenna), (None, None))
    ]
    return gains_db[0] - gains_db[1]


def msi_lines(gain="GAIN 9 dBi"):
    """Loses 0.1 dB a degree clockwise and 0.2 anticlockwise, and peaks 10 degrees below the horizon."""
    horizontal = [f"{angle} {min(0.1 * angle, 0.2 * (360 - angle), 18):.2f}" for angle in range(360)]
    vertical = [f"{angle} {min(0.3 * abs((angle + 170) % 360 - 180), 18):.2f}" for angle in range(360)]
    return ["NAME Panel", gain, "POLARIZATION +45", "HORIZONTAL 360", *horizontal, "VERTICAL 360", *vertical]


@pytest.fixture
def msi(tmp_path):
    def write(lines, newline="\n", name="panel.msi"):
        (tmp_path / name).write_bytes(newline.join(lines).encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize(("name", "peak_dbi"), [("iso", 0), ("dipole", 1.76), ("half-wave dipole", 2.15)])
def test_lossless_patterns_radiate_unit_power(name, peak_dbi):
    fields = port_fields(Antenna(name, tilt_deg=30, roll_deg=10, polarisation=20), SPHERE, 0.1, True)
    assert (np.abs(fields) ** 2).sum(axis=(1, 2)).mean() == approx(1, abs=0.005)
    assert gain_dbi(name, 1, 0, 0) == approx(peak_dbi, abs=0.01)


def test_tr38901_has_its_peak_beamwidth_and_floor():
    half = np.radians(32.5)
    assert gain_dbi("TR 38.901", 1, 0, 0) == approx(8)
    assert gain_dbi("tr38901", np.cos(half), np.sin(half), 0) == approx(5)
    assert gain_dbi("tr38901", -1, 0, 0) == approx(-22)


def test_azimuth_turns_anticlockwise_and_tilt_down():
    assert gain_dbi("tr38901,azimuth=90,tilt=45", 0, 1, -1) == approx(8)


@pytest.mark.parametrize(
    ("tx", "rx", "expected_db"),
    [
        ("polarisation=60", "polarisation=V", -6.02),
        ("polarisation=unpolarised", "polarisation=H", -3.01),
        ("polarisation=unpolarised", None, 0),
        ("dipole,roll=90", "dipole,polarisation=H", 3.52),
        ("array=2x4", None, 0),
        (None, "array=2x4", 9.03),
        ("array=1x2,weights=5 5", None, 3.01),
    ],
)
def test_free_space_link_budgets(tx, rx, expected_db):
    assert over_isotropic_db(tx, rx) == approx(expected_db, abs=0.01)


def test_crossed_polarisations_do_not_couple():
    assert over_isotropic_db("dipole,roll=90", "dipole") < -100


def test_a_steered_array_gains_its_number_of_elements():
    array = steered(Antenna(array=(4, 4), azimuth_deg=25, tilt_deg=10), (3, -1, -1), 2.99792458e9)
    assert gain_dbi(array, 3, -1, -1) == approx(10 * np.log10(16))
    assert gain_dbi(array, 3, 1, -1) < 0


def test_an_element_has_the_phase_of_a_lone_antenna_in_its_place():
    offsets_m, rx_m = np.array([(0, 0, 0), (0.02, 0.03, -0.01)]), np.array([30, 20, 5])
    array = Predictor(FREE_SPACE, 3e9, rx_antenna=Antenna(elements_m=offsets_m)).paths((0, 0, 1), rx_m)
    lone = Predictor(FREE_SPACE, 3e9).paths((0, 0, 1), rx_m + offsets_m)
    assert_allclose(array.frequency_response([0], all_ports=True).ravel(), lone.frequency_response([0]).ravel(), 0.003)


def test_typed_settings_give_the_same_antenna():
    antenna = Antenna("tr38901", azimuth_deg=90, tilt_deg=10, polarisation="H", array=[4, 2], spacing_wavelengths=0.7)
    assert as_antenna("tr38901,azimuth=90,tilt=10,polarisation=H,array=4x2,spacing=0.7") == antenna
    assert as_antenna(" TR38.901; Azimuth = 90 tilt_deg=10, polarization=h, array=4 X 2, spacing=0.7x0.7,") == antenna


def test_an_antenna_survives_json_and_pickle(msi):
    antenna = Antenna.from_msi(msi(msi_lines()), elements_m=np.eye(3), weights=[1, 1j, -2])
    copies = Antenna.from_json(json.loads(json.dumps(antenna.to_json()))), pickle.loads(pickle.dumps(antenna))
    assert {antenna, *copies} == {antenna}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("yagi", "Unknown antenna 'yagi'"),
        ("dipole,tlit=3", "Did you mean tilt"),
        ("dipole,tilt=down", "'down'"),
        ("dipole,tilt=nan", "finite"),
        ("dipole,tilt=1,tilt=2", "twice"),
        ("dipole,polarisation=circular", "Unknown polarisation"),
        ("array=4", "rows and columns"),
        ("array=0x2", "rows and columns"),
        ("array=100000x100000", "limit of 4096"),
        ("array=1x2,spacing=0", "spacing"),
        ("array=2x2,weights=1 1", "list of 4"),
        ("absent.msi", "does not exist"),
    ],
)
def test_a_bad_antenna_is_named(text, said):
    with pytest.raises(InputError, match=said):
        as_antenna(text)


def test_msi_angles_run_clockwise_and_down(msi):
    path, down = msi(msi_lines()), np.tan(np.radians(10))
    assert as_antenna(path).polarisation == 45
    assert as_antenna(f"{path},polarisation=V").polarisation == "V"
    assert gain_dbi(path, 1, 0, -down) == approx(9)
    assert gain_dbi(path, 1, 0, down) == approx(3)
    assert gain_dbi(path, 0, -1, 0) - gain_dbi(path, 0, 1, 0) == approx(9)
    assert gain_dbi(path, 1e-6, 0, -1) == approx(gain_dbi(path, 0, -1e-6, -1), abs=0.01)


@pytest.mark.parametrize(("line", "peak_dbi"), [("GAIN 5", 7.15), ("Gain\t5,5 dBd", 7.65), ("GAIN (dBi) 5", 5)])
def test_msi_gain_is_over_a_dipole_unless_it_says_dbi(msi, line, peak_dbi):
    assert as_antenna(msi(msi_lines(line))).pattern.peak_dbi == approx(peak_dbi)


@pytest.mark.parametrize(
    "retyped",
    [
        lambda line: line.replace(" ", "\t").replace(".", ","),
        lambda line: line.replace(" ", ";").replace(".", ",") + ";",
        lambda line: f"  {line.replace('HORIZONTAL 360', 'horizontal')} \n",
        lambda line: line.replace(" ", " -") if line[0].isdigit() else line,
    ],
)
def test_msi_as_people_save_it(msi, retyped):
    assert as_antenna(msi(map(retyped, msi_lines()), "\r\n", "Other.PLN")) == as_antenna(msi(msi_lines()))


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ([], "no HORIZONTAL"),
        (msi_lines()[:-20], "340 of its 360 VERTICAL"),
        (msi_lines("COMMENT none"), "no peak gain"),
        ([*msi_lines()[:9], "5 loud", *msi_lines()[10:]], "line 10"),
    ],
)
def test_a_bad_msi_file_is_named(msi, lines, said):
    with pytest.raises(InputError, match=said):
        as_antenna(msi(lines))


@given(place=st.integers(0, 724), text=st.text("0123456789 .,;-eGAINVERTICAL\n", max_size=20))
def test_a_damaged_msi_file_gives_finite_gains_or_one_line(tmp_path_factory, place, text):
    lines, path = msi_lines(), tmp_path_factory.getbasetemp() / "damaged.msi"
    lines[place] = text
    path.write_text("\n".join(lines))
    try:
        assert np.isfinite(port_fields(as_antenna(path), SPHERE[::40], 0.1, True)).all()
    except InputError as error:
        assert "\n" not in str(error)
