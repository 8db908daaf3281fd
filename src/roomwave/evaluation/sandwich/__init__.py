"""Scoring SANDWICH: the paper's Tables II and III, and its ablation."""
