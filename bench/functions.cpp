#include "comparison.hpp"

#include <Eigen/Core>
#include <unsupported/Eigen/SpecialFunctions>

#include <cmath>
#include <complex>
#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>

namespace bench {
namespace {

constexpr std::int64_t size = 2048; // In the cache, so that only arithmetic counts.

template <class T> struct operands {
    using array = Eigen::Array<T, Eigen::Dynamic, 1>;
    array y = array::Zero(size);
    array a = T(3) * array::Random(size);
    array positive = (T(3) * array::Random(size)).abs().template cast<T>();
};

template <class T> auto real_parts(const Eigen::Array<T, Eigen::Dynamic, 1>& values) {
    using real = typename Eigen::NumTraits<T>::Real;
    return Eigen::Map<const Eigen::Array<real, Eigen::Dynamic, 1>>(reinterpret_cast<const real*>(values.data()),
                                                                   values.size() * (std::is_same_v<T, real> ? 1 : 2));
}

/// Both sides take a result, an array of either sign, and a positive one.
template <class T, class Kernel, class Peer>
void add_row(std::vector<comparison>& rows, const std::string& work, const char* peer_name, Kernel kernel, Peer peer) {
    const auto prepare = [kernel, peer]() -> sides {
        const auto data = std::make_shared<operands<T>>();
        const auto ours = [data, kernel] { kernel(data->y, data->a, data->positive); };
        const auto theirs = [data, peer] { peer(data->y, data->a, data->positive); };
        ours();
        const auto result = data->y;
        theirs();
        require_close(real_parts(result), real_parts(data->y), 1e-5);
        return {timed(ours), timed(theirs)};
    };
    const std::string type(ml::detail::name_of(ml::detail::dtype_of<T>));
    rows.push_back({work + ", " + std::to_string(size) + " " + type, peer_name, 0, 1, prepare});
}

#define BESIDE(name, ours, peer_name, theirs)                                                                          \
    add_row<T>(rows, name, peer_name,                                                                                  \
               ml::kernel([](auto y, [[maybe_unused]] auto a, [[maybe_unused]] auto positive) { y = (ours); }),        \
               [](auto& y, [[maybe_unused]] const auto& a, [[maybe_unused]] const auto& positive) { y = (theirs); })

template <class T> void add_real_functions(std::vector<comparison>& rows) {
    BESIDE("exp", ml::exp(a), "Eigen", a.exp());
    BESIDE("log", ml::log(positive), "Eigen", positive.log());
    BESIDE("tanh", ml::tanh(a), "Eigen", a.tanh());
    BESIDE("sigmoid", ml::sigmoid(a), "Eigen", a.logistic());
    BESIDE("erf", ml::erf(a), "Eigen", a.erf());
    BESIDE("sin", ml::sin(a), "Eigen", a.sin());
    BESIDE("cos", ml::cos(a), "Eigen", a.cos());
    BESIDE("pow", ml::pow(positive, a), "Eigen", positive.pow(a));
    BESIDE("atan2", ml::atan2(positive, a), "C library loop",
           positive.binaryExpr(a, [](T up, T across) { return std::atan2(up, across); }));
}

template <class T> void add_complex_functions(std::vector<comparison>& rows) {
    BESIDE("multiply-add", a * a + positive, "Eigen", a * a + positive);
    BESIDE("divide", positive / a, "Eigen", positive / a);
    BESIDE("exp", ml::exp(a), "Eigen", a.exp());
    BESIDE("Mandelbrot step", ml::where(ml::abs(a) < 2, a * a + positive, a), "Eigen",
           (a.abs() < 2).select(a * a + positive, a));
}

#undef BESIDE

} // namespace

void add_functions(std::vector<comparison>& rows) {
    add_real_functions<float>(rows);
    add_real_functions<double>(rows);
    add_complex_functions<std::complex<float>>(rows);
    add_complex_functions<std::complex<double>>(rows);
}

} // namespace bench
