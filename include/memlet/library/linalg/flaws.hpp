#pragma once

// What can be wrong with a matrix, and how the host's routines and a device's checks word it.

#include <memlet/support/config.hpp>
#include <memlet/support/sentence.hpp>

#include <cstdint>

namespace memlet::detail::library {

enum class matrix_flaw : std::uint8_t { none, not_finite, singular, indefinite, unconverged };

/// Those that have an expansion. A check holds one as a number.
enum class checked_function : std::uint8_t { solve, solve_triangular, cholesky, inv, det, slogdet };

/// `matrix` is negative where there is no batch.
MEMLET_COLD inline sentence flaw_text(const char* function, std::int64_t matrix, matrix_flaw flaw) {
    sentence text;
    if (matrix < 0)
        text << "the matrix of " << function;
    else
        text << "matrix " << matrix << " of the batch of " << function;
    return text << (flaw == matrix_flaw::not_finite   ? " holds an infinity or NaN"
                    : flaw == matrix_flaw::singular   ? " is singular"
                    : flaw == matrix_flaw::indefinite ? " is not positive definite"
                                                      : " did not let its iteration converge");
}

MEMLET_COLD inline sentence flaw_text(std::int64_t function, std::int64_t matrix, std::int64_t flaw) {
    constexpr const char* names[] = {"ml::solve", "ml::solve_triangular", "ml::cholesky", "ml::inv",
                                     "ml::det",   "ml::slogdet"};
    return flaw_text(names[static_cast<std::uint64_t>(function) % (sizeof(names) / sizeof(*names))], matrix,
                     static_cast<matrix_flaw>(flaw));
}

} // namespace memlet::detail::library
