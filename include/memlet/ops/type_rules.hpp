#pragma once

// Which type an operation computes in, and which it returns.

#include <memlet/support/dtype.hpp>

#include <cstdint>

namespace memlet::detail::ops {

/// Literals, scalar arguments, indices and extents are weak: they take the width of the array beside them.
struct typed {
    dtype type = dtype::boolean;
    bool weak = false;
    // Only for a weak integer, whose type is int64 or uint64.
    dtype given = dtype::int32; // the widest C++ type among the numbers that it is made of
    bool is_signed = false;     // it is often negative, so a product with an unsigned number is signed

    constexpr bool operator==(const typed&) const = default;
};

constexpr typed weak_form(number_kind kind) {
    constexpr dtype widest[] = {dtype::boolean, dtype::int64, dtype::float64, dtype::complex128};
    return {widest[static_cast<int>(kind)], true};
}

/// A number of a C++ type, as a literal or a scalar argument.
constexpr typed weak_number(dtype type) {
    typed value = weak_form(kind_of(type));
    if (kind_of(type) == number_kind::integer && type > dtype::int32) value.given = type;
    if (type == dtype::uint64) value.type = type;
    return value;
}

constexpr bool is_weak_integer(typed value) { return value.weak && kind_of(value.type) == number_kind::integer; }

/// C++'s integer promotion; the half types compute in float.
constexpr dtype promoted(dtype type) {
    if (type < dtype::int32) return dtype::int32;
    return type == dtype::float16 || type == dtype::bfloat16 ? dtype::float32 : type;
}

/// The optimiser may have an operation compute in such a type, where the language would promote it.
constexpr bool is_narrow_lane(dtype type) { return type == dtype::int16 || type == dtype::uint16; }

constexpr dtype real_part(dtype type) {
    if (type == dtype::complex64) return dtype::float32;
    return type == dtype::complex128 ? dtype::float64 : type;
}

constexpr dtype complex_form(dtype type) {
    return real_part(type) == dtype::float32 ? dtype::complex64 : dtype::complex128;
}

/// Whether an operation on a signed and an unsigned weak integer gives an unsigned one.
enum class mixed_signs : std::uint8_t {
    unless_signed, // yes, unless the signed one `is_signed`
    as_left,       // as the left operand is
    always,
    never,
    difference, // never, even if both are unsigned
};

constexpr typed common_of_weak_integers(typed a, typed b, mixed_signs signs) {
    const int unsigned_ones = int{a.type == dtype::uint64} + int{b.type == dtype::uint64};
    const bool is_signed = a.is_signed || b.is_signed || signs == mixed_signs::difference;
    const bool mixes_to_unsigned = signs == mixed_signs::always ||
                                   (signs == mixed_signs::as_left && a.type == dtype::uint64) ||
                                   (signs == mixed_signs::unless_signed && !is_signed);
    if (unsigned_ones == 2 ? signs != mixed_signs::difference : unsigned_ones == 1 && mixes_to_unsigned)
        return weak_number(dtype::uint64);
    const dtype given = a.given > b.given ? a.given : b.given;
    return {dtype::int64, true, given > dtype::int64 ? dtype::int64 : given, is_signed};
}

/// An array of integers computes in a type that is wide enough for the C++ type of a weak integer beside it. Unlike in
/// C++, a signed array stays signed.
constexpr dtype widened_for(dtype array, typed weak, mixed_signs signs) {
    const dtype own = array == dtype::boolean ? dtype::int64 : promoted(array);
    if (weak.given == dtype::int32 || weak.given == own || own == dtype::uint64) return own;
    return is_unsigned(own) && weak.type == dtype::uint64 && signs != mixed_signs::difference ? dtype::uint64
                                                                                              : dtype::int64;
}

/// C++'s usual arithmetic conversions, extended to weak and complex operands.
constexpr typed common(typed a, typed b, mixed_signs signs = mixed_signs::unless_signed) {
    if (a.weak != b.weak) {
        const dtype strong = a.weak ? b.type : a.type;
        const typed weak = a.weak ? a : b;
        if (is_weak_integer(weak) && kind_of(strong) <= number_kind::integer)
            return {widened_for(strong, weak, signs), false};
        return {kind_of(weak.type) > kind_of(strong) ? weak.type : promoted(strong), false};
    }
    const dtype wider = promoted(a.type) > promoted(b.type) ? promoted(a.type) : promoted(b.type);
    if (a.weak)
        return kind_of(wider) == number_kind::integer ? common_of_weak_integers(a, b, signs)
                                                      : weak_form(kind_of(wider));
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
    declared,   // so are those of the operands, which may differ
};

/// The kinds of number for which an operation is defined.
enum class domain : std::uint8_t { integers, ordered, all };

struct signature {
    dtype computed = dtype::boolean; // Operands are converted to this, except for the condition of a selection.
    typed result;
};

/// The type of `left << count`, given their `joint` type.
constexpr typed shifted(typed left, typed joint) {
    if (kind_of(joint.type) != number_kind::integer) return joint;
    if (!left.weak) return {promoted(left.type), false};
    if (joint.weak) return common(left, left);
    return left.type == dtype::uint64 ? typed{left.type, false} : joint;
}

constexpr signature signature_of(rule typing, const typed* operands, int count,
                                 mixed_signs signs = mixed_signs::unless_signed) {
    if (typing == rule::selection) return signature_of(rule::choice, operands + 1, 2, mixed_signs::never);
    if (typing == rule::bitwise) signs = mixed_signs::always;
    typed joint = common(operands[0], operands[0], signs);
    bool uniform = true;
    for (int n = 1; n < count; ++n) {
        joint = common(n == 1 ? operands[0] : joint, operands[n], signs);
        uniform = uniform && operands[n].type == operands[0].type;
    }
    const typed truth{dtype::boolean, joint.weak};
    const dtype fractional = kind_of(joint.type) == number_kind::integer ? dtype::float64 : joint.type;
    const bool is_half = operands[0].type == dtype::float16 || operands[0].type == dtype::bfloat16;
    switch (typing) {
    case rule::choice: joint.type = uniform && !is_half ? operands[0].type : joint.type; break;
    case rule::bitwise: joint = uniform && operands[0].type == dtype::boolean ? truth : joint; break;
    case rule::shift: joint = shifted(operands[0], joint); break;
    case rule::comparison: return {joint.type, truth};
    case rule::logical: joint = truth; break;
    case rule::analytic: joint = {fractional, joint.weak}; break;
    case rule::predicate: return {fractional, truth};
    case rule::component: return {joint.type, {real_part(joint.type), joint.weak, joint.given, joint.is_signed}};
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
    mixed_signs signs = mixed_signs::unless_signed;
};

constexpr signature signature_of(const description& about, const typed* operands) {
    return signature_of(about.typing, operands, about.arity, about.signs);
}

} // namespace memlet::detail::ops
