"""The built-in human: MakeHuman's body, with generated clothes, hair and texture."""

from .builder import build_human

__all__ = ["build_human"]
