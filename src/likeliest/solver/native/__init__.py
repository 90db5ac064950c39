"""The code that Numba compiles. It is imported only when the cache lacks its machine code."""
