import numpy as np
import pytest

from roomwave import InputError, Predictor, Scene
from roomwave.scene.scene import Part
from roomwave.scene.shapes import box, level, upright


@pytest.fixture(scope="session")
def rooms():
    """8 x 5 x 3 m, parted by a brick wall that leaves a gap."""
    return Scene.from_parts(
        [Part(box((0, 0, 0), (8, 5, 3)), "concrete", 0.2, "wall"), Part(upright((4, 0), (4, 3.5), 0, 3), "brick")]
    )


@pytest.fixture(scope="session")
def over_metal():
    """Two paths a link: the direct one, and one off a metal floor."""
    return Predictor(Scene.from_parts([Part(level(-50, -50, 50, 50, 0), "metal")]), 3e9)


@pytest.fixture(scope="session")
def links(rooms):
    """Two transmitters and four receivers, of which the third sits in an absorbing box and has no path."""
    scene = Scene.from_parts([*rooms.parts(), Part(box((6.5, 3.5, 0.5), (7.5, 4.5, 1.5)), "absorber")])
    rx_m = np.array([(3, 4, 1.2), (6, 1.1, 1.3), (7, 4, 1), (5, 4.3, 1.4)])
    return Predictor(scene, 5.5e9).paths([(2, 2.1, 2.5), (6.2, 2, 2.4)], rx_m, max_reflections=2)


@pytest.fixture(scope="session")
def rt():
    try:
        from roomwave.engines.sionna.runtime import rt
    except InputError as error:
        pytest.skip(str(error))
    return rt


@pytest.fixture
def plan(tmp_path):
    path = tmp_path / "room.yaml"
    path.write_text("roomwave_plan: 1\nwalls:\n  - {points_m: [[0, 0], [6, 0], [6, 4], [0, 4]], closed: true}\n")
    return path
