"""Raw memory for compiled code. With no arrays in it, the code runs without Numba loaded."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


class Reals(list[float]):
    """In an annotation: a pointer to floats."""


class Wholes(list[int]):
    """In an annotation: a pointer to 64-bit integers."""


def _pointer_from(element: Any) -> Any:
    def cast(_: Any, address: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.inttoptr(args[0], context.get_value_type(signature.return_type))

        return types.CPointer(element)(types.int64), emit

    return intrinsic(cast)


reals_at, wholes_at = _pointer_from(types.float64), _pointer_from(types.int64)


def _address_of(_: Any, pointer: Any) -> Any:
    return types.int64(pointer), lambda _, code, __, args: code.ptrtoint(args[0], ir.IntType(64))


def _skip(_: Any, pointer: Any, count: Any) -> Any:
    return pointer(pointer, types.int64), lambda _, code, __, args: code.gep(args[0], args[1:])


def _call(
    _: Any, kernel: Any, context: Any, inputs: Any, columns: Any, first: Any, last: Any, out: Any,
    memo: Any,
) -> Any:  # fmt: skip
    def emit(_: Any, builder: Any, __: Any, args: Any) -> None:
        signature = ir.FunctionType(ir.VoidType(), [arg.type for arg in args[1:]])
        builder.call(builder.inttoptr(args[0], signature.as_pointer()), args[1:])

    whole = types.int64
    return types.void(whole, whole, inputs, whole, whole, whole, out, whole), emit


address_of = intrinsic(_address_of)
#: The pointer `count` elements on.
skip = intrinsic(_skip)
#: Call the kernel at an address.
call = intrinsic(_call)
allocate = types.ExternalFunction("calloc", types.int64(types.int64, types.int64))
reserve = types.ExternalFunction("malloc", types.int64(types.int64))
release = types.ExternalFunction("free", types.void(types.int64))
