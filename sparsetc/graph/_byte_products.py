"""Inner products of 8-bit codes, four visitors against a block of 32 members at a time.

A code is at most `LARGEST_CODE` in size, and a coded row's squared length fits int16. So does
every product, by Cauchy and Schwarz, and the sums may wrap on the way. x86 then needs only two
instructions for 32 or 64 multiply-adds. It multiplies unsigned by signed bytes, so visitors carry
an added `ZERO_POINT`, whose product with each member is taken off at the end.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from sparsetc._runtime.dense import address_of
from sparsetc._runtime.half import has_feature
from sparsetc._runtime.jit import intrinsic

VISITORS, BLOCK = 4, 32  # their sums fill half of the vector registers
GROUP = 4  # the columns of one member that lie side by side in a block
LARGEST_CODE, ZERO_POINT = 63, 64  # two products of bytes then never saturate
LARGEST_SQUARE = 2**15 - 1
# A float32 this large holds whole numbers only, with the number itself in its lowest bits.
ROUNDER = 1.5 * 2**23 + ZERO_POINT

_BYTE, _SHORT, _WORD = ir.IntType(8), ir.IntType(16), ir.IntType(32)
_INSTRUCTIONS = {  # feature: bytes in a register, instruction
    "avx512bw": (64, "llvm.x86.avx512.pmaddubs.w.512"),
    "avx2": (32, "llvm.x86.avx2.pmadd.ub.sw"),
}
_PORTABLE = 16, None


def _pair_products(builder: Any, unsigned: Any, signed: Any, instruction: str | None) -> Any:
    """The sums of the products of adjacent bytes, in 16 bits."""
    size = unsigned.type.count
    shorts = ir.VectorType(_SHORT, size // 2)
    if instruction:
        kind = ir.FunctionType(shorts, [unsigned.type] * 2)
        function = cgutils.get_or_insert_function(builder.module, kind, instruction)
        return builder.call(function, [unsigned, signed])
    left, right = builder.bitcast(unsigned, shorts), builder.bitcast(signed, shorts)
    eight, low_byte = shorts([8] * shorts.count), shorts([0xFF] * shorts.count)
    low = builder.mul(builder.and_(left, low_byte), builder.ashr(builder.shl(right, eight), eight))
    return builder.add(low, builder.mul(builder.lshr(left, eight), builder.ashr(right, eight)))


def _load(builder: Any, address: Any, offset: Any, kind: Any) -> Any:
    place = builder.gep(address, [offset])
    return builder.load(builder.bitcast(place, kind.as_pointer()), align=4)


@intrinsic
def block_products(_: Any, codes: Any, first: Any, blocks: Any, block: Any, out: Any) -> Any:
    """Set out[i, j] to the product of row `first + i` of `codes` with member j of a block.

    A row of `blocks` holds BLOCK words for each group of columns, and then BLOCK zero points.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        usable = (how for name, how in _INSTRUCTIONS.items() if has_feature(context, name))
        size, instruction = next(usable, _PORTABLE)
        data, words = ir.VectorType(_BYTE, size), ir.VectorType(_WORD, size // GROUP)
        shorts, index = ir.VectorType(_SHORT, size // 2), arguments[1].type

        def row_of(place: int, row: Any) -> Any:
            kind = signature.args[place]
            return address_of(context, builder, kind, arguments[place], row, index(0))

        visitors = [row_of(0, builder.add(arguments[1], index(i))) for i in range(VISITORS)]
        members = row_of(2, arguments[3])
        shape = context.make_array(blocks)(context, builder, arguments[2]).shape
        n_groups = builder.sub(
            builder.udiv(builder.extract_value(shape, 1), index(BLOCK)), index(1)
        )

        def members_at(group: Any, offset: int, kind: Any) -> Any:
            start = builder.mul(group, index(BLOCK * GROUP))
            return _load(builder, members, builder.add(start, index(offset)), kind)

        for start in range(0, BLOCK * GROUP, 2 * size):
            offsets = (start, start + size)
            sums = {
                (i, offset): cgutils.alloca_once_value(builder, shorts(None))
                for i in range(VISITORS)
                for offset in offsets
            }
            with cgutils.for_range(builder, n_groups) as loop:
                signed = {offset: members_at(loop.index, offset, data) for offset in offsets}
                for (i, offset), total in sums.items():
                    word = _load(builder, visitors[i], builder.mul(loop.index, index(GROUP)), _WORD)
                    lane = builder.insert_element(words(ir.Undefined), word, _WORD(0))
                    unsigned = builder.bitcast(
                        builder.shuffle_vector(lane, lane, words(None)), data
                    )
                    products = _pair_products(builder, unsigned, signed[offset], instruction)
                    builder.store(builder.add(builder.load(total), products), total)
            sixteen, floats = words([16] * words.count), ir.VectorType(ir.FloatType(), words.count)
            for (i, offset), total in sums.items():
                # Add a word's two halves in its upper one, where they wrap as 16 bits do.
                halves = builder.bitcast(builder.load(total), words)
                upper = builder.add(halves, builder.shl(halves, sixteen))
                upper = builder.sub(upper, members_at(n_groups, offset, words))
                place = builder.gep(row_of(4, index(i)), [index(offset)])
                product = builder.sitofp(builder.ashr(upper, sixteen), floats)
                builder.store(product, builder.bitcast(place, floats.as_pointer()), align=4)

    return types.void(codes, types.intp, blocks, types.intp, out), generate


@intrinsic
def put_codes(_: Any, codes: Any, row: Any, column: Any, rounded: Any) -> Any:
    """Store the lowest byte of each lane of a float32 vector to which `ROUNDER` was added."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        bits = builder.bitcast(arguments[3], ir.VectorType(_WORD, rounded.width))
        low = builder.trunc(bits, ir.VectorType(_BYTE, rounded.width))
        address = address_of(context, builder, codes, *arguments[:3])
        builder.store(low, builder.bitcast(address, low.type.as_pointer()), align=1)

    return types.void(codes, types.intp, types.intp, rounded), generate
