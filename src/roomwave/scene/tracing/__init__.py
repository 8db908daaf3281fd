"""Finding walls in pictures: drawings and robots' maps."""
