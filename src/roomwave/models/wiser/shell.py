"""A link's place between the walls around it, told as the receiver's mirror images in the six sides of a box.

The sides are layers of voxels that hold much solid surface. Nothing is traced: whether an image gives a tap, what
blocks it and how strong it is are left to the network.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from roomwave.kernel import inlined, kernel
from roomwave.models.wiser.frame import Surfels

# How many sides an image lies beyond on each axis, with the sign of the direction: none, then one, then two.
IMAGES = np.array([n for sides in range(3) for n in product(range(-2, 3), repeat=3) if sum(map(abs, n)) == sides])
FIRST_IMAGES = slice(1, 7)
_SIDE_FEATURES = 14
IMAGE_FEATURES = 10 + 2 * _SIDE_FEATURES
_ON_LAYER_M, _BEFORE_LAYER_M = 0.08, 1.0
_FINEST_PATCH_M, _MOST_PATCHES = 0.2, 64
_LAYER_M, _MOST_LAYERS, _LEAST_LAYER_M2, _SOLID_LOSS = 0.1, 40, 0.8, 0.25


class Shell(NamedTuple):
    low_m: np.ndarray  # [3]
    patch_m: float
    counts: np.ndarray  # [axis]: of layers, the room's own two sides among them
    places_m: np.ndarray  # [axis, layer]: from `low_m`, in rising order
    # [axis, layer, patch, patch, channel]: how much surface is there, its five reflectances and its loss; then the
    # area, loss and reflectance of what stands before it, on its high side and on its low side.
    patches: np.ndarray


def shell_of(surfels: Surfels, size_m: np.ndarray) -> Shell:
    low_m, patch_m = size_m * (-0.5, -0.5, 0), max(_FINEST_PATCH_M, float(size_m.max()) / _MOST_PATCHES)
    layers_m = [_layers_m(surfels, axis, low_m[axis], size_m[axis]) for axis in range(3)]
    counts, across = np.array(list(map(len, layers_m))), int(size_m.max() / patch_m) + 2
    places_m = np.array([np.resize(layer_m, counts.max()) for layer_m in layers_m])
    patches = np.zeros((*places_m.shape, across, across, 13), np.float32)
    _paint(surfels, shell := Shell(low_m, patch_m, counts, places_m, patches))
    patches[..., 1:7] /= np.maximum(patches[..., :1], 0.2)
    np.minimum(patches[..., 0], 1, out=patches[..., 0])
    np.log1p(patches[..., 7:], out=patches[..., 7:])
    return shell


def _layers_m(surfels: Surfels, axis: int, low_m: float, size_m: float) -> np.ndarray:
    inside_m = surfels.points_m[:, axis] - low_m
    solid = (surfels.material[:, 0] > _SOLID_LOSS) & (surfels.normals[:, axis] > 0.9)
    solid &= (inside_m > _ON_LAYER_M) & (inside_m < size_m - _ON_LAYER_M)
    layers, area_m2 = (inside_m[solid] / _LAYER_M + 0.25).astype(int), surfels.area_m2[solid]
    totals_m2 = np.bincount(layers, area_m2)
    large = np.argsort(-totals_m2, kind="stable")[: min((totals_m2 > _LEAST_LAYER_M2).sum(), _MOST_LAYERS)]
    return np.sort([0, size_m, *np.bincount(layers, area_m2 * inside_m[solid])[large] / totals_m2[large]])


def image_features(
    shell: Shell,
    images: np.ndarray,  # rows of IMAGES
    tx_m: np.ndarray,  # [3]
    rx_m: np.ndarray,  # [links, 3]
    around: np.ndarray,  # [1 + links, 6, 5]: as `neighbourhood_sums` gives
) -> np.ndarray:  # [links, images, IMAGE_FEATURES]; the first is how much farther the image is than the receiver, in m
    features = np.zeros((len(rx_m), len(images), IMAGE_FEATURES), np.float32)
    box = _Box(np.empty((3, 2), np.int64), np.empty((3, 2)), tx_m - shell.low_m, np.empty(3))
    _describe(shell, images, box, rx_m - shell.low_m, around, features)
    return features


class _Box(NamedTuple):
    """Working space for one link. Positions count from the shell's low corner."""

    layers: np.ndarray  # [axis, low or high side]
    sides_m: np.ndarray  # the same
    tx_m: np.ndarray  # [3]
    span_m: np.ndarray  # [3]: from there to an image


@inlined
def _patch(shell: Shell, axis: int, layer: int, first_m: float, second_m: float) -> tuple[int, int, int, int]:
    # A quarter of a patch keeps the edges of patches off the centres of voxels.
    last = shell.patches.shape[2] - 1
    row, column = int(first_m / shell.patch_m + 0.25), int(second_m / shell.patch_m + 0.25)
    return axis, layer, min(max(row, 0), last), min(max(column, 0), last)


@kernel
def _paint(surfels: Surfels, shell: Shell) -> None:
    for voxel in range(len(surfels.area_m2)):
        at_m, material, low_m = surfels.points_m[voxel], surfels.material[voxel], shell.low_m
        for axis in range(3):
            first, second = (axis + 1) % 3, (axis + 2) % 3
            first_m, second_m = at_m[first] - low_m[first], at_m[second] - low_m[second]
            share = surfels.area_m2[voxel] * surfels.normals[voxel, axis] / shell.patch_m**2
            for layer in range(shell.counts[axis] if share > 1e-4 else 0):
                gap_m = at_m[axis] - low_m[axis] - shell.places_m[axis, layer]
                patch = shell.patches[_patch(shell, axis, layer, first_m, second_m)]
                if abs(gap_m) < _ON_LAYER_M:
                    patch[0] += share
                    for channel in range(5):
                        patch[1 + channel] += share * material[2 + channel]
                    patch[6] += share * material[0]
                elif abs(gap_m) < _BEFORE_LAYER_M:
                    channel = 7 if gap_m > 0 else 10
                    patch[channel] += share
                    patch[channel + 1] += share * material[0] * 3
                    patch[channel + 2] += share * material[2]


@inlined
def _choose_sides(shell: Shell, box: _Box, rx_m: np.ndarray) -> None:
    """In each direction, the nearest layer past both ends that is solid beside the link; else the room's own side."""
    tx_m = box.tx_m
    for axis in range(3):
        first, second, last = (axis + 1) % 3, (axis + 2) % 3, shell.counts[axis] - 1
        box.layers[axis, 0], box.layers[axis, 1] = 0, last
        for layer in range(1, last):
            to_tx_m, to_rx_m = tx_m[axis] - shell.places_m[axis, layer], rx_m[axis] - shell.places_m[axis, layer]
            if to_tx_m * to_rx_m > 0:
                share = to_tx_m / (to_tx_m + to_rx_m)
                first_m = tx_m[first] + share * (rx_m[first] - tx_m[first])
                second_m = tx_m[second] + share * (rx_m[second] - tx_m[second])
                patch = shell.patches[_patch(shell, axis, layer, first_m, second_m)]
                if patch[0] > 0.45 and patch[6] > _SOLID_LOSS:
                    if to_tx_m > 0:
                        box.layers[axis, 0] = layer
                    else:
                        box.layers[axis, 1] = min(layer, box.layers[axis, 1])
        for side in range(2):
            box.sides_m[axis, side] = shell.places_m[axis, box.layers[axis, side]]


@kernel
def _describe(
    shell: Shell, images: np.ndarray, box: _Box, rx_m: np.ndarray, around: np.ndarray, features: np.ndarray
) -> None:
    tx_m, span_m, sides_m = box.tx_m, box.span_m, box.sides_m
    for link in range(len(rx_m)):
        _choose_sides(shell, box, rx_m[link])
        for image in range(len(images)):
            out, straight_m2, length_m2 = features[link, image], 1e-4, 1e-4
            for axis in range(3):
                turns, low_m, high_m, end_m = images[image, axis], sides_m[axis, 0], sides_m[axis, 1], rx_m[link, axis]
                span_m[axis] = turns * (high_m - low_m) + (low_m + high_m - end_m if turns % 2 else end_m) - tx_m[axis]
                straight_m2 += (end_m - tx_m[axis]) ** 2
                length_m2 += span_m[axis] ** 2
            length_m = math.sqrt(length_m2)
            out[0], out[1] = abs(length_m - math.sqrt(straight_m2)), abs(math.log(length_m2 / straight_m2)) / 2
            out[2] = abs(span_m[2]) / length_m
            sides, earlier_share = 0, 0.0
            for axis in range(3):
                turns, way = images[image, axis], span_m[axis] / length_m
                for reach in range(2):  # the loss that lies in the image's direction, from each end
                    out[3 + reach] += 3 * around[0, 1 + 3 * reach, 1 + axis] * way
                    out[5 + reach] += 3 * around[1 + link, 1 + 3 * reach, 1 + axis] * (way if turns % 2 else -way)
                for turn in range(abs(turns)):
                    wall = turn + 1 if turns > 0 else -turn
                    wall_m = sides_m[axis, 0] + wall * (sides_m[axis, 1] - sides_m[axis, 0])
                    share, place = min(max((wall_m - tx_m[axis]) / (span_m[axis] + 1e-9), 0.0), 1.0), sides
                    if sides and share < earlier_share:  # the side nearer to the transmitter comes first
                        place = 0
                        for feature in range(10, 10 + _SIDE_FEATURES):
                            out[feature + _SIDE_FEATURES] = out[feature]
                    _side(shell, box, axis, wall % 2, share, abs(way), out[10 + place * _SIDE_FEATURES :])
                    sides, earlier_share = sides + 1, share
            out[7 + sides] = 1


@inlined
def _folded_m(box: _Box, axis: int, share: float) -> float:
    """A place on the way to an image, back in the box itself."""
    low_m, high_m = box.sides_m[axis, 0], box.sides_m[axis, 1]
    return high_m - abs(high_m - low_m - abs(box.tx_m[axis] + share * box.span_m[axis] - low_m))


@inlined
def _side(shell: Shell, box: _Box, axis: int, side: int, share: float, cos: float, out: np.ndarray) -> None:
    first_m, second_m = _folded_m(box, (axis + 1) % 3, share), _folded_m(box, (axis + 2) % 3, share)
    patch = shell.patches[_patch(shell, axis, box.layers[axis, side], first_m, second_m)]
    out[0], out[1], out[2], out[3] = axis == 2 and side == 0, axis == 2 and side == 1, 2 * cos - 1, 2 * share - 1
    out[4] = patch[0]
    for channel in range(5):
        out[5 + channel] = 3 * patch[1 + channel]
    out[10] = patch[6]
    for channel in range(3):
        out[11 + channel] = patch[7 + 3 * side + channel]
