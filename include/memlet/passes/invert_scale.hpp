#pragma once

// A division of a GEMM's result, as a scaling that can become its alpha.

#include <memlet/graph/tasklet_builder.hpp>
#include <memlet/library/gemm.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>

namespace memlet::detail::passes {

/// Whether multiplying by the reciprocal of a step is as good as dividing by it: it is a power of two, or the root of
/// one of the product's counts, which is 0 only if there is no term to scale.
constexpr bool has_fair_reciprocal(const tasklet& body, int id, const loop_counts& counts) {
    const auto uncast = [&body](int at) -> const step& {
        while (body[at].is(ops::code<ops::cast>) && body[at].type >= dtype::float32) at = body[at].operands[0];
        return body[at];
    };
    const step& divisor = uncast(id);
    if (divisor.is(ops::code<ops::sqrt>)) {
        const step& square = uncast(divisor.operands[0]);
        const bool is_form =
            square.type == dtype::int64 && (square.kind == step_kind::symbolic || square.kind == step_kind::constant);
        return is_form && std::find(counts.begin(), counts.end(), square.value) != counts.end();
    }
    if (divisor.kind != step_kind::constant) return false;
    const double value = divisor.type == dtype::float64 ? std::bit_cast<double>(divisor.value.constant)
                                                        : static_cast<double>(divisor.value.constant);
    return value >= 1 && value <= 0x1p60 && std::bit_cast<std::uint64_t>(value) << 12 == 0;
}

/// Changes `map` only if all that it does is to divide what `product` has made.
constexpr void invert_scale(graph& g, const node& product, node& map) {
    if (!library::gemm::is(product) || !map.is_plain_map() || !map.body.back().is(ops::code<ops::divide>)) return;
    const step quotient = map.body.back();
    const step& dividend = map.body[quotient.operands[0]];
    if (kind_of(quotient.type) != number_kind::real || dividend.kind != step_kind::read ||
        g.array_of(dividend.code) != g.target_of(product) ||
        !has_fair_reciprocal(map.body, quotient.operands[1], product.counts))
        return;
    tasklet_builder builder(g);
    const list<int> ids = builder.copy(map.body, {});
    const int reciprocal = builder.apply<ops::divide>(builder.number(1, quotient.type), ids[quotient.operands[1]]);
    map.body = builder.finish(builder.apply<ops::multiply>(ids[quotient.operands[0]], reciprocal));
}

} // namespace memlet::detail::passes
