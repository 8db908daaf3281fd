"""Training WiSER."""
