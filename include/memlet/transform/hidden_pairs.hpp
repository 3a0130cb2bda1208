#pragma once

// Where a mask leaves each row of a chain a range of keys, all the other pairs of that row hold one value, such as
// exp(-inf - max). They can be left out if that value changes no result, which only the running kernel can tell.

#include <memlet/analysis/pair_chain.hpp>
#include <memlet/transform/mask_to_range.hpp>

#include <utility>

namespace memlet::detail {

class hidden_pairs {
public:
    /// A map over the axes of a member, with a tasklet of type `bool` and no write.
    struct test {
        pair_chain::member of;
        node map;
    };

    affine begin, end;       // the keys that the mask leaves, by the labels of the chain
    list<test> row_tests;    // each holds for a row whose hidden pairs change a result...
    list<test> factor_tests; // ...or for a hidden key, where a factor that meets its 0 is not finite

    constexpr hidden_pairs(graph& g, const pair_chain& chain) : end(chain.counts[chain.key]), g_(g), chain_(chain) {
        if (g.symbols.variables(end) != 0) return;
        for (const pair_chain::member& one : chain.members) find_mask(one);
        for (const pair_chain::member& one : chain.members)
            exist_ = exist_ && (one.axes[chain.key] == none || chain.writes_pairs(one) || add_tests(one));
    }

    constexpr bool exist() const { return exist_; }

private:
    /// Whether an instruction of a member is a `where` whose condition `holds` only in a range of keys.
    constexpr bool is_mask(const pair_chain::member& one, int id, bool holds, affine& first, affine& last) const {
        const node& map = g_.nodes[one.position];
        const instruction& entry = map.body[id];
        const int axis = one.axes[chain_.key];
        if (!entry.is(ops::code<ops::where>) || axis == none || !has(map.body[entry.operands[0]].axes, axis))
            return false;
        range_of_mask kept(g_, map, axis);
        kept.narrow(entry.operands[0], holds);
        const substitution labels = chain_.renaming(one, true);
        first = g_.symbols.substitute(kept.begin, labels), last = g_.symbols.substitute(kept.end, labels);
        const bit_set others = (g_.symbols.variables(kept.begin) | g_.symbols.variables(kept.end)) & ~labels.variables;
        return others == 0 && (!kept.begin.is(0) || kept.end != map.counts[axis]);
    }

    /// The first whose other side is the same for all keys.
    constexpr void find_mask(const pair_chain::member& one) {
        const tasklet& body = g_.nodes[one.position].body;
        for (int id = 0; id < body.size() && !exist_; ++id) {
            for (int side = 1; side < 3 && body[id].is(ops::code<ops::where>) && !exist_; ++side) {
                affine first, last;
                exist_ = is_mask(one, id, side == 1, first, last) &&
                         !has(body[body[id].operands[3 - side]].axes, one.axes[chain_.key]);
                if (exist_) begin = first, end = last;
            }
        }
    }

    /// Copies the tasklet of a member as it is at a hidden key, with the pairs that it reads inlined.
    constexpr int at_hidden_key(tasklet_builder& builder, const pair_chain::member& one, const substitution& axes) {
        const tasklet& body = g_.nodes[one.position].body;
        list<int> ids(body.size());
        for (int n = 0; n < ids.size(); ++n) {
            ids[n] = builder.copy(body[n], ids, axes);
            for (int side = 1; side < 3; ++side)
                if (affine first, last; is_mask(one, n, side == 1, first, last) && first == begin && last == end)
                    ids[n] = ids[body[n].operands[3 - side]];
            if (body[n].kind != instruction_kind::read || --budget_ < 0) continue;
            const pair_chain::member* source = chain_.writer_of(g_.array_of(body[n].code));
            if (source == nullptr || !chain_.writes_pairs(*source) || !g_.nodes[source->position].is_plain_map())
                continue;
            ids[n] =
                at_hidden_key(builder, *source, solve_axes(g_, g_.nodes[source->position].write, builder[ids[n]].code));
        }
        return ids.back();
    }

    /// For a member that reduces the keys. Returns false if its hidden terms differ from each other.
    constexpr bool add_tests(const pair_chain::member& one) {
        using ops::code;
        const node& map = g_.nodes[one.position];
        const int key = one.axes[chain_.key];
        const bool adds = map.combiner == code<ops::add>;
        if (!adds && map.combiner != code<ops::min> && map.combiner != code<ops::max>) return false;
        tasklet_builder builder(g_);
        int term = at_hidden_key(builder, one, {});
        const instruction whole = builder[term];
        if (whole.type != dtype::float32 && whole.type != dtype::float64) return false;
        const auto add_test = [&](list<test>& tests, int passes) {
            tests.push({one, {map, builder.finish(builder.apply<ops::logical_not>(passes))}});
        };
        if (adds && has(whole.axes, key) && whole.is(code<ops::multiply>)) {
            const int side = has(builder[whole.operands[0]].axes, key) ? 1 : 0;
            add_test(factor_tests, builder.apply(code<ops::isfinite>, dtype::boolean, whole.operands[1 - side]));
            for (const instruction& entry : factor_tests.back().map.body)
                if (entry.kind == instruction_kind::read && chain_.writer_of(g_.array_of(entry.code)) != nullptr)
                    return false;
            term = whole.operands[side];
        }
        if (has(builder[term].axes, key)) return false;
        const int comparison = adds                             ? code<ops::equal>
                               : map.combiner == code<ops::max> ? code<ops::less_equal>
                                                                : code<ops::greater_equal>;
        const int limit = adds ? builder.number(0, whole.type) : builder.read(map.write);
        add_test(row_tests, builder.apply(comparison, dtype::boolean, term, limit));
        return true;
    }

    graph& g_;
    const pair_chain& chain_;
    bool exist_ = false;
    int budget_ = 64; // of reads to follow, since a value that is read twice is copied twice
};

} // namespace memlet::detail
