"""Scores, cross-checks and benchmarks."""
