"""Slab coefficients, ray casting, and the solvers built on them."""
