#include "passes/exact_call.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <ostream>

namespace memlet::testing {
namespace {

exact_number exact_value(const any_number& element, dtype type) {
    exact_number value = 0;
    visit_dtype(type, [&]<class T>(std::type_identity<T>) {
        if constexpr (std::is_arithmetic_v<T>)
            value = static_cast<exact_number>(element.as<T>());
        else
            value = ops::convert<double>(element.as<T>());
    });
    return value;
}

exact_outcome outcome_of(const graph& g, const std::vector<interpreted_array>& arguments) {
    if (g.diagnosed.kind != diagnostic_kind::none) return refused(g.diagnosed.kind);
    CHECK(violation_in_form(g) == "");
    exact_outcome outcome;
    try {
        const std::vector<interpreted_array> arrays = arrays_left_by(g, arguments);
        for (int id = 0; id < g.arrays.size(); ++id) {
            const array& entry = g.arrays[id];
            if (entry.where != storage::result && !(entry.where == storage::argument && entry.written)) continue;
            for (const any_number& element : arrays[static_cast<std::size_t>(id)].elements)
                outcome.values.push_back(exact_value(element, entry.type));
        }
    } catch (const check_failure& failure) {
        outcome.refusal = failure.site.failure;
    }
    return outcome;
}

} // namespace

bool operator==(const exact_outcome& a, const exact_outcome& b) {
    // A few roundings of a float; whole numbers must be equal.
    return a.refusal == b.refusal && std::ranges::equal(a.values, b.values, [](exact_number x, exact_number y) {
               const bool are_whole = x == std::trunc(x) && y == std::trunc(y) && std::abs(y) < 0x1p65L;
               return x == y || (std::isnan(x) && std::isnan(y)) ||
                      (!are_whole && std::isfinite(y) && std::abs(x - y) <= 5e-7L * std::abs(y));
           });
}

std::ostream& operator<<(std::ostream& out, const exact_outcome& shown) {
    if (shown.refusal != diagnostic_kind::none) return out << "refusal " << static_cast<int>(shown.refusal);
    for (std::size_t n = 0; n < std::min<std::size_t>(shown.values.size(), 20); ++n)
        out << std::setprecision(21) << shown.values[n] << ' ';
    return out;
}

exact_outcome run_exactly(const program& code, const std::vector<interpreted_array>& arguments) {
    const graph plain = lowered(code);
    exact_outcome expected = outcome_of(plain, arguments);
    if (plain.diagnosed.kind != diagnostic_kind::none) return expected;
    CHECK(outcome_of(optimised(code), arguments) == expected);
    program for_device = code;
    for_device.asked.target = device_target();
    CHECK(outcome_of(optimised(for_device), arguments) == expected);
    return expected;
}

} // namespace memlet::testing
