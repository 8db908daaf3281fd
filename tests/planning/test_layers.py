import numpy as np
import pytest

from roomwave.errors import InputError
from roomwave.planning import wifi
from roomwave.planning.channels import best_channels
from roomwave.planning.floors import Floor
from roomwave.planning.layers import combine
from roomwave.planning.project import Radio, Settings
from roomwave.planning.workspace import Workspace
from roomwave.results.grid import Grid

ONE_CELL = Floor(0, Grid(0, 0, 1, 1, 1, 1), np.ones((1, 1), bool))


def one_cell(*radios):
    """Layers from (access point, radio, received dBm)."""
    gains_db = [np.full((1, 1), rss_dbm - radio.power_dbm, np.float32) for _, radio, rss_dbm in radios]
    return combine(ONE_CELL, [each[:2] for each in radios], gains_db, Settings())


@pytest.mark.parametrize(
    ("sinr_db", "width_mhz", "table", "rate_mbps"),
    [(8.9, 20, "1x1", 0), (9, 20, "1x1", 8.6), (39, 20, "1x1", 143.4), (50, 80, "2x2", 1201), (50, 160, "4x4", 4803.9)],
)
def test_rates_are_those_of_the_standard(sinr_db, width_mhz, table, rate_mbps):
    assert wifi.rate_mbps(sinr_db, width_mhz, f"802.11ax-{table}") == pytest.approx(rate_mbps, abs=0.06)


def test_wide_channels_join_their_neighbours():
    assert wifi.span_mhz("5", 112, 80) == (5490, 5570)
    assert wifi.span_mhz("2.4", 11, 40) == (2432, 2472)
    assert wifi.distinct_channels("5", 80) == [36, 52, 100, 116]
    assert wifi.distinct_channels("5", 40, [36, 40, 44]) == [36, 44]


@pytest.mark.parametrize(
    ("other", "sinr_db"),
    [
        (Radio(channel=36), 10),
        (Radio(channel=40, width_mhz=40), 13),
        (Radio(channel=40), 38.5),
        (Radio(channel=100), 44),
    ],
)
def test_sinr_counts_the_share_of_power_that_overlaps(other, sinr_db):
    layers = one_cell((0, other, -60), (1, Radio(channel=36), -50))
    assert (layers.signal_dbm, layers.second_dbm, layers.server) == (-50, -60, 1)
    assert layers.sinr_db == pytest.approx(sinr_db, abs=0.1)


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (1, 2, 0), (1, 0, 2)])
def test_the_second_signal_comes_from_another_access_point(order):
    radios = [(0, Radio(), -40), (0, Radio(channel=100), -45), (1, Radio(channel=52), -70)]
    assert one_cell(*(radios[index] for index in order)).second_dbm == -70


def test_without_radios_nothing_is_served():
    assert (one_cell().server, one_cell().rate_mbps) == (-1, 0)


def test_neighbours_get_different_channels_where_round_robin_would_not():
    order_m, cells_m = np.array([0, 20, 10, 30]), np.arange(-5, 36)
    gains_db = -40 - 2.0 * np.abs(order_m[:, None] - cells_m)
    first, third, second, fourth = best_channels(
        [Radio()] * 4, gains_db, Settings(channels={"5": (36, 52)}), [False] * 4
    )
    assert first == third != second == fourth


def test_moving_one_access_point_costs_one_map_and_a_new_power_none(rooms, monkeypatch):
    workspace, traced, trace = Workspace(threads=1), [], Workspace.trace_db
    monkeypatch.setattr(Workspace, "trace_db", lambda *given: traced.append(given[5]) or trace(*given))
    project = rooms.with_access_points([(2, 2, 2.5), (10, 2, 2.5)])
    before, (first, second) = workspace.layers(project, 0, "5"), project.access_points
    louder = project.changed(access_points=[first.changed(radios=[Radio(power_dbm=23, channel=40)]), second])
    assert workspace.layers(louder, 0, "5").signal_dbm[8, 8] == pytest.approx(before.signal_dbm[8, 8] + 3)
    dragged = project.changed(access_points=[first, second.changed(position_m=(6, 2, 2.5))])
    assert workspace.layers(dragged, 0, "5", hurry=True).signal_dbm[8, 24] > -45
    assert traced == ["standard", "standard", "draft"]


def test_requirements_count_the_area_of_their_zone_on_each_storey(house, workspace):
    wanted = {"requirements": [{"at_least": -50}]}
    room = {"name": "Room", "polygon_m": [(0, 0), (4, 0), (4, 4), (0, 4)], **wanted}
    zones = [{"name": "All", **wanted}, room, room | {"storey": 1}]
    verdicts = workspace.verdicts(house.with_access_points([(2, 2, 5.5)]).changed(zones=zones))
    assert [verdict.area_m2 for verdict in verdicts] == [96, 32, 16]
    assert [verdict.share for verdict in verdicts] == pytest.approx([1 / 6, 1 / 2, 1], abs=0.08)
    assert [verdict.met for verdict in verdicts] == [False, False, True]
    with pytest.raises(InputError, match="'Room' holds no indoor area"):
        workspace.verdicts(house.changed(zones=[room | {"storey": 2}]))
