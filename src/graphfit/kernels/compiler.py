"""Numba's compiler, less the work that kernels have no use for.

Numba optimises every function three times and makes machine code for it. A helper is only ever
inlined, so it needs little of that, and the wrapper that unpacks arguments need not be fast.
"""

import copy
from typing import Any

from llvmlite import ir
from numba.core import codegen, compiler, compiler_machinery, typed_passes

from graphfit.kernels.inference import LeanTyping
from graphfit.kernels.lowering import LeanLower

# Legalising notes where each variable dies, which matters only if references are counted.
_UNUSED_PASSES = {
    "inline_closure_likes",
    "nopython_rewrites",
    "inline_overloads",
    "ir_legalization",
}


class _KernelLibrary(codegen.JITCodeLibrary):
    def add_ir_module(self, module: ir.Module) -> None:
        for function in module.functions if module.name == "wrapper" else ():
            function.attributes.add("noinline")
            if not function.is_declaration:
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        """The whole kernel is optimised once its helpers are linked in."""
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        """Once, and at level 2. Level 3 makes kernels no faster."""
        passes, builder = self._codegen._module_pass_manager(opt=2)
        passes.run(self._final_module, builder)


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


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "graphfit_lowering"
    lowering_class = LeanLower


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=True)
class _Annotation(typed_passes.AnnotateTypes):
    _name = "graphfit_annotation"

    def get_analysis_usage(self, usage: Any) -> None:
        """It can do without legalising."""


_REPLACED_PASSES = {typed_passes.NativeLowering: _Lowering, typed_passes.AnnotateTypes: _Annotation}


class LeanCompiler(compiler.CompilerBase):
    """For functions that count no references, and have no array expressions and no closures."""

    def define_pipelines(self) -> list[Any]:
        state = self.state
        kind = _HelperLibrary if state.flags.no_cpython_wrapper else _KernelLibrary
        state.library = kind(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
        state.typingctx = LeanTyping(state.typingctx)
        pipeline.passes = [
            (_REPLACED_PASSES.get(step, step), description)
            for step, description in pipeline.passes
            if step.name() not in _UNUSED_PASSES
        ]
        pipeline.finalize()
        return [pipeline]
