"""WiSER's baselines. Each is fitted to one scene, and predicts a correction to free space."""
