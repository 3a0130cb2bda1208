#pragma once

// Types, numbers and operations as C++, on top of the prelude.

#include <memlet/inspect/print.hpp>

#include <bit>
#include <cctype>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>

namespace memlet::detail::sdfg {

inline std::string type_text(dtype type) {
    return type == dtype::boolean ? "bool" : "dace::" + std::string(name_of(type));
}

inline std::string integer_literal(std::int64_t value) {
    return value == std::numeric_limits<std::int64_t>::min() ? "INT64_MIN" : std::to_string(value);
}

/// `bits` are those of a double.
inline std::string real_literal(std::int64_t bits) {
    const auto value = std::bit_cast<double>(bits);
    const std::string limits = bits < 0 ? "-std::numeric_limits<double>::" : "std::numeric_limits<double>::";
    if (!std::isfinite(value)) return limits + (std::isnan(value) ? "quiet_NaN()" : "infinity()");
    const std::string digits = real_text(value);
    return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

inline std::string conversion_text(const std::string& value, dtype from, dtype to) {
    if (to == dtype::boolean) return value + " != " + type_text(from) + "(0)";
    if (kind_of(from) == number_kind::complex && kind_of(to) != number_kind::complex)
        return conversion_text(value + ".real()", ops::real_part(from), to);
    const bool saturates = kind_of(from) == number_kind::real && kind_of(to) == number_kind::integer;
    return (saturates ? "ml_saturate<" + type_text(to) + ">" : type_text(to)) + "(" + value + ")";
}

/// What the prelude calls an operation that it defines for this kind of number, or else nothing.
inline std::string prelude_function(int code, number_kind kind) {
    struct definition {
        int code;
        const char *for_integers, *for_reals;
    };
    constexpr definition definitions[] = {
        {ops::code<ops::add>, "ml_add", ""},
        {ops::code<ops::subtract>, "ml_subtract", ""},
        {ops::code<ops::multiply>, "ml_multiply", ""},
        {ops::code<ops::divide>, "ml_divide", ""},
        {ops::code<ops::negate>, "ml_negate", ""},
        {ops::code<ops::modulo>, "ml_modulo", ""},
        {ops::code<ops::abs>, "ml_abs", ""},
        {ops::code<ops::shift_left>, "ml_shift_left", ""},
        {ops::code<ops::shift_right>, "ml_shift_right", ""},
        {ops::code<ops::mod>, "ml_mod", "ml_real_mod"},
        {ops::code<ops::floor_div>, "ml_floor_div", "ml_real_floor_div"},
        {ops::code<ops::min>, "ml_min", "ml_min"},
        {ops::code<ops::max>, "ml_max", "ml_max"},
        {ops::code<ops::relu>, "ml_relu", "ml_relu"},
        {ops::code<ops::sigmoid>, "", "ml_sigmoid"},
        {ops::code<ops::philox>, "ml_philox", ""},
        {ops::code<ops::box_muller>, "", "ml_box_muller"},
        // The standard library's come before the prelude turns -ffast-math off.
        {ops::code<ops::isnan>, "", "ml_isnan"},
        {ops::code<ops::isinf>, "", "ml_isinf"},
        {ops::code<ops::isfinite>, "", "ml_isfinite"},
        {ops::code<ops::signbit>, "", "ml_signbit"},
        {ops::code<ops::fmin>, "", "ml_fmin"},
        {ops::code<ops::fmax>, "", "ml_fmax"},
    };
    for (const definition& entry : definitions)
        if (entry.code == code) return kind <= number_kind::integer ? entry.for_integers : entry.for_reals;
    return "";
}

/// `computed` is the type of the last operand. For a combiner the text is Python too, as a memlet needs it.
inline std::string operation_text(int code, dtype computed, dtype result, const list<std::string>& operands) {
    const bool is_complex = kind_of(computed) == number_kind::complex;
    const std::string& a = operands[0];
    switch (code) {
    case ops::code<ops::cast>: return conversion_text(a, computed, result);
    case ops::code<ops::where>: return a + " ? " + operands[1] + " : " + operands[2];
    case ops::code<ops::logical_and>: return a + " and " + operands[1];
    case ops::code<ops::logical_or>: return a + " or " + operands[1];
    case ops::code<ops::real>: return is_complex ? a + ".real()" : a;
    case ops::code<ops::imag>: return is_complex ? a + ".imag()" : "0";
    case ops::code<ops::conj>: return is_complex ? "std::conj(" + a + ")" : a;
    default: break;
    }
    const std::string name = ops::about(code).name;
    std::string function =
        code == ops::code<ops::complex> ? type_text(result) : prelude_function(code, kind_of(computed));
    if (function.empty() && std::isalpha(name[0]) == 0)
        return operands.size() == 1 ? name + a : a + " " + name + " " + operands[1];
    if (function.empty()) function = "std::" + name;
    std::string arguments;
    for (const std::string& operand : operands) append(arguments, ", ", operand);
    return function + "(" + arguments + ")";
}

inline std::string combination_text(int combiner, dtype type, const std::string& total, const std::string& term) {
    list<std::string> operands;
    operands.push(total);
    operands.push(term);
    return operation_text(combiner, type, type, operands);
}

} // namespace memlet::detail::sdfg
