"""What a generated building is made of."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from roomwave.scene.generate.dice import Dice
from roomwave.scene.plan.model import OwnMaterial

type Build = dict[str, Any]  # a material and a thickness, as keywords of a plan's entry

_THICKNESS_M = {
    "concrete": (0.08, 0.35), "brick": (0.08, 0.35), "plasterboard": (0.02, 0.16), "wood": (0.02, 0.15),
    "glass": (0.005, 0.04), "metal": (0.002, 0.02), "chipboard": (0.015, 0.1), "plywood": (0.01, 0.05),
    "marble": (0.02, 0.2), "ceiling_board": (0.01, 0.05), "own": (0.02, 0.3),
}  # fmt: skip
_LIGHT = {"plasterboard": 10, "wood": 1.5, "glass": 1, "chipboard": 0.7, "plywood": 0.3, "own": 0.7, "metal": 0.25}
_HEAVY = {"concrete": 6, "brick": 5, "marble": 0.4, "own": 0.7, "metal": 0.25}
_OUTER = {"concrete": 6, "brick": 5, "glass": 1, "metal": 0.7, "wood": 0.7, "plasterboard": 0.7, "own": 0.4}
_FLOOR = {"concrete": 12, "wood": 1.5, "marble": 0.7, "chipboard": 0.5, "brick": 0.3, "metal": 0.3, "own": 0.4}
_CEILING = {"concrete": 8, "plasterboard": 2, "ceiling_board": 2, "metal": 1, "wood": 1}


class Style(NamedTuple):
    outer: Build
    usual: Build  # of inner walls
    others: list[Build]
    mixed: float  # the share of inner walls that are one of the others
    core: Build
    floor: Build
    ceiling: Build
    door: Build
    open_doors: float  # their share
    door_height_m: float
    glazed: float  # the share of the outer wall's length
    furnished: float  # things per square metre
    slanted: float  # the share of inner walls
    materials: dict[str, OwnMaterial]

    def inner(self, dice: Dice) -> Build:
        return dice.choice(self.others) if dice.chance(self.mixed) else self.usual


def random_style(dice: Dice) -> Style:
    # Many models state no thickness, and some one material for everything.
    fixed_m = 0.1 if dice.chance(0.25) else None
    only = dice.pick({"concrete": 5, "brick": 2, "plasterboard": 3, "wood": 1}) if dice.chance(0.12) else None

    def build(weights: Mapping[str, float]) -> Build:
        material = only or dice.pick(weights)
        return {"material": material, "thickness_m": fixed_m or dice.uniform(*_THICKNESS_M[material])}

    usual = build(_LIGHT if dice.chance(0.55) else _HEAVY)
    door = dice.pick({"wood": 10, "glass": 2, "metal": 1.5, "chipboard": 1})
    own = OwnMaterial(permittivity=dice.log_uniform(1.5, 12), conductivity_s_per_m=dice.log_uniform(0.003, 0.5))
    return Style(
        outer=usual if dice.chance(0.2) else build(_OUTER),
        usual=usual,
        others=[build(_LIGHT), build(_HEAVY), build({"glass": 1, "plasterboard": 1})],
        mixed=dice.choice([0, 0.1, 0.25, 0.6]),
        core=build(_HEAVY),
        floor=build(_FLOOR),
        ceiling=build(_CEILING),
        door={"material": door, "thickness_m": fixed_m or (0.01 if door == "glass" else dice.uniform(0.03, 0.06))},
        open_doors=dice.choice([0, 0.3, 0.6, 1, 1]),
        door_height_m=100.0 if dice.chance(0.25) else dice.uniform(2.0, 2.2),
        glazed=0.0 if dice.chance(0.35) else dice.uniform(0.15, 0.9),
        furnished=0.0 if dice.chance(0.35) else dice.uniform(0.05, 0.4),
        slanted=dice.pick({0.0: 7, 0.1: 2, 0.6: 1}),
        materials={"own": own},
    )
