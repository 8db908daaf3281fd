"""Buildings as thin sheets of known material: their model, readers and writers."""
