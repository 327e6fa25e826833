"""Plain data shared by every stage: metres, Z up, a character faces -Y and its left is +X."""
