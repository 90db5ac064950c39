"""One operation of a formula as LLVM instructions, on a number or on a vector of rows."""

import math
import struct
from collections.abc import Sequence

from llvmlite import ir

from ..expression import elementary, tree

#: Rows a step. LLVM splits the vector on narrower machines, so sums keep their order everywhere.
LANES = 8
REAL, WHOLE, TRUTH = ir.DoubleType(), ir.IntType(64), ir.IntType(1)
INDEX = ir.IntType(32)

_ARITHMETIC = {tree.ADD: "fadd", tree.SUBTRACT: "fsub", tree.MULTIPLY: "fmul", tree.DIVIDE: "fdiv"}
_COMPARISONS = {tree.LESS: "<", tree.AT_MOST: "<=", tree.EQUAL: "=="}
_INTRINSICS = {tree.ABS: "fabs", tree.sqrt: "sqrt", tree.floor: "floor", tree.fma: "fma"}


def _bits(value: float) -> int:
    return struct.unpack("<q", struct.pack("<d", value))[0]


def is_vector(value: ir.Value) -> bool:
    return isinstance(value.type, ir.VectorType)


def vector_of(element: ir.Type) -> ir.Type:
    return ir.VectorType(element, LANES)


def _like(value: ir.Value, element: ir.Type) -> ir.Type:
    return vector_of(element) if is_vector(value) else element


class Builder(ir.IRBuilder):
    """Takes numbers, vectors and truth values in any mix, and converts as needed."""

    def spread(self, value: ir.Value) -> ir.Value:
        """The value in every lane."""
        if is_vector(value):
            return value
        kind = vector_of(value.type)
        if isinstance(value, ir.Constant):
            return kind([value] * LANES)
        first = self.insert_element(kind(ir.Undefined), value, INDEX(0))
        return self.shuffle_vector(first, kind(ir.Undefined), vector_of(INDEX)(None))

    def real(self, value: ir.Value) -> ir.Value:
        kind = _like(value, REAL)
        return value if value.type == kind else self.uitofp(value, kind)

    def truth(self, value: ir.Value) -> ir.Value:
        if value.type == _like(value, TRUTH):
            return value
        return self.fcmp_unordered("!=", value, value.type(None))

    def alike(self, *values: ir.Value) -> Sequence[ir.Value]:
        return [self.spread(each) for each in values] if any(map(is_vector, values)) else values

    def any(self, truth: ir.Value) -> ir.Value:
        if not is_vector(truth):
            return truth
        packed = ir.IntType(LANES)
        return self.icmp_unsigned("!=", self.bitcast(truth, packed), packed(0))

    def intrinsic(self, name: str, result: ir.Type, *args: ir.Value) -> ir.Value:
        name = f"llvm.{name}"
        signature = ir.FunctionType(result, [arg.type for arg in args])
        function = self.module.globals.get(name) or ir.Function(self.module, signature, name)
        return self.call(function, args)

    def apply(self, op: tree.Op, *args: ir.Value) -> ir.Value:
        if op is tree.WHERE:
            return self.select(*self.alike(self.truth(args[0]), *map(self.real, args[1:])))
        if op is tree.NOT:
            return self.xor(*self.alike(self.truth(args[0]), TRUTH(1)))
        if op is tree.AND or op is tree.OR:
            return (self.and_ if op is tree.AND else self.or_)(*self.alike(*map(self.truth, args)))
        reals = self.alike(*map(self.real, args))
        if op in _ARITHMETIC:
            # Fusing a product into a sum is the only liberty: NaN and infinity keep their meaning.
            return getattr(self, _ARITHMETIC[op])(*reals, flags=["contract"])
        if op is tree.NEGATE:
            return self.fneg(*reals)
        if op in _COMPARISONS:
            return self.fcmp_ordered(_COMPARISONS[op], *reals)
        if op in _INTRINSICS:
            suffix = f"v{LANES}f64" if is_vector(reals[0]) else "f64"
            return self.intrinsic(f"{_INTRINSICS[op]}.{suffix}", reals[0].type, *reals)
        return self._on_bits(op, *reals)

    def _on_bits(self, op: tree.Op, x: ir.Value) -> ir.Value:
        def whole(value: int) -> ir.Value:
            return self.alike(WHOLE(value), x)[0]

        # Next to 2**52, the low bits of a float are a whole number.
        biased = self.alike(REAL(2.0**52 + 1023), x)[0]
        if op is elementary.POWER_OF_TWO:
            bits = self.bitcast(self.fadd(x, biased), _like(x, WHOLE))
            return self.bitcast(self.shl(bits, whole(52)), x.type)
        root_half = _bits(math.sqrt(0.5))
        bits = self.add(self.bitcast(x, _like(x, WHOLE)), whole(_bits(1.0) - root_half))
        if op is elementary.MANTISSA:
            fraction = self.and_(bits, whole(2**52 - 1))
            return self.bitcast(self.add(fraction, whole(root_half)), x.type)
        assert op is elementary.EXPONENT, op.name
        exponent = self.or_(self.lshr(bits, whole(52)), whole(_bits(2.0**52)))
        return self.fsub(self.bitcast(exponent, x.type), biased)
