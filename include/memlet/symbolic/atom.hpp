#pragma once

// The opaque parts of a size or subscript, and their values.

#include <memlet/support/config.hpp>

#include <cstdint>
#include <type_traits>

namespace memlet::detail {

enum class atom_kind : std::uint8_t {
    extent, // of axis b of array a, known at the call
    scalar, // the integer argument a, known at the call
    product,
    floor_div,
    truncated_div,
    mod,
    min,
    max,
    differs, // 1 where a != b, else 0
    bit_and,
    bit_or,
    bit_xor,
    shift_left,
    shift_right,
    exceeds, // 1 where a > b, else 0
    span,    // a - b, but no further from 0 than 2^62, so that bounds from data cannot wrap
    log2,    // of a, rounded up, and 0 below 1. Only counts of flops hold one
    threads, // how many the call may use
    // The rest have a tag, and are never folded or reordered.
    counter,    // tag: its slot. The iterations that a loop has made; below `a`, if `b` is 1
    load,       // tag: an array of integers. Its element at the list `a`, as it is when the atom is evaluated
    subscripts, // a list: `a`, and then the list `b`
    inside,     // tag: a check site. `a`; throws unless 0 <= a < b
    datum,      // tag: an expression, with the list `a` of its free indices. Lowering replaces it by a load
};

constexpr bool is_input(atom_kind kind) { return kind <= atom_kind::scalar || kind == atom_kind::threads; }
constexpr bool is_tagged(atom_kind kind) { return kind >= atom_kind::counter; }

MEMLET_HOST_DEVICE constexpr std::int64_t wrapping_add(std::int64_t a, std::int64_t b) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
}

MEMLET_HOST_DEVICE constexpr std::int64_t wrapping_multiply(std::int64_t a, std::int64_t b) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
}

/// What an affine expression makes of an integer from an array. An unsigned one that is too large is still beyond every
/// extent.
template <class T> MEMLET_HOST_DEVICE constexpr std::int64_t loaded_value(T element) {
    if constexpr (std::is_unsigned_v<T> && sizeof(T) == 8)
        if (element > INT64_MAX) return INT64_MAX;
    return static_cast<std::int64_t>(element); // NOLINT(bugprone-signed-char-misuse): it is a number
}

/// Follows the language's integers: products wrap, and dividing by 0 gives 0.
MEMLET_HOST_DEVICE constexpr std::int64_t value_of_atom(atom_kind kind, std::int64_t a, std::int64_t b) {
    const bool trivial_divisor = b == 0 || b == -1;
    switch (kind) {
    case atom_kind::product: return wrapping_multiply(a, b);
    case atom_kind::truncated_div: return trivial_divisor ? wrapping_multiply(a, b) : a / b;
    case atom_kind::floor_div:
        if (trivial_divisor) return wrapping_multiply(a, b);
        return (a / b) - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
    case atom_kind::mod:
        // A periodic array is read at or near its own elements, and a division is slow.
        if (a >= 0 && a < b) return a;
        if (b > 0 && (a < 0 ? a >= -b : a - b < b)) return a < 0 ? a + b : a - b;
        if (trivial_divisor) return 0;
        return (a % b) + (a % b != 0 && (a < 0) != (b < 0) ? b : 0);
    case atom_kind::min: return a < b ? a : b;
    case atom_kind::max: return a < b ? b : a;
    case atom_kind::differs: return a != b ? 1 : 0;
    case atom_kind::exceeds: return a > b ? 1 : 0;
    case atom_kind::span: {
        constexpr std::int64_t most = std::int64_t{1} << 62;
        const std::int64_t halves = (a >> 1) - (b >> 1);
        return halves >= most / 2 ? most : halves <= -most / 2 ? -most : a - b;
    }
    case atom_kind::log2:
        for (b = 0; a > 1; a -= a / 2) ++b;
        return b;
    case atom_kind::bit_and: return a & b;
    case atom_kind::bit_or: return a | b;
    case atom_kind::shift_left:
        return b >= 0 && b < 64 ? static_cast<std::int64_t>(static_cast<std::uint64_t>(a) << b) : 0;
    case atom_kind::shift_right: return a >> (b >= 0 && b < 64 ? b : 63);
    default: return a ^ b;
    }
}

/// 64-bit arithmetic that remembers whether it ever overflowed.
struct checked_arithmetic {
    bool overflowed = false;

    MEMLET_HOST_DEVICE constexpr std::int64_t add(std::int64_t a, std::int64_t b) {
#if !defined(__CUDA_ARCH__)
        if (!__builtin_is_constant_evaluated()) {
            std::int64_t sum = 0;
            overflowed |= __builtin_add_overflow(a, b, &sum);
            return sum;
        }
#endif
        return narrowed(wide{a} + b);
    }

    MEMLET_HOST_DEVICE constexpr std::int64_t multiply(std::int64_t a, std::int64_t b) {
#if !defined(__CUDA_ARCH__)
        if (!__builtin_is_constant_evaluated()) {
            std::int64_t product = 0;
            overflowed |= __builtin_mul_overflow(a, b, &product);
            return product;
        }
#endif
        return narrowed(wide{a} * b);
    }

    MEMLET_HOST_DEVICE constexpr std::int64_t atom(atom_kind kind, std::int64_t a, std::int64_t b) {
        const bool negates = b == -1 && (kind == atom_kind::floor_div || kind == atom_kind::truncated_div);
        return kind == atom_kind::product || negates ? multiply(a, b) : value_of_atom(kind, a, b);
    }

private:
    // nvcc has the overflow builtins neither while compiling nor on the device.
    using wide = __int128_t;

    MEMLET_HOST_DEVICE constexpr std::int64_t narrowed(wide value) {
        overflowed |= value != static_cast<std::int64_t>(value);
        return static_cast<std::int64_t>(value);
    }
};

struct wrapping_arithmetic {
    MEMLET_HOST_DEVICE static constexpr std::int64_t add(std::int64_t a, std::int64_t b) { return wrapping_add(a, b); }
    MEMLET_HOST_DEVICE static constexpr std::int64_t multiply(std::int64_t a, std::int64_t b) {
        return wrapping_multiply(a, b);
    }
    MEMLET_HOST_DEVICE static constexpr std::int64_t atom(atom_kind kind, std::int64_t a, std::int64_t b) {
        return value_of_atom(kind, a, b);
    }
};

} // namespace memlet::detail
