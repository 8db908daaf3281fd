"""Planning a network: projects, layers, placement and calibration."""
