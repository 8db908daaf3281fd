"""The error that users see, and helpers that word it."""

from collections.abc import Collection
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """Something that the user can mend. The message is one line: the value, the limit and the way out."""


def unknown(kind: str, name: object, known: Collection[str], way_out: str = "") -> InputError:
    """The error for a name that is not among `known`, with the nearest names if any are near."""
    near = get_close_matches(str(name).lower(), list(known), n=3, cutoff=0.6) if len(known) > 6 else []
    choice = f"Did you mean {' or '.join(near)}?" if near else f"Choose from {', '.join(known)}."
    return InputError(f"Unknown {kind} {name!r}. {choice} {way_out}".strip())


def require(module: str, extra: str) -> ModuleType:
    """Import a library that comes with an extra, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {error.name}, which comes with the '{extra}' extra. In roomwave's folder, "
            f"run: uv sync --inexact --extra {extra} (or: pip install '.[{extra}]')"
        ) from error
