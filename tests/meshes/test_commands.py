import json
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from meshes.buildings import FLAT, sheets, solids, write_obj
from PIL import Image

from roomwave import InputError, Material, load_scene
from roomwave.scene.writers import save_scene, sionna_xml


@pytest.fixture
def flat(tmp_path):
    return write_obj(tmp_path / "flat $x^$.obj", [("Mystery\x1b[2J", faces) for _, faces in solids(FLAT)])


def test_inspect_lists_guesses_and_draws(cli, flat, tmp_path):
    own = "floor=permittivity=6,conductivity=0.1:25cm"
    result = cli("inspect", flat, "--material", own, "-f", "868MHz", "-o", tmp_path / "a.png", "--json")
    summary = json.loads(result.out)
    assert (summary["units"], summary["up"]) == ("m", "z")
    assert summary["storeys"][0]["indoor_area_m2"] == pytest.approx(96, rel=0.03)
    guesses = {row["material"]: (row["area_m2"], row["basis"]) for row in summary["guesses"]}
    assert guesses == {"plasterboard": (165, "label"), "concrete": (96, "label"), "floor": (96, "user")}
    assert [row["name"] for row in summary["materials"] if row["extended"]] == ["plasterboard", "concrete"]
    assert np.array(Image.open(tmp_path / "a.png")).std() > 10
    text = cli("inspect", flat, "-f", "868MHz").out
    assert "extended to 0.868 GHz" in text and "Mystery" in text and "\x1b" not in text


@pytest.mark.parametrize(
    "words",
    [("inspect", "--material", "brick"), ("inspect", "--read-option", "ceiling"), ("convert", "-o", "a.fbx")],
    ids=["material", "option", "suffix"],
)
def test_bad_words_get_one_line(cli, flat, words):
    result = cli(words[0], flat, *words[1:])
    assert (result.status, result.err.count("\n")) == (2, 1)


@pytest.mark.parametrize("suffix", [".glb", ".gltf", ".xml"])
def test_a_converted_scene_reads_back(tmp_path, suffix):
    scene = load_scene("example:house", materials={"door": Material.constant("itu_own.1", 3, 0.1, 0.2, 0.1)})
    scene = scene if suffix == ".xml" else scene.translated((5e5, -2e6, 40))
    save_scene(scene, tmp_path / f"a{suffix}")
    again = load_scene(tmp_path / f"a{suffix}")

    def totals(scene):
        physics = [(*each.properties(5e9), each.scattering, each.xpd) for each in scene.materials]
        faces = np.column_stack(
            [np.array(physics)[scene.material_ids], scene.thickness_m, scene.triangles_m.mean(axis=1)]
        )
        return scene.areas_m2 @ faces / scene.areas_m2.sum()

    assert len(again) == len(scene)
    assert totals(again) == pytest.approx(totals(scene), rel=1e-6, abs=1e-5)
    if suffix != ".xml":
        assert (again.storeys, set(again.labels)) == (scene.storeys, set(scene.labels))
        assert set(again.materials) == set(scene.materials)
        assert set(map(bytes, again.colours)) == set(map(bytes, scene.colours))


def test_version_1_gltf_opens_and_a_newer_one_is_refused(tmp_path):
    sample = Path(__file__).with_name("version1.gltf")
    scene = load_scene(sample)
    assert (scene.materials[0].name, scene.labels, scene.thickness_m[0]) == ("brick", ("wall",), 0.12)
    (tmp_path / "a.gltf").write_text(sample.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(InputError, match="Update roomwave"):
        load_scene(tmp_path / "a.gltf")


def test_a_far_scene_is_moved_for_sionna_and_says_so(tmp_path):
    notes = save_scene(sheets(FLAT).translated((5e5, 0, 0)), tmp_path / "a.xml")
    assert "(-500000, 0, 0)" in notes[0]
    assert load_scene(tmp_path / "a.xml").bounds_m == pytest.approx(sheets(FLAT).bounds_m)


@pytest.mark.parametrize("frequency_hz", [0.868e9, 5.5e9])
def test_sionna_loads_the_same_materials(tmp_path, frequency_hz):
    if not find_spec("sionna"):
        pytest.skip("needs Sionna RT")
    from roomwave.engines.sionna.runtime import rt

    own = Material.constant("itu_concrete.001", 3, 0.1, scattering=0.3)
    scene = sheets(FLAT).with_materials({"floor": own, "ceiling": "vacuum"})
    sionna_xml.write(scene, tmp_path / "a $b.xml", frequency_hz)
    loaded = rt.load_scene(str(tmp_path / "a $b.xml"))
    loaded.frequency = frequency_hz
    fields = ("relative_permittivity", "conductivity", "scattering_coefficient", "thickness")
    theirs = sorted([getattr(each, field)[0] for field in fields] for each in loaded.radio_materials.values())
    ours = sorted(
        [*part.material.properties(frequency_hz), part.material.scattering, part.thickness_m[0]]
        for part in scene.parts()
    )
    assert np.array(theirs) == pytest.approx(np.array(ours), rel=1e-5)


def test_meshes_become_plans_and_plans_stack(cli, flat, tmp_path):
    assert cli("convert", flat, "-o", tmp_path / "one.yaml").status == 0
    assert cli("convert", tmp_path / "one.yaml", tmp_path / "one.yaml", "-o", tmp_path / "two.yaml").status == 0
    scene = load_scene(tmp_path / "two.yaml")
    assert len(scene.storeys) == 2
    assert len(scene.cut(4.5)[0]) == len(scene.cut(1.5)[0])
    assert np.linalg.norm(np.diff(scene.cut(4.5)[0], axis=1), axis=2).sum() == pytest.approx(55, rel=1e-3)


def test_convert_does_not_replace_its_input(cli, tmp_path):
    cli("convert", "example:house", "-o", tmp_path / "a.yaml")
    before = (tmp_path / "a.yaml").read_bytes()
    assert "own file" in cli("convert", tmp_path / "a.yaml", "example:house", "-o", tmp_path / "a.yaml").err
    assert (tmp_path / "a.yaml").read_bytes() == before
