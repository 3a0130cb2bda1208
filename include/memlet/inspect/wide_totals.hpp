#pragma once

// The interpreter's sums in `float` or a half type, which would stop counting if they were kept in their own type.

#include <memlet/inspect/any_number.hpp>

#include <complex>
#include <cstddef>
#include <unordered_map>

namespace memlet::detail {

class wide_totals {
public:
    explicit wide_totals(dtype type) : type_(type) {}

    /// Adds a term to the total of an element, which starts from what that `held`. Returns the total, rounded.
    any_number add(std::size_t element, any_number held, any_number term, dtype type_of_term, bool is_negated) {
        const auto [total, is_new] = totals_.try_emplace(element);
        if (is_new) total->second = widened(held, type_);
        total->second += is_negated ? -widened(term, type_of_term) : widened(term, type_of_term);
        const any_number sum = any_number::of(total->second);
        return apply_operation_code(ops::code<ops::cast>, dtype::complex128, type_, &sum);
    }

private:
    static std::complex<double> widened(any_number value, dtype type) {
        return apply_operation_code(ops::code<ops::cast>, type, dtype::complex128, &value).as<std::complex<double>>();
    }

    dtype type_;
    std::unordered_map<std::size_t, std::complex<double>> totals_;
};

} // namespace memlet::detail
