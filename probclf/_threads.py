"""A pool of Python threads over kernels that release the GIL.

There is no OpenMP, which hangs after ``fork`` and stalls beside OpenBLAS. No cut that
could change a sum looks at the number of threads, so results never depend on it. Callers
keep their pieces short, so that Ctrl-C is seen between them.
"""

import contextlib
import functools
import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from numbers import Integral
from pathlib import Path
from typing import TypeVar

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_chosen: int | None = None


def set_num_threads(n: int | None) -> None:
    """Set how many threads a call may use. Results do not depend on it.

    Parameters
    ----------
    n : int or None
        None restores the default: the usable cores, capped by the environment variable
        ``PROBCLF_NUM_THREADS``, else by ``OMP_NUM_THREADS``.

    Examples
    --------
    >>> import probclf
    >>> probclf.set_num_threads(1)
    >>> probclf.set_num_threads(None)
    """
    global _chosen
    if n is not None and (isinstance(n, bool) or not isinstance(n, Integral) or n < 1):
        raise ValueError(f"n must be a whole number of at least 1, or None; got {n!r}")
    _chosen = None if n is None else int(n)
    _default_threads.cache_clear()


def num_threads() -> int:
    """Return how many threads a call may use."""
    return _chosen or _default_threads()


def run(
    task: Callable[[Piece], Result], pieces: Sequence[Piece], *, parallel: bool = True
) -> list[Result]:
    """Return ``[task(piece) for piece in pieces]``, computed on several threads.

    The error raised is that of the earliest piece that fails, as in a plain loop. Waking
    the pool costs up to 0.3 ms: pass ``parallel=False`` for less than about 1 ms of work.
    """
    n_helpers = min(num_threads(), len(pieces)) - 1
    if n_helpers < 1 or not parallel:
        return [task(piece) for piece in pieces]

    waiting = list(enumerate(pieces))[::-1]
    results: dict[int, Result] = {}
    errors: dict[int, Exception] = {}

    def work() -> None:
        while not errors:
            try:
                position, piece = waiting.pop()
            except IndexError:
                return
            try:
                results[position] = task(piece)
            except Exception as error:
                errors[position] = error

    helpers = []
    try:
        # At interpreter exit the pool refuses work; the caller then does all of it.
        with contextlib.suppress(RuntimeError):
            for _ in range(n_helpers):
                helpers.append(_pool(num_threads() - 1).submit(work))
        work()
    finally:
        # A helper that has not started is busy with another call: do not wait for it.
        waiting.clear()
        wait([helper for helper in helpers if not helper.cancel()])
    if errors:
        raise errors[min(errors)]
    return [results[position] for position in range(len(pieces))]


@functools.lru_cache(maxsize=1)
def _pool(size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(size, 1), thread_name_prefix="probclf")


@functools.cache
def _default_threads() -> int:
    cores = _usable_cores()
    if ours := os.environ.get("PROBCLF_NUM_THREADS", "").strip():
        if not ours.isdecimal() or int(ours) < 1:
            raise ValueError(
                f"PROBCLF_NUM_THREADS must be a whole number of at least 1; got {ours!r}"
            )
        return min(cores, int(ours))
    # OpenMP's variable may list a number per nesting level, and is not ours to refuse.
    openmp = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores, int(openmp) or cores) if openmp.isdecimal() else cores


def _usable_cores() -> int:
    """Count the cores that affinity and a container's CPU quota leave this process."""
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
    else:
        cores = os.cpu_count() or 1
    with contextlib.suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


def _forget_parent() -> None:
    _pool.cache_clear()
    _default_threads.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parent)
