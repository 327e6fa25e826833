"""Text to Plan, by a small language model whose every token is constrained."""
