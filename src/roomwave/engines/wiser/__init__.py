"""The geometry-only network as an engine."""
