"""Makes a loaded library look as if it had been linked to call one of its functions directly."""

import mmap
from ctypes import CDLL, POINTER, c_int64, c_size_t, c_uint64, c_void_p, cast, string_at

DT_STRTAB, DT_SYMTAB, DT_RELA, DT_RELASZ, DT_RELACOUNT = 5, 6, 7, 8, 0x6FFFFFF9
SYMBOL_BYTES = RELOCATION_BYTES = 24


def dynamic_tags(library):
    link_map = cast(library._handle, POINTER(c_void_p))
    entries, tags = cast(link_map[2], POINTER(c_int64)), {}
    while entries[0]:
        tags[entries[0]] = entries[1]
        entries = cast(cast(entries, c_void_p).value + 16, POINTER(c_int64))
    return tags


def forget_relocations(library, symbol):
    """The loader has bound them already, so the calls still work."""
    tags = dynamic_tags(library)
    named = tags[DT_RELA] + tags[DT_RELACOUNT] * RELOCATION_BYTES
    for address in range(named, tags[DT_RELA] + tags[DT_RELASZ], RELOCATION_BYTES):
        kind = c_uint64.from_address(address + 8)
        entry = c_uint64.from_address(tags[DT_SYMTAB] + (kind.value >> 32) * SYMBOL_BYTES)
        if string_at(tags[DT_STRTAB] + entry.value % 2**32) == symbol:
            page = (address + 8) // mmap.PAGESIZE * mmap.PAGESIZE
            anything = mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
            assert CDLL(None).mprotect(c_void_p(page), c_size_t(mmap.PAGESIZE), anything) == 0
            kind.value = 0
