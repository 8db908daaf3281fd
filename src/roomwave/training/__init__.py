"""One training loop, and each model's recipe for it."""
