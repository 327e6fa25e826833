"""A Clip onto another Skeleton: bone mapping, transfer and foot planting."""
