"""Keeping torch on its own matrix routines.

A Linux distribution's Blender links the system's BLAS, and the dynamic linker then hands torch that `sgemm_`
in place of the one that torch carries. Debian's default is the reference BLAS, which is many times slower.
Loading torch with RTLD_DEEPBIND would give it another `malloc` than Blender's and abort, so only torch's
calls to BLAS and LAPACK are pointed back, in this process's memory.
"""

import ctypes
import mmap
import re
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

_ROUTINE = re.compile(rb"(cblas_\w+|[sdczi][a-z0-9]+_)\0")
_SECTION = struct.Struct("<4xI16xQQI20x")  # of a 64-bit ELF file: type, offset, size, linked section
_RELOCATION = struct.Struct("<Q4xI8x")  # address, symbol
_SYMBOL = struct.Struct("<I20x")  # where its name is
_RELOCATIONS = 4  # SHT_RELA


def keep_own_blas(library: Path) -> None:
    """Bind a loaded library's BLAS calls to what it would have found in a process of its own."""
    if sys.platform != "linux" or not hasattr(ctypes.CDLL(None), "sgemm_"):
        return
    own = ctypes.CDLL(str(library))
    base = ctypes.c_size_t.from_address(own._handle).value  # the handle is a link_map, which begins with it
    with Path("/proc/self/mem").open("r+b", buffering=0) as memory:  # it writes to read-only pages too
        for address, name in _calls(library):
            if hasattr(own, name):
                memory.seek(base + address)
                memory.write(bytes(ctypes.cast(own[name], ctypes.c_void_p)))


def _calls(library: Path) -> Iterator[tuple[int, str]]:
    """Each slot of the procedure linkage table that leads to a routine, and the routine's name."""
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        table, count = struct.unpack_from("<Q12xH", data, 40)
        sections = list(_SECTION.iter_unpack(data[table : table + count * _SECTION.size]))
        _, start, size, link = [section for section in sections if section[0] == _RELOCATIONS][-1]
        _, symbols, _, link = sections[link]
        names = sections[link][1]
        for address, symbol in _RELOCATION.iter_unpack(data[start : start + size]):
            [offset] = _SYMBOL.unpack_from(data, symbols + symbol * _SYMBOL.size)
            if name := _ROUTINE.match(data[names + offset : names + offset + 40]):
                yield address, name[1].decode()
