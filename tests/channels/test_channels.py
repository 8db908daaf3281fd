import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

from roomwave import InputError, Predictor, Scene
from roomwave.units import SPEED_OF_LIGHT_M_PER_S as C

WAVELENGTH_M = C / 3e9
LENGTHS_M = np.hypot(10, [1, 3])  # from z = 2 to z = 1 over 10 m, and from the image at z = -2
AMPLITUDES = WAVELENGTH_M / (4 * np.pi * LENGTHS_M)


@pytest.fixture(scope="module")
def two_rays(over_metal):
    return over_metal.paths((0, 0, 2), (10, 0, 1))


def test_the_frequency_response_is_the_two_ray_model(two_rays):
    offsets_hz = np.linspace(-400e6, 400e6, 33)
    expected = np.exp(-2j * np.pi * np.outer(3e9 + offsets_hz, LENGTHS_M) / C) @ AMPLITUDES
    assert_allclose(two_rays.frequency_response(offsets_hz)[0], expected, atol=2e-3 * AMPLITUDES[0])


def test_statistics_of_two_rays(two_rays):
    shares = AMPLITUDES**2 / (AMPLITUDES**2).sum()
    assert two_rays.mean_delay_ns[0] == approx(shares @ LENGTHS_M / C * 1e9, rel=1e-4)
    assert two_rays.delay_spread_ns[0] == approx(np.sqrt(shares.prod()) * np.ptp(LENGTHS_M) / C * 1e9, rel=1e-3)
    assert two_rays.k_factor_db[0] == approx(10 * np.log10(shares[0] / shares[1]), abs=0.02)
    for spread_rad, elevations_rad in (
        (two_rays.departure_spread_rad, np.arctan([0.1, 0.3])),
        (two_rays.arrival_spread_rad, np.arctan([-0.1, 0.3])),
    ):
        expected_rad = np.sqrt(-2 * np.log(abs(shares @ np.exp(1j * elevations_rad))))
        assert_allclose(spread_rad[0], [expected_rad, 0], atol=1e-3)


def test_a_lone_path_has_no_spread_and_peaks_at_its_delay():
    paths = Predictor(Scene.from_parts([]), 3e9).paths((0, 0, 1), (5 * C / 100e6, 0, 1))
    assert (paths.delay_spread_ns[0], paths.k_factor_db[0]) == (approx(0, abs=1e-9), np.inf)
    expected = np.where(np.arange(14) == 5, paths.frequency_response([0])[0, 0], 0)
    assert_allclose(paths.impulse_response("100MHz", samples=14)[0], expected, atol=1e-9)
    assert paths.power_delay_profile(100e6, [50, 60])[0] == approx([abs(expected[5]) ** 2, 0], abs=1e-12)


def test_the_impulse_response_transforms_into_the_frequency_response(links):
    numbers, offsets_hz = np.arange(-300, 340), np.linspace(-60e6, 60e6, 7)
    taps = links.impulse_response(200e6, first_sample=-300, samples=640, all_ports=True)
    response = links.frequency_response(offsets_hz, all_ports=True)
    assert response.shape == (2, 4, 2, 1, 7)
    transformed = taps @ np.exp(-2j * np.pi * np.outer(numbers, offsets_hz) / 200e6)
    assert_allclose(transformed, response, atol=0.005 * np.abs(response).max())


def test_responses_do_not_depend_on_the_blocks_that_links_fall_into(links):
    offsets_hz = np.linspace(-1e8, 1e8, 15000)
    assert_allclose(
        links.frequency_response(offsets_hz)[1, 3], links[1][3].frequency_response(offsets_hz)[0], atol=1e-8
    )


def test_a_link_without_paths_is_silent(links):
    empty = links[0][2]
    assert not empty.frequency_response([0, 1e6]).any()
    assert not empty.impulse_response(20e6).any()
    assert not empty.to_sionna()[0].any()
    assert np.isnan([empty.delay_spread_ns[0], empty.k_factor_db[0], *empty.arrival_spread_rad[0]]).all()
    assert np.isfinite(links.delay_spread_ns[:, [0, 1, 3]]).all()


def test_doppler_follows_the_closing_speed_of_both_ends(two_rays):
    expected_hz = 3 * 10 / LENGTHS_M / WAVELENGTH_M
    assert_allclose(two_rays.doppler_hz((-1, 0, 0), (2, 0, 0))[0], expected_hz, rtol=1e-5)


def test_along_a_route_each_track_is_one_path_that_turns_at_its_doppler_shift(rooms):
    times_s = np.arange(300) * 0.005
    route_m = np.array([4.6, 2.9, 1.2]) + times_s[:, None] * (0.3, 1.1, 0)
    paths = Predictor(rooms, 5.5e9).paths((2, 2.1, 2.5), route_m, max_reflections=2)
    route = paths.along(times_s)
    assert_array_equal(route.valid.sum(axis=1), paths.counts)
    assert not route.valid.all()
    assert len(route.identity) < 2 * paths.counts.max()
    both = route.valid[1:] & route.valid[:-1]
    shift_hz = (route.doppler_hz[1:] + route.doppler_hz[:-1]) / 2
    assert_allclose((-5.5 * np.diff(route.delay_ns, axis=0) / 0.005)[both], shift_hz[both], atol=0.01)
    turned_rad = np.angle(route.baseband[1:, :, 0, 0] * route.baseband[:-1, :, 0, 0].conj())
    assert np.median(np.abs(turned_rad - 2 * np.pi * shift_hz * 0.005)[both]) < 0.01


def test_sionnas_layout_gives_our_frequency_response(links):
    a, tau = links.to_sionna()
    slots = links.counts.max()
    assert (a.shape, tau.shape) == ((4, 1, 2, 2, 1, slots, 1), (4, 1, 2, slots))
    response = np.einsum("lrtup,ltp->tlru", a[:, 0, ..., 0], np.exp(-2j * np.pi * 30e6 * tau[:, 0]))
    assert_allclose(response, links.frequency_response([30e6], all_ports=True)[..., 0], atol=1e-8)


def test_sionnas_time_steps_follow_a_moving_receiver(over_metal, two_rays):
    a, _ = two_rays.to_sionna((2, 0, 0), times_s=[0, 0.01])
    moved = over_metal.paths((0, 0, 2), (10.02, 0, 1))
    assert a[0, 0, 0, 0, 0, :, 1].sum() == approx(moved.frequency_response([0])[0, 0], rel=0.01)


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda paths: paths.frequency_response([5.5e9]), "not frequencies"),
        (lambda paths: paths.frequency_response([np.nan]), "finite"),
        (lambda paths: paths.impulse_response(80), "80e6"),
        (lambda paths: paths.impulse_response(80e6, samples=10**10), "limit"),
        (lambda paths: paths.doppler_hz((1, 0)), "shape"),
        (lambda paths: paths.along(range(4)), "one at a time"),
        (lambda paths: paths[0].along([0, 1, 1, 2]), "later than"),
    ],
)
def test_bad_arguments_are_named(links, call, said):
    with pytest.raises(InputError, match=said):
        call(links)
