"""The page in headless Chromium, driven by mouse and keyboard, and judged by what it shows and saves."""

import io
import shutil
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from roomwave.planning.project import Project, Zone
from roomwave.planning.project_file import ProjectFile
from roomwave.viewer.server import serving
from roomwave.viewer.session import Session

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect

PATIENCE_MS = 180_000  # the first map may have to compile the kernels
FLAGS = [
    *("--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--enable-unsafe-swiftshader", "--disable-gpu-compositing", "--disable-accelerated-2d-canvas"),
]


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=30_000)
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


class User:
    def __init__(self, page, session):
        self.page, self.session = page, session

    def wait(self):
        self.page.locator(".stage[aria-busy=false]").wait_for(timeout=PATIENCE_MS)

    def at(self, *point_m):
        script = "async (point) => (await import('/state.js')).state.camera.toScreen(point)"
        x, y = self.page.evaluate(script, point_m)
        box = self.page.locator(".surface").bounding_box()
        return box["x"] + x, box["y"] + y

    def click(self, *points_m, key=None):
        if key:
            self.page.keyboard.press(key)
        for point_m in points_m:
            self.page.mouse.click(*self.at(*point_m))
            self.wait()

    def drag(self, start_m, end_m, release=True):
        self.page.mouse.move(*self.at(*start_m))
        self.page.mouse.down()
        self.page.mouse.move(*self.at(*end_m), steps=3)
        if release:
            self.page.mouse.up()
            self.wait()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).last.click()
        self.wait()

    def choose(self, label, text):
        self.page.get_by_label(label, exact=True).and_(self.page.locator("select")).last.select_option(label=text)
        self.wait()

    def type(self, label, text):
        self.page.get_by_label(label, exact=True).last.fill(str(text))
        self.page.keyboard.press("Enter")
        self.wait()

    def signal_dbm(self, *point_m):
        self.page.mouse.move(*self.at(*point_m))
        text = self.page.locator(".readout .current strong").inner_text()
        return -200 if text == "none" else float(text.replace("\N{MINUS SIGN}", "-").removesuffix("dBm"))

    def picture(self):
        return np.asarray(Image.open(io.BytesIO(self.page.locator(".surface").screenshot())), int)

    def saved(self):
        self.press("Save")
        expect(self.page.locator("header")).to_contain_text("· Saved")
        return ProjectFile(self.session.path).read()


@pytest.fixture
def view(browser):
    faults = []
    with ExitStack() as stack:

        def start(source):
            session = Session(source, threads=1)
            address = stack.enter_context(serving(session, 0))
            page = stack.enter_context(browser.new_page(viewport={"width": 1200, "height": 700}))
            page.on("pageerror", faults.append)
            page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
            page.goto(address)
            (user := User(page, session)).wait()
            return user

        yield start
    assert not faults


def test_the_map_follows_a_drag_and_sharpens_and_the_drag_is_one_undo(view):
    user = view("rooms.yaml")
    user.click((1, 1), key="a")
    far_dbm = user.signal_dbm(7, 4)
    user.page.evaluate("addEventListener('painted', ({detail}) => (document.body.dataset.draft = detail.isDraft))")
    user.drag((1, 1), (7, 4), release=False)
    expect(user.page.locator("body")).to_have_attribute("data-draft", "true")
    user.page.mouse.up()
    expect(user.page.locator("body")).to_have_attribute("data-draft", "false")
    assert user.signal_dbm(7, 4) > far_dbm + 8
    user.page.keyboard.press("Control+z")
    user.wait()
    assert user.signal_dbm(7, 4) == far_dbm
    user.page.keyboard.press("Control+Shift+z")
    assert user.saved().access_points[0].position_m == pytest.approx((7, 4, 2.5), abs=0.03)


def test_radios_layers_bands_and_a_refused_edit(view):
    user = view("rooms.yaml")
    user.click((2, 2), key="a")
    before_dbm = user.signal_dbm(3, 3)
    user.type("Power", 5)
    assert user.signal_dbm(3, 3) == before_dbm - 15
    user.press("Add radio")
    user.choose("Antenna", "Panel (TR 38.901)")
    user.type("Tilt down", 30)
    user.click((6, 2), key="a")
    user.type("Name", "AP 1")
    expect(user.page.get_by_role("alert")).to_contain_text("named 'AP 1'")
    expect(user.page.get_by_label("Name")).to_have_value("AP 2")
    user.press("Best server")
    for band, server in (("5 GHz", "AP 2"), ("2.4 GHz", "AP 1")):
        user.press(band)
        user.page.mouse.move(*user.at(7, 3))
        expect(user.page.locator(".readout .current")).to_contain_text(server)
    user.press("Delete")
    (point,) = user.saved().access_points
    assert [(r.band, r.power_dbm, r.antenna) for r in point.radios] == [("5", 5, None), ("2.4", 20, "tr38901,tilt=30")]


@pytest.mark.parametrize("source", ["rooms.yaml", "rooms.obj"])
def test_a_metal_wall_darkens_the_next_room_and_the_buildings_file_stays(view, source):
    user, content = view(source), Path(source).read_bytes()
    user.click((2, 2), key="a")
    before_dbm = user.signal_dbm(6, 2)
    user.click((4, 1))
    user.choose("Material", "Metal")
    assert user.signal_dbm(6, 2) < before_dbm - 10
    scene = user.session.workspace.scene(user.saved())
    assert scene.areas_m2[scene.faces_named("metal")].sum() == pytest.approx(5 * 3)
    assert Path(source).read_bytes() == content


def test_from_a_drawing_to_corrected_walls(view):
    user = view(None)
    user.page.locator("input[type=file]").set_input_files("rooms.png")
    expect(user.page.get_by_role("heading", name="Set the drawing's scale")).to_be_visible()
    user.wait()
    user.click((3, 3), (27, 3))  # the picture shows 30 m wide until it has a scale
    user.page.get_by_label("Unit").select_option("cm")
    user.type("Length", 800)
    user.press("Trace walls")
    expect(user.page.get_by_role("status").filter(has_text="Traced")).to_be_visible(timeout=PATIENCE_MS)
    user.wait()
    user.click((5, 2))
    user.page.keyboard.press("Delete")
    user.click((3, 1), (3, 3), key="w")
    user.click((3, 4), (3, 6), key="Escape")
    user.click((3, 3.5), key="d")
    user.click((7, 1), key="n")
    (storey,) = user.saved().plan.storeys
    assert storey.drawing.metres_per_pixel == pytest.approx(0.02, rel=0.01)
    assert Path(storey.drawing.path).read_bytes() == Path("rooms.png").read_bytes()
    segments_m, _ = user.session.workspace.scene(user.saved()).cut(2.5)
    assert np.linalg.norm(np.diff(segments_m, axis=1), axis=2).sum() == pytest.approx(26 + 5, abs=0.4)
    assert [door.width_m for wall in storey.walls for door in wall.doors] == pytest.approx([1], abs=0.03)
    assert sum(len(wall.windows) for wall in storey.walls) == 1


def test_dragging_walls_doors_and_corners(view):
    user = view("rooms.yaml")
    user.click((4, 4), key="d")
    user.page.keyboard.press("v")
    user.drag((4, 4), (4, 3.5))
    user.click((4, 1))
    user.drag((4, 1), (5, 1))
    user.click((2, 0))
    user.press("Split at corners")
    user.click((2, 0))
    user.drag((0, 0), (1, 0))
    *outer, partition = user.saved().plan.storeys[0].walls
    assert np.ravel(partition.points_m) == pytest.approx([5, 0, 5, 5], abs=0.03)
    assert partition.doors[0].at_m == pytest.approx(3.5, abs=0.03)
    assert outer[0].points_m[0] == outer[3].points_m[1] == pytest.approx((1, 0), abs=0.03)


def test_zones_placement_rays_and_the_report(view):
    user = view("rooms.yaml")
    expect(user.page.locator(".verdict")).to_contain_text("Missed")
    user.click((-0.2, -0.2), (4, -0.2), (4, 5.2), (-0.2, 5.2), (-0.2, -0.2), key="z")
    user.page.get_by_label("Place no access points here").check()
    user.press("Close (Esc)")
    user.press("Place…")
    user.press("Place")
    expect(user.page.locator(".verdict.met")).to_have_count(2, timeout=PATIENCE_MS)
    (point,) = user.saved().access_points
    assert point.position_m[0] > 4
    user.click((2, 2))
    expect(user.page.locator(".facts")).to_contain_text("Blocked")
    assert user.page.get_by_role("img", name="Power-delay profile").locator(".stem").count() > 5
    with user.page.expect_download(timeout=PATIENCE_MS) as download:
        user.press("Report")
    assert "Zone 1" in Path(download.value.path()).read_text(encoding="utf-8")


def test_storeys_and_the_3d_view(view):
    user = view("example:house")
    user.choose("Storey", "First floor")
    user.press("3D")
    expect(user.page.locator(".scale-bar")).to_have_count(0)
    user.wait()
    user.click((2, 2, 2.8), key="a")
    user.drag((2, 2, 5.3), (3, 6, 5.3))
    assert user.saved().access_points[0].position_m[2] == pytest.approx(5.3)
    signal = user.picture()
    user.press("Second best")
    assert (np.abs(user.picture() - signal).max(axis=-1) > 40).mean() > 0.02  # the map is on the floor
    user.choose("Storey", "Ground floor")
    expect(user.page.locator(".marker")).to_have_count(0)


def test_names_stay_text_and_an_edit_made_elsewhere_is_kept(view):
    name = "<img src=x><b>Hall</b>"
    point = {"name": name, "position_m": (2, 2, 2)}
    ProjectFile("site.yaml").save(
        Project(name=name, scene="rooms.yaml", zones=[Zone(name=name)], access_points=[point])
    )
    user = view("site.yaml")
    expect(user.page.get_by_text(name)).to_have_count(4)
    assert user.page.locator("b, img[src=x]").count() == 0
    Path("site.yaml").write_text(theirs := Path("site.yaml").read_text() + "# edited elsewhere\n")
    user.click((6, 2), key="a")
    user.press("Save")
    user.press("Save as a copy")
    expect(user.page.locator("header")).to_contain_text("site.project.yaml · Saved")
    assert Path("site.yaml").read_text() == theirs
    assert len(ProjectFile("site.project.yaml").read().access_points) == 2
