"""Three operations on vector registers, which numba does not make from plain loops. They check no bounds.

With BLAS in their place, the search of a minority of 50,000 × 30 takes twice as long.
Importing this imports numba, so it is imported only when a search begins.
"""

import platform
from typing import Any

from llvmlite import binding, ir  # type: ignore[import-untyped]
from numba import config, types
from numba.extending import intrinsic


def _has_wide_registers() -> bool:
    """Whether numba compiles for AVX-512."""
    if config.CPU_NAME:
        return bool(config.CPU_NAME == "x86-64-v4")
    return platform.machine() in ("x86_64", "AMD64") and bool(binding.get_host_cpu_features().get("avx512f"))


# The sums of a block fill half the vector registers, and never leave them.
BLOCK_ROWS, BLOCK_COLUMNS = 4, 64 if _has_wide_registers() else 16
WORD = 64

_INDEX, _SINGLE = ir.IntType(64), ir.FloatType()
_FUSED = ["contract"]


def _at(code: Any, address: Any, place: Any, kind: Any) -> Any:
    """A pointer to so many float32s past an address."""
    return code.bitcast(code.gep(code.inttoptr(address, _SINGLE.as_pointer()), [place]), kind.as_pointer())


def _repeated(code: Any, value: Any, vector: Any) -> Any:
    first = code.insert_element(vector(None), value, _INDEX(0))
    return code.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))


@intrinsic  # type: ignore[untyped-decorator]
def multiply_block(_typing: Any, left: Any, right: Any, depth: Any, out: Any, out_width: Any) -> Any:
    """out = left @ right, given the addresses of BLOCK_ROWS × depth and depth × BLOCK_COLUMNS float32s."""

    def build(_context: Any, code: Any, _signature: Any, arguments: Any) -> None:
        left, right, depth, out, out_width = arguments
        vector = ir.VectorType(_SINGLE, BLOCK_COLUMNS)
        before, loop, after = code.block, code.append_basic_block(), code.append_basic_block()
        code.branch(loop)

        code.position_at_end(loop)
        step, sums = code.phi(_INDEX), [code.phi(vector) for _ in range(BLOCK_ROWS)]
        factors = code.load(_at(code, right, code.mul(step, _INDEX(BLOCK_COLUMNS)), vector), align=4)
        following, grown = code.add(step, _INDEX(1)), []
        for row, total in enumerate(sums):
            value = code.load(_at(code, left, code.add(step, code.mul(depth, _INDEX(row))), _SINGLE))
            products = code.fmul(_repeated(code, value, vector), factors, flags=_FUSED)
            grown.append(code.fadd(total, products, flags=_FUSED))
        for variable, value in zip([step, *sums], [following, *grown], strict=True):
            variable.add_incoming(variable.type(None), before)
            variable.add_incoming(value, loop)
        code.cbranch(code.icmp_signed("<", following, depth), loop, after)

        code.position_at_end(after)
        for row, total in enumerate(grown):
            code.store(total, _at(code, out, code.mul(out_width, _INDEX(row)), vector), align=4)

    return types.void(types.uint64, types.uint64, types.int64, types.uint64, types.int64), build


@intrinsic  # type: ignore[untyped-decorator]
def bits_within(_typing: Any, values: Any, limit: Any, own_limits: Any) -> Any:
    """A bit for each of the WORD float32s at an address: whether it is at most `limit`, or at most its own limit."""

    def build(_context: Any, code: Any, _signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(_SINGLE, WORD)
        values, own = (code.load(_at(code, address, _INDEX(0), vector), align=4) for address in arguments[::2])
        shared = _repeated(code, arguments[1], vector)
        within = code.or_(code.fcmp_ordered("<=", values, shared), code.fcmp_ordered("<=", values, own))
        return code.bitcast(within, _INDEX)

    return types.int64(types.uint64, types.float32, types.uint64), build


@intrinsic  # type: ignore[untyped-decorator]
def lowest_bit(_typing: Any, bits: Any) -> Any:
    def build(_context: Any, code: Any, _signature: Any, arguments: Any) -> Any:
        return code.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.int64), build
