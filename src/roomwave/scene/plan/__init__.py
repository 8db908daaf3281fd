"""Floor plans: the file that people type, and the form that every 2D reader gives."""

from roomwave.scene.plan.build import build_scene
from roomwave.scene.plan.convert import plan_from_scene, stack
from roomwave.scene.plan.file import read_plan, write_plan
from roomwave.scene.plan.model import (
    Door,
    Drawing,
    Furniture,
    OwnMaterial,
    Plan,
    PlanStorey,
    Slab,
    Wall,
    Window,
)

__all__ = [
    "Door",
    "Drawing",
    "Furniture",
    "OwnMaterial",
    "Plan",
    "PlanStorey",
    "Slab",
    "Wall",
    "Window",
    "build_scene",
    "plan_from_scene",
    "read_plan",
    "stack",
    "write_plan",
]
