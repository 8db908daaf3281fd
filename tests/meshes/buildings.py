"""Small buildings, as the sheets that they should give and as the files that exporters write."""

from typing import NamedTuple

import numpy as np
import shapely

from roomwave.scene.scene import Part, Scene
from roomwave.scene.shapes import box, level, quads, upright

HEIGHT_M, SLAB_M = 3.0, 0.2


class Wall(NamedTuple):
    start_m: tuple
    end_m: tuple
    thickness_m: float = 0.2
    material: str = "concrete"

    def footprint(self):
        cap = "square" if self.thickness_m == 0.2 else "flat"  # outer walls close their corners
        return shapely.LineString([self.start_m, self.end_m]).buffer(self.thickness_m / 2, cap_style=cap)


def ring(corners_m, *details):
    return [Wall(start, end, *details) for start, end in zip(corners_m, [*corners_m[1:], corners_m[0]], strict=True)]


OUTER = ring([(0, 0), (12, 0), (12, 8), (0, 8)])
FLAT = [*OUTER, Wall((5, 0), (5, 8), 0.12, "brick"), Wall((5, 4.5), (12, 4.5), 0.1, "plasterboard")]


def sheets(walls, height_m=HEIGHT_M):
    """The right answer: each wall on its centre line, between a floor and a ceiling."""
    corners_m = np.array([wall[:2] for wall in walls]).reshape(-1, 2)
    parts = [Part(upright(*wall[:2], 0, height_m), wall.material, wall.thickness_m, "wall") for wall in walls]
    for label, z_m in (("floor", 0), ("ceiling", height_m)):
        parts.append(Part(level(*corners_m.min(axis=0), *corners_m.max(axis=0), z_m), "concrete", SLAB_M, label))
    return Scene.from_parts(parts)


def prism(shape, foot_m, top_m):
    """A closed solid with outward normals."""
    shape = shapely.orient_polygons(shape)
    flat = shapely.orient_polygons(shapely.constrained_delaunay_triangles(shape))
    flat = shapely.get_coordinates(flat).reshape(-1, 4, 2)[:, :3]
    faces = [
        np.dstack([flat, np.full(flat.shape[:2], top_m)]),
        np.dstack([flat, np.full(flat.shape[:2], foot_m)])[:, ::-1],
    ]
    for outline in shapely.get_rings(shapely.get_parts(shape)):
        points = shapely.get_coordinates(outline)
        faces += [upright(points[i], points[i + 1], foot_m, top_m) for i in range(len(points) - 1)]
    return np.concatenate(faces)


def slabs(walls):
    x0, y0, x1, y1 = shapely.union_all([wall.footprint() for wall in walls]).bounds
    return [("concrete", box((x0, y0, z - SLAB_M / 2), (x1, y1, z + SLAB_M / 2))) for z in (0, HEIGHT_M)]


def solids(walls):
    """A named solid for each wall and slab. Each wall stops at the faces of those before it, as in a BIM model."""
    taken, named = shapely.Polygon(), []
    for wall in walls:
        own = wall.footprint() - taken
        taken |= own
        named.append((wall.material, prism(own, SLAB_M / 2, HEIGHT_M - SLAB_M / 2)))
    return [*named, *slabs(walls)]


def obj_text(named, objects=True):
    lines, count = [], 0
    for index, (material, triangles) in enumerate(named):
        lines += [f"o part{index}"] * objects + [f"usemtl {material}"] * bool(material)
        lines += ["v {!r} {!r} {!r}".format(*corner) for corner in triangles.reshape(-1, 3).tolist()]
        lines += [f"f {i} {i + 1} {i + 2}" for i in range(count + 1, count + 3 * len(triangles), 3)]
        count += 3 * len(triangles)
    return "\n".join(lines) + "\n"


def write_obj(path, named, change=lambda triangles: triangles, objects=True):
    path.write_text(obj_text([(name, change(triangles)) for name, triangles in named], objects))
    return path


def y_up(points):
    return points[..., [0, 2, 1]] * (1, 1, -1)


def turned(points, angle_rad):
    cos, sin = np.cos(angle_rad), np.sin(angle_rad)
    return points @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


def crossed_m(scene, starts_m, ends_m):
    """The thickness of all the sheets between each pair of points, by trying every triangle."""
    a, b, c = scene.triangles_m.swapaxes(0, 1)
    totals_m = []
    for start, end in zip(starts_m, ends_m, strict=True):
        across = np.cross(end - start, c - a)
        scale = ((b - a) * across).sum(axis=1)
        scale[scale == 0] = np.nan
        other = np.cross(start - a, b - a)
        u, v, t = (
            value.sum(axis=1) / scale for value in ((start - a) * across, other * (end - start), other * (c - a))
        )
        totals_m.append(scene.thickness_m[(u >= 0) & (v >= 0) & (u + v <= 1) & (t > 0) & (t < 1)].sum())
    return np.array(totals_m)


def scanned(triangles_m, step_m, noise_m, seed=0):
    """Axis-aligned rectangles, two triangles each, as a fine and noisy mesh that is as watertight as they were."""
    pieces = []
    for corner, side, _, other in np.concatenate([triangles_m[::2], triangles_m[1::2, 2:]], axis=1):
        u, v = (np.linspace(0, 1, max(round(np.linalg.norm(end - corner) / step_m), 1) + 1) for end in (side, other))
        grid = corner + u[:, None, None] * (side - corner) + v[:, None] * (other - corner)
        pieces.append(quads(np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], axis=2)))
    corners_m = np.concatenate(pieces).round(6)
    # Noise that depends on the place alone moves a shared vertex once.
    phases = corners_m @ np.random.default_rng(seed).uniform(1e3, 1e4, (3, 3))
    return corners_m + noise_m * np.sqrt(2) * np.sin(phases)


def write_ply(path, vertices, faces=None):
    import trimesh

    mesh = trimesh.PointCloud(vertices) if faces is None else trimesh.Trimesh(vertices, faces, process=False)
    mesh.export(path)
    return path


def write_mesh(path, triangles):
    return write_ply(path, triangles.reshape(-1, 3), np.arange(3 * len(triangles)).reshape(-1, 3))


class Ifc:
    """An IFC model under construction, in millimetres as most are."""

    def __init__(self, schema="IFC4"):
        import ifcopenshell
        import ifcopenshell.guid

        self.file, self.guid = ifcopenshell.file(schema=schema), ifcopenshell.guid.new
        self.add = self.file.create_entity
        self.axes = self.add("IfcAxis2Placement3D", self.add("IfcCartesianPoint", (0.0, 0.0, 0.0)))
        self.context = self.add("IfcGeometricRepresentationContext", None, "Model", 3, 1e-5, self.axes)
        units = self.add("IfcUnitAssignment", [self.add("IfcSIUnit", None, "LENGTHUNIT", "MILLI", "METRE")])
        self.add("IfcProject", self.guid(), Name="Test", RepresentationContexts=[self.context], UnitsInContext=units)

    def element(self, kind, shape, foot_m, top_m, material=None):
        points = [self.add("IfcCartesianPoint", xy) for xy in (shapely.get_coordinates(shape) * 1000).tolist()[:-1]]
        profile = self.add("IfcArbitraryClosedProfileDef", "AREA", None, self.add("IfcPolyline", [*points, points[0]]))
        solid = self.add(
            "IfcExtrudedAreaSolid",
            profile,
            self.axes,
            self.add("IfcDirection", (0.0, 0.0, 1.0)),
            1e3 * (top_m - foot_m),
        )
        body = self.add("IfcShapeRepresentation", self.context, "Body", "SweptSolid", [solid])
        place = self.add("IfcAxis2Placement3D", self.add("IfcCartesianPoint", (0.0, 0.0, 1e3 * foot_m)))
        element = self.add(
            kind,
            self.guid(),
            ObjectPlacement=self.add("IfcLocalPlacement", None, place),
            Representation=self.add("IfcProductDefinitionShape", None, None, [body]),
        )
        if isinstance(material, list):
            layers = [self.add("IfcMaterialLayer", self.add("IfcMaterial", name), 1e3 * m) for name, m in material]
            material = self.add("IfcMaterialLayerSet", layers)
        elif material:
            material = self.add("IfcMaterial", material)
        if material:
            self.add("IfcRelAssociatesMaterial", self.guid(), RelatedObjects=[element], RelatingMaterial=material)
        return element

    def building(self, walls):
        """The elements of the walls, which overlap at their junctions."""
        outline = shapely.union_all([wall.footprint() for wall in walls]).envelope
        for z_m in (0, HEIGHT_M):
            self.element("IfcSlab", outline, z_m - SLAB_M / 2, z_m + SLAB_M / 2, "Concrete")
        self.element("IfcSpace", outline.buffer(-1), 0.1, 2.5)
        return [self.element("IfcWall", w.footprint(), SLAB_M / 2, HEIGHT_M - SLAB_M / 2, w.material) for w in walls]

    def opening(self, wall, shape, foot_m, top_m):
        hole = self.element("IfcOpeningElement", shape, foot_m, top_m)
        self.add("IfcRelVoidsElement", self.guid(), RelatingBuildingElement=wall, RelatedOpeningElement=hole)

    def write(self, path):
        self.file.write(str(path))
        return path
