"""Python functions as kernels that the compiled solver can call."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from ..kernel import KERNEL, Floats, address


class PythonKernel:
    """A Python function of the first `inputs` inputs, at an address that compiled code can call."""

    def __init__(self, function: Callable[[Floats], Floats], inputs: int) -> None:
        errors: list[BaseException] = []

        def kernel(*arguments: int) -> None:
            _, given, *_, out, _ = arguments
            try:
                if not errors:
                    point = np.frombuffer(ctypes.string_at(given, 8 * inputs))
                    result = np.ascontiguousarray(function(point), float)
                    ctypes.memmove(out, address(result), result.nbytes)
            except BaseException as error:
                errors.append(error)

        self._errors, self._callback = errors, KERNEL(kernel)
        self.entry = ctypes.cast(self._callback, ctypes.c_void_p).value or 0

    @contextmanager
    def raising(self) -> Iterator[None]:
        """Compiled code cannot pass on an error, so it waits until that code has returned."""
        self._errors.clear()
        yield
        if self._errors:
            raise self._errors[0]


def through_python(
    function: Callable[[Floats], Floats], inputs: int, use: Callable[[int], None]
) -> None:
    """Hand `use` the address of a kernel that calls a Python function, and raise what it raised."""
    kernel = PythonKernel(function, inputs)
    with kernel.raising():
        use(kernel.entry)
