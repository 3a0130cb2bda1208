from numba import njit

# NumPy's error model spares each division a test for zero, which would keep its loop from being vectorised.
serial = njit(fastmath=True, cache=True, error_model="numpy")
parallel = njit(parallel=True, fastmath=True, cache=True, error_model="numpy")
