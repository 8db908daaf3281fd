"""Pictures of one link: its rays over the plan, and its power-delay profile."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from roomwave.engines.links import check_count
from roomwave.errors import InputError
from roomwave.export.figures import INK, draw_plan, draw_transmitters, new_figure
from roomwave.results.channels import checked_bandwidth_hz
from roomwave.results.paths import Paths
from roomwave.scene.scene import Scene
from roomwave.units import to_db

RANGE_DB = 40.0  # below the strongest path
MOST_RAYS = 40
_COLOURS = "plasma_r"
_SMOOTH_POINTS = 1500


def plot_link(paths: Paths, scene: Scene, link: int = 0, bandwidth_hz: float | str | None = None) -> Figure:
    if paths.counts.ndim == 2:
        raise InputError(f"These paths have {len(paths)} transmitters. Draw one at a time, as paths[0].")
    check_count("link", link, 0, len(paths) - 1)
    one = paths.links(link)
    strongest_db = float(one.gain_db.max())
    colours = ScalarMappable(Normalize(strongest_db - RANGE_DB, strongest_db), _COLOURS)
    width_m, depth_m = np.ptp(np.vstack([scene.bounds_m, one.tx_m, one.rx_m])[:, :2], axis=0) + 1
    plan_height_in = float(np.clip(8 * depth_m / width_m, 2, 6.5))
    figure = new_figure(9.5, plan_height_in + 4)
    figure.set_layout_engine("constrained")
    plan, profile = figure.subplots(2, height_ratios=(plan_height_in, 2.4))
    draw_plan(plan, scene, float(one.rx_m[0, 2]))
    draw_rays(plan, one, colours)
    draw_profile(profile, one, colours, bandwidth_hz)
    if one.counts[0]:
        figure.colorbar(colours, ax=plan, label="Path gain (dB)", pad=0.02)
    sight = "line of sight" if one.line_of_sight[0] else "no line of sight"
    figure.suptitle(f"Link {link} at {one.frequency_hz / 1e9:g} GHz: {one.counts[0]} paths, {sight}")
    return figure


def draw_rays(axes: Axes, one: Paths, colours: ScalarMappable) -> None:
    """The strongest paths of one link, seen from above."""
    shown = np.flatnonzero(one.valid[0] & (one.gain_db[0] >= colours.norm.vmin))[:MOST_RAYS][::-1]
    lines_m = [np.vstack([one.tx_m, one.points_m[0, slot, : one.depth[0, slot]], one.rx_m])[:, :2] for slot in shown]
    gain_db = one.gain_db[0, shown]
    widths = 0.5 + 2 * np.asarray(colours.norm(gain_db)) ** 2
    axes.add_collection(LineCollection(lines_m, colors=colours.to_rgba(gain_db), linewidths=widths, zorder=3))
    draw_transmitters(axes, one.tx_m)
    axes.plot(*one.rx_m[0, :2], "o", markersize=9, color="#0a9396", markeredgecolor="white", zorder=5, label="Receiver")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)
    axes.set_title(f"The {len(shown)} strongest, from above" if len(shown) else "", loc="left", fontsize="medium")


def draw_profile(axes: Axes, one: Paths, colours: ScalarMappable, bandwidth_hz: float | str | None) -> None:
    """Each path's power against its delay and, given a bandwidth, what a receiver of that width sees."""
    axes.set(xlabel="Delay (ns)", ylabel="Gain (dB)")
    if not one.counts[0]:
        axes.text(0.5, 0.5, "No path reaches this receiver", ha="center", va="center", transform=axes.transAxes)
        return
    floor_db, strongest_db = colours.get_clim()
    shown = one.flat.gain_db >= floor_db
    delay_ns, gain_db = one.flat.delay_ns[shown], one.flat.gain_db[shown]
    axes.vlines(delay_ns, floor_db, gain_db, colors=colours.to_rgba(gain_db).tolist(), linewidth=1)
    axes.scatter(delay_ns, gain_db, s=14, color=colours.to_rgba(gain_db), zorder=3)
    last_ns, top_db = 1.05 * delay_ns.max() + 2, strongest_db
    if bandwidth_hz is not None:
        bandwidth_hz = checked_bandwidth_hz(bandwidth_hz, one.frequency_hz)
        times_ns = np.linspace(0, last_ns, _SMOOTH_POINTS)
        seen_db = to_db(one.power_delay_profile(bandwidth_hz, times_ns)[0])
        axes.plot(times_ns, seen_db, color=INK, linewidth=1, label=f"Seen in {bandwidth_hz / 1e6:g} MHz")
        axes.legend(loc="upper right", frameon=False)
        top_db = max(top_db, seen_db.max())
    axes.set(xlim=(0, last_ns), ylim=(floor_db, top_db + 4))
    axes.set_title(
        f"Total {one.total_gain_db[0]:.1f} dB, delay spread {one.delay_spread_ns[0]:.1f} ns, "
        f"K-factor {one.k_factor_db[0]:.1f} dB",
        loc="left",
        fontsize="medium",
    )
