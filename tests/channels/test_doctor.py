import json
import shutil

from roomwave.evaluation import health
from roomwave.models import weights


def states(ran):
    return {check["name"]: check for check in json.loads(ran.out)["checks"]}


def test_a_sound_installation_passes(cli, rt):
    ran = cli("doctor", "--json")
    assert ran.status == 0, ran.out
    assert {states(ran)[name]["state"] for name in ("cache", "weights", "maps", "paths", "sionna")} == {"ok"}


def test_a_missing_extra_is_advice_and_damaged_weights_are_a_fault(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(health, "_extras", lambda: {"bim": ["no-such-library"]})
    ran = cli("doctor", "--json")
    assert (ran.status, states(ran)["bim"]["state"]) == (0, "absent")
    assert "--extra bim" in states(ran)["bim"]["detail"]

    monkeypatch.setattr(weights, "SHIPPED", shutil.copytree(weights.SHIPPED, tmp_path / "weights"))
    next(weights.SHIPPED.glob(f"*/{weights.TENSORS}")).write_bytes(b"cut off")
    ran = cli("doctor")
    assert ran.status == 1
    assert ran.out.endswith("Broken: weights.\n")
