"""Numba's compiler, less the work that kernels have no use for.

Numba optimises every function three times and makes machine code for it. A helper is only ever
inlined, so it needs little of that, and the wrapper that unpacks arguments need not be fast.
"""

import copy
from typing import Any

import numba
from llvmlite import ir
from numba.core import codegen, compiler, types

# This leans on Numba's insides, so any other version compiles in its own way.
_TESTED = (0, 68)
_UNUSED_PASSES = {"inline_closure_likes", "nopython_rewrites", "inline_overloads"}


class _KernelLibrary(codegen.JITCodeLibrary):
    def add_ir_module(self, module: ir.Module) -> None:
        for function in module.functions if module.name == "wrapper" else ():
            function.attributes.add("noinline")
            if not function.is_declaration:
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        """Tidy lightly. The whole kernel is optimised once its helpers are linked in."""
        module.data_layout = self._codegen._data_layout
        passes, builder = self._codegen._function_pass_manager(opt=1)
        for function in module.functions:
            if not function.is_declaration:
                passes.run(function, builder)


class _HelperLibrary(_KernelLibrary):
    @property
    def codegen(self) -> Any:
        """With no machine code, there is nowhere to note a helper's Python environment."""
        engine: Any = copy.copy(self._codegen)
        engine.set_env = lambda name, environment: None
        return engine

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _LeanCompiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        state = self.state
        kind = _HelperLibrary if state.flags.no_cpython_wrapper else _KernelLibrary
        state.library = kind(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
        pipeline.passes = [step for step in pipeline.passes if step[0].name() not in _UNUSED_PASSES]
        pipeline.finalize()
        return [pipeline]


def lean_jit(function: Any, **options: Any) -> Any:
    """`numba.njit` for a function that has no array expressions and no closures."""
    if numba.version_info.short != _TESTED:
        return numba.njit(**options)(function)
    compiled = numba.njit(pipeline_class=_LeanCompiler, **options)(function)
    # Numba would compile a helper again for each constant that it is passed.
    template = compiled.get_call_template
    compiled.get_call_template = lambda given, named: template(
        [*map(types.unliteral, given)], named
    )
    return compiled
