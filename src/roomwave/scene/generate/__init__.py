"""Seeded buildings and rooms to train on. The same seed gives the same scene."""

from roomwave.scene.generate.buildings import KINDS, generate_building
from roomwave.scene.generate.cases import Case, random_case
from roomwave.scene.generate.rooms import generate_room

__all__ = ["KINDS", "Case", "generate_building", "generate_room", "random_case"]
