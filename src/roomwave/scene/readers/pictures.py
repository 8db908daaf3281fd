"""The picture in a PNG, JPEG, PGM or PDF file, or behind a floor of an Ekahau project."""

import io
import math
import threading
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from roomwave.errors import InputError, require
from roomwave.scene.readers.esx import Archive
from roomwave.scene.readers.inputs import input_file, parsing

DRAWING_SUFFIXES = (".png", ".jpg", ".jpeg", ".pdf")
MAX_PIXELS = 80_000_000
PDF_PIXELS = 12_000_000  # a page is rendered with about this many
_FORMATS = ("PNG", "JPEG", "PPM", "BMP", "GIF", "TIFF", "WEBP")
_PDFIUM = threading.Lock()  # it is not thread-safe


class Picture(NamedTuple):
    """An image, and its size in the pixels that scales refer to: its own, a PDF's points, or Ekahau's plan units.

    Pixels count from the top left. With s metres per pixel, (column, row) lies at (s column, s (height - row)).
    """

    image: Image.Image  # mode L or RGB
    width: float
    height: float


def read_picture(path: str | Path, page: int = 1, transparent: int = 255) -> Picture:
    """`page` counts a PDF's pages or a project's floor plans. `transparent` is the grey behind the picture."""
    path = input_file(path)
    if path.suffix.lower() == ".pdf":
        return _pdf_page(path, page)
    with parsing(path, "a picture"):
        if path.suffix.lower() == ".esx":
            with Archive(path) as archive:
                floors = archive.records("floorPlans")
                floor = floors[_page_index(path, page, len(floors))]
                data = archive.read(f"image-{floor.get('bitmapImageId') or floor['imageId']}")
            return Picture(_decoded(_opened(io.BytesIO(data), path), transparent), floor["width"], floor["height"])
        _page_index(path, page, 1)
        with _opened(path, path) as opened:
            image = _decoded(opened, transparent)
        return Picture(image, *image.size)


def picture_size(path: Path) -> tuple[int, int]:
    with parsing(path, "a picture"), _opened(path, path) as image:
        return image.size


def _page_index(path: Path, page: int, count: int) -> int:
    if not (isinstance(page, int) and 1 <= page <= count):
        raise InputError(f"{path} has no page {page!r}. Give a page from 1 to {count}.")
    return page - 1


def _opened(source: Path | io.BytesIO, path: Path) -> Image.Image:
    too_large = InputError(f"{path} has over {MAX_PIXELS / 1e6:.0f} million pixels, the limit. Scale it down.")
    try:
        image = Image.open(source, formats=_FORMATS)
    except Image.DecompressionBombError, Image.DecompressionBombWarning:
        raise too_large from None
    if image.width * image.height > MAX_PIXELS:
        image.close()
        raise too_large
    return image


def _decoded(image: Image.Image, transparent: int) -> Image.Image:
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        behind = Image.new("RGBA", image.size, (transparent, transparent, transparent, 255))
        image = Image.alpha_composite(behind, image.convert("RGBA"))
    return image.convert("L" if image.mode in ("1", "L") else "RGB")


def _pdf_page(path: Path, page: int) -> Picture:
    pdfium = require("pypdfium2", "plans")
    with _PDFIUM, parsing(path, "a PDF"), pdfium.PdfDocument(path) as document:
        sheet = document[_page_index(path, page, len(document))]
        width, height = sheet.get_size()
        image = sheet.render(scale=math.sqrt(PDF_PIXELS / width / height)).to_pil().convert("RGB")
    return Picture(image, width, height)
