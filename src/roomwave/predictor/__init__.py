"""The one interface to every engine: it checks arguments, fills in defaults and calls the engine."""

from roomwave.predictor.links import LinkViews
from roomwave.predictor.maps import MapViews


class Predictor(MapViews, LinkViews):
    """Maps, paths and taps in one scene at one frequency.

    `engine` is hybrid, wiser, sandwich or sionna. A Predictor keeps what it prepares, so reuse it; it may be shared
    between threads and sent to worker processes.
    """
