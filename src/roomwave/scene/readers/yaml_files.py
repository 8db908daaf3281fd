"""YAML files: our plan, an Open-RMF building or a ROS occupancy map."""

from pathlib import Path

from roomwave.scene.plan import build_scene, read_plan
from roomwave.scene.scene import Scene


def read(path: Path) -> Scene:
    return build_scene(read_plan(path))
