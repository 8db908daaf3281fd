"""Reading and writing the plan file."""

import os
import re
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from roomwave.errors import InputError, unknown
from roomwave.files import written_whole
from roomwave.scene.plan import model
from roomwave.scene.plan.model import VERSION, Plan

MAX_YAML_BYTES = 20_000_000
MAX_YAML_VALUES = 5_000_000  # with aliases written out
MAX_YAML_DEPTH = 50

_ENTRY_UNDER: dict[str | int, type[BaseModel]] = {
    "storeys": model.PlanStorey, "walls": model.Wall, "doors": model.Door, "windows": model.Window,
    "floor": model.Slab, "ceiling": model.Slab, "slabs": model.Slab, "furniture": model.Furniture,
    "drawing": model.Drawing, "materials": model.OwnMaterial,
}  # fmt: skip


class _Loader(yaml.CSafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        """YAML would keep only the last of two equal keys, and so lose a list of walls in silence."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


# A name may look like a date.
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def read_yaml(path: str | Path) -> dict[Any, Any]:
    """The keys and values of a YAML file."""
    path = Path(path)
    try:
        if (size := path.stat().st_size) > MAX_YAML_BYTES:
            raise InputError(f"{path} has {size / 1e6:.0f} MB; the limit for YAML is {MAX_YAML_BYTES / 1e6:.0f} MB.")
        text = path.read_text(encoding="utf-8-sig")
        _check_size(text, path)
        fields = yaml.load(text, _Loader)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check its name.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"{path}, line {line}: {error.problem}. Mend the YAML there; it is indented with spaces, not tabs."
        ) from error
    except yaml.YAMLError as error:
        raise InputError(f"{path} holds characters that YAML does not allow. Save it as UTF-8 text.") from error
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{path} holds a value that YAML cannot read ({error!s:.60}). Mend it.") from error
    if not isinstance(fields, dict):
        raise InputError(f"{path} holds no keys. A plan starts with 'roomwave_plan: {VERSION}' and lists its walls.")
    return fields


def _check_size(text: str, path: Path) -> None:
    """A few aliases of aliases can stand for billions of values."""
    count, sizes, nest = 0, dict[str | None, int](), []
    for event in yaml.parse(text, yaml.CSafeLoader):
        count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            nest.append((event.anchor, count))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = nest.pop()
            sizes[anchor] = count - before
        if count > MAX_YAML_VALUES or len(nest) > MAX_YAML_DEPTH:
            raise InputError(
                f"{path} is past the limits for YAML, {MAX_YAML_VALUES:,} values and {MAX_YAML_DEPTH} levels. "
                "Split it into several files."
            )


def read_plan(path: str | Path) -> Plan:
    return checked_plan(read_yaml(path), path)


def checked_plan(fields: dict[Any, Any], path: str | Path) -> Plan:
    """The plan in a file's keys and values, with the paths of its drawings made absolute."""
    try:
        plan = Plan.model_validate(_tidied(fields))
    except ValidationError as error:
        raise InputError(f"{path}: {first_fault(error)}") from None
    for storey in plan.storeys:
        if storey.drawing:
            storey.drawing.path = str((Path(path).parent / storey.drawing.path).resolve())
    return plan


def _tidied(value: Any, are_names: bool = False) -> Any:
    """Keys in any letter case; a key or a list entry with nothing after it counts as absent."""
    if isinstance(value, list):
        return [_tidied(entry) for entry in value if entry is not None]
    if not isinstance(value, dict):
        return value
    tidy = {}
    for key, entry in value.items():
        name = str(key) if are_names else re.sub(r"[\s-]+", "_", str(key).strip().lower())
        if entry is None and name.isdigit():  # YAML reads {height_m: 2,7} as the height 2 and a key 7
            raise InputError(f"A number in the plan ends in ',{key}'. Write decimals with a point, like 2.7.")
        if name in tidy:
            raise InputError(f"The key {name!r} is given twice, in different spellings. Keep one.")
        if entry is not None or name in ("floor", "ceiling"):
            is_keyword = name == "shape" and isinstance(entry, str)
            tidy[name] = entry.lower() if is_keyword else _tidied(entry, name == "materials")
    return tidy


def first_fault(error: ValidationError) -> str:
    # A mistyped key also leaves the right one missing, and is the more telling of the two.
    fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    steps = [step for step in fault["loc"] if isinstance(step, int) or (step.isidentifier() and step != "float")]
    place = " > ".join(f"no. {step + 1}" if isinstance(step, int) else step for step in steps).replace(" > no.", " no.")
    if fault["type"] == "extra_forbidden":
        entry = next((_ENTRY_UNDER[step] for step in fault["loc"][-2::-1] if step in _ENTRY_UNDER), Plan)
        return f"{place}: {unknown('key', fault['loc'][-1], entry.model_fields)}"
    if fault["type"] == "missing":
        return f"{place} is missing. Add it."
    if fault["type"] == "value_error":
        return f"{place}{': ' * bool(place)}{str(fault['msg']).removeprefix('Value error, ').rstrip('.')}."
    hint = "" if fault["type"] == "literal_error" else "; lengths are in metres"
    return f"{place} is {fault['input']!r:.60}. {fault['msg'].replace('Input', 'It')}{hint}."


def write_plan(plan: Plan, path: str | Path) -> None:
    """Write the plan without the keys that have their default values."""
    fields: dict[str, Any] = {"roomwave_plan": VERSION} | plan.model_dump(mode="json", exclude_defaults=True)
    for storey in fields.get("storeys", ()):
        storey.update({key: "none" for key in ("floor", "ceiling") if storey.get(key, {}) is None})
        if (drawing := storey.get("drawing")) and Path(drawing["path"]).resolve().anchor == Path(path).resolve().anchor:
            drawing["path"] = Path(os.path.relpath(drawing["path"], Path(path).resolve().parent)).as_posix()
    text = yaml.dump(fields, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)
    with written_whole(path) as draft:
        draft.write_text(text, encoding="utf-8")


class _Dumper(yaml.SafeDumper):
    """Writes each list of points, and each entry without a list of other entries, on one line."""

    def represent_data(self, data: Any) -> yaml.Node:
        node = super().represent_data(data)
        if isinstance(node, yaml.CollectionNode):
            values = data.values() if isinstance(data, dict) else data
            nested = any(isinstance(v, dict) or (isinstance(v, list) and v and isinstance(v[0], dict)) for v in values)
            node.flow_style = not nested and "roomwave_plan" not in data
        return node
