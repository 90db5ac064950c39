"""One operation of a formula as LLVM instructions, on a number or on a vector of rows."""

import math

from ..expression import elementary, tree
from .assembly import LANES, REAL, TRUE, TRUTH, WHOLE, Assembly, Value, bits_of, real, whole

_ARITHMETIC = {tree.ADD: "fadd", tree.SUBTRACT: "fsub", tree.MULTIPLY: "fmul", tree.DIVIDE: "fdiv"}
_COMPARISONS = {tree.LESS: "olt", tree.AT_MOST: "ole", tree.EQUAL: "oeq"}
_INTRINSICS = {tree.ABS: "fabs", tree.sqrt: "sqrt", tree.floor: "floor", tree.fma: "fma"}
_BITS_OF_ONE = whole(bits_of(1.0))


class Instructions(Assembly):
    """Takes numbers, vectors and truth values in any mix, and converts as needed."""

    def real(self, value: Value) -> Value:
        if value.kind == REAL:
            return value
        if not value.is_vector:
            return self.convert("uitofp", value, REAL)
        return self.convert("bitcast", self.binary("and", self._mask(value), _BITS_OF_ONE), REAL)

    def truth(self, value: Value) -> Value:
        return value if value.kind == TRUTH else self.compare("une", value, real(0))

    def apply(self, op: tree.Op, *args: Value) -> Value:
        if op is tree.WHERE:
            return self.select(self.truth(args[0]), *map(self.real, args[1:]))
        if op is tree.NOT:
            return self._logic("xor", self.truth(args[0]), TRUE)
        if op is tree.AND or op is tree.OR:
            return self._logic(op.name, self.truth(args[0]), self.truth(args[1]))
        x, *others = self.alike(*map(self.real, args))
        if op in _ARITHMETIC:
            # Fusing a product into a sum is the only liberty: NaN and infinity keep their meaning.
            return self.binary(f"{_ARITHMETIC[op]} contract", x, others[0])
        if op is tree.NEGATE:
            return self.emit(REAL, f"fneg {x}", x.is_vector)
        if op in _COMPARISONS:
            return self.compare(_COMPARISONS[op], x, others[0])
        if op in _INTRINSICS:
            suffix = f"v{LANES}f64" if x.is_vector else "f64"
            return self.intrinsic(f"{_INTRINSICS[op]}.{suffix}", x, x, *others)
        return self._on_bits(op, x)

    def _logic(self, operation: str, a: Value, b: Value) -> Value:
        if not (a.is_vector or b.is_vector):
            return self.binary(operation, a, b)
        mask = self.binary(operation, self._mask(a), self._mask(b))
        truth = self.compare("slt", mask, whole(0))
        self.known[TRUTH, truth] = mask
        return truth

    def _mask(self, truth: Value) -> Value:
        """All of a lane's bits, as a comparison leaves them.

        Without the fence, LLVM would pack each mask into 16-bit lanes, and unpack it for each use.
        """
        if (TRUTH, truth) not in self.known:
            bits = self.convert("bitcast", self.convert("sext", self.spread(truth), WHOLE), REAL)
            if truth.is_vector:
                bits = self.intrinsic(f"arithmetic.fence.v{LANES}f64", bits, bits)
            self.known[TRUTH, truth] = self.convert("bitcast", bits, WHOLE)
        return self.known[TRUTH, truth]

    def _on_bits(self, op: tree.Op, x: Value) -> Value:
        def cast(value: Value) -> Value:
            return self.convert("bitcast", value, WHOLE if value.kind == REAL else REAL)

        if op is elementary.POWER_OF_TWO:
            return cast(self.binary("shl", cast(x), whole(52)))
        root_half = bits_of(math.sqrt(0.5))
        bits = self.binary("add", cast(x), whole(bits_of(1.0) - root_half))
        if op is elementary.MANTISSA:
            fraction = self.binary("and", bits, whole(2**52 - 1))
            return cast(self.binary("add", fraction, whole(root_half)))
        assert op is elementary.EXPONENT, op.name
        # Next to 2**52, the low bits of a float are a whole number.
        exponent = self.binary("or", self.binary("lshr", bits, whole(52)), whole(bits_of(2.0**52)))
        return self.binary("fsub", cast(exponent), real(2.0**52 + 1023))
