"""How hot loops are compiled.

numba optimises each function, and makes machine code of it, together with all that it calls. A kernel ten
calls deep would be compiled ten times. Here a kernel stays as LLVM's source until an entry point links it.
"""

import gc
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

from numba import njit, types
from numba.core import compiler
from numba.core.ccallback import CFunc
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.sigutils import normalize_signature
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from sncat.fitting.code_cache import cache_for
from sncat.progress import notice

Function = TypeVar("Function", bound=Callable[..., object])

# Kernels allocate nothing, so reference counts are off: threads would queue to update those of shared tables.
# No fastmath: with it, the last digits depend on which process compiled what first.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
_FOR_PYTHON: dict[str, Any] = {**_OPTIONS, "nogil": True, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that only compiled code calls. It takes its arguments by position."""
    return _linked(function, is_inlined=False)


def inlined(function: Function) -> Function:
    """Compile a small kernel into each of its callers."""
    return _linked(function, is_inlined=True)


def entry_point(function: Function) -> Function:
    """Compile a function that Python calls, and keep its machine code on disk."""
    compiled: Any = njit(pipeline_class=_Announced, **_FOR_PYTHON)(function)
    compiled._cache = cache_for(function, calls_kernels=True)
    return cast(Function, compiled)


def pointer_to(function: Callable[..., None], signature: Any) -> Any:
    """Compile a function that kernels take as an argument, and keep its machine code on disk."""
    compiled: Any = CFunc(function, normalize_signature(signature), {}, _OPTIONS, _Announced)
    compiled._cache = cache_for(function, calls_kernels=True)
    compiled.compile()
    return compiled


def cached_njit(**options: Any) -> Callable[[Function], Function]:
    """Return numba's `njit(cache=True, **options)`, for a function that calls no kernel in another file."""

    def decorate(function: Function) -> Function:
        compiled: Any = njit(pipeline_class=_Announced, **options)(function)
        compiled._cache = cache_for(function, calls_kernels=False)
        return cast(Function, compiled)

    return decorate


class _Announced(compiler.Compiler):
    """The compiler of a function that the cache lacks."""

    def compile_extra(self, function: Any) -> Any:
        _say_that_it_compiles()
        was_collecting = gc.isenabled()
        gc.disable()  # which would take a tenth of the time, since the compiler keeps most of what it makes
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


@cache
def _say_that_it_compiles() -> None:
    notice("Compiling for this CPU, which only a first run has to do.")


class _KernelSource(JITCodeLibrary):
    """One kernel's LLVM source, not yet linked to what it calls."""

    def finalize(self) -> None:
        self._finalized = True

    def with_callees(self) -> list[Any]:
        """Return all that a caller must link, each after one that calls it."""
        return [self, *dict.fromkeys(self._linking_libraries)]


def _linked(function: Function, *, is_inlined: bool) -> Function:
    """Tell numba how to call the function, which stays plain Python to everyone else."""

    @cache
    def compiled(arguments: tuple[Any, ...]) -> Any:
        flags: Any = compiler.Flags()
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.error_model, flags.nrt = _OPTIONS["error_model"], _OPTIONS["_nrt"]
        flags.forceinline, context = is_inlined, cpu_target.target_context
        source = _KernelSource(context.codegen(), function.__name__)
        return compiler.compile_extra(
            context.typing_context, context, function, arguments, None, flags, {}, source
        )

    class Call(AbstractTemplate):
        key = function

        def generic(self, arguments: Any, _keywords: Any) -> Any:
            # A constant's type holds its value, for which the kernel would be compiled again.
            return compiled(tuple(map(types.unliteral, arguments))).signature

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        callee = compiled(signature.args)
        context.add_linking_libs(callee.library.with_callees())
        return context.call_internal(builder, callee.fndesc, signature, values)

    infer_global(function, types.Function(Call))
    return function
