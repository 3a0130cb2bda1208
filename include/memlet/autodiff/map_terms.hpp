#pragma once

// What one map adds to the cotangents of the arrays that it reads.

#include <memlet/analysis/cost_model.hpp>
#include <memlet/autodiff/extremes.hpp>
#include <memlet/autodiff/tasklets.hpp>
#include <memlet/transform/guarded_term.hpp>

#include <cstdint>
#include <utility>

namespace memlet::detail::autodiff {

/// How to keep a cotangent of 0 from becoming NaN beside a value that no one has chosen.
enum class caution : std::uint8_t {
    none,
    second_sum, // a product is summed again with guards if it gives NaN
    guards,     // it has them from the start, since a branch would part it from its pairs; `lift_gemm` adds the branch
};

class map_terms {
public:
    list<node> nodes;      // to run first
    list<node> terms;      // as for a `gatherer`
    list<tasklet> careful; // for each of those, as for `adjoints::add`

    /// `seed` gives the cotangent of the result, and `result_lasts` says that the map's own target still holds that.
    constexpr map_terms(graph& g, node map, const list<bool>& active, const tasklet& seed, bool result_lasts,
                        caution care)
        : g_(g), map_(std::move(map)), care_(care) {
        if (finds_extreme(map_)) {
            ties tied(g, map_);
            chain_rule chain(g, map_, active);
            nodes = std::move(tied.nodes);
            const formula share = tied.share_of(chain.at(chain.builder.copy(seed, {}).back()));
            nodes.push(stored(g, results_of(map_), chain.builder.finish(share.id), map_.line));
            seed_ = chain.builder.read(nodes.back().write);
            collect(chain, chain.backwards(chain.at(seed_), tied.has(chain.at(chain.values.back()))));
            return;
        }
        chain_rule chain(g, map_, active);
        if (result_lasts && map_.is_plain_map() && map_.body.back().kind == instruction_kind::apply)
            chain.values.back() = chain.builder.read(map_.write);
        seed_ = chain.builder.copy(seed, {}).back();
        collect(chain, chain.backwards(chain.at(seed_)));
    }

private:
    /// Cheaper parts are computed for each term that needs them.
    static constexpr int min_shared_cost = 12;

    constexpr void collect(chain_rule& chain, const list<formula>& found) {
        const int passing = read_that_passes(g_, map_);
        list<int> roots;
        for (int n = 0; n < found.size(); ++n) {
            if (found[n].id == none || n == passing) continue;
            roots.push(found[n].id);
            terms.push(map_of(map_.counts, map_.body[n].code, {}, map_.line));
        }
        if (roots.size() > 1 && map_.reduced == 0 && can_store(g_, map_.counts))
            store_shared_parts(chain.builder, roots);
        careful = list<tasklet>(roots.size());
        for (int n = 0; n < roots.size(); ++n) {
            terms[n].body = chain.builder.finish(roots[n]);
            if (care_ != caution::none && may_make_nan(chain.builder, roots[n])) take_care(chain.at(roots[n]), n);
        }
    }

    /// False for the seed with nothing but literals for factors.
    constexpr bool may_make_nan(const tasklet_builder& builder, int root) const {
        list<bool> may(root + 1);
        for (int n = 0; n <= root; ++n) {
            const instruction& entry = builder[n];
            const application op{entry.code, {}, {}, {}, {}};
            if (n == seed_ || entry.kind == instruction_kind::constant) continue;
            may[n] = entry.kind != instruction_kind::apply ||
                     !op.is<ops::where, ops::cast, ops::negate, ops::add, ops::subtract, ops::multiply>();
            for (int k = op.is<ops::where>() ? 1 : 0; k < 3 && !may[n] && entry.operands[k] != none; ++k)
                may[n] = may[entry.operands[k]];
        }
        return may[root];
    }

    constexpr void take_care(formula term, int n) {
        tasklet_builder& builder = *term.builder;
        const instruction last = builder[term.id];
        const bool is_guarded = last.is(ops::marks::guarded_product);
        if (is_guarded && last.operands[0] == seed_) return;
        const int own = is_guarded ? 1 : 0; // the operand that may be the seed
        const bool is_product = (is_guarded || last.is(ops::code<ops::multiply>)) && last.operands[own] == seed_ &&
                                map_.reduced != 0 && map_.counts.size > 2 &&
                                g_.memlets[terms[n].write].axes != map_.all_axes();
        if (is_product && (is_guarded || care_ == caution::guards))
            terms[n].body =
                builder.finish(formula{&builder, seed_}.guarded_times({&builder, last.operands[1 - own]}).id);
        else
            (is_product ? careful[n] : terms[n].body) = builder.finish(with_guard(builder, seed_, term.id));
    }

    /// Terms go into different maps, each of which would compute all that they have in common.
    constexpr void store_shared_parts(tasklet_builder& builder, list<int>& roots) {
        int size = 0;
        for (const int root : roots) size = root >= size ? root + 1 : size;
        list<bit_set> users(size); // the roots that need an instruction
        list<bool> forks(size);    // not all of them through the same reader
        for (int n = 0; n < roots.size(); ++n) forks[roots[n]] = true, users[roots[n]] |= bit(n % 64);
        for (int n = size - 1; n >= 0; --n) {
            for (const int operand : builder[n].operands) {
                if (operand == none || users[n] == 0) continue;
                forks[operand] = forks[operand] || (users[operand] != 0 && users[operand] != users[n]);
                users[operand] |= users[n];
            }
        }
        list<int> ids(size);
        list<int> costs(size);
        for (int n = 0; n < size; ++n) {
            const instruction entry = builder[n];
            ids[n] = n;
            costs[n] = entry.kind == instruction_kind::read && entry.axes != 0 ? 1 : 0;
            if (users[n] == 0 || entry.kind != instruction_kind::apply || entry.axes == 0) continue;
            ids[n] = builder.copy(entry, ids, {});
            costs[n] = ops::about(entry.code).cost;
            for (const int operand : entry.operands) costs[n] += operand == none ? 0 : costs[operand];
            costs[n] = costs[n] > 1000 ? 1000 : costs[n];
            if (!forks[n] || entry.axes != map_.all_axes() || entry.is_operand_list() ||
                (count_of(users[n]) - 1) * costs[n] < min_shared_cost)
                continue;
            nodes.push(stored(g_, map_.counts, builder.finish(ids[n]), map_.line));
            ids[n] = builder.read(nodes.back().write), costs[n] = 1;
        }
        for (int& root : roots) root = ids[root];
    }

    graph& g_;
    node map_;
    caution care_;
    int seed_ = none; // an instruction
};

} // namespace memlet::detail::autodiff
