"""Boolean pictures. Growing by an octagon takes a few shifts, where a true disc would take a distance transform."""

import numpy as np
from scipy import ndimage


def grown(mask: np.ndarray, pixels: float) -> np.ndarray:
    mask = mask.copy()
    for step in range(round(pixels)):
        before = mask.copy()
        mask[1:] |= before[:-1]
        mask[:-1] |= before[1:]
        if step % 5 in (0, 3):  # a square step; the others are crosses
            before = mask.copy()
        mask[:, 1:] |= before[:, :-1]
        mask[:, :-1] |= before[:, 1:]
    return mask


def shrunk(mask: np.ndarray, pixels: float) -> np.ndarray:
    return ~grown(~mask, pixels)


def wider_than(mask: np.ndarray, pixels: float) -> np.ndarray:
    """Without the parts that are no wider than this."""
    return grown(shrunk(mask, pixels / 2), pixels / 2)


def closed(mask: np.ndarray, pixels: float) -> np.ndarray:
    """With the gaps filled that are no wider than this."""
    return ~wider_than(~mask, pixels)


class Blobs:
    """The connected parts of a mask. Arrays over them start with an entry for the background."""

    def __init__(self, mask: np.ndarray) -> None:
        self._mask = mask
        self._labels, self._count = ndimage.label(mask, np.ones((3, 3)))
        self.areas = self.count(mask)

    def count(self, pixels: np.ndarray) -> np.ndarray:
        """How many of these pixels lie in each."""
        return np.bincount(self._labels[pixels & self._mask], minlength=self._count + 1)

    def spans(self) -> np.ndarray:
        """The diagonal of each one's bounding box."""
        boxes = ndimage.find_objects(self._labels)
        return np.array([0, *(np.hypot(rows.stop - rows.start, across.stop - across.start) for rows, across in boxes)])

    def widths(self) -> np.ndarray:
        """Twice the area over the length of the edge: the width of a long, even one."""
        return 2 * self.areas / np.maximum(self.count(~shrunk(self._mask, 1)), 1)

    def only(self, kept: np.ndarray) -> np.ndarray:
        return kept[self._labels] & self._mask
