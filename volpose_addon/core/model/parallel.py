"""How work is spread over the cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads its own BLAS, which the controller must find)
from threadpoolctl import ThreadpoolController

A = TypeVar("A")
B = TypeVar("B")
THREADS = min(os.cpu_count() or 1, 4)


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager[Any]:
    """Our matrices are small, and idle BLAS threads would spin on the cores that other work needs."""
    return _pools().limit(limits=1, user_api="blas")


def parallel_map(function: Callable[[A], B], items: Iterable[A]) -> list[B]:
    """For calls that release the interpreter's lock. The threads end before this returns, as Blender requires."""
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(function, items))
