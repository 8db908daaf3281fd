"""Train or fine-tune a model."""
