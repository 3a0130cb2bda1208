"""The gallery's kernels for Numba: loops, with prange where it pays, and `@` for products."""

from .irregular import azimint_hist, floyd_warshall, spmv
from .networks import mlp, softmax
from .physics import cavity_flow, nbody
from .pointwise import arc_distance, go_fast, mandelbrot1, stockham_fft
from .products import atax, bicg, covariance, doitgen, gemm, gemver, gesummv, k2mm, k3mm, mvt, syrk
from .solvers import adi, cholesky, trisolv, vadv
from .stencils import fdtd_2d, hdiff, heat_3d, jacobi_2d
