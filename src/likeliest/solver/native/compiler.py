"""Annotated Python functions as LLVM code, which Numba writes and `kernel.machine` optimises.

Left to itself, Numba would optimise and assemble a function again with each of its callers, and
that takes longer than all the rest.
"""

from collections.abc import Callable, Collection
from typing import Any, TypeVar, get_type_hints

from llvmlite import ir
from numba import types
from numba.core.codegen import CodeLibrary
from numba.core.compiler import Flags, compile_extra
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.typing.templates import infer_global, make_concrete_template
from numba.extending import lower_builtin

from .memory import Reals, Wholes

Function = TypeVar("Function", bound=Callable[..., Any])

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


def native(function: Function, liberties: Collection[str] = ()) -> Function:
    """Let compiled code call a function, with the types in its annotations."""
    signature = _signature(function)
    template = make_concrete_template(function.__name__, function, [signature])
    infer_global(function, types.Function(template))

    @lower_builtin(function, *signature.args)
    def call(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        written = context.active_code_library.write(function, liberties)
        return context.call_internal(builder, written, signature, arguments)

    return function


def native_sum(function: Function) -> Function:
    """The same, with leave to add in any order, which a sum needs to run on vectors."""
    return native(function, ("reassoc", "contract"))


def export(*functions: Callable[..., None]) -> list[str]:
    """LLVM modules in which the functions have their own names and C's calling convention."""
    with global_compiler_lock:
        library = _Library()
        names = [library.write(each, exported=True).llvm_cfunc_wrapper_name for each in functions]
    modules = list(library.modules.values())
    for name, function in zip(names, functions, strict=True):
        modules = [module.replace(name, function.__name__) for module in modules]
    return modules


class _Library(CodeLibrary):
    """Keeps the text of each function once, as it was written."""

    def __init__(self) -> None:
        super().__init__(cpu_target.target_context.codegen(), "solver")
        self.modules: dict[object, str] = {}
        self._written: dict[object, Any] = {}

    def write(
        self, function: Callable[..., Any], liberties: Collection[str] = (), exported: bool = False
    ) -> Any:
        """Numba's description of the function, by which it is called."""
        if function not in self._written:
            flags, signature = Flags(), _signature(function)
            flags.no_compile = flags.no_cpython_wrapper = True
            flags.no_cfunc_wrapper = not exported
            flags.error_model, flags.fastmath = "numpy", set(liberties)
            self._written[function] = compile_extra(
                cpu_target.typing_context, cpu_target.target_context, function,
                signature.args, signature.return_type, flags, {}, self,
            ).fndesc  # fmt: skip
        return self._written[function]

    def add_ir_module(self, module: ir.Module) -> None:
        self.modules[module] = str(module)

    def add_linking_library(self, library: CodeLibrary) -> None:
        if library not in self.modules:
            self.modules[library] = library.get_llvm_str()

    # The rest of Numba's interface serves only to run or inspect code.
    finalize = get_function = get_llvm_str = get_asm_str = None
