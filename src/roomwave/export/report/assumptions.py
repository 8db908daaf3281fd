"""What a report's figures rest on, in words."""

import numpy as np

from roomwave.planning import wifi
from roomwave.planning.project import Project
from roomwave.scene.scene import Scene

_MOST_MATERIALS = 12


def assumptions(project: Project, scene: Scene, cell_m: float, quality: str) -> list[tuple[str, str]]:
    settings = project.settings
    source = (project.scene or "a plan drawn in this project").rstrip("/").rpartition("/")[2]
    size = " \N{MULTIPLICATION SIGN} ".join(f"{size_m:.1f}" for size_m in np.ptp(scene.bounds_m[:, :2], axis=0))
    edits = f" {len(project.edits)} of its surfaces were corrected." * bool(project.edits)
    carriers = " and ".join(f"{wifi.BANDS[band].frequency_hz / 1e9:g}" for band in project.bands)
    streams = wifi.RATE_TABLES[settings.rate_table]
    return [
        ("Building", f"From {source}, {size} m.{edits} {' '.join(scene.notes)}"),
        (
            "Prediction",
            f"Ray tracing at {carriers} GHz with ITU-R P.2040 materials, at {quality} quality, "
            f"on cells of {cell_m:g} m. "
            f"Clutter that is not drawn counts as diffuse scattering, with a coefficient of {settings.scattering:g}. "
            "Each level is a local mean: single readings fade by several dB about it, and no margin is added for that.",
        ),
        *((f"Survey, {band} GHz", _survey(project, band)) for band in project.bands),
        (
            "Antennas",
            "An access point without a named antenna is isotropic and unpolarised. The client is isotropic, "
            f"{settings.client_height_m:g} m above the floor, with no body loss. Powers are those fed to the antenna.",
        ),
        (
            "SINR",
            f"A client joins the strongest radio. Every other radio transmits {settings.load:.0%} of the time, and "
            f"leaks {wifi.ADJACENT_LEAK:.1%} of its power into the next channel. Noise is thermal over the channel's "
            f"width, with a noise figure of {settings.noise_figure_db:g} dB. Other networks are left out.",
        ),
        (
            "Data rate",
            f"Table {settings.rate_table}: the physical-layer rate for up to {streams} spatial "
            f"stream{'s' * (streams > 1)} and a guard interval of 0.8 µs, at the SINR that the standard's least "
            "sensitivities imply. Throughput is lower, and shared between clients.",
        ),
        ("Shares", "A requirement's share is of the indoor area of its zone, on every storey that the zone covers."),
    ]


def _survey(project: Project, band: wifi.BandName) -> str:
    fitted = project.calibrations.get(band)
    return fitted.summary() if fitted else "None: this band's levels come from the building's description alone."


def material_rows(scene: Scene) -> list[tuple[str, str, str, str]]:
    """The largest parts of the building, each with its material, thickness and area."""
    keys = scene.label_ids.astype(np.int64) * len(scene.materials) + scene.material_ids
    areas_m2, rows = np.bincount(keys, scene.areas_m2), []
    for key in np.argsort(-areas_m2)[: min(np.count_nonzero(areas_m2), _MOST_MATERIALS)]:
        (label, material), thickness_m = divmod(key, len(scene.materials)), scene.thickness_m[keys == key]
        span = " to ".join(dict.fromkeys(f"{each_m:.2g}" for each_m in (thickness_m.min(), thickness_m.max())))
        names = (name.replace("_", " ") for name in (scene.labels[label], scene.materials[material].name))
        rows.append((next(names), next(names), span, f"{areas_m2[key]:,.0f}"))
    return rows
