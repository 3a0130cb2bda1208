// A product and a map, large enough to need OpenBLAS and the threads at run time too.

#include <memlet/memlet.hpp>
#if defined(WITH_PAPI)
#include <memlet/papi.hpp>
#endif

#include <Eigen/Core>

#include <algorithm>

namespace ml = memlet;
using namespace ml::indices;

constexpr auto dense =
    ml::kernel([](auto y, auto x, auto w, auto bias) { y(i, j) = ml::sum(k, x(i, k) * w(k, j)) + bias(j); });

int main() {
    constexpr int size = 300;
    Eigen::MatrixXf x(size, size), y(size, size);
    for (int r = 0; r < size; ++r)
        for (int c = 0; c < size; ++c) x(r, c) = static_cast<float>((r + 3 * c) % 7);
    const auto bias = x.col(0);
#if defined(WITH_PAPI)
    // A machine without counters gives PAPI's reason instead.
    const auto profile = dense.profile(ml::papi{{"PAPI_TOT_INS"}}, y, x, x, bias);
    if (std::ranges::all_of(profile.nodes, [](const auto& node) { return node.counters.empty(); })) return 1;
#else
    dense(y, x, x, bias);
#endif

    for (int r = 0; r < size; r += 13)
        for (int c = 0; c < size; ++c) {
            float sum = bias(c);
            for (int term = 0; term < size; ++term) sum += x(r, term) * x(term, c);
            if (y(r, c) != sum) return 1;
        }
    return 0;
}
