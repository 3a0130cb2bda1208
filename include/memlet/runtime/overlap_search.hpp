#pragma once

// Decides whether c1*x1 + c2*x2 + ... = target has a solution with 0 <= xk <= boundk. The problem is NP-hard, but
// the strides of real arrays nest, which leaves one or two values to try for each unknown.

#include <memlet/support/config.hpp>
#include <memlet/support/limits.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>

namespace memlet::detail {

enum class overlap : std::uint8_t { none, some, unknown };

__extension__ using wide_int = __int128;

/// The left side of the equation, sorted by rising coefficient. Its largest value must fit in 64 bits.
class bounded_sum {
public:
    /// The axes of two arrays, and the bytes inside their elements.
    static constexpr std::size_t capacity = (2 * max_rank) + 1;

    struct term {
        std::uint64_t coefficient;
        std::uint64_t bound;
    };

    std::span<const term> terms() const { return {terms_, size_}; }

    /// The largest value of the sum.
    std::uint64_t reach() const { return reach_; }

    MEMLET_COLD void add(std::uint64_t coefficient, std::uint64_t bound) {
        if (coefficient == 0 || bound == 0) return;
        std::size_t slot = size_++;
        for (; slot > 0 && terms_[slot - 1].coefficient > coefficient; --slot) terms_[slot] = terms_[slot - 1];
        terms_[slot] = {.coefficient = coefficient, .bound = bound};
        reach_ += coefficient * bound;
    }

    bounded_sum without(std::size_t omitted) const {
        bounded_sum rest;
        for (std::size_t k = 0; k < size_; ++k)
            if (k != omitted) rest.add(terms_[k].coefficient, terms_[k].bound);
        return rest;
    }

    /// The same values from fewer terms: a term absorbs a multiple of itself whose gaps it can fill.
    MEMLET_COLD bounded_sum merged() const {
        bounded_sum result;
        for (const term& coarse : terms())
            if (!result.absorb(coarse)) result.add(coarse.coefficient, coarse.bound);
        return result;
    }

private:
    bool absorb(const term& coarse) {
        for (term& fine : std::span(terms_, size_)) {
            const bool fills_gaps = coarse.coefficient - fine.coefficient <= fine.coefficient * fine.bound;
            if (!fills_gaps || coarse.coefficient % fine.coefficient != 0) continue;
            fine.bound += coarse.coefficient / fine.coefficient * coarse.bound;
            reach_ += coarse.coefficient * coarse.bound;
            return true;
        }
        return false;
    }

    term terms_[capacity]{};
    std::size_t size_ = 0;
    std::uint64_t reach_ = 0;
};

/// The x in [0, modulus) with value * x = 1 (mod modulus), for coprime arguments below 2^63.
inline std::uint64_t modular_inverse(std::uint64_t value, std::uint64_t modulus) {
    auto remainder = static_cast<std::int64_t>(value % modulus);
    auto next_remainder = static_cast<std::int64_t>(modulus);
    std::int64_t factor = 1;
    std::int64_t next_factor = 0;
    while (next_remainder != 0) {
        const std::int64_t quotient = remainder / next_remainder;
        remainder = std::exchange(next_remainder, remainder - (quotient * next_remainder));
        factor = std::exchange(next_factor, factor - (quotient * next_factor));
    }
    return static_cast<std::uint64_t>(factor < 0 ? factor + static_cast<std::int64_t>(modulus) : factor);
}

/// A depth-first search that fixes one unknown a level. All calls on one object share the budget.
class overlap_search {
public:
    /// Values tried before giving up: some milliseconds of work.
    static constexpr int budget = 1 << 15;

    MEMLET_COLD overlap solve(const bounded_sum& sum, std::uint64_t target) {
        const auto terms = sum.terms();
        if (target > sum.reach()) return overlap::none;
        if (target == 0) return overlap::some;
        if (terms.size() == 1) return target % terms[0].coefficient == 0 ? overlap::some : overlap::none;

        const candidates values = fewest_candidates(sum, target);
        if (values.count == 0) return overlap::none;
        const bounded_sum rest = sum.without(values.term);
        for (std::uint64_t k = 0; k < values.count; ++k) {
            if (--steps_left_ < 0) return overlap::unknown;
            const std::uint64_t value = values.first + (k * values.step);
            const overlap found = solve(rest, target - (terms[values.term].coefficient * value));
            if (found != overlap::none) return found;
        }
        return overlap::none;
    }

private:
    /// The values worth trying for one term's unknown.
    struct candidates {
        std::size_t term = 0;
        std::uint64_t first = 0;
        std::uint64_t step = 1;
        std::uint64_t count = 0;
    };

    /// Those that leave the other terms a target between 0 and their reach.
    MEMLET_COLD static candidates in_range(const bounded_sum& sum, std::size_t term, std::uint64_t target) {
        const auto [coefficient, bound] = sum.terms()[term];
        const std::uint64_t others_reach = sum.reach() - (coefficient * bound);
        const std::uint64_t first = target > others_reach ? ((target - others_reach - 1) / coefficient) + 1 : 0;
        const std::uint64_t last = std::min(bound, target / coefficient);
        return {.term = term, .first = first, .step = 1, .count = first > last ? 0 : last - first + 1};
    }

    /// Of consecutive `values`, those that leave a multiple of `divisor`, which divides every other term.
    static candidates congruent(const candidates& values, std::uint64_t coefficient, std::uint64_t divisor,
                                std::uint64_t target) {
        const std::uint64_t common = std::gcd(coefficient, divisor);
        if (target % common != 0) return {};
        const std::uint64_t step = divisor / common;
        const auto residue = static_cast<std::uint64_t>(static_cast<wide_int>(target / common % step) *
                                                        modular_inverse(coefficient / common, step) % step);
        const std::uint64_t skipped = (residue + step - (values.first % step)) % step;
        if (skipped >= values.count) return {};
        const std::uint64_t count = ((values.count - skipped - 1) / step) + 1;
        return {.term = values.term, .first = values.first + skipped, .step = step, .count = count};
    }

    MEMLET_COLD static candidates fewest_candidates(const bounded_sum& sum, std::uint64_t target) {
        const auto terms = sum.terms();
        // With nested strides the range alone settles the longest one, and no gcd is ever computed.
        candidates best = in_range(sum, terms.size() - 1, target);
        if (best.count <= 2) return best;

        std::uint64_t gcd_from[bounded_sum::capacity + 1] = {};
        for (std::size_t k = terms.size(); k-- > 0;) gcd_from[k] = std::gcd(gcd_from[k + 1], terms[k].coefficient);
        std::uint64_t gcd_before = 0;
        for (std::size_t k = 0; k < terms.size() && best.count > 1; ++k) {
            const std::uint64_t divisor = std::gcd(gcd_before, gcd_from[k + 1]);
            const candidates values = congruent(in_range(sum, k, target), terms[k].coefficient, divisor, target);
            if (values.count < best.count) best = values;
            gcd_before = std::gcd(gcd_before, terms[k].coefficient);
        }
        return best;
    }

    int steps_left_ = budget;
};

} // namespace memlet::detail
