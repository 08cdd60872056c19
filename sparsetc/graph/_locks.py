"""One byte of lock for each neighbour list, so that any thread may offer a row to any list."""

from typing import Any

from llvmlite import ir
from numba import types

from sparsetc._runtime.jit import intrinsic

_BYTE = ir.IntType(8)


def _lock(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    locks = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(locks.data, [arguments[1]])


@intrinsic
def try_lock(_: Any, locks: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _lock(context, builder, signature, arguments)
        was_held = builder.atomic_rmw("xchg", address, _BYTE(1), "acquire")
        return builder.icmp_unsigned("==", was_held, _BYTE(0))

    return types.boolean(locks, types.intp), generate


@intrinsic
def unlock(_: Any, locks: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store_atomic(_BYTE(0), _lock(context, builder, signature, arguments), "release", 1)

    return types.void(locks, types.intp), generate
