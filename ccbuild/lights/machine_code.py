"""Compile the CPU kernel once for a machine, and afterwards load it without numba.

numba's own cache still needs numba, whose import and set-up take longer than a small job.
"""

import ctypes
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numpy as np

from ccbuild.jobs.cache import cached
from ccbuild.jobs.files import checksum
from ccbuild.lights.formulas import Formula

LANES = 16  # runs are padded to a multiple of this, so that the costly loops have no scalar tail
RUN = 512  # pixels in the buffer, which stays in the first-level cache
POINTERS, NUMBERS = 6, 12  # the kernel's arguments; see `kernel.build_kernel`
ENTRY = "relight_rows"
RUNTIME = ("numba_", "NRT_", "Py", "_Py")
SOURCES = ("formulas.py", "kernel.py", "machine_code.py")

_PROTOTYPE = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * POINTERS, *[ctypes.c_ssize_t] * NUMBERS)
_loading = threading.Lock()  # so that threads compile once between them
_engines: list[llvm.ExecutionEngine] = []  # each owns the memory of its code


def working_type(pixel: np.dtype) -> type[np.floating]:
    return np.float64 if pixel == np.float64 else np.float32


@cache
def load_kernel(
    to_standard: Formula, from_standard: Formula, pixel: np.dtype, weight: np.dtype, planar: bool
) -> Callable[..., None]:
    """Return `kernel.build_kernel`'s function. It releases Python's lock."""

    def built() -> Any:
        from ccbuild.lights.kernel import build_kernel

        return build_kernel(to_standard, from_standard, pixel, weight, planar)

    variant = to_standard.__name__, from_standard.__name__, pixel.str, weight.str, planar
    sources = [checksum(Path(__file__).with_name(name)) for name in SOURCES]
    with _loading:
        key = variant, sources, _processor(), llvmlite.__version__
        if not (code := cached("kernel", key, lambda: _object_file(built()))):
            return _PROTOTYPE(built().address)
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _this_machine())
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        _engines.append(engine)
        return _PROTOTYPE(engine.get_function_address(ENTRY))


def _object_file(kernel: Any) -> bytes:
    """Return nothing if this version of numba has left calls to its own runtime in the code."""
    module = llvm.parse_assembly(kernel.inspect_llvm())
    if any(each.is_declaration and each.name.startswith(RUNTIME) for each in module.functions):
        return b""
    module.get_function(kernel.native_name).name = ENTRY
    return _this_machine().emit_object(module)


def _processor() -> tuple[str, str, str]:
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _this_machine() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, name, features = _processor()
    target = llvm.Target.from_triple(triple)
    relocation = "static" if target.name.startswith("x86") else "default"  # as LLVM's JIT needs
    return target.create_target_machine(name, features, opt=3, reloc=relocation, jit=True)
