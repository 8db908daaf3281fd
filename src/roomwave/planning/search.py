"""The search for positions: choose among candidates, exchange them, then nudge each one."""

from collections.abc import Callable, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np

# A margin counts as covered over a soft edge, so that the search does not fit the noise of quick maps.
_EDGE_DB = 0.6
# A little credit for any more margin spreads access points out, even once everything is covered.
_SPARE_DB, _SPARE_WEIGHT = 10.0, 0.05
_BEYOND_WEIGHT = 0.1  # of area past the share that is wanted
_MOST_PASSES = 4
AROUND = np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y])


class Demand(NamedTuple):
    cells: slice
    share: float
    twice: bool  # a second access point must also reach the level


def worth(margins_db: np.ndarray) -> np.ndarray:
    """From 0 to 1: how well a signal this far above the wanted level serves a cell."""
    margins_db = np.asarray(margins_db, np.float32)
    edge, spare = (np.tanh(margins_db / (2 * scale_db)) for scale_db in (_EDGE_DB, _SPARE_DB))
    return (1 + (1 - _SPARE_WEIGHT) * edge + _SPARE_WEIGHT * spare) / 2


class Search:
    """A plan that grows and improves. `fixed` and `candidates` hold the `worth` of each position at each cell."""

    def __init__(self, demands: Sequence[Demand], fixed: np.ndarray, candidates: np.ndarray) -> None:
        self.demands, self.candidates = demands, candidates
        self._fixed = _top_two(fixed)
        self.chosen: list[int] = []
        self.promise = np.zeros(len(candidates))  # the best score of any plan tried with each candidate in it

    def extend(self, candidates: np.ndarray) -> None:
        self.candidates = np.vstack([self.candidates, candidates])
        self.promise = np.zeros(len(self.candidates))

    def add(self) -> None:
        self.chosen.append(self._best_beside(self.chosen))

    def exchange(self) -> None:
        """Move each in turn to the candidate that best completes the others, until none moves."""
        for _ in range(_MOST_PASSES):
            before = list(self.chosen)
            for slot in range(len(self.chosen)):
                self.chosen[slot] = self._best_beside(self.chosen[:slot] + self.chosen[slot + 1 :])
            if self.chosen == before:
                return

    def restart(self, tries: int) -> None:
        """Escape a poor arrangement: put two at random, exchange again, and keep the result if it is better."""
        rng, best = np.random.default_rng(0), list(self.chosen)
        for _ in range(tries if 1 < len(best) < len(self.candidates) - 2 else 0):
            free = np.setdiff1d(np.arange(len(self.candidates)), best)
            self.chosen = [*rng.permutation(best)[2:].tolist(), *rng.choice(free, 2, replace=False).tolist()]
            self.exchange()
            best = max(best, self.chosen, key=self.score)
        self.chosen = best

    def score(self, chosen: list[int]) -> float:
        return float(self._scores(self.candidates[chosen[:1]], self.candidates[chosen[1:]])[0])

    def shares(self, chosen: list[int] | slice) -> np.ndarray:  # [demands]
        """The part of each demand's cells that these candidates and the fixed positions cover."""
        covering = (self._fixed >= 0.5).sum(axis=0) + (self.candidates[chosen] >= 0.5).sum(axis=0)
        return np.array([np.mean(covering[demand.cells] > demand.twice) for demand in self.demands])

    def nudged(
        self,
        positions_m: np.ndarray,  # [count, 3]
        steps_m: Sequence[float],
        mounts: Callable[[np.ndarray, np.ndarray], np.ndarray],  # (a position, [n, 2] places) -> [allowed, 3]
        trace: Callable[[np.ndarray], np.ndarray],  # [n, 3] -> the worth, [n, cells]
    ) -> np.ndarray:
        """Try each position's eight neighbours, at shrinking steps."""
        positions_m, rows = positions_m.copy(), trace(positions_m)
        for step_m in steps_m:
            for slot, position_m in enumerate(positions_m):
                near_m = np.vstack([position_m, mounts(position_m, position_m[:2] + step_m * AROUND)])
                options = np.vstack([rows[slot], trace(near_m[1:])])
                best = self._scores(options, np.delete(rows, slot, axis=0)).argmax()
                positions_m[slot], rows[slot] = near_m[best], options[best]
        return positions_m

    def _best_beside(self, others: list[int]) -> int:
        scores = self._scores(self.candidates, self.candidates[others])
        scores[others] = -np.inf
        self.promise = np.maximum(self.promise, scores)
        return int(scores.argmax())

    def _scores(self, options: np.ndarray, others: np.ndarray) -> np.ndarray:  # [options]
        """How good the plan is with each option added to the others."""
        second, first = _top_two(np.vstack([self._fixed, others]))
        scores = np.zeros(len(options))
        for block in batched(range(len(options)), 32, strict=False):
            rows = slice(block[0], block[-1] + 1)
            for cells, wanted, twice in self.demands:
                share = np.maximum(options[rows, cells], first[cells]).mean(axis=1)
                if twice:  # a first signal earns a little, or an empty plan could not begin
                    share = 0.2 * share + 0.8 * np.clip(options[rows, cells], second[cells], first[cells]).mean(axis=1)
                scores[rows] += np.minimum(share, wanted + _BEYOND_WEIGHT * (share - wanted))
        return scores


def _top_two(rows: np.ndarray) -> np.ndarray:  # [2, cells]: the second best, then the best
    top = np.zeros((2, rows.shape[1]), np.float32)
    for row in rows:
        top[0], top[1] = np.clip(row, top[0], top[1]), np.maximum(row, top[1])
    return top
