// A kernel that is too long, and a schedule whose header is missing.

#include "mistakes.hpp"

void statements() {
    ml::kernel([](auto y, [[maybe_unused]] auto x) {
        // error: one kernel may have at most 500 statements
        MISTAKE(for (int n = 0; n < 1000; ++n) y += x);
    })(u, v);
}

void headers() {
    constexpr auto product = ml::kernel([](auto c, auto a) { c = ml::matmul(a, a); });
    // error: needs #include <memlet/eigen.hpp>
    MISTAKE(product.with(ml::expansion<"eigen">)(matrix, matrix));
    static_cast<void>(product);
}
