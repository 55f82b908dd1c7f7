"""Compilation and SIMD vector types: the only code that touches the internals of numba and LLVM."""
