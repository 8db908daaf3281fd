"""YAML files: our plan, an Open-RMF building or a ROS occupancy map."""

from pathlib import Path

from roomwave.errors import InputError
from roomwave.scene.overrides import Overrides
from roomwave.scene.plan import build_scene
from roomwave.scene.plan.file import checked_plan, read_yaml
from roomwave.scene.scene import Scene


def read(
    path: Path, *, materials: Overrides | None = None, height_m: float | None = None, ceiling: bool | None = None
) -> Scene:
    fields = read_yaml(path)
    if "roomwave_plan" not in fields and fields.keys() & {"levels", "image", "occupied_thresh"}:
        from roomwave.scene.readers import open_rmf, ros_map
        from roomwave.scene.readers.drafting import Draft

        draft = Draft(path, materials, height_m, ceiling is None or ceiling)
        return (open_rmf if "levels" in fields else ros_map).read_fields(fields, draft)
    if height_m is not None or ceiling is not None:
        raise InputError(f"{path.name} is a plan, which states its own height_m and ceiling. Change them in the file.")
    return build_scene(checked_plan(fields, path))
