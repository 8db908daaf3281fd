"""Options and output that several commands share."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from roomwave.errors import InputError

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Frequency = Annotated[str, typer.Option("--frequency", "-f", help="The carrier, such as 5.5GHz or 2400MHz.")]
EngineName = Annotated[str, typer.Option("--engine", help="hybrid, wiser, sandwich or sionna.")]
Quality = Annotated[str, typer.Option("--quality", help="draft, standard, high or reference.")]
Threads = Annotated[int | None, typer.Option("--threads", help="Cores to use; all by default.")]
Weights = Annotated[str | None, typer.Option("--weights", help="A folder of weights from `roomwave train`.")]
TxAntenna = Annotated[str | None, typer.Option("--tx-antenna", help="A pattern's name or an MSI file, with settings.")]
RxAntenna = Annotated[str | None, typer.Option("--rx-antenna", help="The same, for the receiver.")]
Diffraction = Annotated[bool, typer.Option("--diffraction", help="Add first-order diffraction at edges.")]
Scattering = Annotated[bool, typer.Option("--scattering", help="Add diffuse scattering from rough materials.")]


def numbers(text: str, option: str, example: str) -> tuple[float, ...]:
    """As many numbers as `example` has, separated by commas, semicolons or spaces."""
    count = len(example.split(","))
    try:
        values = tuple(float(word) for word in re.split(r"\s*[,;]\s*|\s+", text.strip(" ()[]")))
    except ValueError:
        values = ()
    if len(values) != count:
        raise InputError(f"{option} is {text!r}. Give {count} numbers, like {option} {example}.")
    return values


def finish(as_json: bool, result: Mapping[str, Any], summary: str) -> None:
    """Print a command's result. Plain `print` leaves users' text as it is, where Rich would read markup in it."""
    print(json.dumps(result, default=_plain) if as_json else summary)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


@contextmanager
def progress(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function of (done, total) that draws a bar, where standard error is a terminal."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(escape(title), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
