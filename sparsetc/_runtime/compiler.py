"""numba's dispatcher, without the work that doubles its time to compile our kernels.

numba optimises every function, generates its machine code and two wrappers, and then does all that
again within each caller. It also compiles a function anew for each constant that it is passed.
Here a kernel that another calls is only lowered, and the outermost one is optimised, once.
"""

from collections.abc import Callable
from typing import Any

from numba.core import codegen, compiler, types
from numba.core.registry import CPUDispatcher

from sparsetc._runtime import progress


class _Library(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """The passes over the whole module repeat these."""
        module.data_layout = self._codegen._data_layout  # noqa: SLF001


class _LoweredLibrary(_Library):
    def _optimize_final_module(self) -> None:
        """Its caller does."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Pipeline(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        state: Any = self.state
        state.flags.no_compile = is_callee = state.flags.no_cpython_wrapper
        kind = _LoweredLibrary if is_callee else _Library
        state.library = kind(state.targetctx.codegen(), function.__qualname__)
        state.library.enable_object_caching()
        with progress.compiling():
            return super().compile_extra(function)


class _Callee(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)

    def add_overload(self, result: Any) -> None:
        """It has no machine code to be known by, so its description stands in."""
        self.overloads[result.signature.args] = result._replace(entry_point=result.fndesc)
        self.targetctx.insert_user_function(result.fndesc, result.fndesc, [result.library])


class Dispatcher(CPUDispatcher):
    """What Python calls. A kernel that calls it gets the `callee` instead."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        options.update(nopython=True, no_cfunc_wrapper=True)
        self.callee = _Callee(function, {}, options | {"no_cpython_wrapper": True}, _Pipeline)
        super().__init__(function, {}, options, _Pipeline)

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self.callee)
