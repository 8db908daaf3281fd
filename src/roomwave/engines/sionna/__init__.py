"""Sionna RT as an engine: the teacher of the learned engines, and a cross-check of ours."""
