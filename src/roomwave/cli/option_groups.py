"""Options that several commands take together, and get as one value.

@takes_engine
def command(frequency: Frequency, engine: Keywords) -> None:
    predictor = Predictor(scene, frequency, **engine)
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer

from roomwave.cli import common

type Command = Callable[..., Any]
type Keywords = dict[str, Any]


def spliced(command: Command, name: str, parameters: Sequence[inspect.Parameter], gather: Command) -> Command:
    """Show Typer `parameters` in place of the command's `name`, which then gets what `gather` makes of them."""

    @functools.wraps(command)
    def run(**values: Any) -> Any:
        gathered = gather(**{parameter.name: values.pop(parameter.name) for parameter in parameters})
        return command(**values, **{name: gathered})

    shown = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for own in inspect.signature(command).parameters.values()
        for parameter in (parameters if own.name == name else [own])
    ]
    run.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in shown}
    return run


def _group(name: str, gather: Command) -> Callable[[Command], Command]:
    return lambda command: spliced(command, name, list(inspect.signature(gather).parameters.values()), gather)


def _engine(
    engine: common.EngineName = "hybrid",
    tx_antenna: common.TxAntenna = None,
    rx_antenna: common.RxAntenna = None,
    diffraction: common.Diffraction = False,
    scattering: common.Scattering = False,
    weights: common.Weights = None,
    threads: common.Threads = None,
) -> Keywords:
    """For `Predictor`."""
    return dict(locals())


def _plane(
    z: Annotated[
        float | None,
        typer.Option("--z", metavar="METRES", help="The map's height.", show_default="1.2 m above the floor"),
    ] = None,
    cell: Annotated[float, typer.Option("--cell", metavar="METRES", help="The side of a cell.")] = 0.2,
    bounds: Annotated[
        str | None,
        typer.Option("--bounds", metavar="X0,Y0,X1,Y1", help="The area to map.", show_default="the building"),
    ] = None,
    quality: common.Quality = "standard",
) -> Keywords:
    """For `radio_map`."""
    bounds_m = None if bounds is None else common.numbers(bounds, "--bounds", "0,0,20,10")
    return {"z_m": z, "cell_m": cell, "bounds_m": bounds_m, "quality": quality}


takes_engine, takes_plane = _group("engine", _engine), _group("plane", _plane)
