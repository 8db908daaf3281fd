"""The entry point: finds the commands, and turns errors that users can mend into one line."""

import pkgutil
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from importlib.metadata import version
from types import ModuleType

import typer

from roomwave.cli import commands
from roomwave.errors import InputError

SUMMARY = "Predict indoor radio propagation from a scan, a building model or a floor plan."


def _group(package: ModuleType, words: Sequence[str], summary: str | None) -> typer.Typer:
    app = typer.Typer(help=summary, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(lambda: None)  # keeps a group of one command a group
    found = list(pkgutil.iter_modules(package.__path__))
    # Importing only the command that was asked for keeps start-up short.
    for entry in [entry for entry in found if entry.name in words[:1]] or found:
        module = import_module(f"{package.__name__}.{entry.name}")
        if entry.ispkg:
            app.add_typer(_group(module, words[1:], module.__doc__), name=entry.name)
        else:
            app.command(entry.name)(module.command)
    return app


def _compiling_notice() -> AbstractContextManager[None]:
    from roomwave.kernel import when_compiling

    return when_compiling(lambda: print("Compiling for this computer. Later runs skip this step.", file=sys.stderr))


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if words == ["--version"]:
        print(f"roomwave {version('roomwave')}")
        return 0
    try:
        with nullcontext() if "--help" in words else _compiling_notice():
            return _group(commands, words, SUMMARY)(words, prog_name="roomwave", standalone_mode=False) or 0
    except InputError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
    except typer.TyperException as error:
        message = error.format_message()
    print("Error:", " ".join(message.split()), file=sys.stderr)
    return 2
