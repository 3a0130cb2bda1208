// A kernel that can be traced within the compiler's limit, but not lowered.
//
// GCC is given: -fconstexpr-ops-limit=10000000

#include "mistakes.hpp"

void work() {
    constexpr auto blurs = ml::kernel([](auto a, auto b) {
        for (int n = 1; n < 40; ++n) {
            a(i, j) = b(i - n, j) + b(i + n, j) + b(i, j - n) + b(i, j + n);
            b(i, j) = a(i - n, j) + a(i + n, j) + a(i, j - n) + a(i, j + n);
        }
    });
    // error: this kernel takes the compiler too many steps
    MISTAKE(blurs(matrix, matrix));
    static_cast<void>(blurs);
}
