"""Benchmarks on generated buildings that nothing was tuned or trained on."""
