"""One building, drawn as each kind of 2D file draws it, and ways to compare walls."""

import numpy as np
import shapely
from PIL import Image, ImageDraw

from roomwave.scene.plan import Plan, Wall
from roomwave.scene.plan.walls import centre_line_m

WAIST_M = 1.234


def flat(angle_deg=0.0, curved=True):
    """A flat of 12 x 8 m with walls of three thicknesses, a slanted one and a rounded corner. Doorways are gaps."""
    turn = np.exp(1j * np.radians(angle_deg))

    def wall(thickness_m, *points, **fields):
        points_m = [((point * turn).real, (point * turn).imag) for point in points]
        return Wall(points_m=points_m, thickness_m=thickness_m, **fields)

    walls = [
        wall(0.3, 12 + 5j, 12, 0, 8j, 9 + 8j),
        wall(0.3, 9 + 8j, 9 + 5j + 3 * 1j**0.5, 12 + 5j, curved=curved),
        wall(0.2, 5, 5 + 3j),
        wall(0.2, 5 + 4j, 5 + 8j),
        wall(0.1, 5j, 2 + 5j),
        wall(0.1, 3 + 5j, 7.5 + 5j),
        wall(0.1, 8, 9.5 + 3j, 12 + 3j),
    ]
    return Plan(walls=walls)


def bodies(plan):
    """The area that the walls fill."""
    walls = plan.storeys[0].walls
    lines = {
        thickness_m: shapely.line_merge(
            shapely.MultiLineString([np.round(centre_line_m(w), 9) for w in walls if w.thickness_m == thickness_m])
        )
        for thickness_m in {wall.thickness_m for wall in walls}
    }
    return shapely.union_all([line.buffer(t / 2, cap_style="flat", join_style="mitre") for t, line in lines.items()])


def face_rings(plan):
    return [np.array(ring.coords) for ring in shapely.get_rings(shapely.get_parts(bodies(plan).simplify(1e-6)))]


def wall_lines(scene, *labels):
    lines_m, faces = scene.cut(scene.storeys[0].floor_m + WAIST_M)
    kept = np.isin(scene.labels, labels or ["wall"])[scene.label_ids[faces]]
    return shapely.MultiLineString(list(lines_m[kept]))


def share_near(lines, others, within_m):
    """The share of the lines' length that lies this near to the others."""
    points = shapely.line_interpolate_point(lines, np.linspace(0, 1, 2000), normalized=True)
    return shapely.dwithin(points, others, within_m).mean()


def crossed_m(scene, start_m, end_m):
    """The thicknesses of the sheets on a level way, in order."""
    lines_m, faces = scene.cut(scene.storeys[0].floor_m + WAIST_M)
    met = shapely.intersection(shapely.linestrings(lines_m), shapely.LineString([start_m, end_m]))
    found = np.flatnonzero(~shapely.is_empty(met))
    order = np.argsort(shapely.distance(met[found], shapely.Point(start_m)))
    return scene.thickness_m[faces[found[order]]].round(3).tolist()


def drawn(plan, style, pixel_m=0.01, margin_m=2.0):
    """A picture of the plan among things that are no walls, and where its lower left corner lies."""
    area, fine = bodies(plan), 3
    x0, y0, x1, y1 = np.add(area.bounds, (-margin_m, -margin_m, margin_m, margin_m))
    size = round((x1 - x0) / pixel_m), round((y1 - y0) / pixel_m)
    image = Image.new("L", (size[0] * fine, size[1] * fine), 250)
    pen = ImageDraw.Draw(image)

    def pixels(line):
        return [
            ((x - x0) / pixel_m * fine, (size[1] - (y - y0) / pixel_m) * fine) for x, y in shapely.get_coordinates(line)
        ]

    def stroke(geometry, width_m):
        for line in shapely.get_parts(geometry):
            pen.line(pixels(line), 20, max(round(width_m / pixel_m * fine), fine))

    if style in ("solid", "grey"):
        for part in sorted(shapely.get_parts(area), key=lambda part: -part.envelope.area):
            pen.polygon(pixels(part.exterior), 20 if style == "solid" else 130)
            for hole in part.interiors:
                pen.polygon(pixels(hole), 250)
    if style == "hatched":
        rays = [[(x, y0), (x + y1 - y0, y1)] for x in np.arange(x0 - (y1 - y0), x1, 0.12)]
        stroke(shapely.MultiLineString(rays).intersection(area), 0.01)
    if style == "sketch":
        stroke(shapely.MultiLineString([centre_line_m(wall) for wall in plan.storeys[0].walls]), 0.035)
    else:
        stroke(area.boundary, 0.02)

    low_x, low_y, high_x, _ = area.bounds
    stroke(shapely.LineString([(low_x, low_y), (low_x, low_y - 1), (high_x, low_y - 1), (high_x, low_y)]), 0.008)
    stroke(shapely.box(x0 + 0.2, y0 + 0.2, x1 - 0.2, y1 - 0.2).boundary, 0.008)
    rooms = shapely.get_parts(area.convex_hull.difference(area.buffer(1.2)))
    for spot in shapely.point_on_surface(rooms):
        stroke(shapely.box(spot.x - 0.8, spot.y - 0.4, spot.x + 0.8, spot.y + 0.4).boundary, 0.01)
        pen.text(pixels(spot)[0], "Room 12", 20, anchor="mm", font_size=0.25 / pixel_m * fine)
    return image.resize(size, Image.Resampling.BOX), (x0, y0)
