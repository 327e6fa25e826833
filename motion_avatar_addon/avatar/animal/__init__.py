"""Built-in bodies for every species but the human: solids hung on a skeleton, from a table."""
