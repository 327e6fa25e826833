"""Motion Avatar: from a typed prompt to a rigged, animated character."""
