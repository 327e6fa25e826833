"""Data sets, trainers and evaluators. Not part of the extension zip."""
