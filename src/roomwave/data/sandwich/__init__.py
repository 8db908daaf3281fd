"""Training and test data for SANDWICH: layouts, splits, labels and the WiNeRT files."""
