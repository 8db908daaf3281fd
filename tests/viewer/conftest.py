import json

import numpy as np
import pytest
from PIL import Image, ImageDraw

from roomwave.scene.plan import Plan, build_scene, write_plan

pytest.importorskip("fastapi")

TWO_ROOMS = {
    "walls": [
        {"points_m": [[0, 0], [8, 0], [8, 5], [0, 5]], "closed": True, "material": "brick"},
        {"points_m": [[4, 0], [4, 5]]},
    ]
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The current folder, with two rooms as a plan, as a mesh, and as a drawing at 50 pixels a metre."""
    monkeypatch.chdir(tmp_path)
    plan = Plan.model_validate(TWO_ROOMS)
    write_plan(plan, "rooms.yaml")
    corners_m = build_scene(plan).triangles_m.reshape(-1, 3)
    lines = [f"v {x} {y} {z}" for x, y, z in corners_m] + [
        f"f {i} {i + 1} {i + 2}" for i in range(1, len(corners_m), 3)
    ]
    (tmp_path / "rooms.obj").write_text("\n".join(lines))
    image = Image.new("L", (500, 350), 255)
    ImageDraw.Draw(image).rectangle((46, 46, 453, 303), outline=0, width=8)
    ImageDraw.Draw(image).line((250, 50, 250, 300), fill=0, width=6)
    image.save("rooms.png")
    return tmp_path


@pytest.fixture
def unpack():
    """Reads the server's answers as the page does."""

    def read(content):
        start = 8 + int.from_bytes(content[:8], "little")

        def array(value):
            if "$array" not in value:
                return value
            return np.frombuffer(content, value["$array"], value["length"], start + value["offset"])

        return json.loads(content[8:start], object_hook=array)

    return read
