#pragma once

// A division of a GEMM's result, as a scaling that can become its alpha.

#include <memlet/analysis/literals.hpp>
#include <memlet/library/gemm/node.hpp>
#include <memlet/transform/tasklet_builder.hpp>

#include <bit>
#include <cstdint>
#include <optional>

namespace memlet::detail::passes {

/// Whether an instruction is a power of two, whose reciprocal gives the very same quotients.
constexpr bool has_exact_reciprocal(const tasklet& body, int id) {
    const std::optional<double> value = literal_in(body, id);
    return value && *value >= 1 && *value <= 0x1p60 && std::bit_cast<std::uint64_t>(*value) << 12 == 0;
}

/// Changes `map` only if all that it does is to divide what `product` has made.
constexpr void invert_scale(graph& g, const node& product, node& map) {
    if (!library::gemm::is(product) || !map.is_plain_map() || !map.body.back().is(ops::code<ops::divide>)) return;
    const instruction quotient = map.body.back();
    const instruction& dividend = map.body[quotient.operands[0]];
    if (kind_of(quotient.type) != number_kind::real || dividend.kind != instruction_kind::read ||
        g.array_of(dividend.code) != g.target_of(product) || !has_exact_reciprocal(map.body, quotient.operands[1]))
        return;
    tasklet_builder builder(g);
    const list<int> ids = builder.copy(map.body, {});
    const double inverse = 1 / literal_in(map.body, quotient.operands[1]).value_or(1);
    const int reciprocal =
        builder.cast(builder.constant(dtype::float64, std::bit_cast<std::int64_t>(inverse)), quotient.type);
    map.body = builder.finish(builder.apply<ops::multiply>(ids[quotient.operands[0]], reciprocal));
}

} // namespace memlet::detail::passes
