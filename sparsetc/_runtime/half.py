"""Convert vectors between float32 and the bits of float16, which numba has no type for.

Without F16C, LLVM may call a library that is not loaded. The bits are then moved by hand.
"""

from typing import Any

from llvmlite import ir

_WORD = ir.IntType(32)
_BIAS = 2.0**112  # between the two types' exponents


def has_feature(context: Any, name: str) -> bool:
    """Whether the processor that numba compiles for has this LLVM feature."""
    return f"+{name}" in context.codegen().magic_tuple()[2].split(",")


def from_half(context: Any, builder: Any, bits: Any) -> Any:
    width = bits.type.count
    floats, words = ir.VectorType(ir.FloatType(), width), ir.VectorType(_WORD, width)
    if has_feature(context, "f16c"):
        return builder.fpext(builder.bitcast(bits, ir.VectorType(ir.HalfType(), width)), floats)
    moved = builder.shl(builder.sext(bits, words), words([13] * width))
    moved = builder.and_(moved, words([0x8FFFE000 - 2**32] * width))
    return builder.fmul(builder.bitcast(moved, floats), floats([_BIAS] * width))


def to_half(context: Any, builder: Any, values: Any) -> Any:
    """The values must be within float16's range."""
    width = values.type.count
    shorts, words = ir.VectorType(ir.IntType(16), width), ir.VectorType(_WORD, width)
    if has_feature(context, "f16c"):
        return builder.bitcast(builder.fptrunc(values, ir.VectorType(ir.HalfType(), width)), shorts)
    bits = builder.bitcast(builder.fmul(values, values.type([1 / _BIAS] * width)), words)
    size = builder.lshr(builder.add(bits, words([0x1000] * width)), words([13] * width))
    sign = builder.and_(builder.lshr(bits, words([16] * width)), words([0x8000] * width))
    return builder.trunc(builder.or_(size, sign), shorts)
