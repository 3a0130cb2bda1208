#pragma once

// In a sum of products, the factors that stay the same along a row are multiplied first, and so only once for the row.

#include <memlet/passes/simplify/factors.hpp>
#include <memlet/transform/tasklet_builder.hpp>

namespace memlet::detail::passes {

constexpr int products_along(const tasklet& body, int axis) {
    int count = 0;
    for (const instruction& entry : body) count += entry.is(ops::code<ops::multiply>) && has(entry.axes, axis) ? 1 : 0;
    return count;
}

constexpr int gather_factors(graph& g) {
    int changes = 0;
    for (node& sum : g.nodes) {
        if (sum.kind != node_kind::map || sum.combiner != ops::code<ops::add> || sum.reduced == 0 ||
            sum.writes_in_tasklet)
            continue;
        const int row = sum.axis_at(sum.counts.size - 1);
        const int products = products_along(sum.body, row);
        if (products < 2) continue;
        factorisation term;
        factorise(sum.body, sum.body.size() - 1, term, [&sum](int id) { return is_one_factor(sum, id); });
        const dtype type = sum.body.back().type;
        bool has_scale = !term.invariant.empty();
        for (const int factor : term.varying) has_scale = has_scale || (sum.body[factor].axes & sum.reduced) == 0;
        if (has_scale && !is_exact(type)) continue;
        list<int> moving;
        for (const int factor : term.varying) (has(sum.body[factor].axes, row) ? moving : term.invariant).push(factor);
        if (term.invariant.size() < 2) continue;

        tasklet_builder builder(g);
        const list<int> ids = builder.copy(sum.body, {});
        const int scale = scale_of(builder, ids, term, type);
        const int rest = product_of(builder, ids, moving, type);
        const tasklet gathered = builder.finish(builder.apply<ops::multiply>(scale, rest));
        // Taking a shared product apart can make more of them.
        if (products_along(gathered, row) >= products) continue;
        sum.body = gathered;
        ++changes;
    }
    return changes;
}

} // namespace memlet::detail::passes
