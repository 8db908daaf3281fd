import pytest

from roomwave.planning.project import Project
from roomwave.planning.workspace import Workspace
from roomwave.scene.plan import Plan, write_plan


def three_rooms():
    """Three rooms of 4 x 4 m in a row. A signal at 5 GHz loses about 35 dB in each wall."""
    walls = [{"points_m": [(0, 0), (12, 0), (12, 4), (0, 4)], "closed": True}]
    walls += [{"points_m": [(x_m, 0), (x_m, 4)]} for x_m in (4, 8)]
    return {"walls": [wall | {"material": "concrete", "thickness_m": 0.3} for wall in walls]}


@pytest.fixture(scope="session")
def rooms():
    return Project(plan=Plan(storeys=[three_rooms()]), settings={"cell_m": 0.25})


@pytest.fixture(scope="session")
def house():
    return Project(plan=Plan(storeys=[three_rooms(), three_rooms()]), settings={"cell_m": 0.25})


@pytest.fixture(scope="session")
def workspace():
    return Workspace(threads=1)


@pytest.fixture
def plan_file(rooms, tmp_path, monkeypatch):
    """The three rooms as a file in the current folder."""
    monkeypatch.chdir(tmp_path)
    write_plan(rooms.plan, "rooms.yaml")
    return "rooms.yaml"


@pytest.fixture
def few_candidates(monkeypatch):
    monkeypatch.setattr("roomwave.planning.placement.CANDIDATES", 20)
    monkeypatch.setattr("roomwave.planning.placement._NEW_CANDIDATES", 5)
