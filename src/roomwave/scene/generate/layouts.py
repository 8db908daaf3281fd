"""One storey of each kind of building."""

import cmath
import math
from dataclasses import dataclass, field

import numpy as np
import shapely
from shapely import Geometry, Polygon

from roomwave.scene.generate.dice import Dice
from roomwave.scene.generate.furnish import furnish, in_rows
from roomwave.scene.generate.outlines import divide, pieces, point_in, ring_m
from roomwave.scene.generate.style import Build, Style
from roomwave.scene.plan.model import Door, Furniture, Slab, Wall, Window

HOME = ("living", "bedroom", "bedroom", "kitchen", "bathroom")
WORK = ("office", "office", "office", "meeting", "kitchen")
MAX_ROOMS = 150
MAX_THINGS = 150  # in one storey, beside those in rows


@dataclass
class Layout:
    """A storey as it fills up. Each method that takes no area lays out a whole kind of building."""

    dice: Dice
    style: Style
    outline: Polygon
    corridors: Geometry
    height_m: float
    walls: list[Wall] = field(default_factory=list)
    furniture: list[Furniture] = field(default_factory=list)
    slabs: list[Slab] = field(default_factory=list)

    def room(self) -> None:
        self._furnish([self.outline], (*HOME, *WORK))
        self._free_walls(self.outline, self.dice.pick({0: 3, 1: 2, 2: 1, 4: 1}))

    def flat(self) -> None:
        self._furnish(self._rooms(self.outline, self.dice.uniform(8, 24), doors=0.9), HOME)

    def offices(self) -> None:
        """Rooms that open on the corridors."""
        dice, area = self.dice, self.outline.difference(self.corridors)
        room_m2 = dice.log_uniform(12, 60)
        for block in pieces(area):
            rooms = self._rooms(block, max(room_m2, area.area / MAX_ROOMS), doors=0.25)
            self._front(block, rooms, self.style.inner(dice))
            self._furnish(rooms, WORK if dice.chance(0.75) else HOME)

    def corridor(self) -> None:
        self._furnish([self.outline], ("meeting",), 0.2)
        self._free_walls(self.outline, self.dice.pick({0: 4, 1: 1, 3: 1}))

    def warren(self) -> None:
        """Rooms of every size that lead into each other, with passages between some."""
        dice = self.dice
        room_m2 = max(dice.log_uniform(14, 90), self.outline.area / MAX_ROOMS)
        for block in divide(dice, self.outline, 6 * room_m2, self.style.slanted)[0]:
            for inside in pieces(block.buffer(-dice.uniform(0.6, 1.3), join_style="mitre").simplify(0.01), 4):
                if dice.chance(0.15):
                    self._desks(inside)
                    continue
                rooms = self._rooms(inside, room_m2 * dice.log_uniform(0.6, 2), doors=0.4)
                self._front(inside, rooms, self.style.inner(dice))
                self._furnish(rooms, WORK)

    def open_office(self) -> None:
        dice, area = self.dice, self._with_blocks(self.dice.randint(1, 5))
        self._columns(area, 0.6)
        self._free_walls(area, dice.pick({0: 2, 2: 1, 6: 1, 12: 0.5}))
        for zone in divide(dice, area, 250, 0)[0]:
            if dice.chance(0.75):
                self._desks(zone)
            else:
                self._furnish([zone], WORK)

    def hall(self) -> None:
        dice, area = self.dice, self._with_blocks(self.dice.pick({0: 3, 1: 2, 3: 1}))
        self._columns(area, 0.5)
        self._free_walls(area, dice.pick({0: 2, 1: 1, 3: 2, 8: 1, 20: 0.5}))
        self._furnish([area], ("workshop", "meeting"), 0.4)
        if dice.chance(0.3):
            self._rooms(area, area.area / dice.uniform(2, 4), doors=1)
        if self.height_m > 5 and dice.chance(0.4):
            gallery = dice.choice(divide(dice, self.outline, self.outline.area / 4, 0)[0])
            self.slabs.append(Slab(outline_m=ring_m(gallery.exterior), base_m=self.height_m / 2, **self.style.floor))

    def warehouse(self) -> None:
        dice, area = self.dice, self._with_blocks(self.dice.pick({0: 3, 1: 2, 2: 1}))
        self._columns(area, 0.3)
        for zone in divide(dice, area.buffer(-0.5, join_style="mitre"), dice.log_uniform(300, 3000), 0)[0]:
            if dice.chance(0.15):
                self._furnish([zone], ("workshop",), 0.5)
                continue
            length_m = min(dice.log_uniform(2.5, 20), 0.7 * math.sqrt(zone.area))
            size_m = (length_m, dice.uniform(0.6, 2.4), self.height_m * dice.uniform(0.35, 0.9))
            self.furniture += in_rows(
                dice,
                zone,
                size_m,
                (dice.choice([0.1, dice.uniform(1.5, 3.5)]), dice.uniform(1.2, 4)),
                dice.choice([1, 1, 0.85]),
                label="rack",
                shape=dice.pick({"box": 3, "shelves": 2}),
                material=dice.pick({"metal": 8, "wood": 1, "chipboard": 1}),
                thickness_m=dice.uniform(0.01, 0.1),
            )

    def server_room(self) -> None:
        dice = self.dice
        self._columns(self.outline, 0.2)
        for zone in divide(dice, self.outline, dice.log_uniform(80, 600), 0)[0]:
            length_m = dice.choice([0.6, 1.2, *[dice.uniform(0.25, 0.7) * math.sqrt(zone.area)] * 4])
            size_m = (length_m, dice.uniform(0.6, 1.3), min(dice.uniform(1.7, 2.4), self.height_m - 0.15))
            gaps_m = (dice.uniform(0.8, 2.2) if length_m > 1.2 else 0.03, dice.uniform(0.9, 2.4))
            inside = zone.buffer(-0.45, join_style="mitre")
            self.furniture += in_rows(dice, inside, size_m, gaps_m, 0.92, label="rack", material="metal")
        self._free_walls(self.outline, dice.pick({0: 2, 2: 1, 5: 1}))
        if dice.chance(0.3):
            size_m, base_m = (0.6 * math.sqrt(self.outline.area), 0.5, 0.1), self.height_m - 0.25
            self.furniture += in_rows(
                dice, self.outline, size_m, (1, 2.5), label="duct", material="metal", base_m=base_m
            )

    def enclose(self) -> None:
        """The outer walls, with their windows and an entrance."""
        dice, style = self.dice, self.style
        pitch_m, base_m = dice.uniform(2, 6), dice.choice([0.1, dice.uniform(0.7, 1.1), dice.uniform(0.7, 1.1)])
        pane: Build = {"base_m": base_m, "height_m": dice.uniform(0.6, 1) * (min(self.height_m, 4) - base_m - 0.1)}
        pane |= {"width_m": style.glazed * pitch_m, "thickness_m": dice.uniform(0.004, 0.03)}
        for ring in shapely.get_rings(self.outline):
            places_m = np.arange(pitch_m / 2, ring.length, pitch_m).tolist() if style.glazed else []
            windows = [Window(at_m=at_m, **pane) for at_m in places_m if dice.chance(0.8)]
            doors = [self._door(dice.uniform(0, ring.length)) for _ in range(dice.randint(0, 2))]
            self.walls.append(Wall(points_m=ring_m(ring), closed=True, windows=windows, doors=doors, **style.outer))

    def _door(self, at_m: float) -> Door:
        dice, style = self.dice, self.style
        width_m = dice.uniform(0.75, 1.1) if dice.chance(0.8) else dice.uniform(1.2, 2.6)
        is_open = dice.chance(style.open_doors)
        return Door(at_m=at_m, width_m=width_m, height_m=style.door_height_m, open=is_open, **style.door)

    def _rooms(self, area: Geometry, room_m2: float, doors: float, build: Build | None = None) -> list[Polygon]:
        dice = self.dice
        rooms, lines = divide(dice, area, room_m2, self.style.slanted)
        for line in lines:
            bays = max(1, round(line.length / math.sqrt(room_m2) / 1.3))
            shares = [(bay + dice.uniform(0.2, 0.8)) / bays for bay in range(bays) if dice.chance(doors)]
            openings = [self._door(share * line.length) for share in shares]
            self.walls.append(Wall(points_m=list(line.coords), doors=openings, **(build or self.style.inner(dice))))
        return rooms

    def _front(self, block: Polygon, rooms: list[Polygon], build: Build) -> None:
        """The walls between a block of rooms and the space around it, with a door for each room that they touch."""
        front = shapely.line_merge(block.boundary.intersection(self.outline.buffer(-1e-4, join_style="mitre")))
        spots = shapely.points([point_in(self.dice, room) for room in rooms])
        for line in shapely.get_parts(front):
            if line.length > 0.05:
                places_m = shapely.line_locate_point(line, spots[shapely.dwithin(rooms, line, 1e-3)]).tolist()
                self.walls.append(Wall(points_m=list(line.coords), doors=list(map(self._door, places_m)), **build))

    def _with_blocks(self, count: int) -> Geometry:
        """Wall off a core and some groups of rooms. Gives the space that is left."""
        dice, area = self.dice, self.outline
        for index in range(count):
            x, y = point_in(dice, self.outline)
            reach_m = min(7, 0.2 * math.sqrt(self.outline.area))
            half_x, half_y = (dice.uniform(1.5, max(reach_m * stretch, 1.6)) for stretch in dice.sample([0.6, 1.6], 2))
            for block in pieces(shapely.box(x - half_x, y - half_y, x + half_x, y + half_y).intersection(area), 4):
                build = self.style.inner(dice) if index else self.style.core
                self._front(block, self._rooms(block, dice.uniform(8, 30), 0.3, None if index else build), build)
                area = area.difference(block)
        return area

    def _free_walls(self, area: Geometry, count: int) -> None:
        """Screens and stub walls that stand alone: straight, cornered or curved, often lower than the ceiling."""
        dice = self.dice
        for _ in range(count):
            start = complex(*point_in(dice, area))
            turn_rad = dice.uniform(0, math.tau) if dice.chance(0.35) else dice.randrange(4) * math.pi / 2
            reach = cmath.rect(dice.uniform(1, 1 + 0.4 * math.sqrt(area.area)), turn_rad)
            shape = dice.pick({"straight": 5, "cornered": 2, "curved": 2})
            steps: dict[str, list[complex]] = {
                "straight": [0, 1],
                "cornered": [0, 1, 1 + 0.6j],
                "curved": [0, 0.5 + dice.random() * 0.7j, 1],
            }
            points_m = [((start + reach * step).real, (start + reach * step).imag) for step in steps[shape]]
            if self.outline.contains(shapely.linestrings(points_m)):
                height_m = dice.uniform(1.1, min(self.height_m, 3)) if dice.chance(0.45) else None
                build = self.style.inner(dice)
                self.walls.append(Wall(points_m=points_m, curved=shape == "curved", height_m=height_m, **build))

    def _columns(self, area: Geometry, chance: float) -> None:
        dice = self.dice
        if dice.chance(chance):
            side_m, gap_m = dice.uniform(0.25, 0.9), dice.uniform(4.5, 10)
            build: Build = {"material": dice.pick({"concrete": 4, "metal": 1}), "thickness_m": side_m / 2}
            size_m = (side_m, side_m, self.height_m - 0.02)
            self.furniture += in_rows(dice, area.buffer(-2), size_m, (gap_m, gap_m), label="column", **build)

    def _desks(self, zone: Polygon) -> None:
        """Rows of desks, with screens down their middles or cubicles around them."""
        dice = self.dice
        size_m, gaps_m = (dice.uniform(1.6, 6), 1.6, 0.74), (dice.uniform(1, 2.5), dice.uniform(1.6, 3))
        desks = in_rows(dice, zone, size_m, gaps_m, 0.9, label="desk", shape="table", material="chipboard")
        self.furniture += desks
        screens = dice.pick({"none": 2, "middle": 2, "around": 1})
        build: Build = {"material": dice.pick({"chipboard": 3, "plasterboard": 2, "glass": 1, "metal": 1})}
        build |= {"thickness_m": dice.uniform(0.01, 0.06), "height_m": dice.uniform(1.1, 1.9), "label": "partition"}
        for desk in desks if screens != "none" else ():
            along, across = (0.5, 0.5j) if desk.size_m[0] > desk.size_m[1] else (0.5j, 0.5)
            middle, along, across = complex(*desk.at_m), along * size_m[0], across * (1.6 + gaps_m[1] / 2)
            lines = [(-along, along), *((end - across, end + across) for end in (-along, along))]
            for line in lines if screens == "around" else lines[:1]:
                points_m = [((middle + end).real, (middle + end).imag) for end in line]
                self.walls.append(Wall(points_m=points_m, **build))

    def _furnish(self, rooms: list[Geometry], uses: tuple[str, ...], share: float = 1.0) -> None:
        per_m2 = min(self.style.furnished * share, MAX_THINGS / self.outline.area)
        for room in shapely.get_parts(rooms):
            if count := int(room.area * per_m2 + self.dice.random()):
                self.furniture += furnish(self.dice, room, self.dice.choice(uses), count, self.height_m)
