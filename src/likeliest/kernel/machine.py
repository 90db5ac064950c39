"""From LLVM modules to addresses that can be called."""

import logging
import os
import threading
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from .cache import cached, source_hash

log = logging.getLogger("likeliest")
_lock = threading.RLock()
_loaded: dict[str, list[int]] = {}
_engines: list[Any] = []  # they own the code


def load(key: str, names: Sequence[str], write_modules: Callable[[], list[str]]) -> list[int]:
    """The addresses of the named functions. `write_modules` runs only if no cache has them."""
    with _lock:
        if key not in _loaded:
            code = cached(key + _toolchain(), lambda: _compile(write_modules, names))
            llvm = _llvm()
            engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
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


def _compile(write_modules: Callable[[], list[str]], names: Sequence[str]) -> bytes:
    log.info("Compiling this model; later runs will not need to.")
    llvm, machine = _llvm(), target_machine()
    # In LLVM's global context. The garbage collector may free one of our own before its modules.
    module, *others = map(llvm.parse_assembly, write_modules())
    for other in others:
        module.link_in(other)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    # With all else private, the error paths that Numba writes are seen to be dead. What is
    # left needs nothing of Numba's at run time.
    for function in module.functions:
        if not function.is_declaration and function.name not in names:
            function.linkage = "internal"
    passes = llvm.create_new_module_pass_manager()
    passes.add_ipsccp_pass()
    passes.add_simplify_cfg_pass()
    passes.add_aggressive_dce_pass()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    return machine.emit_object(module)
