"""A character and its clips as a game engine wants them, written from plain data."""
