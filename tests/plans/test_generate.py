import numpy as np
import pytest

from roomwave.errors import InputError
from roomwave.physics.mounting import fibonacci_sphere
from roomwave.physics.world import geometry_of
from roomwave.scene.generate import KINDS, generate_building, generate_room, random_case


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_gives_cases_that_can_be_traced(kind):
    for seed in range(8):
        scene = generate_building(seed, kind)
        assert scene.faces_named("wall").any()
        assert scene.storeys[0].floor_m == 0
        case = random_case(scene, np.random.default_rng(seed))
        for material in scene.materials:
            assert material.properties(case.frequency_hz)[0] >= 1
        assert 0.05 <= case.cell_m <= 1
        assert min(case.z_m, case.tx_m[2]) > 0
        assert max(case.z_m, case.tx_m[2]) < scene.storeys[-1].ceiling_m
        assert (np.abs(case.tx_m - scene.bounds_m.mean(axis=0)) < np.ptp(scene.bounds_m, axis=0) / 2 + 3).all()


def test_a_hall_that_its_rooms_cut_in_two():
    assert generate_building(5376, "hall").faces_named("wall").any()


def test_a_seed_names_one_building():
    assert len({generate_building(seed).content_hash for seed in (5, 5, 6, 2**70)}) == 3


def test_buildings_vary():
    scenes = [generate_building(seed) for seed in range(120)]
    assert {scene.source["kind"] for scene in scenes} == set(KINDS)
    flaws = {flaw for scene in scenes for flaw in scene.source["flaws"]}
    assert flaws >= {"no ceiling", "part of a ceiling", "two-faced walls", "walls as boxes", "scanned"}
    spans_m = [np.ptp(scene.bounds_m[:, :2], axis=0).max() for scene in scenes]
    assert min(spans_m) < 5 < 60 < max(spans_m)
    assert any(len(scene.storeys) > 1 for scene in scenes)


def test_rooms_are_closed_and_their_labels_fix_their_materials():
    materials = {}
    for seed in range(10):
        room = generate_room(seed)
        assert room.bounds_m[0] == pytest.approx(0, abs=1e-6)
        assert ((room.bounds_m[1, :2] >= 3) & (room.bounds_m[1, :2] <= 7)).all()
        inside_m = np.array([*room.bounds_m[1, :2] / 2, 2.3])
        assert np.isfinite(geometry_of(room).first_hits(inside_m, fibonacci_sphere(2000))[0]).all()
        for part in room.parts():
            assert materials.setdefault(part.label, part.material) == part.material
    assert len(materials) > 15


def test_an_unknown_kind_is_named():
    with pytest.raises(InputError, match="warehouse"):
        generate_building(0, "warehouses")
