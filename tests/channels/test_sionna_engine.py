import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

from roomwave import Antenna, InputError, Material, Predictor, Scene
from roomwave.engines.sionna import llvm
from roomwave.results.rays import Interaction
from roomwave.scene.scene import Part
from roomwave.scene.shapes import box, upright
from roomwave.scene.writers import sionna_xml
from roomwave.units import to_db

TX_M, RX_M = np.array([2, 2.1, 2.5]), np.array([(3, 4, 1.2), (6.3, 1.1, 1.3), (5, 4.3, 1.4)])
PANEL = Antenna("tr38901", azimuth_deg=30, tilt_deg=20, roll_deg=10, polarisation="cross", array=(2, 3))
DIPOLES = Antenna("hw_dipole", azimuth_deg=-70, tilt_deg=-35, polarisation="VH", array=(1, 2), spacing_wavelengths=0.7)
FAR_M = np.array([400e3, 5000e3, 300])


def by_hand(rt, scene, folder, tx_antenna, rx_antenna):
    """The scene in Sionna, with Sionna's own antennas and arrays."""
    sionna_xml.write(scene, folder / "scene.xml")
    loaded = rt.load_scene(str(folder / "scene.xml"))
    loaded.frequency = 5.5e9
    loaded.tx_array, loaded.rx_array = (
        rt.PlanarArray(
            num_rows=antenna.array[0],
            num_cols=antenna.array[1],
            vertical_spacing=antenna.spacing_wavelengths[0],
            horizontal_spacing=antenna.spacing_wavelengths[1],
            pattern=antenna.pattern,
            polarization=antenna.polarisation,
        )
        for antenna in (tx_antenna, rx_antenna)
    )
    for device, name, point_m, antenna in (
        (rt.Transmitter, "tx", TX_M, tx_antenna),
        (rt.Receiver, "rx", RX_M[1], rx_antenna),
    ):
        angles_rad = np.radians([antenna.azimuth_deg, antenna.tilt_deg, antenna.roll_deg])
        loaded.add(device(name, point_m.tolist(), orientation=angles_rad.tolist()))
    return loaded


def error_db(ours, theirs):
    return to_db((np.abs(ours - theirs) ** 2).sum() / (np.abs(theirs) ** 2).sum())


def test_arrays_at_both_ends_give_sionnas_channel(rt, rooms, tmp_path):
    offsets_hz = np.linspace(-80e6, 80e6, 9)
    found = rt.PathSolver()(by_hand(rt, rooms, tmp_path, PANEL, DIPOLES), max_depth=2, samples_per_src=20_000)
    theirs = found.cfr(offsets_hz.astype(np.float32), normalize_delays=False, out_type="numpy")[0, :, 0, :, 0]
    paths = Predictor(rooms, 5.5e9, tx_antenna=PANEL, rx_antenna=DIPOLES).paths(TX_M, RX_M[1], max_depth=2)
    assert theirs.shape == (4, 12, 9)
    assert error_db(paths.frequency_response(offsets_hz, all_ports=True)[0], theirs) < -45


def test_a_precoded_array_gives_sionnas_map_on_both_engines(rt, rooms, tmp_path):
    weights = np.exp(1j * np.arange(12) ** 2) / np.sqrt(12)
    solve, scene = rt.RadioMapSolver(), by_hand(rt, rooms, tmp_path, PANEL, DIPOLES)
    precoding = tuple(rt.scene.mi.Float(part.astype(np.float32)) for part in (weights.real, weights.imag))
    plane = {"center": [4, 2.5, 1.2], "orientation": [0, 0, 0], "size": [7.9, 4.9], "cell_size": [0.5, 0.5]}
    found = solve(scene, **plane, precoding_vec=precoding, samples_per_tx=300_000, max_depth=8)
    for engine, quality in (("sionna", "draft"), ("hybrid", "reference")):
        predictor = Predictor(rooms, 5.5e9, engine, tx_antenna=replace(PANEL, weights=weights))
        errors_db = predictor.radio_map(TX_M, 1.2, 0.5, quality=quality).gain_db - to_db(found.path_gain.numpy()[0])
        assert np.abs(errors_db).mean() < 0.5, engine


def test_maps_of_both_engines_heed_the_receivers_antenna(rt, rooms):
    antennas = {
        "tx_antenna": "dipole,polarisation=unpolarised",
        "rx_antenna": "dipole,tilt=50,azimuth=20,polarisation=30",
    }
    theirs, ours = (
        Predictor(rooms, 5.5e9, engine, **antennas).radio_map(TX_M, 1.2, 0.5, quality=quality).gain_db
        for engine, quality in (("sionna", "draft"), ("hybrid", "reference"))
    )
    assert np.abs(ours - theirs).mean() < 0.5
    assert np.abs(ours - Predictor(rooms, 5.5e9).radio_map(TX_M, 1.2, 0.5).gain_db).mean() > 2


def test_paths_far_from_the_origin_are_ours_and_repeat(rt, rooms):
    scene, ends_m = rooms.translated(FAR_M), (TX_M + FAR_M, RX_M + FAR_M)
    ours, sionna = Predictor(scene, 868e6).paths(*ends_m, max_depth=2), Predictor(scene, 868e6, "sionna")
    theirs = sionna.paths(*ends_m, max_depth=2, ray_count=20_000)
    assert_array_equal(theirs.counts, ours.counts)
    assert_array_equal(theirs.interactions, ours.interactions)
    assert_allclose(theirs.points_m, ours.points_m, atol=2e-3, rtol=0)
    assert (
        error_db(theirs.frequency_response([0, 1e8], all_ports=True), ours.frequency_response([0, 1e8], all_ports=True))
        < -50
    )
    alone = sionna.paths(ends_m[0], ends_m[1][1], max_depth=2, ray_count=20_000)
    assert_array_equal(alone.flat.identity, theirs[1].flat.identity)
    assert_allclose(alone.flat.coefficients, theirs[1].flat.coefficients, atol=1e-8)


def test_sionnas_paths_keep_their_identity_as_the_receiver_moves(rt, rooms):
    route_m = RX_M[0] + np.arange(3)[:, None] * (0.01, 0, 0)
    route = Predictor(rooms, 5.5e9, "sionna").paths(TX_M, route_m, max_depth=2, ray_count=20_000).along(range(3))
    assert route.identity[0] == 0
    assert route.valid.all()
    assert np.abs(np.diff(route.delay_ns, axis=0)).max() < 0.034


def test_a_far_room_has_its_direct_path(rt):
    walls = Scene.from_parts([Part(upright((x, -2), (x, 2), 0, 3), "plasterboard", 0.03) for x in range(1, 7)])
    ends_m = (0, 0.1, 1.6), (7, 0.2, 1.3)
    paths = Predictor(walls, 5.5e9, "sionna").paths(*ends_m, max_reflections=0, ray_count=20_000)
    assert paths.interactions.tolist() == [[[Interaction.TRANSMISSION] * 6]]
    assert paths.gain_db == approx(Predictor(walls, 5.5e9).paths(*ends_m, max_reflections=0).gain_db, abs=0.02)


def test_diffraction_and_scattering_add_their_paths(rt, rooms):
    rough = rooms.with_materials({"concrete": Material.constant("rough", 5, 0.1, scattering=0.5)})
    predictor = Predictor(rough, 5.5e9, "sionna", diffraction=True, scattering=True)
    paths = predictor.paths(TX_M, RX_M[1], max_depth=1, ray_count=5000)
    assert {Interaction.DIFFRACTION, Interaction.SCATTERING} <= set(paths.flat.interactions)
    bends_m = paths.points_m[paths.interactions == Interaction.DIFFRACTION]
    assert np.abs(bends_m[:, :2] - (4, 3.5)).sum(axis=1).min() < 1e-3


def test_a_transmitter_in_the_plane_gives_a_whole_map_of_the_right_size(rt, rooms):
    theirs, ours = (
        Predictor(rooms, 5.5e9, engine).radio_map((2, 2.1, 1.2), 1.2, 0.3, (0.1, 0.1, 3.7, 4.9), "standard").gain_db
        for engine in ("sionna", "hybrid")
    )
    assert theirs.shape == (16, 12)
    assert np.median(np.abs(theirs - ours)) < 0.7


def test_a_map_has_no_hole_but_inside_metal(rt, rooms):
    scene = Scene.from_parts([*rooms.parts(), Part(box((6.1, 3.1, 0.5), (7.4, 4.4, 2)), "metal")])
    gain_db = Predictor(scene, 5.5e9, "sionna").radio_map(TX_M, 1.2, 0.125, quality="draft").gain_db
    assert (gain_db[25:35, 49:59] == -200).all()
    assert (gain_db == -200).sum() == 100


def test_bad_engine_options_are_named(rt, rooms):
    with pytest.raises(InputError, match="ray_count is 0"):
        Predictor(rooms, 5.5e9, "sionna").paths(TX_M, RX_M, ray_count=0)


def test_the_llvm_nearest_to_the_tested_one_wins_and_an_old_one_never_does(tmp_path, monkeypatch):
    monkeypatch.setattr(llvm, "_PLACES", (f"{tmp_path}/libLLVM*",))
    (old := tmp_path / "libLLVM-15.so.1").touch()
    monkeypatch.setenv(llvm.VARIABLE, str(old))
    assert llvm.find_llvm() is None
    for name in ("libLLVM.so.19.1", "libLLVM.so.22.1"):
        (tmp_path / name).touch()
    assert llvm.find_llvm().name == "libLLVM.so.19.1"
    monkeypatch.setenv(llvm.VARIABLE, str(tmp_path / "libLLVM.so.22.1"))
    assert llvm.find_llvm().name == "libLLVM.so.22.1"


def test_without_llvm_a_command_says_how_to_get_it(rt, plan):
    program = (
        "import sys, roomwave.engines.sionna.llvm as llvm, roomwave.cli.main as cli;"
        "llvm.find_llvm = lambda: None; sys.exit(cli.main())"
    )
    words = [sys.executable, "-c", program, "check", plan, "--tx", "1,2,2.5", "-f", "5.5GHz"]
    ran = subprocess.run(
        words, cwd=plan.parent, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}, capture_output=True, text=True
    )
    assert ran.returncode == 2
    assert "apt-get install libllvm19" in ran.stderr.splitlines()[-1]


def test_check_compares_the_two_maps(rt, cli, plan):
    picture = plan.with_name("check.png")
    ran = cli("check", plan, "--tx", "1,2,2.5", "-f", "5.5GHz", "--sionna-quality", "draft", "-o", picture, "--json")
    result = json.loads(ran.out)
    assert 0 < result["mae_db"] < 0.8
    assert result["scored_cells"] > 0.9 * 600
    assert picture.stat().st_size > 10_000
