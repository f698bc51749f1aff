"""Settings that hold for a whole process. Stages and commands make them; the library does not."""

import ctypes
import gc
import os
import platform


def collect_rarely() -> None:
    """By default, imports and large label files set off hundreds of idle collections."""
    gc.set_threshold(100_000)


def expect_any_size() -> None:
    """Torch keeps a kernel for each size of picture. Those pin holes in the heap, and soon take gigabytes.

    Call this before the first convolution. Making a kernel afresh is quick, beside a photograph's pass.
    """
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "0")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "1")


def reuse_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel, and faulting it in again takes a third of a big pass's time."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 2**30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**27)  # holes left by still larger tensors would double the memory
