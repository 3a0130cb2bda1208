#pragma once

// Keeps the error of a sum of floats from growing with its length: every so many terms, it moves to a total in double.

#include <memlet/host/conv/problem.hpp>

#include <concepts>
#include <cstdint>
#include <cstring>

namespace memlet::detail::host::inline MEMLET_ISA::conv {

/// For one block of sums at a time. `row_at(n)` is the address of the `width` adjacent sums of row n.
template <class T> class long_sums {
public:
    long_sums(const problem& all, std::int64_t most_sums, arena& memory)
        : is_needed_(std::same_as<T, float> && all.terms() > 2 * run_length),
          totals_(memory.take<double>(is_needed_ ? most_sums : 0)) {}

    /// The sums have gained so many terms.
    template <class RowAt> void note(std::int64_t terms, const RowAt& row_at, std::int64_t rows, std::int64_t width) {
        pending_ += terms;
        if (is_needed_ && pending_ >= run_length) move_to_totals(row_at, rows, width, false);
    }

    /// The sums have all their terms.
    template <class RowAt> void finish(const RowAt& row_at, std::int64_t rows, std::int64_t width) {
        if (is_needed_) move_to_totals(row_at, rows, width, true);
    }

private:
    static constexpr std::int64_t run_length = 4096;

    template <class RowAt>
    MEMLET_NOINLINE void move_to_totals(const RowAt& row_at, std::int64_t rows, std::int64_t width, bool is_last) {
        if (!has_totals_) std::memset(totals_, 0, static_cast<std::size_t>(rows * width) * sizeof(double));
        for (std::int64_t row = 0; row < rows; ++row) {
            T* const sums = row_at(row);
            double* const totals = totals_ + (row * width);
            MEMLET_ROLLED
            for (std::int64_t n = 0; n < width; ++n) {
                totals[n] += sums[n];
                sums[n] = is_last ? static_cast<T>(totals[n]) : T{0};
            }
        }
        pending_ = 0, has_totals_ = !is_last;
    }

    bool is_needed_;
    double* totals_;
    std::int64_t pending_ = 0;
    bool has_totals_ = false;
};

} // namespace memlet::detail::host::inline MEMLET_ISA::conv
