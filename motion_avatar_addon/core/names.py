"""Words from a prompt or from an artist as names that do no harm."""

import re
import unicodedata
from collections.abc import Iterable

LONGEST_STEM = 80  # bytes: two of them and a suffix fit in any file system's name
DEVICES = re.compile(
    r"CON|PRN|AUX|NUL|(COM|LPT)[\d¹²³]", re.IGNORECASE
)  # Windows has no files of these names


def file_stem(words: str) -> str:
    """Letters, digits and a few signs of any script, as a file's name on any system."""
    kept = (c if unicodedata.category(c)[0] in "LMN" or c in ",-_" else " " for c in words)
    text = unicodedata.normalize("NFC", " ".join("".join(kept).split()))
    stem = text.encode()[:LONGEST_STEM].decode(errors="ignore").strip(" ,-") or "Unnamed"
    return f"{stem}_" if DEVICES.fullmatch(stem) else stem


def character_stem(rig: str) -> str:
    """For the file of the character whose armature has this name."""
    return file_stem(re.sub(r" Rig(?=(\.\d+)?$)", "", rig))


def numbered(names: Iterable[str]) -> list[str]:
    """With a number after each that an earlier one already has, in capitals or not."""
    found: dict[str, str] = {}
    counts: dict[str, int] = {}
    for name in names:
        own = name
        while own.casefold() in found:
            counts[name] = counts.get(name, 1) + 1
            own = f"{name} {counts[name]}"
        found[own.casefold()] = own
    return list(found.values())
