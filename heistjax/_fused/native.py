"""Compiling LLVM's text for this processor, keeping the result, and loading it."""

import functools
import hashlib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

ENTRY = "kernel"  # the name of a module's one function


@functools.cache
def _llvm() -> Any:
    import llvmlite.binding as llvm  # which takes a while to load

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm


@functools.cache
def _processor() -> tuple[str, str]:
    try:
        features = _llvm().get_host_cpu_features().flatten()
    except RuntimeError:  # where LLVM knows the processor by its name alone
        features = ""
    return _llvm().get_host_cpu_name(), features


def vector_width() -> int:
    """Returns the 32-bit numbers that one instruction should work on, on this processor."""
    return 16 if "+avx512f" in _processor()[1] else 8


def key(text: str, level: int) -> str:
    """Returns a digest of all that decides the machine code for `text`."""
    tools = _llvm().llvm_version_info, _llvm().get_process_triple(), _processor(), level
    return hashlib.sha256(f"{tools}{text}".encode()).hexdigest()


def _machine(level: int) -> Any:
    cpu, features = _processor()
    target = _llvm().Target.from_triple(_llvm().get_process_triple())
    return target.create_target_machine(cpu, features, level, "pic", "small", jit=True)


@contextmanager
def optimised(text: str, machine: Any, level: int) -> Iterator[Any]:
    """Yields the module for `text`, and then frees it.

    The garbage collector might free its context first, which would crash the process.
    """
    llvm = _llvm()
    with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        if level:
            options = llvm.create_pipeline_tuning_options(speed_level=level)
            options.loop_unrolling = False
            with (
                llvm.create_pass_builder(machine, options) as builder,
                builder.getModulePassManager() as passes,
            ):
                passes.run(module, builder)
        yield module


def machine_code(text: str, level: int) -> bytes:
    with _machine(level) as machine, optimised(text, machine, level) as module:
        return machine.emit_object(module)


def ptx(text: str) -> str:
    """Returns a module as PTX, which any NVIDIA card from 2018 on can assemble."""
    llvm = _llvm()
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple("nvptx64-nvidia-cuda").create_target_machine("sm_75", opt=1)
    with machine, optimised(text, machine, 1) as module:
        return machine.emit_assembly(module)


@functools.cache
def _linker() -> Any:
    """JITLink keeps code beside its constants, as the small code model needs. MCJIT may not."""
    return _llvm().create_lljit_compiler(_machine(0), use_jit_link=True)


class Loaded:
    """Machine code in memory, whose function is at `address` for as long as this lives."""

    def __init__(self, code: bytes) -> None:
        library = _llvm().JITLibraryBuilder().add_object_img(code).add_current_process()
        self._library = library.export_symbol(ENTRY).link(_linker(), uuid.uuid4().hex)
        self.address: int = self._library[ENTRY]
