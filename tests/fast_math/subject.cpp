#include "subject.hpp"

#include <memlet/memlet.hpp>

#include <algorithm>
#include <cstddef>
#include <tuple>

namespace fast_math {
namespace {

namespace ml = memlet;
namespace ops = ml::detail::ops;
namespace simd = ml::detail::host::simd;

template <class T> constexpr int widest = std::max<int>(1, ml::detail::host::vector_bytes / sizeof(T));

template <int Lanes, class T, class Function>
std::vector<T> each(const std::vector<T>& a, const std::vector<T>& b, const Function& function) {
    std::vector<T> results(a.size());
    for (std::size_t at = 0; at < a.size(); at += Lanes)
        simd::store(&results[at], simd::convert<T>(function(simd::load<Lanes>(&a[at]), simd::load<Lanes>(&b[at]))));
    return results;
}

template <class Op, class... T> using result_of = decltype(Op::apply(T{}...));

template <int Lanes, class T>
std::vector<T> apply_on(operation wanted, const std::vector<T>& a, const std::vector<T>& b) {
    switch (wanted) {
#define UNARY(name)                                                                                                    \
    case operation::name:                                                                                              \
        return each<Lanes>(a, b, [](auto x, auto) { return simd::apply<ops::name, result_of<ops::name, T>>(x); });
#define BINARY(name)                                                                                                   \
    case operation::name:                                                                                              \
        return each<Lanes>(a, b,                                                                                       \
                           [](auto x, auto y) { return simd::apply<ops::name, result_of<ops::name, T, T>>(x, y); });
        UNARY_OPERATIONS(UNARY)
        BINARY_OPERATIONS(BINARY)
    case operation::to_int: return each<Lanes>(a, b, [](auto x, auto) { return simd::convert<int>(x); });
    default:
        return each<Lanes>(
            a, b, [y = simd::broadcast<Lanes>(b[0])](auto x, auto) { return simd::apply<ops::divide, T>(x, y); });
    }
}

} // namespace

template <class T>
std::vector<T> apply(operation wanted, bool on_vectors, const std::vector<T>& a, const std::vector<T>& b) {
    return on_vectors ? apply_on<widest<T>>(wanted, a, b) : apply_on<1>(wanted, a, b);
}

template std::vector<float> apply(operation, bool, const std::vector<float>&, const std::vector<float>&);
template std::vector<double> apply(operation, bool, const std::vector<double>&, const std::vector<double>&);

std::vector<int> quotients(const std::vector<int>& a, int divisor) {
    return each<widest<int>>(a, a, [y = simd::broadcast<widest<int>>(divisor)](auto x, auto) {
        return simd::apply<ops::divide, int>(x, y);
    });
}

void summarise(const std::vector<float>& x, summary& found) {
    constexpr auto all = ml::kernel(
        [](auto v) { return std::tuple{ml::min_of(v), ml::max_of(v), ml::sum(v), ml::argmin(v), ml::argmax(v)}; });
    std::tie(found.least, found.greatest, found.sum, found.first_least, found.first_greatest) = all(x);
}

} // namespace fast_math
