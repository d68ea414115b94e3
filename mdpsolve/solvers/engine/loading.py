"""Compile kernels with numba, or run them as they are."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from threading import RLock
from typing import Any, TypeVar, cast

import numpy as np

from mdpsolve import progress

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

INDEX = np.dtype(np.int32)

_lock = RLock()


@cache
def _loading() -> RLock:
    """The lock that is held while anything is loaded, and that a fork waits for.

    A child that was forked in the middle of loading would wait for ever for numba's own locks.
    """
    # These modules have locks that a fork takes too. It must take ours first, so ours comes last.
    for module in ("logging", "concurrent.futures.thread"):
        with suppress(RuntimeError):  # the second cannot be imported once the main thread has ended
            import_module(module)

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
        )
    return _lock


@cache
def numba_works() -> bool:
    """It may be missing, broken, or switched off by NUMBA_DISABLE_JIT."""
    with _loading(), progress.during("loading numba"), suppress(Exception):
        from numba.extending import is_jitted

        return bool(is_jitted(_loaded(_probe, (0,))))
    return False


def _probe(number: int) -> int:
    return number


@cache
def compiled(kernel: Kernel) -> Kernel:
    """The kernel in machine code. It is loaded at its first call with each kind of arguments."""
    versions: dict[tuple[bool, ...], Callable[..., Any]] = {}

    def call(*given: Any) -> Any:
        # With unsigned indices, numba need not test for a negative one at every access.
        arguments = [
            each.view(np.uint32) if type(each) is np.ndarray and each.dtype is INDEX else each
            for each in given
        ]
        kind = tuple([each is None for each in given])
        if kind not in versions:
            with _loading(), progress.during("loading compiled code, which is slow the first time"):
                versions[kind] = versions.get(kind) or _loaded(kernel, tuple(arguments))
        return versions[kind](*arguments)

    return cast(Kernel, call)


def _loaded(kernel: Callable[..., Any], example: tuple[Any, ...]) -> Callable[..., Any]:
    """From numba's cache, or else compiled afresh. If that fails too, Python has to run it."""
    import numba

    for attempt in ("from the cache", "after emptying the cache", "without the cache"):
        with suppress(Exception):  # a damaged or unwritable cache can raise anything
            options = _prepared(kernel.__module__)
            function = numba.njit(
                kernel, nogil=True, cache=attempt != "without the cache", **options
            )
            if attempt == "after emptying the cache":
                function.recompile()
            function.compile(tuple(map(numba.typeof, example)))
            return cast(Callable[..., Any], function)
    return np.errstate(all="ignore")(kernel)


@cache
def _prepared(module_name: str) -> dict[str, Any]:
    """Tell numba of the functions that a module's kernels call. Returns their options."""
    from numba.extending import register_jitable

    module = sys.modules[module_name]
    # No flag that assumes finite numbers: values may be infinite.
    liberties = {"contract"}
    if getattr(module, "SUMS_IN_ANY_ORDER", False):
        liberties |= {"reassoc", "nsz"}
    options = {"error_model": "numpy", "fastmath": liberties}
    for helper in getattr(module, "HELPERS", ()):
        register_jitable(forceinline=True, **options)(helper)
    for subroutine in getattr(module, "SUBROUTINES", ()):
        register_jitable(**options)(subroutine)
    return options


def interpreted(kernel: Kernel) -> Kernel:
    def call(*arguments: Any) -> Any:
        return kernel(*map(_viewed, arguments))

    return cast(Kernel, call)


def _viewed(argument: Any) -> Any:
    """Python indexes a memoryview several times faster than an array."""
    if isinstance(argument, tuple):
        return type(argument)(*map(_viewed, argument))
    is_plain = isinstance(argument, np.ndarray) and argument.dtype != object
    return argument.data if is_plain else argument
