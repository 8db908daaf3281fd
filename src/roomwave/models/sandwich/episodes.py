"""Rays as sequences of states, interaction types and actions."""

import numpy as np

from roomwave.models.sandwich.tracer import Tracer, distance_to_segment_m
from roomwave.results.rays import Interaction

# The classes of the type head. NONE says that the segment just travelled ended at the receiver.
KINDS = np.array([Interaction.NONE, Interaction.REFLECTION, Interaction.TRANSMISSION, Interaction.DIFFRACTION])
RECEIVER_REACH_M = 0.1  # the paper's d0: a ray that passes this near has arrived


def mirror(directions: np.ndarray, normals: np.ndarray) -> np.ndarray:
    return directions - 2 * np.vecdot(directions, normals)[..., None] * normals


class Episodes:
    """A batch of rays that grow a step at a time. Every array is [ray] or [ray, step].

    State 0 is the transmitter, and action 0 the launch. The action at a state is the type of the interaction there
    and the direction that leaves it. A ray runs on past the receiver, so its last state is no part of the path.
    """

    def __init__(self, tracer: Tracer, tx_m: np.ndarray, rx_m: np.ndarray, depth: int) -> None:  # [rays, 3] each
        self.tracer, self.depth = tracer, depth
        shape = (len(rx_m), depth + 2)
        self.rx_m, self.points_m = np.empty((len(rx_m), 3)), np.empty((*shape, 3))
        self.axes, self.directions = np.empty((*shape, 3)), np.empty((*shape, 3))
        self.faces, self.edges = np.empty(shape, np.int64), np.empty(shape, np.int64)
        self.miss_m = np.empty(shape)  # how near the segment that led to each state came to the receiver
        self.kinds = np.empty(shape, np.int8)
        self.segments, self.done = np.empty(len(rx_m), np.int64), np.empty(len(rx_m), bool)
        self.restart(np.arange(len(rx_m)), tx_m, rx_m)

    def __len__(self) -> int:
        return len(self.rx_m)

    def restart(self, rays: np.ndarray, tx_m: np.ndarray, rx_m: np.ndarray) -> None:
        for array in (self.points_m, self.axes, self.directions, self.miss_m, self.kinds, self.segments, self.done):
            array[rays] = 0
        self.faces[rays] = self.edges[rays] = -1
        self.points_m[rays, 0], self.rx_m[rays] = tx_m, rx_m
        self.miss_m[rays, 0] = np.linalg.norm(rx_m - tx_m, axis=-1)

    def act(self, rays: np.ndarray, kinds: np.ndarray, directions: np.ndarray) -> None:
        """Take one step with each of these rays. A launch has no type, so its `kinds` are ignored."""
        going = (kinds != Interaction.NONE) | (self.segments[rays] == 0)
        self.done[rays[~going]] = True
        rays, kinds, directions = rays[going], kinds[going], directions[going]
        steps = self.segments[rays]
        self.kinds[rays, steps], self.directions[rays, steps] = np.where(steps > 0, kinds, 0), directions
        origins_m = self.points_m[rays, steps]
        hits = self.tracer.advance(origins_m, directions)
        new = rays, steps + 1
        self.points_m[new], self.faces[new], self.edges[new], self.axes[new] = hits
        self.miss_m[new] = distance_to_segment_m(self.rx_m[rays], origins_m, hits.points_m)
        self.segments[rays] += 1
        self.done[rays] = (steps == self.depth) | ((hits.faces < 0) & (hits.edges < 0))

    def onward(self, rays: np.ndarray, steps: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
        """Straight on from these states, and the mirror direction. Both are zero at the transmitter."""
        straight = self.directions[rays, steps - 1]
        return straight, mirror(straight, self.axes[rays, steps] * (self.faces[rays, steps] >= 0)[..., None])

    @property
    def last_miss_m(self) -> np.ndarray:  # [rays]
        return self.miss_m[np.arange(len(self)), self.segments]

    @property
    def padded_directions(self) -> np.ndarray:  # [rays, depth + 1, 3]
        """The last direction is repeated in the places that are left, as in `Links.directions`."""
        steps = np.minimum(np.arange(self.depth + 1), self.segments[:, None] - 1)
        return np.take_along_axis(self.directions, steps[..., None], axis=1)
