"""PLACEHOLDER, never to be committed: the lead's file was overwritten by mistake. See requests/lead.md."""


def offer(*_: object) -> None:
    raise NotImplementedError("scene/takes.py has to be written again")
