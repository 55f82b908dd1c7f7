"""Whole-program compilation: a kernel and everything that it calls are optimized and assembled once.

By default numba builds two wrappers for each function, optimizes it three times and emits its machine code, and
then repeats that inside each caller. Here a function that a kernel calls is only translated to LLVM IR.
"""

from typing import Any, override

from llvmlite import binding
from numba.core.cgutils import normalize_ir_text
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

# Level 3 takes longer and gains nothing on kernels that are vectorized by hand.
_OPTIMIZATION_LEVEL = 2
# The function that Python calls, and the reference counting that numba's pruning pass finds by name.
_EXPORTED_PREFIXES = ("_ZN7cpython", "NRT_")


class _UnoptimizedLibrary(JITCodeLibrary):
    """The LLVM IR of one function, without that of its callees."""

    @override
    def add_ir_module(self, ir_module: Any) -> None:
        self._final_module.link_in(binding.parse_assembly(normalize_ir_text(str(ir_module))))

    @override
    def finalize(self) -> None:
        self._finalized = True

    @override
    def _get_module_for_linking(self) -> Any:
        """The form that a caller with numba's own pipeline expects: self-contained, and linkable repeatedly."""
        module = self._final_module.clone()
        self._link_callees(module)
        for function in module.functions:
            if not function.is_declaration and function.linkage == binding.Linkage.external:
                function.linkage = "linkonce_odr"
        return module

    def _link_callees(self, module: Any) -> None:
        libraries: list[_UnoptimizedLibrary] = [self]
        numba_libraries = []
        for caller in libraries:  # a breadth-first search
            for library in caller._linking_libraries:
                self._reload_init.update(library._reload_init)
                if library in libraries or library in numba_libraries:
                    continue
                if isinstance(library, _UnoptimizedLibrary):
                    libraries.append(library)
                    module.link_in(library._final_module, preserve=True)
                else:
                    numba_libraries.append(library)
        # The linker drops those of numba's own functions that nothing references yet, so they come last.
        for library in numba_libraries:
            module.link_in(library._get_module_for_linking(), preserve=True)


class _KernelLibrary(_UnoptimizedLibrary):
    """A kernel that Python calls, with all of its callees."""

    @override
    def _get_module_for_linking(self) -> Any:
        """The module that the disk cache stores beside the machine code."""
        return self._shared_module or self._final_module

    @override
    def finalize(self) -> None:
        self._codegen._check_llvm_bugs()
        self._link_callees(self._final_module)
        self._final_module.verify()
        for function in self._final_module.functions:
            if not function.is_declaration and not function.name.startswith(_EXPORTED_PREFIXES):
                function.linkage = "internal"
        passes, builder = self._codegen._module_pass_manager(opt=_OPTIMIZATION_LEVEL)
        passes.run(self._final_module, builder)
        self._finalize_final_module()


class CalleeCompiler(Compiler):
    """Translates a function that kernels call."""

    @override
    def define_pipelines(self) -> Any:
        state = self.state
        state.library = _UnoptimizedLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        state.flags.no_compile = state.flags.no_cpython_wrapper = True
        return super().define_pipelines()


class KernelCompiler(Compiler):
    """Compiles a function that Python calls."""

    @override
    def define_pipelines(self) -> Any:
        state = self.state
        state.library = _KernelLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return super().define_pipelines()
