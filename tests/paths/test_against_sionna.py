"""Each path's complex coefficients against Sionna RT's."""

import numpy as np
import pytest

from roomwave import Predictor, Scene
from roomwave.results.rays import Interaction
from roomwave.scene.scene import Part
from roomwave.scene.shapes import box, upright

pytest.importorskip("roomwave.engines.sionna.runtime", exc_type=(ImportError, ValueError))


def both(scene, tx_m, rx_m, max_depth, diffraction=False):
    ours = Predictor(scene, 3.5e9, diffraction=diffraction).paths(tx_m, rx_m, max_depth=max_depth)
    sionna = Predictor(scene, 3.5e9, "sionna", diffraction=diffraction)
    return ours, sionna.paths(tx_m, rx_m, max_depth=max_depth, ray_count=20_000)


def matched(ours, theirs, link):
    """Our slot for each of Sionna's paths."""
    slots = np.flatnonzero(theirs.valid[link])
    apart = np.abs(theirs.delay_ns[link, slots, None] - ours.delay_ns[link])
    apart += np.abs(theirs.departure_rad[link, slots, None] - ours.departure_rad[link]).sum(axis=2)
    assert apart.min(axis=1).max() < 1e-3
    return apart.argmin(axis=1), slots


def test_the_frequency_response_of_a_room():
    parts = [Part(box((0, 0, 0), (6, 4, 3)), "concrete"), Part(upright((3, 0), (3.6, 2.9), 0, 3), "plasterboard")]
    ours, theirs = both(Scene.from_parts(parts), (1.3, 1.1, 2.2), [(4.9, 2.7, 1.2), (2.1, 3.3, 0.7)], 3)
    frequencies_ghz = np.linspace(3.45, 3.55, 64)
    for link in range(2):
        mine, sionnas = (
            paths.coefficients[link, slots, :, 0].T
            @ np.exp(-2j * np.pi * paths.delay_ns[link, slots, None] * frequencies_ghz)
            for paths, slots in zip((ours, theirs), matched(ours, theirs, link), strict=True)
        )
        error_db = 20 * np.log10(np.linalg.norm(mine - sionnas) / np.linalg.norm(sionnas))
        assert error_db < -50


@pytest.mark.parametrize("material", ["metal", "concrete"])
def test_diffraction_round_a_pillar(material):
    rx_m = [(4.3, 2.9, 1.2), (0.4, 4.1, 2.1), (4.4, -0.7, 0.6), (-2.1, 2.2, 1.4)]
    scene = Scene.from_parts([Part(box((0, 0, -4), (2, 2, 6)), material)])
    ours, theirs = both(scene, (-3.1, 0.7, 1.7), rx_m, 1, diffraction=True)
    assert (theirs.interactions == Interaction.DIFFRACTION).sum() >= 6
    for link in range(len(rx_m)):
        mine, sionnas = matched(ours, theirs, link)
        assert len(mine) == ours.counts[link]
        error = np.abs(ours.coefficients[link, mine] - theirs.coefficients[link, sionnas]).max(axis=(1, 2))
        assert (error < 0.01 * 10 ** (theirs.gain_db[link, sionnas] / 20)).all()
