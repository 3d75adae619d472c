"""Settings for glibc's allocator. Elsewhere these functions do nothing.

Left alone, glibc hands most arrays back to the system as they are freed, and the next request pays a page fault for
each 4 KB of them. So freed memory is kept, and given back when much has been let go.
"""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from malloc.h
_KEPT_BYTES = 64 * 2**20
_LARGEST_KEPT_ARRAY = 16 * 2**20

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_freed_memory() -> None:
    if _glibc:
        _glibc.mallopt(_M_TRIM_THRESHOLD, _KEPT_BYTES)
        _glibc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_KEPT_ARRAY)
        _glibc.mallopt(_M_ARENA_MAX, 1)  # or each thread keeps the most that it ever needed


def give_back_freed_memory() -> None:
    if _glibc:
        _glibc.malloc_trim(0)
