"""Data, trainers and the evaluator for human motion."""
