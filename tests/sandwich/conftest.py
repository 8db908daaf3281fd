import pytest

pytest.importorskip("torch")

from roomwave.data.sandwich.labels import Labels
from roomwave.models.sandwich.tracer import Tracer, diffracting_edges_m
from roomwave.models.weights import SHIPPED
from roomwave.scene.three_rooms import three_rooms


@pytest.fixture(scope="session")
def rooms():
    return three_rooms()


@pytest.fixture(scope="session")
def labels(rooms):
    """Sionna RT's labels of the bundled layout."""
    return Labels.open(SHIPPED / "sandwich" / "labels", rooms)


@pytest.fixture(scope="session")
def links(labels):
    return labels.links("validation")[::6]


@pytest.fixture(scope="session")
def tracer(rooms, links):
    return Tracer(rooms, diffracting_edges_m(rooms, links))
