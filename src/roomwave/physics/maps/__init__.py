"""The physics of coverage maps: the direct path, the ray probe, and smoothing that respects walls.

Gains here are in units of (wavelength / 4 pi)^2, so free space gives 1 / distance^2.
"""
