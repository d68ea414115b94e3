"""Compile kernels with numba, or run them as they are."""

from collections.abc import Callable
from threading import Lock
from typing import Any, TypeVar, cast

import numpy as np

from mdpsolve import progress

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

_compiled: dict[Any, Any] = {}
_loading = Lock()  # the threads that share a loop all make its first call


def compiled(kernel: Kernel) -> Kernel:
    """The kernel in machine code, from numba's cache where that can be read."""
    found: Kernel = _compiled.get(kernel) or _on_first_call(kernel)
    return found


def _on_first_call(kernel: Kernel) -> Kernel:
    def call(*arguments: Any) -> Any:
        if kernel not in _compiled:
            with _loading, progress.during("loading compiled code, which is slow the first time"):
                from mdpsolve.solvers.engines.machine_code.loading import loaded

                _compiled[kernel] = _compiled.get(kernel) or loaded(kernel, arguments)
        return _compiled[kernel](*arguments)

    return cast(Kernel, call)


def interpreted(kernel: Kernel) -> Kernel:
    def call(*arguments: Any) -> Any:
        # Python indexes a memoryview several times faster than an array.
        views = [
            each.data if isinstance(each, np.ndarray) and each.dtype != object else each
            for each in arguments
        ]
        return kernel(*views)

    return cast(Kernel, call)
