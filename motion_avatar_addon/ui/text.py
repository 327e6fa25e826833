"""Text that wraps in the sidebar."""

import textwrap

from bpy.types import Context, UILayout

CHARACTER_WIDTH, MARGINS = 6.4, 75  # pixels at a scale of 1


def columns(context: Context) -> int:
    """How many characters fit on a line."""
    return max(
        int((context.region.width / context.preferences.system.ui_scale - MARGINS) / CHARACTER_WIDTH), 12
    )


def paragraph(layout: UILayout, text: str, width: int, icon: str = "NONE") -> None:
    for line in textwrap.wrap(text, width):
        layout.label(text=line, icon=icon, translate=False)
        icon = icon if icon == "NONE" else "BLANK1"
