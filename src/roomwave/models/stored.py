"""The versioned JSON documents that describe weights, checkpoints and datasets."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from roomwave.errors import InputError


def document(form: str, version: int, fields: Mapping[str, Any]) -> str:
    return json.dumps({"format": f"roomwave-{form}", "version": version, **fields}, indent=1) + "\n"


def parse_document(text: str | bytes, path: Path, form: str, version: int, keys: Mapping[str, type]) -> dict[str, Any]:
    """The named fields of a document of this form and of no newer version. `keys` gives each one's type."""
    try:
        fields = json.loads(text)
        valid = fields["format"] == f"roomwave-{form}"
        newer = valid and fields["version"] > version
    except ValueError, TypeError, KeyError:
        valid = newer = False
    if newer:
        raise InputError(f"{path} has version {fields['version']}, but this release reads {version}. Upgrade roomwave.")
    if not valid or not all(isinstance(fields.get(key), kind) for key, kind in keys.items()):
        raise InputError(f"{path} is damaged, or is not a roomwave {form} file. Restore it from a copy.")
    return {key: fields[key] for key in keys}


def difference(stored: Any, wanted: Any, name: str = "settings") -> str | None:
    """The first setting that differs, in words, or None. `wanted` is compared as JSON would store it."""
    wanted = json.loads(json.dumps(wanted))
    if isinstance(stored, dict) and isinstance(wanted, dict):
        found = (difference(stored.get(key), wanted.get(key), key) for key in wanted | stored)
        return next(filter(None, found), None)
    if stored == wanted:
        return None
    texts = json.dumps(stored), json.dumps(wanted)
    return f"other {name}" if max(map(len, texts)) > 80 else f"{name} {texts[0]}, not {texts[1]}"
