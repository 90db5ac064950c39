"""From LLVM modules to addresses that can be called."""

import ctypes
import logging
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

from .cache import cached, source_hash

log = logging.getLogger("likeliest")
#: One for each key, so that threads wait only for code that they need.
_locks: dict[str, Any] = {}
_loaded: dict[str, list[int]] = {}
_engines: list[Any] = []  # they own the code


def load(
    key: str, names: Sequence[str], write_modules: Callable[[], list[str]], optimise: bool = False
) -> list[int]:
    """The addresses of the named functions. `write_modules` runs only if no cache has them.

    Kernels are written as they should run. Other code needs LLVM to `optimise` it.
    """
    with _locks.setdefault(key, threading.RLock()):
        if key not in _loaded:
            code = cached(key + _toolchain(), lambda: _compile(write_modules, names, optimise))
            llvm = _llvm()
            engine = llvm.create_mcjit_compiler(empty := llvm.parse_assembly(""), target_machine())
            engine.remove_module(empty)  # compiling it would take longer than the loading
            engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            engine.finalize_object()
            _engines.append(engine)
            _loaded[key] = [engine.get_function_address(name) for name in names]
        return _loaded[key]


@cache
def _llvm() -> Any:
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding


@cache
def _processor() -> tuple[str, str]:
    """The processor to compile for. Numba's own variables choose another, for both of us."""
    llvm = _llvm()
    name = os.environ.get("NUMBA_CPU_NAME", llvm.get_host_cpu_name())
    features = "" if name == "generic" else llvm.get_host_cpu_features().flatten()
    return name, os.environ.get("NUMBA_CPU_FEATURES", features)


@cache
def _toolchain() -> str:
    import llvmlite

    ours = source_hash(Path(__file__).parent)
    return repr((llvmlite.__version__, _llvm().get_process_triple(), _processor(), ours))


def target_machine() -> Any:
    name, features = _processor()
    target = _llvm().Target.from_triple(_llvm().get_process_triple())
    return target.create_target_machine(cpu=name, features=features, opt=2, jit=True)


def _compile(write_modules: Callable[[], list[str]], names: Sequence[str], optimise: bool) -> bytes:
    log.info("Compiling this model; later runs will not need to.")
    llvm, machine, texts = _llvm(), target_machine(), write_modules()
    # Closed in order here: the garbage collector might free the context before what is in it.
    with ExitStack() as stack:
        context = stack.enter_context(llvm.create_context())
        module, *others = (stack.enter_context(llvm.parse_assembly(x, context)) for x in texts)
        for other in others:
            module.link_in(other)
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        # With all else private, the error paths that Numba writes are seen to be dead. What is
        # left needs nothing of Numba's at run time.
        for function in module.functions:
            if not function.is_declaration and function.name not in names:
                function.linkage = "internal"
        tuning = llvm.create_pipeline_tuning_options(speed_level=3)
        builder = stack.enter_context(llvm.create_pass_builder(machine, tuning))
        passes = builder.getModulePassManager() if optimise else _tidying_passes()
        stack.enter_context(passes).run(module, builder)
        return _assemble(machine, module)


def _tidying_passes() -> Any:
    passes = _llvm().create_new_module_pass_manager()
    passes.add_ipsccp_pass()
    passes.add_simplify_cfg_pass()
    passes.add_aggressive_dce_pass()
    passes.add_global_dead_code_eliminate_pass()
    return passes


def _assemble(machine: Any, module: Any) -> bytes:
    """`machine.emit_object`, which is most of compiling, on any number of threads at once.

    llvmlite takes one lock for every call. LLVM needs none where no context or machine is shared.
    """
    ffi = _llvm().ffi
    with ffi.OutputString() as error:
        if not (code := ffi.lib.LLVMPY_TargetMachineEmitToMemory._cfn(machine, module, 1, error)):
            raise RuntimeError(str(error))
    try:
        start, size = ffi.lib.LLVMPY_GetBufferStart(code), ffi.lib.LLVMPY_GetBufferSize(code)
        return ctypes.string_at(start, size)
    finally:
        ffi.lib.LLVMPY_DisposeMemoryBuffer(code)
