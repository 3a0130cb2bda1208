// The 30 kernels, at the sizes of NPBench's preset M.

#include "inputs.hpp"
#include "loops/irregular.hpp"
#include "loops/networks.hpp"
#include "loops/physics.hpp"
#include "loops/pointwise.hpp"
#include "loops/products.hpp"
#include "loops/solvers.hpp"
#include "loops/stencils.hpp"
#include "problem.hpp"

#include <memlet/npy.hpp>

#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

namespace bench::npbench {
namespace {

template <class T, std::size_t Rank> argument refer_to(memlet::tensor<T, Rank>& array) {
    return {std::as_writable_bytes(std::span(array.begin(), array.end())),
            [&array](const std::filesystem::path& file) { memlet::save_npy(file, array); },
            [&array](results& all) { append(all, array); }};
}

template <class T>
    requires std::is_arithmetic_v<T>
argument refer_to(T number) {
    memlet::tensor<T, 0> single;
    single() = number;
    return {{}, [single](const std::filesystem::path& file) { memlet::save_npy(file, single); }, nullptr};
}

template <class Arguments> std::vector<argument> list_arguments(std::any& arguments) {
    return std::apply([](auto&... each) { return std::vector<argument>{refer_to(each)...}; },
                      std::any_cast<Arguments&>(arguments));
}

template <class Loops, class Arguments, class... Sizes>
problem define(const char* name, Loops* loops, Arguments (*inputs)(Sizes...),
               const std::type_identity_t<std::tuple<Sizes...>>& sizes, written_arguments written = {},
               double tolerance = 1e-10) {
    const auto make_arguments = [inputs, sizes] { return std::any(std::apply(inputs, sizes)); };
    return {name, std::move(written), tolerance, make_arguments, list_arguments<Arguments>, erased<Arguments>(loops)};
}

} // namespace

std::vector<problem> preset_m() {
    using namespace gallery::plain;
    constexpr double single_precision = 1e-4;
    // Iterations that magnify each rounding error, which the sides make in different places.
    constexpr double chaotic = 1e-3;
    return {
        define("gemm", loops::gemm, gemm_inputs, {2500, 2750, 3000}, {.updated = {2}}),
        define("k2mm", loops::k2mm, k2mm_inputs, {2000, 2250, 2500, 2750}, {.updated = {5}}),
        define("k3mm", loops::k3mm, k3mm_inputs, {2000, 2200, 2400, 2600, 2800}),
        define("atax", loops::atax, atax_inputs, {10000, 12500}),
        define("bicg", loops::bicg, bicg_inputs, {10000, 12500}),
        define("mvt", loops::mvt, mvt_inputs, {11000}, {.updated = {0, 1}}),
        define("gemver", loops::gemver, gemver_inputs, {3000}, {.updated = {2, 7, 8}}),
        define("gesummv", loops::gesummv, gesummv_inputs, {4000}),
        define("doitgen", loops::doitgen, doitgen_inputs, {110, 125, 256}, {.updated = {3}}),
        define("syrk", loops::syrk, syrk_inputs, {150, 200}, {.updated = {2}}),
        define("covariance", loops::covariance, covariance_inputs, {1400, 1800}, {.updated = {2}}),
        define("jacobi_2d", loops::jacobi_2d, jacobi_2d_inputs, {80, 350}, {.updated = {1, 2}}),
        define("heat_3d", loops::heat_3d, heat_3d_inputs, {50, 40}, {.updated = {1, 2}}),
        define("fdtd_2d", loops::fdtd_2d, fdtd_2d_inputs, {60, 400, 450}, {.updated = {1, 2, 3}}),
        define("hdiff", loops::hdiff, hdiff_inputs, {128, 128, 160}, {.overwritten = {1}}),
        define("vadv", loops::vadv, vadv_inputs, {112, 112, 80}, {.updated = {0}}),
        define("adi", loops::adi, adi_inputs, {20, 200}, {.updated = {2}}, 1e-6),
        define("cavity_flow", loops::cavity_flow, cavity_flow_inputs, {121, 121, 50, 10, 1.0, 0.1},
               {.updated = {4, 5, 9}}),
        define("softmax", loops::softmax, softmax_inputs, {32, 8, 256}, {}, single_precision),
        define("mlp", loops::mlp, mlp_inputs, {3, 8, 30000, 10000, 10000}, {}, single_precision),
        define("nbody", loops::nbody, nbody_inputs, {50, 250, 0.02, 0.1, 1.0}, {.updated = {1, 2}}, chaotic),
        define("spmv", loops::spmv, spmv_inputs, {32768, 32768, 65536}),
        define("arc_distance", loops::arc_distance, arc_distance_inputs, {1000000}),
        define("go_fast", loops::go_fast, go_fast_inputs, {6000}),
        define("azimint_hist", loops::azimint_hist, azimint_hist_inputs, {4000000, 1000}),
        define("floyd_warshall", loops::floyd_warshall, floyd_warshall_inputs, {400}, {.updated = {0}}, 0),
        define("cholesky", loops::cholesky, cholesky_inputs, {300}, {.updated = {0}}),
        define("trisolv", loops::trisolv, trisolv_inputs, {5000}, {.overwritten = {1}}),
        define("mandelbrot1", loops::mandelbrot1, mandelbrot1_inputs, {250, 250, 150}, {}, chaotic),
        define("stockham_fft", loops::stockham_fft, stockham_fft_inputs, {2, 18}, {.overwritten = {4}}),
    };
}

} // namespace bench::npbench
