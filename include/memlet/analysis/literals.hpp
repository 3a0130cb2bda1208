#pragma once

// The numbers that literals in tasklets stand for.

#include <memlet/graph/graph.hpp>

#include <bit>
#include <concepts>
#include <cstdint>
#include <optional>
#include <type_traits>

namespace memlet::detail {

/// The value of an instruction that is a real or integer literal, as the instruction's type holds it.
constexpr std::optional<double> literal_in(const tasklet& body, int id) {
    const instruction& entry = body[id];
    const instruction& source = entry.is(ops::code<ops::cast>) ? body[entry.operands[0]] : entry;
    if (source.kind != instruction_kind::constant) return {};
    const std::int64_t bits = source.value.constant;
    constexpr std::int64_t most_exact = std::int64_t{1} << 53;
    if (source.type != dtype::float64 && (bits > most_exact || bits < -most_exact)) return {};
    const double written = source.type == dtype::float64 ? std::bit_cast<double>(bits) : static_cast<double>(bits);
    std::optional<double> value;
    visit_dtype(entry.type, [&]<class T>(std::type_identity<T>) {
        if constexpr (!half_number<T> && !complex_number<T>) {
            const T held = source.type == dtype::float64 ? ops::convert<T>(written) : ops::convert<T>(bits);
            if (!std::same_as<T, std::uint64_t> || written >= 0) value = ops::convert<double>(held);
        }
    });
    return value;
}

/// Whether an instruction is the literal `value`, in whatever type.
constexpr bool is_literal(const tasklet& body, int id, int value) {
    const instruction& entry = body[id];
    if (entry.is(ops::code<ops::cast>)) return is_literal(body, entry.operands[0], value);
    const std::int64_t bits =
        entry.type == dtype::float64 ? std::bit_cast<std::int64_t>(static_cast<double>(value)) : value;
    return entry.kind == instruction_kind::constant && entry.value.constant == bits;
}

} // namespace memlet::detail
