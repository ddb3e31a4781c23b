"""Everything that knows how Numba works: compilation, vector registers, random numbers."""
