"""Turn a kernel into machine code, or find that in numba's cache."""

import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from mdpsolve.solvers.engines.machine_code import vector_instructions

_registered: set[Callable[..., Any]] = set()


def loaded(kernel: Callable[..., Any], example: tuple[Any, ...]) -> Any:
    """The kernel, compiled for arguments like the `example`, and for others when they come."""
    module = sys.modules[kernel.__module__]
    # No flag that assumes finite numbers: values may be infinite.
    liberties = {"contract"}
    if getattr(module, "SUMS_IN_ANY_ORDER", False):
        liberties |= {"reassoc", "nsz"}
    # Kernels allocate nothing. Counting references to arrays would make helpers ten times slower.
    options = {"error_model": "numpy", "fastmath": liberties, "_nrt": False}
    small, large = getattr(module, "HELPERS", ()), getattr(module, "SUBROUTINES", ())
    for function in {kernel, *small, *large} - _registered:
        register_jitable(forceinline=function in small, **options)(function)
        _registered.add(function)

    def entry(*arguments: Any) -> Any:
        return kernel(*with_unsigned_indices(arguments))

    entry.__qualname__ = f"{kernel.__name__}_{_edition():x}"  # which names its files in the cache
    for attempt in ("from the cache", "after emptying the cache"):
        with suppress(Exception):  # a damaged or unwritable cache can raise anything
            cached = numba.njit(entry, cache=True, nogil=True, **options)
            if attempt == "after emptying the cache":
                cached.recompile()
            cached.compile((numba.typeof(example),))
            return cached
    return numba.njit(entry, nogil=True, **options)


@cache
def _edition() -> int:
    """Changes with the kernels' source, of which numba's cache would watch only one file."""
    folder = Path(__file__).parents[1]
    sources = [*sorted(folder.glob("kernels/*.py")), Path(vector_instructions.__file__)]
    return zlib.crc32(b"".join(source.read_bytes() for source in sources))


@intrinsic  # type: ignore[untyped-decorator]
def with_unsigned_indices(typing: Any, arguments: Any) -> Any:
    """The same tuple, with each array of 32-bit integers taken as unsigned.

    That spares numba a test for a negative index at every access.
    """
    unsigned = [
        kind.copy(dtype=types.uint32) if getattr(kind, "dtype", None) == types.int32 else kind
        for kind in arguments
    ]
    result = types.Tuple(unsigned)

    def lower(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return context.make_tuple(builder, result, cgutils.unpack_tuple(builder, given[0]))

    return result(arguments), lower
