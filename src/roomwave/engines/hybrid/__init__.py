"""The default engine: traced physics, with a small network that removes its noise."""
