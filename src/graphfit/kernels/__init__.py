"""The Numba toolkit: compiling, short vectors, atomics and threads."""
