"""Score a model by its paper's protocol."""
