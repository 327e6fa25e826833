"""The planner's data, trainer and scores."""
