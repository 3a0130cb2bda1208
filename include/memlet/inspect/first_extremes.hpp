#pragma once

// What the interpreter keeps beside the target of a search for positions: each element's best term so far.

#include <memlet/inspect/any_number.hpp>

#include <cstddef>
#include <unordered_map>

namespace memlet::detail {

class first_extremes {
public:
    /// Whether a term is the first for its element, or beats those before it. `extreme` is the code of `min` or `max`.
    bool take(std::size_t element, int extreme, dtype given, any_number term) {
        const dtype type = ops::promoted(given);
        term = apply_operation_code(ops::code<ops::cast>, given, type, &term);
        const auto [held, is_first] = best_.try_emplace(element, term);
        const auto holds = [type](int comparison, any_number a, any_number b) {
            const any_number operands[] = {a, b};
            return apply_operation_code(comparison, type, dtype::boolean, operands).as<bool>();
        };
        const int beats = extreme == ops::code<ops::min> ? ops::code<ops::less> : ops::code<ops::greater>;
        const bool is_better =
            holds(beats, term, held->second) ||
            (holds(ops::code<ops::not_equal>, term, term) && holds(ops::code<ops::equal>, held->second, held->second));
        if (is_better) held->second = term;
        return is_first || is_better;
    }

private:
    std::unordered_map<std::size_t, any_number> best_;
};

} // namespace memlet::detail
