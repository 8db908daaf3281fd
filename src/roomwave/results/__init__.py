"""What the engines return: plain arrays."""
