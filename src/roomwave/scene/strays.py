"""What a mesh holds besides its building: a sky, a marker at the far origin, the specks that float around a scan."""

import re

import numpy as np

from roomwave.scene.sheets.topology import Topology
from roomwave.scene.soup import Soup
from roomwave.scene.storeys import corner_range

# Backdrops, game engines' collision hulls, and the volumes of air in a converted BIM model.
_NOT_MATTER = re.compile(r"sky[\W_]?(box|dome|sphere)|^sky[\W\d_]*$|^ucx_|ifc(space|opening)", re.IGNORECASE)
_OUTLYING_SHARE = 0.02  # of the area, on each side
_FAR = 5  # times the building's size
_SPECK_M2 = 1.0
_SPECK_REACH_M = 0.5


def is_matter(soup: Soup) -> np.ndarray:  # [faces], bool
    """False for the faces whose names say that they are only a picture or a volume of air, unless all do."""
    named = [any(map(_NOT_MATTER.search, (group.object_name, group.material_name))) for group in soup.groups]
    keep = np.array([bool(g.stated_label) or not no for g, no in zip(soup.groups, named, strict=True)])[soup.group_ids]
    return keep | ~keep.any()


def is_near(soup: Soup) -> np.ndarray:  # [faces], bool
    """False for small things that lie so far off that they would hide the building's size, in any unit."""
    low, high = corner_range(soup.triangles)
    some = slice(None, None, len(soup) // 50_000 + 1)
    start, end = (
        np.quantile(side[some], share, axis=0, weights=soup.areas[some], method="inverted_cdf")
        for side, share in ((low, _OUTLYING_SHARE), (high, 1 - _OUTLYING_SHARE))
    )
    return _touches(low, high, start, end, _FAR * (end - start).max())


def is_attached(scan: Topology) -> np.ndarray:  # [faces], bool
    """False for the specks of a scan that float outside its large pieces."""
    areas_m2 = np.bincount(scan.bodies, scan.soup.areas)
    large = (areas_m2 > max(_SPECK_M2, _OUTLYING_SHARE * areas_m2.max()))[scan.bodies]
    if scan.soup.areas[large].sum() < 0.5 * scan.soup.areas.sum():  # its triangles were never joined
        return np.ones(len(large), bool)
    low_m, high_m = corner_range(scan.soup.triangles)
    return _touches(low_m, high_m, low_m[large].min(axis=0), high_m[large].max(axis=0), _SPECK_REACH_M)


def _touches(low: np.ndarray, high: np.ndarray, start: np.ndarray, end: np.ndarray, reach: float) -> np.ndarray:
    return ((high >= start - reach) & (low <= end + reach)).all(axis=1)
