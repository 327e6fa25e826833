"""Plan to Clip."""
