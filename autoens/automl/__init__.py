"""A run's stages in order, from a file or from Python."""
