"""Scans: fitting planes to noisy meshes and point clouds, and telling structure from furniture."""
