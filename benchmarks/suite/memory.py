"""How much memory a call needs, beyond what the process held before it."""

import ctypes
import gc
import math
import re
from collections.abc import Callable
from pathlib import Path


def extra_megabytes(call: Callable[[], object]) -> float:
    """Return the rise in peak resident memory, result included. NaN except with glibc."""
    gc.collect()
    try:
        ctypes.CDLL("libc.so.6").malloc_trim(
            0
        )  # or the call would reuse freed pages unseen
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    except OSError:
        return math.nan
    before = _peak()
    call()
    return _peak() - before


def _peak() -> float:
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) * 1024 / 1e6
