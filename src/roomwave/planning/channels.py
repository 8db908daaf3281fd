"""Giving radios the channels on which they disturb each other's clients least."""

from collections.abc import Collection, Sequence

import numpy as np

from roomwave.planning import wifi
from roomwave.planning.project import Project, Radio, Settings
from roomwave.planning.workspace import Workspace
from roomwave.units import from_db

_STARTS = 20
_AMPLE_SINR_DB = 25.0
_MOST_CELLS = 20_000  # of each storey


def assign_channels(project: Project, workspace: Workspace, keep: Collection[str] = ()) -> Project:
    """The project with new channels in every band. The access points named in `keep` keep theirs."""
    points = list(project.access_points)
    for band in project.bands:
        if not (radios := project.radios(band)):
            continue
        samples = []
        for storey in range(len(workspace.scene(project).storeys)):
            cells = np.flatnonzero(workspace.floor(project, storey).indoors)
            cells = cells[:: len(cells) // _MOST_CELLS + 1]
            samples.append([gain_db.ravel()[cells] for gain_db in workspace.gains_db(project, storey, band)])
        kept = [points[index].name in keep for index, _ in radios]
        chosen = iter(best_channels([radio for _, radio in radios], np.hstack(samples), project.settings, kept))
        for index in dict(radios):
            own = [r.changed(channel=next(chosen)) if r.band == band else r for r in points[index].radios]
            points[index] = points[index].changed(radios=own)
    return project.changed(access_points=points)


def best_channels(
    radios: Sequence[Radio],  # of one band
    gains_db: np.ndarray,  # [radios, cells]
    settings: Settings,
    kept: Sequence[bool],
) -> list[int]:
    """Channels with a high mean SINR in dB, by local search from round-robin and from random starts."""
    band = radios[0].band
    options = [
        [radio.channel] if keep else wifi.distinct_channels(band, radio.width_mhz, settings.channels.get(band))
        for radio, keep in zip(radios, kept, strict=True)
    ]
    spans_mhz = [
        np.array([wifi.span_mhz(band, channel, radio.width_mhz) for channel in own])
        for radio, own in zip(radios, options, strict=True)
    ]
    rss_mw = from_db(gains_db + np.array([radio.power_dbm for radio in radios])[:, None])
    serving = rss_mw.argmax(axis=0)
    noise_mw = from_db(wifi.noise_dbm([radio.width_mhz for radio in radios], settings.noise_figure_db))
    loudness = max(settings.load, 0.01) * rss_mw / noise_mw[serving]
    loudness[serving, np.arange(len(serving))] = 0
    ample = 1 + rss_mw.max(axis=0) / noise_mw[serving] / from_db(_AMPLE_SINR_DB)

    def cost(over_noise: np.ndarray) -> np.ndarray:  # [cells]
        """The SINR that interference takes away. What it takes from under an ample SINR counts twice."""
        return np.log1p(over_noise) + np.log1p(over_noise / ample)

    # What one radio alone costs the clients of another, which makes a step of the search cheap.
    harm = np.array([np.bincount(serving, cost(row), len(radios)) for row in loudness])
    harm += harm.T

    def spans_of(picks: np.ndarray) -> np.ndarray:
        return np.array([own[pick] for own, pick in zip(spans_mhz, picks, strict=True)])

    def loss(picks: np.ndarray) -> float:
        shares = wifi.coupling(spans_of(picks), spans_of(picks))
        return float(cost(np.einsum("cr,rc->c", shares[serving], loudness)).sum())

    def settled(picks: np.ndarray) -> np.ndarray:
        spans = spans_of(picks)
        for _ in range(10):
            before = picks.copy()
            for radio, own in enumerate(spans_mhz):
                # Harm grows as a logarithm, so a weak leak costs far more than its share of the power.
                picks[radio] = (wifi.coupling(own, spans) ** 0.3 @ harm[radio]).argmin()
                spans[radio] = own[picks[radio]]
            if (picks == before).all():
                break
        return picks

    sizes, rng = np.array(list(map(len, options))), np.random.default_rng(0)
    in_turn = np.arange(len(radios)) % sizes
    starts = [in_turn.copy(), *(rng.integers(sizes) for _ in range(_STARTS))]
    best = min([in_turn, *map(settled, starts)], key=loss)
    return [own[pick] for own, pick in zip(options, best, strict=True)]
