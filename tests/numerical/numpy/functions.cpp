// Offers the numerical library to compare.py, for arrays of three axes with any strides. ELEMENT is their type.

#include <memlet/fft.hpp>
#include <memlet/linalg.hpp>
#include <memlet/sort.hpp>

#include <array>
#include <complex>
#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <tuple>

namespace ml = memlet;

namespace {

using element = ELEMENT;
template <class T> using view = ml::array_view<const T, 3, ml::layout::strided>;

struct given_array {
    const element* data;
    std::array<std::int64_t, 3> extents, strides;
};

/// Is told of each result: its NumPy type, its extents and its elements.
using receiver = void (*)(const char* type, int rank, const std::int64_t* extents, const void* data);

template <class T, std::size_t Rank> void hand_over(receiver receive, const ml::tensor<T, Rank>& result) {
    std::array<std::int64_t, Rank> extents{};
    for (std::size_t axis = 0; axis < Rank; ++axis) extents[axis] = result.extent(axis);
    receive(std::string(ml::detail::name_of(ml::detail::dtype_of<T>)).c_str(), Rank, extents.data(), result.data());
}

template <class... Results> void hand_over(receiver receive, const std::tuple<Results...>& results) {
    std::apply([&](const auto&... result) { (hand_over(receive, result), ...); }, results);
}

template <class T> void run(std::string_view name, view<T> a, view<T> b, double option, receiver receive) {
    const auto offer = [&](std::string_view own, const auto& function) {
        if (own == name) hand_over(receive, function());
    };
    const auto count = static_cast<std::int64_t>(option);
    constexpr bool is_complex = ml::detail::complex_number<T>;
    if constexpr (is_complex || std::is_floating_point_v<T>) {
        offer("solve", [&] { return ml::solve(a, b); });
        offer("solve_triangular",
              [&] { return ml::solve_triangular(a, b, {.lower = count % 2 == 1, .unit_diagonal = count >= 2}); });
        offer("cholesky", [&] { return ml::cholesky(a); });
        offer("inv", [&] { return ml::inv(a); });
        offer("det", [&] { return ml::det(a); });
        offer("slogdet", [&] { return ml::slogdet(a); });
        offer("lu", [&] { return ml::lu(a); });
        offer("qr", [&] { return ml::qr(a); });
        offer("eigh", [&] { return ml::eigh(a); });
        offer("eigvalsh", [&] { return ml::eigvalsh(a); });
        offer("svd", [&] { return ml::svd(a, {.full_matrices = count != 0}); });
        offer("svdvals", [&] { return ml::svdvals(a); });
        offer("lstsq", [&] { return ml::lstsq(a, b, {.rcond = option}); });
        offer("fft", [&] { return ml::fft(a); });
        offer("fft02", [&] { return ml::fft(ml::axis<0, 2>, a); });
        offer("ifft1", [&] { return ml::ifft(ml::axis<1>, a, count); });
        offer("irfft", [&] { return ml::irfft(a, count); });
        offer("irfft21", [&] { return ml::irfft(ml::axis<2, 1>, a, count); });
    }
    if constexpr (!is_complex) {
        offer("rfft", [&] { return ml::rfft(a); });
        offer("rfft21", [&] { return ml::rfft(ml::axis<2, 1>, a); });
        offer("sort", [&] { return ml::sort(a); });
        offer("argsort", [&] { return ml::argsort(a); });
        offer("sort1", [&] { return ml::sort(ml::axis<1>, a); });
        offer("top_k", [&] { return ml::top_k(a, count); });
        offer("searchsorted", [&] { return ml::searchsorted(a, b, {.right = count != 0}); });
    }
}

} // namespace

/// Returns the text of the error, if there is one.
extern "C" __attribute__((visibility("default"))) const char*
call(const char* name, const given_array* a, const given_array* b, double option, receiver receive) {
    static std::string error;
    try {
        run<element>(name, view<element>(a->data, a->extents, a->strides),
                     view<element>(b->data, b->extents, b->strides), option, receive);
        return nullptr;
    } catch (const std::exception& failure) {
        return (error = failure.what()).c_str();
    }
}
