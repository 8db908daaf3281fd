import pytest

from roomwave.data.wiser.build import build_dataset
from roomwave.data.wiser.settings import Settings

SMALL = Settings(transmitters=3, heights_m=(0.9, 1.3), maps_per_tx=2, links_per_tx=12, map_quality="draft")


@pytest.fixture(scope="session")
def small_settings():
    return SMALL


@pytest.fixture(scope="session")
def small_dataset(tmp_path_factory):
    """Two generated rooms. Tests only read it."""
    folder = tmp_path_factory.mktemp("wiser") / "rooms"
    assert not build_dataset(folder, ["rooms:10-11"], SMALL, threads=1).failed
    return folder
