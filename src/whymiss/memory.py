"""How the process gets its memory."""

import ctypes
import platform


def reuse_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel, and faulting it in again takes a third of a big pass's time.

    It holds for the whole process, so stages and commands call it, and the library does not.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        for option in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(option, 2**30)
