#pragma once

// Where a mask leaves each row of a chain a range of keys, all the other pairs of that row hold one value, such as
// exp(-inf - max). They can be left out if that value changes no result, which only the running kernel can tell.

#include <memlet/analysis/pair_chain.hpp>
#include <memlet/transform/guarded_term.hpp>
#include <memlet/transform/mask_to_range.hpp>

#include <bit>
#include <cstdint>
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
    /// There is a mask, but also a subscript from data, which may throw at a hidden pair.
    bool must_be_checked = false;

    constexpr hidden_pairs(graph& g, const pair_chain& chain) : end(chain.counts[chain.key]), g_(g), chain_(chain) {
        if (g.symbols.variables(end) != 0) return;
        for (const pair_chain::member& one : chain.members) find_mask(one);
        for (const pair_chain::member& one : chain.members)
            must_be_checked = must_be_checked || (exist_ && (context_of(g, g.nodes[one.position]) & may_throw) != 0);
        exist_ = exist_ && !must_be_checked;
        for (const pair_chain::member& one : chain.members)
            exist_ = exist_ && (one.axes[chain.key] == none || chain.writes_pairs(one) || add_tests(one));
    }

    constexpr bool exist() const { return exist_; }

private:
    /// Of reads and operands to follow, since a value that is used twice is visited twice.
    static constexpr int max_steps = 64;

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

    constexpr void add_test(list<test>& tests, const pair_chain::member& one, tasklet_builder& builder, int passes) {
        node map{g_.nodes[one.position], builder.finish(builder.apply<ops::logical_not>(passes))};
        map.reduced |= bit(one.axes[chain_.key]);
        tests.push({one, std::move(map)});
    }

    constexpr bool reads_a_member(const tasklet& body) const {
        for (const instruction& entry : body)
            if (entry.kind == instruction_kind::read && chain_.writer_of(g_.array_of(entry.code)) != nullptr)
                return true;
        return false;
    }

    static constexpr int real(tasklet_builder& builder, double value, dtype type) {
        return builder.cast(builder.constant(dtype::float64, std::bit_cast<std::int64_t>(value)), type);
    }

    /// Tests that both factors of a product are at most 2^32. No array is so long that their sum then reaches 2^104.
    constexpr bool limit_factors(const pair_chain::member& one) {
        if (limited_.contains(one.position)) return true;
        const node& map = g_.nodes[one.position];
        const int guarded = guard_at(map.body, map.body.size() - 1).term;
        const instruction& product = guarded == none ? map.body.back() : map.body[guarded];
        if (map.combiner != ops::code<ops::add> || !product.is(ops::code<ops::multiply>)) return false;
        const dtype type = product.type;
        for (int side = 0; side < 2; ++side) {
            tasklet_builder builder(g_);
            const int factor = builder.copy(map.body, {})[product.operands[side]];
            const bool has_key = has(builder[factor].axes, one.axes[chain_.key]);
            if (builder[factor].type != type || (has_key && reads_a_member(builder.finish(factor)))) return false;
            const int size = builder.apply(ops::code<ops::abs>, type, factor);
            add_test(has_key ? factor_tests : row_tests, one, builder,
                     builder.apply(ops::code<ops::less_equal>, dtype::boolean, size, real(builder, 0x1p32, type)));
        }
        limited_.push(one.position);
        return true;
    }

    /// A limit on the size of a value at all hidden keys, where the products that it reads were left out; or `none`.
    constexpr int size_limit(tasklet_builder& builder, int id, int key, dtype type) {
        using ops::code;
        const instruction entry = builder[id];
        if (entry.type != type || --budget_ < 0) return none;
        if (!has(entry.axes, key)) return builder.apply(code<ops::abs>, type, id);
        if (entry.kind == instruction_kind::read) {
            const pair_chain::member* source = chain_.writer_of(g_.array_of(entry.code));
            return source != nullptr && limit_factors(*source) ? real(builder, 0x1p104, type) : none;
        }
        if (entry.is(code<ops::negate>)) return size_limit(builder, entry.operands[0], key, type);
        const bool chooses = entry.is(code<ops::where>);
        const bool adds = chooses || entry.is(code<ops::add>) || entry.is(code<ops::subtract>);
        const bool divides = entry.is(code<ops::divide>) && !has(builder[entry.operands[1]].axes, key);
        if (!adds && !divides && !entry.is(code<ops::multiply>)) return none;
        const int first = size_limit(builder, entry.operands[chooses ? 1 : 0], key, type);
        const int second = size_limit(builder, entry.operands[chooses ? 2 : 1], key, type);
        if (first == none || second == none) return none;
        return builder.apply(adds ? code<ops::add> : entry.code, type, first, second);
    }

    static constexpr bool multiplies_seed(const tasklet& body) {
        const guarded_term guard = guard_at(body, body.size() - 1);
        return body[guard.term].is(ops::code<ops::multiply>) && body[guard.term].operands[0] == guard.seed;
    }

    /// Tests that a factor is finite at all hidden keys, if that can be told.
    constexpr bool test_factor(const pair_chain::member& one, tasklet_builder& builder, int factor) {
        const bool is_unknown = reads_a_member(builder.finish(factor));
        if (is_unknown) factor = size_limit(builder, factor, one.axes[chain_.key], builder[factor].type);
        if (factor == none) return false;
        add_test(is_unknown ? row_tests : factor_tests, one, builder,
                 builder.apply(ops::code<ops::isfinite>, dtype::boolean, factor));
        return true;
    }

    /// For a member that reduces the keys, or a total. Returns false if its hidden terms differ from each other.
    constexpr bool add_tests(const pair_chain::member& one) {
        using ops::code;
        const node& map = g_.nodes[one.position];
        const int key = one.axes[chain_.key];
        const bool adds = map.combiner == code<ops::add>;
        if (!adds && map.combiner != code<ops::min> && map.combiner != code<ops::max>) return false;
        tasklet_builder builder(g_);
        budget_ = max_steps;
        int term = at_hidden_key(builder, one, {});
        // A guarded term is 0 wherever it would be so without its guard, and also for any factor if its seed is 0.
        const bool is_guarded = adds && guard_at(map.body, map.body.size() - 1).term != none;
        if (is_guarded) term = builder[term].operands[2];
        const instruction whole = builder[term];
        if (whole.type != dtype::float32 && whole.type != dtype::float64) return false;
        if (adds && has(whole.axes, key) && whole.is(code<ops::multiply>)) {
            const int side = has(builder[whole.operands[0]].axes, key) ? 1 : 0;
            const bool needs_no_test = is_guarded && side == 0 && multiplies_seed(map.body);
            if (!needs_no_test && !test_factor(one, builder, whole.operands[1 - side])) return false;
            term = whole.operands[side];
        }
        if (has(builder[term].axes, key)) return false;
        const int comparison = adds                             ? code<ops::equal>
                               : map.combiner == code<ops::max> ? code<ops::less_equal>
                                                                : code<ops::greater_equal>;
        const int limit = adds ? builder.number(0, whole.type) : builder.read(map.write);
        add_test(row_tests, one, builder, builder.apply(comparison, dtype::boolean, term, limit));
        return true;
    }

    graph& g_;
    const pair_chain& chain_;
    bool exist_ = false;
    int budget_ = 0;    // of the steps that are left for the member at hand
    list<int> limited_; // the products whose factors are tested
};

} // namespace memlet::detail
