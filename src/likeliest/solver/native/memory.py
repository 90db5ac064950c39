"""Raw memory for compiled code. With no arrays in it, the code runs without Numba loaded."""

from collections.abc import Callable
from typing import Any, TypeVar, get_type_hints

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


class Reals(list[float]):
    """In an annotation: a pointer to floats."""


class Wholes(list[int]):
    """In an annotation: a pointer to 64-bit integers."""


_TYPES = {
    int: types.int64,
    float: types.float64,
    bool: types.boolean,
    type(None): types.void,
    Reals: types.CPointer(types.float64),
    Wholes: types.CPointer(types.int64),
}


def _numba_type(hint: Any) -> Any:
    if hint in _TYPES:
        return _TYPES[hint]
    fields = [_numba_type(field) for field in get_type_hints(hint).values()]
    return types.BaseTuple.from_types(fields, hint)


def _signature(function: Callable[..., Any]) -> Any:
    *arguments, result = map(_numba_type, get_type_hints(function).values())
    return result(*arguments)


def _compiler(**options: Any) -> Callable[[Function], Function]:
    options |= {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return lambda function: numba.njit(_signature(function), **options)(function)


#: Compile a function for the types in its annotations.
native = _compiler()
#: The same, with leave to add in any order, which a sum needs to run on vectors.
native_sum = _compiler(fastmath={"reassoc", "contract"})


def export(*functions: Callable[..., None]) -> list[str]:
    """LLVM modules in which the functions have their own names and C's calling convention."""
    compiled = [numba.cfunc(_signature(each), error_model="numpy")(each) for each in functions]
    return [
        each.inspect_llvm().replace(each.native_name, function.__name__)
        for each, function in zip(compiled, functions, strict=True)
    ]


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
