"""CSV files as people save and type them, and CSV output that a spreadsheet will not run."""

import csv
import io
import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from roomwave.errors import InputError
from roomwave.files import check_writable, written_whole

MAX_BYTES = 200_000_000
LENGTH_UNITS_M = {
    **dict.fromkeys(("m", "metre", "metres", "meter", "meters"), 1.0),
    **dict.fromkeys(("ft", "feet", "foot"), 0.3048),
    **dict.fromkeys(("in", "inch", "inches"), 0.0254),
    "cm": 0.01,
    "mm": 0.001,
}

_SEPARATORS = ("\t", ";", ",", "|", " ")
_SAMPLE_LINES = 200
_UNITS = {*LENGTH_UNITS_M, "px", "pixel", "pixels", "db", "dbm", "mw", "deg", "rad", "ns", "hz", "mhz", "ghz"}
_MISSING = {"", "-", "--", "\u2013", "\u2014", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"}
_NUMBER = re.compile(r"([-+]?(?:\d+(?:[.,]\d+|[ ']\d{3}\b)*[.]?|[.,]\d+)(?:e[-+]?\d+)?) ?([a-z]*)")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_SAME = str.maketrans({"\u2212": "-", "\u2013": "-", "\xa0": " ", "\u202f": " ", "\u2019": "'"})

type _Row = tuple[int, list[str]]  # the line's number, and its cells


def name_and_unit(title: str) -> tuple[str, str]:
    """'Pos X [mm]' as ('pos_x', 'mm'). The unit is empty where there is none."""
    words = re.findall(r"[^\W_]+", title.casefold())
    if len(words) > 1 and (words[-1] in _UNITS or re.search(r"[(\[]\s*(km|yd|%)\s*[)\]]\s*$", title.casefold())):
        return "_".join(words[:-2] if len(words) > 2 and words[-2] == "in" else words[:-1]), words[-1]
    return "_".join(words), ""


@dataclass(frozen=True)
class Table:
    """The filled rows and columns of a file, as text."""

    file: str
    titles: tuple[str, ...]  # as typed; all empty where the file has no header
    rows: list[list[str]]
    lines: list[int]  # where each row stands in the file, from 1
    separator: str

    @property
    def has_header(self) -> bool:
        return any(self.titles)

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that the header has, whatever its case or unit."""
        own = [name_and_unit(title)[0] for title in self.titles]
        for name in (name_and_unit(name)[0] for name in names):
            if own.count(name) > 1:
                raise InputError(f"{self.file} has {own.count(name)} columns named {name!r}. Rename all but one.")
            if name in own:
                return own.index(name)
        return None

    def column(self, *names: str) -> int:
        """As `find`, for a column that must be there."""
        if (found := self.find(*names)) is None:
            have = (
                f"Its columns are {', '.join(map(repr, self.titles[:12]))}" if self.has_header else "It has no header"
            )
            raise InputError(f"{self.file} has no column named {names[0]!r}. {have}. Name one {names[0]!r}.")
        return found

    def unit(self, column: int) -> str:
        return name_and_unit(self.titles[column])[1]

    def texts(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]

    def is_numeric(self, column: int) -> bool:
        """Whether most of the column's filled cells are numbers."""
        filled = [cell for cell in self.texts(column) if cell.lower() not in _MISSING][:_SAMPLE_LINES]
        return 2 * sum(map(_is_number, filled)) > len(filled)

    def numbers(self, column: int, *, units: Mapping[str, float] | None = None, gaps: bool = False) -> np.ndarray:
        """A column's values. `units` gives a factor for each unit that its header or its cells may name.

        With `gaps`, an empty cell is NaN; without, it is an error.
        """
        factors, unit = {"": 1.0, **(units or {})}, self.unit(column) if units else ""
        if unit not in factors:
            raise InputError(
                f"{self.file}: the column {self.titles[column]!r} is in {unit}. Give it in {next(iter(units or ()))}."
            )
        factors[""] = factors[unit]
        cells, values = self.texts(column), {}
        for index, cell in enumerate(cells):
            if cell in values:
                continue
            text = cell.translate(_SAME).lower()
            if gaps and text in _MISSING:
                values[cell] = math.nan
                continue
            match = _NUMBER.fullmatch(text)
            if match and (grouped := _GROUPED.fullmatch(match[1])) and grouped[1] not in self._decimal_marks:
                raise self.error(
                    index, column, f"{cell!r} could hold decimals or thousands. Save numbers without digit grouping."
                )
            value = _value(match[1]) * factors[match[2]] if match and match[2] in factors else math.nan
            if not math.isfinite(value):
                raise self.error(index, column, f"{repr(cell[:40]) if cell else 'an empty cell'} is not a number.")
            values[cell] = value
        return np.array([values[cell] for cell in cells])

    def lengths_m(self, column: int, *, gaps: bool = False) -> np.ndarray:
        return self.numbers(column, units=LENGTH_UNITS_M, gaps=gaps)

    def error(self, row: int, column: int, problem: str) -> InputError:
        """An error that names a cell by its line and column."""
        title = repr(self.titles[column]) if self.titles[column] else column + 1
        return InputError(f"{self.file}, line {self.lines[row]}, column {title}: {problem}")

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """What 1,234 and 1.234 mean: the file's other numbers tell, or else its separator."""
        plain = re.compile(r"[-+]?\d*([.,])\d+")
        cells = (cell.translate(_SAME) for row in self.rows[: 10 * _SAMPLE_LINES] for cell in row)
        marks = {match[1] for cell in cells if (match := plain.fullmatch(cell)) and not _GROUPED.fullmatch(cell)}
        return marks or ({",", "."} if self.separator == ";" else {"."})


def read_table(path: str | Path, known: Collection[str] = ()) -> Table:
    """Read a file of columns. `known` holds names that its header may have, which tell it from a title above it."""
    path = Path(path)
    if (size := path.stat().st_size) > MAX_BYTES:
        raise InputError(f"{path.name} has {size / 1e6:.0f} MB; the limit is {MAX_BYTES / 1e6:.0f} MB. Split it.")
    try:
        return parse_table(path.read_text(encoding="utf-8-sig"), path.name, known)
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error


def parse_table(text: str, file: str, known: Collection[str] = ()) -> Table:
    """As `read_table`, for text that is already in memory."""
    if "\0" in text:
        raise InputError(f"{file} is not UTF-8 text. Save it as 'CSV UTF-8'.")
    try:
        sample = "\n".join(text.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES])
        separator = max(_SEPARATORS, key=lambda separator: _fit(_split(sample, separator), separator))
        rows = _split(text, separator)
    except csv.Error as error:
        raise InputError(f"Cannot read {file} as CSV: {error}. Look for a quote that is not closed.") from error
    header, rows = _header_and_body(rows, {name_and_unit(name)[0] for name in known})
    rows = [row for row in rows if row[1] != header and not _is_comment(row[1])]
    if not rows:
        raise InputError(f"{file} has no rows of values.")
    width = len(header) or Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    for line, cells in rows:
        if any(cells[width:]):
            hint = "Put a number with a decimal comma in quotes." if separator == "," else "Mend or remove the row."
            raise InputError(f"{file}, line {line}: the row has {len(cells)} values, not {width}. {hint}")
        cells.extend([""] * (width - len(cells)))
    header = header or [""] * width
    kept = [column for column in range(width) if header[column] or any(cells[column] for _, cells in rows)]
    body = [[cells[column] for column in kept] for _, cells in rows]
    return Table(file, tuple(header[column] for column in kept), body, [line for line, _ in rows], separator)


def read_lengths_m(path: str | Path, names: Sequence[str], optional: int = 0) -> np.ndarray:  # [rows, columns found]
    """Columns of lengths, such as x, y and z, by name or else by order. The last `optional` names may be absent."""
    table = read_table(path, names)
    needed = len(names) - optional
    if table.has_header:
        found = [table.find(name) for name in names[needed:]]
        columns = [*map(table.column, names[:needed]), *(column for column in found if column is not None)]
    else:
        columns = [column for column in range(len(table.titles)) if table.is_numeric(column)]
        if not needed <= len(columns) <= len(names):
            raise InputError(
                f"{table.file} has {len(columns)} columns of numbers and no header. Add one, like {','.join(names)}."
            )
    return np.column_stack([table.lengths_m(column) for column in columns])


def check_replaceable(path: str | Path, header: Sequence[str]) -> None:
    """Refuse to write a table over a file of another kind, such as the user's own input."""
    if (path := check_writable(path)).exists():
        with path.open("rb") as file:
            if file.readline(10_000).strip() != ",".join(header).encode():
                raise InputError(f"{path} exists and holds something else. Choose another name.")


def write_table(path: str | Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a CSV file whole. Give numbers as numbers: a string is always kept as text."""
    with written_whole(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_inert, header))
        writer.writerows(map(_inert, row) for row in rows)


def _inert(cell: object) -> object:
    """A spreadsheet takes a leading apostrophe to mean text. It may also split a cell at a semicolon or a tab."""
    if isinstance(cell, str):
        return re.sub(r"(^|[;\t\r\n])(?=[\s\"]*[-+=@])", r"\1'", cell)
    return "" if isinstance(cell, float | np.floating) and math.isnan(cell) else cell


def _split(text: str, separator: str) -> list[_Row]:
    if separator == " ":
        text = re.sub(r"(?m)^ +| +$", "", text.replace("\t", " ")).replace("# ", "#")
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    return [row for row in rows if any(row[1])]


def _fit(rows: list[_Row], separator: str) -> float:
    """How well a separator explains a file: the digits that it leaves in numbers, in rows of one width."""
    digits: defaultdict[int, float] = defaultdict(float)
    for _, cells in rows:
        if len(cells) > 1:  # where there are no numbers, the count of rows decides
            digits[len(cells)] += 1e-3 + sum(sum(map(str.isdigit, cell)) for cell in cells if _is_number(cell))
    # Spaces also stand within names, so they must win clearly.
    return max(digits.values(), default=-1) * (0.6 if separator == " " else 1)


def _header_and_body(rows: list[_Row], known: set[str]) -> tuple[list[str], list[_Row]]:
    top = [cells for _, cells in rows[:_SAMPLE_LINES]]
    matches = [sum(name_and_unit(cell)[0] in known for cell in cells) for cells in top]
    if matches and max(matches) >= 2:
        start = matches.index(max(matches)) + 1
    else:
        widths = Counter(len(cells) for cells in top if any(map(_is_number, cells)))
        width = widths.most_common(1)[0][0] if widths else 0
        start = next((index for index, cells in enumerate(top) if _starts_body(cells, width)), len(top))
        above = top[start - 1] if start else []
        if not above or len(above) < width or sum(map(bool, above)) < min(width, 2) or any(map(_is_number, above)):
            return [], rows[start:]
    header = [top[start - 1][0].lstrip("# "), *top[start - 1][1:]]
    below = [cell.strip("()[]").lower() for cell in top[start]] if start < len(top) else []
    if below and all(cell in _UNITS or cell in ("", "-") for cell in below):
        header = list(map(_with_unit, header, below + [""] * len(header), strict=False))
        start += 1
    return header, rows[start:]


def _with_unit(title: str, unit: str) -> str:
    """The row of units is the more deliberate of the two, so it replaces a unit in the title."""
    name, own = name_and_unit(title)
    return title if unit in ("", "-", own) else f"{name if own else title} {unit}".strip()


def _starts_body(cells: list[str], width: int) -> bool:
    first = next(cell for cell in cells if cell)
    return _is_number(first) or (len(cells) == width and sum(map(_is_number, cells)) >= 2 and not _is_comment(cells))


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and (sum(map(_is_number, cells)) < 2 or not cells[0].strip("#"))


def _is_number(cell: str) -> bool:
    match = _NUMBER.fullmatch(cell.translate(_SAME).lower())
    return match is not None and (not match[2] or match[2] in _UNITS) and not math.isnan(_value(match[1]))


def _value(text: str) -> float:
    """The last mark is the decimal one, unless it comes twice. Any other must group thousands."""
    marks = re.findall(r"[.,' ]", text)
    if len(marks) > 1 or marks in ([" "], ["'"]):
        match = re.fullmatch(r"([-+]?\d{1,3}([.,' ])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?", text)
        return float(f"{match[1].replace(match[2], '')}.{match[3] or 0}") if match else math.nan
    return float(text.replace(",", "."))
