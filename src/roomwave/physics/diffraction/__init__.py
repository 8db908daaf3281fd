"""First-order diffraction at edges, by the uniform theory of diffraction (UTD)."""
