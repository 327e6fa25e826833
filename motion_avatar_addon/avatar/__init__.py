"""Plan to Mesh: the built-in bodies."""
