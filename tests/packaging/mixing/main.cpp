// Runs the path that its argument names. It is built for baseline x86-64.

#include "paths.hpp"

#include <cmath>
#include <cstdio>
#include <string_view>

namespace {

namespace ml = memlet;

bool computes(mixing::path& path) {
    constexpr int size = 67;
    ml::tensor<float, 2> x(size, size);
    for (int at = 0; at < size * size; ++at) x.data()[at] = static_cast<float>(at % 5 - 2);
    ml::tensor<float, 2> twice = x;
    mixing::outcome out;
    path(out, x, ml::view(twice));

    for (int r = 0; r < size; ++r) {
        double sum = 0;
        for (int c = 0; c < size; ++c) {
            float product = 0;
            for (int term = 0; term < size; ++term) product += x(r, term) * x(term, c);
            if (out.product(r, c) != product || twice(r, c) != 2 * x(r, c)) return false;
            sum += std::exp(product / 64.0);
        }
        if (!(std::abs(out.sums(r) - sum) < 1e-5 * sum)) return false;
    }
    return out.plan.find("gemm") != std::string::npos;
}

bool refuses(mixing::path& path) {
    ml::tensor<float, 2> x(2, 3);
    mixing::outcome out;
    try {
        path(out, x, ml::view(x));
    } catch (const ml::error&) {
        return true;
    }
    return false;
}

} // namespace

int main(int count, char** arguments) {
    mixing::path& path = count > 1 && std::string_view(arguments[1]) == "other" ? mixing::other : mixing::baseline;
    if (computes(path) && refuses(path)) return 0;
    std::puts("The results are wrong.");
    return 1;
}
