"""Refusals. Each message is one sentence fit to show an artist."""


class MotionAvatarError(Exception):
    """An operation was refused, and nothing was changed."""


class ModelMissingError(MotionAvatarError):
    """A model that the operation needs is not on this machine."""


class CancelledError(MotionAvatarError):
    """The user stopped the job."""
