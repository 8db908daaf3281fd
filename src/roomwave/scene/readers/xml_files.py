"""XML files: parsing within limits, and telling the formats that share the suffix apart."""

from pathlib import Path
from typing import IO
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import iterparse

from roomwave.errors import InputError
from roomwave.scene.readers.inputs import input_file, parsing

MAX_DEPTH = 200
MAX_ELEMENTS = 10_000_000


def root_tag(path: Path) -> str:
    """The name of the outermost element, in lower case and without its namespace."""
    with parsing(path, "XML"), path.open("rb") as file:
        return next(iterparse(file, ("start",)))[1].tag.rpartition("}")[2].lower()


def parse_xml(path: Path) -> Element:
    """The root element. Entities, which can name other files or grow without end, are refused."""
    with parsing(path, "XML"), input_file(path).open("rb") as file:
        return parse_xml_stream(file, path)


def parse_xml_stream(file: IO[bytes], path: Path) -> Element:
    depth, count = 0, 0
    for event, element in iterparse(file, ("start", "end")):
        depth += 1 if event == "start" else -1
        count += event == "start"
        if depth > MAX_DEPTH:
            raise InputError(f"{path} nests elements over {MAX_DEPTH} deep, the limit. Flatten it and export it again.")
        if count > MAX_ELEMENTS:
            raise InputError(f"{path} has over {MAX_ELEMENTS:,} elements, the limit. Export it as PLY or glTF.")
        root = element
    return root
