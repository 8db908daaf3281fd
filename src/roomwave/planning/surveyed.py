"""Calibrating a project to a survey file."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from roomwave.errors import InputError
from roomwave.planning import wifi
from roomwave.planning.fitting import Source, fit_sources, levelled
from roomwave.planning.frames import in_frame
from roomwave.planning.project import Project, antenna_in
from roomwave.planning.softening import gains_at
from roomwave.planning.survey import Survey
from roomwave.planning.workspace import Progress, Workspace
from roomwave.predictor import Predictor
from roomwave.tables import check_replaceable, write_table

type Sources = dict[wifi.BandName, list[Source]]
_HEADER = ("ap", "band", "x_m", "y_m", "z_m", "rss_dbm", "fitted_dbm", "uncertainty_db")


def calibrate_project(
    project: Project, workspace: Workspace, sources: Sources, progress: Progress | None = None
) -> Project:
    """The project with a new calibration for each band that was surveyed."""
    scene, bare, fitted = workspace.scene(project), project.changed(calibrations={}), {}
    for band, own in sources.items():
        predictor = Predictor(scene, wifi.BANDS[band].frequency_hz, threads=workspace.threads)
        fitted[band] = fit_sources(predictor, in_frame(scene, own), bare.tuning(band), progress)
    return project.changed(calibrations=project.calibrations | fitted)


def survey_sources(project: Project, folder: Path, survey: Survey, band: wifi.BandName | None) -> Sources:
    """The readings of each radio, by band. A reading whose band the file does not say is in `band`."""
    sources: Sources = {}
    for index in np.unique(survey.sources).tolist():
        point, own = project.access_points[index], survey.sources == index
        radios = {radio.band: radio for radio in sorted(point.radios, key=lambda radio: radio.power_dbm)}
        if band is None and len(radios) > 1 and (survey.bands[own] == "").any():
            raise InputError(
                f"{point.name} has radios at {' and '.join(sorted(radios))} GHz, and the survey does not say which "
                "was heard. Add a column 'frequency', or give --band."
            )
        for name, radio in radios.items():
            if band in (None, name) and (heard := own & np.isin(survey.bands, ("", name))).any():
                readings = survey.points_m[heard], survey.rss_dbm[heard]
                source = Source(
                    point.name,
                    np.array(point.position_m),
                    radio.power_dbm,
                    antenna_in(folder, radio.antenna),
                    *readings,
                )
                sources.setdefault(name, []).append(source)
    if not sources:
        heard_at = " and ".join(name for name in np.unique(survey.bands) if name) or band
        raise InputError(
            f"The survey's readings are at {heard_at} GHz, but the access points' radios are at "
            f"{' and '.join(project.bands)} GHz. Give them a radio in that band, or choose it with --band."
        )
    return sources


def check_fitted(path: Path) -> None:
    check_replaceable(path, _HEADER)


def write_fitted(project: Project, workspace: Workspace, sources: Sources, path: Path) -> None:
    """Each reading beside the calibrated level and its uncertainty."""

    def rows() -> Iterable[tuple[object, ...]]:
        for band, own in sources.items():
            fitted, bare = (
                project.calibrations[band],
                Predictor(workspace.scene(project), wifi.BANDS[band].frequency_hz),
            )
            predictors = {antenna: fitted.tuning.applied_to(bare, antenna) for antenna in {s.antenna for s in own}}
            for source in in_frame(bare.scene, own):
                gains = gains_at(predictors[source.antenna], source.position_m, levelled(source.points_m))
                link = gains, source.position_m, source.points_m
                levels = source.rss_dbm, fitted.corrected_db(*link, source.name) + source.power_dbm
                for numbers in (
                    np.column_stack([source.points_m, *levels, fitted.uncertainty_db(*link)]).round(2).tolist()
                ):
                    yield source.name, band, *numbers

    write_table(path, _HEADER, rows())
