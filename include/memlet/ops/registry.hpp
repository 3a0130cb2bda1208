#pragma once

// Numbers the operations, so that graphs can hold them as plain values.

#include <memlet/ops/arithmetic.hpp>
#include <memlet/ops/convert.hpp>
#include <memlet/ops/logic.hpp>
#include <memlet/ops/math.hpp>
#include <memlet/ops/random.hpp>
#include <memlet/ops/user.hpp>

#include <concepts>
#include <cstddef>
#include <limits>
#include <utility>

namespace memlet::detail::ops {

template <std::size_t Code, class Op> struct numbered {};

template <class Codes, class... Ops> struct numbering;
template <std::size_t... Code, class... Ops>
struct numbering<std::index_sequence<Code...>, Ops...> : numbered<Code, Ops>... {
    static constexpr int size = sizeof...(Ops);
    static constexpr description descriptions[sizeof...(Ops)] = {Ops::about...};
};

template <class... Ops> using numbering_of = numbering<std::index_sequence_for<Ops...>, Ops...>;

#define MEMLET_LISTED(name, ...) , name
using registry =
    numbering_of<cast, add, subtract, multiply, divide, negate, modulo, mod, floor_div, abs, min, max, relu, complex,
                 real, imag, conj, equal, not_equal, less, less_equal, greater, greater_equal, logical_and, logical_or,
                 logical_not, bit_and, bit_or, bit_xor, bit_not, shift_left, shift_right, where,
                 sigmoid MEMLET_FOR_EACH_MATH_FUNCTION(MEMLET_LISTED), philox, box_muller>;
#undef MEMLET_LISTED

template <class Op, std::size_t Code> constexpr int find_code(const numbered<Code, Op>& /*entry*/) { return Code; }
template <std::size_t Code, class Op> Op find_operation(const numbered<Code, Op>& entry);

template <class Op> inline constexpr int code = find_code<Op>(registry{});
template <int Code> using operation_with = decltype(find_operation<static_cast<std::size_t>(Code)>(registry{}));

// The codes beyond the registry's stand for users' functions. `extension` is a place in a graph's list of those.
inline constexpr int codes_of_a_function = 4 + max_function_operands;

/// For one to three operands and a result, all of one type.
constexpr int code_of_user_function(int extension, int arity) {
    return registry::size + (codes_of_a_function * extension) + arity - 1;
}
/// An instruction has room for three operands, so any other function takes a list. This operation makes one, of a first
/// operand or a shorter list, and one more operand. A list is no value, and stays in the tasklet of its call.
constexpr int code_of_operand_list(int extension) { return code_of_user_function(extension, 4); }
/// Gives one result of the function, for a list or a lone operand.
constexpr int code_of_result(int extension, int which) { return code_of_operand_list(extension) + 1 + which; }

constexpr bool is_user_function(int code) { return code >= registry::size; }
constexpr int extension_with(int code) { return (code - registry::size) / codes_of_a_function; }
/// Negative for any code that `code_of_result` has not made.
constexpr int result_with(int code) {
    return is_user_function(code) ? code - code_of_result(extension_with(code), 0) : -1;
}
constexpr bool is_operand_list(int code) {
    return is_user_function(code) && code == code_of_operand_list(extension_with(code));
}

constexpr const description& about(int code) {
    if (code < registry::size) return registry::descriptions[code];
    return user_descriptions[result_with(code) >= 0 ? 4 : (code - registry::size) % codes_of_a_function];
}

/// What a reduction by `combiner` gives for no values.
template <number T> constexpr T identity_of(int combiner) {
    using limits = std::numeric_limits<T>;
    if constexpr (std::floating_point<T>) {
        if (combiner == code<min> || combiner == code<max>)
            return combiner == code<min> ? limits::infinity() : -limits::infinity();
    } else if constexpr (std::integral<T>) {
        if (combiner == code<min> || combiner == code<max>)
            return combiner == code<min> ? limits::max() : limits::min();
    }
    return convert<T>(combiner == code<multiply> || combiner == code<logical_and>);
}

/// Applies `Op` to operands that already have the type it computes in.
MEMLET_EITHER_SIDE
template <class Op, class Result, class... Operands> MEMLET_HOST_DEVICE constexpr Result apply(Operands... operands) {
    if constexpr (std::same_as<Op, cast>)
        return convert<Result>(operands...);
    else
        return Op::apply(operands...);
}

constexpr bool commutes(int operation) {
    return operation == code<add> || operation == code<multiply> || operation == code<equal> ||
           operation == code<not_equal> || operation == code<logical_and> || operation == code<logical_or> ||
           operation == code<bit_and> || operation == code<bit_or> || operation == code<bit_xor>;
}

} // namespace memlet::detail::ops
