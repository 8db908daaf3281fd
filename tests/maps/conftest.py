import pytest

from roomwave import Predictor, Scene
from roomwave.scene.scene import Part
from roomwave.scene.shapes import box, upright


@pytest.fixture(scope="session")
def flat():
    """24 x 6 m: four rooms in a row, with doorways, and a metal cabinet in the first."""
    walls = [Part(upright((x, 0), (x + 0.3, 4.9), 0, 2.7), "brick", 0.12, "wall") for x in (5, 11, 18)]
    cabinet = Part(box((0.5, 4, 0.05), (1.9, 5.5, 1.4)), "metal", 0.002, "cabinet")
    return Scene.from_parts([Part(box((0, 0, 0), (24, 6, 2.7)), "concrete", 0.2), *walls, cabinet])


@pytest.fixture(scope="session")
def predictor(flat):
    return Predictor(flat, 3.5e9)
