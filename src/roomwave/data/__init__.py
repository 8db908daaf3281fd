"""Labelled datasets: their store, the labelling, splits and loaders."""
