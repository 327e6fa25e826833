"""Motion Avatar: from a typed prompt to a rigged, animated character."""


def register() -> None:
    from . import ui

    ui.register()


def unregister() -> None:
    from . import ui

    ui.unregister()
