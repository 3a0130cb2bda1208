// Puts a hash of some kernels' graphs into the name of a function, where it can be read from any compiler's assembly.

#include <memlet/support/config.hpp>

// Under nvcc all lines are 0, which lets checks share a site. The others must do the same to be compared with it.
#undef MEMLET_CALLER_LINE
#define MEMLET_CALLER_LINE 0

#include <memlet/memlet.hpp>

#include <array>
#include <cstdint>
#include <functional>
#include <type_traits>

namespace ml = memlet;
using namespace ml::indices;

// Each has operands that first meet an index or an array in whichever order the compiler evaluates them.

constexpr auto layer = ml::kernel([](auto y, auto x, auto w) {
    auto score = ml::sum(k, x(i, k) * w(k, j)) - ml::mean(p, w(p, j)) * ml::max_of(q, x(i, q));
    auto e = ml::exp(score - ml::max_of(j, score));
    y(i, j) = e / ml::sum(j, e);
});

constexpr auto stencil = ml::kernel([](auto y, auto x, auto w) {
    auto across = ml::map(m, n, x(m, n - 1) + w(m, n + 1)) * ml::map(l, k, w(l + 1, k) - x(l - 1, k));
    y = ml::transpose(ml::transpose(y) * 2) + across;
    return ml::argmax(ml::axis<0>, x) + ml::argmin(ml::axis<0>, w);
});

constexpr auto solver = ml::kernel([](auto y, auto x, auto w) {
    const auto before = ml::sum(x * y) + ml::sum(w * y) * ml::table(std::array{1, 2})(0);
    auto s = ml::stream(y(0, ml::whole));
    ml::loop(ml::argmax(k, x(k, 0)), ml::argmin(k, w(k, 0)), [&](auto r) {
        y(r, j) += ml::periodic(x)(r, j + 1) * w(ml::cast<int>(x(r, j)), ml::table(std::array{1, 0})(j % 2)) + before;
        ml::when(y(r, j) > 0, [&] { s.push(ml::scan(j, std::plus<>{}, x(r, j))); });
    });
});

// Paired and then tiled in time, its maps have long forms, which must not exhaust any of the compilers.
constexpr auto heat = ml::kernel([](auto a, auto steps) {
    ml::loop(0, steps, [&](auto) {
        a(i, j, k) = a(i - 1, j - 1, k - 1) + a(i + 1, j + 1, k + 1);
        a(0, j, k) = a(1, j, k);
    });
});
static_assert(ml::detail::compiled_kernel<std::remove_const_t<decltype(heat)>, ml::tensor<float, 3>, int>::is_valid);

template <const auto& Kernel> constexpr std::uint64_t hash_of() {
    using matrix = ml::array_view<float, 2>;
    using compiled = ml::detail::compiled_kernel<std::remove_cvref_t<decltype(Kernel)>, matrix, matrix, matrix>;
    const auto& graph = compiled::graph::value;
    std::uint64_t hash = 0;
    const auto add = [&hash](auto value) { hash = ml::detail::hash_step(hash, static_cast<std::int64_t>(value)); };
    for (const auto& entry : graph.terms) add(entry.hash());
    for (const auto& entry : graph.atoms) add(entry.hash());
    for (const auto& entry : graph.memlets) add(entry.hash());
    for (const auto& entry : graph.instructions) add(entry.hash());
    for (const auto& entry : graph.nodes) add(entry.write);
    for (const auto& entry : graph.checks) add(entry.value.terms);
    return hash;
}

#if defined(__CUDACC__)
#define ENTRY_POINT __global__
#else
#define ENTRY_POINT
#endif

template <std::uint64_t Layer, std::uint64_t Stencil, std::uint64_t Solver> ENTRY_POINT void graph_hashes() {}
template ENTRY_POINT void graph_hashes<hash_of<layer>(), hash_of<stencil>(), hash_of<solver>()>();
