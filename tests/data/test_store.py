import shutil

import psutil
import pytest
from toy_jobs import label_number

from roomwave.data.runner import fill
from roomwave.data.store import Store
from roomwave.errors import InputError


@pytest.fixture
def store(tmp_path):
    return Store.create(tmp_path / "set", "toy", {"grid": {"size": (3, 4)}})


def test_a_bad_scene_is_listed_and_a_second_run_does_only_what_is_left(store):
    outcome = fill(store, label_number, {"a": 1, "broken": "bad", ".b/c": 2})
    assert outcome == (["a", ".b/c"], [], {"broken": "ValueError: no such scene"})
    assert fill(store, label_number, {"a": 1, "d": 3}) == (["d"], ["a"], {})
    assert store.names() == [".b/c", "a", "d"]
    shard = Store.open(store.folder, "toy").read(".b/c")
    assert (shard.arrays["values"][7], shard.details) == (14, {"note": "fine"})


def test_nothing_is_mixed_or_overwritten(store, tmp_path):
    fill(store, label_number, {"a": 1})
    assert Store.create(store.folder, "toy", {"grid": {"size": (3, 4)}}) == store
    with pytest.raises(InputError, match=r"made with size \[3, 4\], not \[3, 5\]"):
        Store.create(store.folder, "toy", {"grid": {"size": (3, 5)}})
    with pytest.raises(InputError, match="already has a scene 'a', made from source 1, not 2"):
        fill(store, label_number, {"a": 2})
    with pytest.raises(InputError, match="exists and is not a dataset"):
        Store.create(tmp_path, "toy", {})
    other = Store.create(tmp_path / "other", "toy", {"grid": 1})
    shutil.copytree(store.folder / "scenes", other.folder / "scenes")
    with pytest.raises(InputError, match=r"a\.h5 belongs to a dataset with grid"):
        other.read("a")


def test_damage_anywhere_in_a_shard_is_named_or_harmless(store):
    fill(store, label_number, {"a": 1})
    content, refused = store.path("a").read_bytes(), 0
    for place in range(0, len(content), 37):
        store.path("a").write_bytes(content[:place] + bytes([content[place] ^ 0x55]) + content[place + 1 :])
        try:
            assert store.read("a").arrays["values"].tolist() == list(range(500))
        except InputError as error:
            refused += "a.h5 is damaged" in str(error)
    assert refused > 20


def test_a_killed_worker_loses_nothing_and_the_cluster_stays_on_loopback(store, tmp_path):
    listening = set()

    def look(done, total):
        for process in [psutil.Process(), *psutil.Process().children(recursive=True)] if done == total else []:
            listening.update(link.laddr.ip for link in process.net_connections() if link.status == "LISTEN")

    jobs = {"a": 1, "b": {"die_once": str(tmp_path / "died")}, "c": "bad", "d": 4}
    outcome = fill(store, label_number, jobs, workers=1, progress=look)
    assert (tmp_path / "died").exists()
    assert (store.names(), list(outcome.failed)) == (["a", "b", "d"], ["c"])
    assert store.read("d").arrays["values"][2] == 8
    assert listening == {"127.0.0.1"}


def test_a_scheduler_is_reached_by_its_address(store):
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=1, processes=False, protocol="tcp", **options) as cluster:
        fill(store, label_number, {"a": 1, "b": 2}, scheduler=cluster.scheduler_address)
    assert store.names() == ["a", "b"]
