import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps
from plans.samples import crossed_m, drawn, flat, share_near, wall_lines

from roomwave import load_scene
from roomwave.errors import InputError
from roomwave.scene.plan import build_scene, plan_from_scene, read_plan, write_plan


def traced(path, pixel_m, corner_m):
    return load_scene(path, scale=((10, 10), (110, 10), 100 * pixel_m)).translated((*corner_m, 0))


def assert_finds(scene, plan):
    found, truth = wall_lines(scene, "wall", "window"), wall_lines(build_scene(plan))
    assert share_near(truth, found, 0.1) > 0.95
    assert share_near(found, truth, 0.1) > 0.95


@pytest.mark.parametrize("style", ["solid", "grey", "hollow", "hatched", "sketch"])
@settings(max_examples=3)
@given(angle_deg=st.floats(-45, 45), pixel_m=st.floats(0.012, 0.025))
def test_each_style_of_wall_is_found_among_other_ink(tmp_path_factory, style, angle_deg, pixel_m):
    image, corner_m = drawn(flat(angle_deg), style, pixel_m)
    image.save(path := tmp_path_factory.mktemp("drawing") / "plan.png")
    assert_finds(traced(path, pixel_m, corner_m), flat(angle_deg))


@pytest.mark.parametrize("form", ["jpg", "pdf", "dark", "transparent", "turned", "shaded"])
def test_each_form_of_file_gives_the_same_walls(tmp_path, form):
    image, corner_m = drawn(flat(), "hollow", 0.02)
    path, options = tmp_path / f"plan.{form if form in ('jpg', 'pdf') else 'png'}", {}
    if form == "dark":
        image = ImageOps.invert(image)
    elif form == "transparent":
        image = Image.merge("LA", [Image.new("L", image.size), ImageOps.invert(image)])
    elif form == "turned":
        image, options["exif"] = image.rotate(90, expand=True), Image.Exif()
        options["exif"][0x0112] = 6
    elif form == "shaded":
        image = Image.fromarray((np.asarray(image) * np.linspace(0.45, 1, image.width)).astype(np.uint8))
    image.save(path, **options)
    scene = traced(path, 0.02, corner_m)
    assert_finds(scene, flat())
    assert crossed_m(scene, (-1, 1.5), (14, 1.5)) == pytest.approx([0.3, 0.2, 0.1, 0.3], abs=0.04)


def test_a_hollow_stretch_of_a_solid_outer_wall_is_a_window(tmp_path):
    image, corner_m = drawn(flat(), "solid", 0.02)
    x, y = round((1 - corner_m[0]) / 0.02), round(image.height + corner_m[1] / 0.02)
    image.paste(250, (x, y - 6, x + 100, y + 6))
    image.save(tmp_path / "plan.png")
    window = wall_lines(traced(tmp_path / "plan.png", 0.02, corner_m), "window")
    assert window.bounds == pytest.approx((1, 0, 3, 0), abs=0.1)


def test_a_saved_plan_still_finds_its_drawing_after_a_move(tmp_path):
    (tmp_path / "a").mkdir()
    drawn(flat(), "solid", 0.04)[0].save(tmp_path / "a/plan.png")
    write_plan(plan_from_scene(load_scene(tmp_path / "a/plan.png", scale=((0, 0), (0, 25), 1))), tmp_path / "a/p.yaml")
    drawing = read_plan((tmp_path / "a").rename(tmp_path / "b") / "p.yaml").storeys[0].drawing
    assert (drawing.path, drawing.metres_per_pixel) == (str(tmp_path / "b/plan.png"), 0.04)


def test_the_scanned_office(shared):
    folder = shared / "scenes/rmf-office-plan"
    scene = load_scene(folder / "office.png", scale=((259, 1427), (2624, 1625), 20.089))
    top_m = 1717 * scene.source["plan"]["storeys"][0]["drawing"]["metres_per_pixel"]
    found, truth = wall_lines(scene, "wall", "window"), wall_lines(load_scene(folder).translated((0, top_m, 0)))
    recall, precision = share_near(truth, found, 0.15), share_near(found, truth, 0.15)
    print(f"{recall:.1%} of the walls are found; {1 - precision:.1%} of what is found is no wall")
    assert min(recall, precision) > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs a scale"),
        ({"scale": ((5, 5), (5, 5), 3)}, "two different pixels"),
        ({"scale": ((0, 0), (100, 0), 9315)}, "distance in metres"),
        ({"scale": ((0, 0), (100, 0), 3), "page": 2}, "no page 2"),
        ({"scale": ((0, 0), (100, 0), 3)}, "no walls"),
    ],
)
def test_bad_options_and_a_blank_sheet(tmp_path, options, message):
    Image.new("RGB", (200, 100), "white").save(tmp_path / "blank.png")
    with pytest.raises(InputError, match=message):
        load_scene(tmp_path / "blank.png", **options)


def test_a_cut_off_or_huge_picture(tmp_path):
    drawn(flat(), "solid", 0.04)[0].save(path := tmp_path / "plan.png")
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match="cut off"):
        traced(path, 0.04, (0, 0))
    path.write_bytes(b"P5 9000 9000 255 ")
    with pytest.raises(InputError, match="80 million pixels"):
        traced(path, 0.04, (0, 0))
