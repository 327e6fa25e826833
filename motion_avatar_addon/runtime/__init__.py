"""Devices, the model store, and jobs with progress and cancel."""
