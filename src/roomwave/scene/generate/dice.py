"""The generator's random choices."""

import math
import random
from collections.abc import Mapping


class Dice(random.Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def pick[T](self, weights: Mapping[T, float]) -> T:
        return self.choices(list(weights), list(weights.values()))[0]

    def log_uniform(self, low: float, high: float) -> float:
        return math.exp(self.uniform(math.log(low), math.log(high)))
