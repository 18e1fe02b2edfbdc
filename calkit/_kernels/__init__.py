"""The numba loops.

Kernels take arrays that are already normalised, allocate nothing and raise nothing: one that reads
users' rows returns whether every value was valid. A kernel uses only helpers and constants from its
own file, because numba's cache does not notice an edit to another.
"""
