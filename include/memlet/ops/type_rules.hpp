#pragma once

// Which type an operation computes in, and which it returns.

#include <memlet/support/dtype.hpp>

#include <cstdint>

namespace memlet::detail::ops {

/// Literals, scalar arguments, indices and extents are weak: they take the width of the array beside them.
struct typed {
    dtype type = dtype::boolean;
    bool weak = false;

    constexpr bool operator==(const typed&) const = default;
};

constexpr typed weak_form(number_kind kind) {
    constexpr dtype widest[] = {dtype::boolean, dtype::int64, dtype::float64, dtype::complex128};
    return {widest[static_cast<int>(kind)], true};
}

/// C++'s integer promotion; the half types compute in float.
constexpr dtype promoted(dtype type) {
    if (type < dtype::int32) return dtype::int32;
    return type == dtype::float16 || type == dtype::bfloat16 ? dtype::float32 : type;
}

constexpr dtype real_part(dtype type) {
    if (type == dtype::complex64) return dtype::float32;
    return type == dtype::complex128 ? dtype::float64 : type;
}

constexpr dtype complex_form(dtype type) {
    return real_part(type) == dtype::float32 ? dtype::complex64 : dtype::complex128;
}

/// C++'s usual arithmetic conversions, extended to weak and complex operands.
constexpr typed common(typed a, typed b) {
    if (a.weak != b.weak) {
        const dtype strong = a.weak ? b.type : a.type;
        const dtype weak = a.weak ? a.type : b.type;
        return {kind_of(weak) > kind_of(strong) ? weak : promoted(strong), false};
    }
    const dtype wider = promoted(a.type) > promoted(b.type) ? promoted(a.type) : promoted(b.type);
    if (a.weak) return weak_form(kind_of(wider));
    const bool needs_double = a.type == dtype::float64 || b.type == dtype::float64;
    return {wider == dtype::complex64 && needs_double ? dtype::complex128 : wider, false};
}

/// The type in which sums and products of `value` accumulate.
constexpr dtype accumulated(dtype value) {
    if (kind_of(value) > number_kind::integer) return promoted(value);
    return is_unsigned(value) ? dtype::uint64 : dtype::int64;
}

enum class rule : std::uint8_t {
    arithmetic, // the common type
    choice,     // likewise, but operands of one type keep it, as in std::min
    bitwise,    // the common type, but bool stays bool
    shift,      // the promoted type of the left operand
    comparison, // compares in the common type, returns bool
    logical,    // bool throughout
    analytic,   // the common type, with integers as double
    predicate,  // likewise, returns bool
    component,  // the real type of the common type
    complexify, // analytic, returns the complex form
    selection,  // a condition, then a choice
    conversion, // the result type is given
};

/// The kinds of number for which an operation is defined.
enum class domain : std::uint8_t { integers, ordered, all };

struct signature {
    dtype computed = dtype::boolean; // Operands are converted to this, except for the condition of a selection.
    typed result;
};

constexpr signature signature_of(rule typing, const typed* operands, int count) {
    if (typing == rule::selection) return signature_of(rule::choice, operands + 1, 2);
    typed joint = common(operands[0], operands[0]);
    bool uniform = true;
    for (int n = 1; n < count; ++n) {
        joint = common(n == 1 ? operands[0] : joint, operands[n]);
        uniform = uniform && operands[n].type == operands[0].type;
    }
    const typed truth{dtype::boolean, joint.weak};
    const dtype fractional = kind_of(joint.type) == number_kind::integer ? dtype::float64 : joint.type;
    const bool is_half = operands[0].type == dtype::float16 || operands[0].type == dtype::bfloat16;
    switch (typing) {
    case rule::choice: joint.type = uniform && !is_half ? operands[0].type : joint.type; break;
    case rule::bitwise: joint = uniform && operands[0].type == dtype::boolean ? truth : joint; break;
    case rule::shift:
        if (!operands[0].weak && kind_of(joint.type) == number_kind::integer) joint.type = promoted(operands[0].type);
        break;
    case rule::comparison: return {joint.type, truth};
    case rule::logical: joint = truth; break;
    case rule::analytic: joint.type = fractional; break;
    case rule::predicate: return {fractional, truth};
    case rule::component: return {joint.type, {real_part(joint.type), joint.weak}};
    case rule::complexify: return {fractional, {complex_form(fractional), joint.weak}};
    default: break;
    }
    return {joint.type, joint};
}

constexpr bool covers(domain defined, dtype computed) {
    if (defined == domain::integers) return kind_of(computed) <= number_kind::integer;
    return defined == domain::all || kind_of(computed) != number_kind::complex;
}

/// What the front end and the passes know of an operation. `cost` is in additions.
struct description {
    const char* name;
    int arity;
    rule typing;
    domain defined;
    int cost;
};

} // namespace memlet::detail::ops
