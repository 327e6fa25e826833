"""From a Mesh to a Skeleton and skin weights."""
