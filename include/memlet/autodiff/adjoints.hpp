#pragma once

// The cotangent of each array during a backward sweep. Terms wait until it is needed, so that most cotangents are
// computed by one map and never start as zeros.

#include <memlet/autodiff/extremes.hpp>
#include <memlet/autodiff/gather.hpp>
#include <memlet/autodiff/pairs.hpp>

#include <utility>

namespace memlet::detail::autodiff {

class adjoints {
public:
    list<node> nodes; // of the backward sweep, in the scope at hand

    constexpr explicit adjoints(graph& g) : g_(g), memory_(g.arrays.size()) {
        for (int& id : memory_) id = none;
    }

    constexpr bool is_zero(int array) const { return memory_[array] == none && waiting_for(array) == 0; }

    /// Adds `terms`, as for a `gatherer`. Where there are `careful` ones, the others may be NaN in the place of 0.
    constexpr void add(node terms, const tasklet& careful = {}, pair_axes pairs = {}) {
        const stencil shape(g_, terms.counts, terms.write, true);
        const bool stays_whole = shape.exists && shape.is_window && terms.counts.size + 1 <= max_axes;
        const bool scatters = would_store_pairs(terms, pairs);
        if (!stays_whole && !scatters && g_.memlets[terms.write].axes != terms.all_axes()) {
            const projection parts(g_, terms.counts, terms.write);
            if (parts.exists && parts.others() != 0) return wait(summed(terms, parts, careful));
        }
        if (!careful.empty()) terms.body = careful;
        const bool meet = determined_axes(g_, terms.write, terms.counts) != terms.all_axes();
        if (scatters || (pairs.all != 0 && meet && !is_rectangular(g_, terms))) return wait(scattered_now(terms));
        wait(std::move(terms));
    }

    /// The array that holds a cotangent.
    constexpr int memory_of(int array, int line) {
        gather(array, line);
        scatter(array, line);
        return memory_[array];
    }

    /// A tasklet that gives the cotangent of what a map writes, at its points. That may be its target's only value.
    constexpr tasklet of_result(const node& map, bool covers, bool is_only_value) {
        const int target = g_.target_of(map);
        for (node& terms : waiting_) {
            // Outside a ragged range the cotangent is never needed, so it need not start as zeros there.
            if (terms.write == map.write && is_only_value && memory_[target] == none && waiting_for(target) == 1 &&
                terms.counts == results_of(map) && !is_rectangular(g_, terms) &&
                g_.memlets[map.write].axes == terms.all_axes() && can_store(g_, terms.counts)) {
                if (terms.body.size() == 1) return terms.body;
                return read_of(g_, nodes[nodes.push(stored(g_, terms.counts, terms.body, terms.line))].write);
            }
            if (g_.target_of(terms) != target || memory_[target] != none || !covers || waiting_for(target) != 1)
                continue;
            bool is_trivial = terms.body.size() == 1 || terms.body.back().axes == 0;
            // The map may have read another value there.
            for_each_input(g_, terms, [&](int array) { is_trivial = is_trivial && !reads(g_, map, array); });
            if (!is_trivial || !spans_array(g_, terms.write, terms.counts) ||
                (context_of(g_, terms) & ~any_counter) != 0)
                break;
            tasklet_builder builder(g_);
            return builder.finish(builder.copy(terms.body, solve_axes(g_, terms.write, map.write)).back());
        }
        return read_of(g_, in_array(g_, map.write, memory_of(target, map.line)));
    }

    /// For an array that is overwritten.
    constexpr void clear(int array) {
        take(array);
        memory_[array] = none;
    }

    /// Whether the next function changes the array that holds the cotangent.
    constexpr bool clears_in_place(int memlet, const loop_counts& counts) const {
        const stencil shape(g_, counts, memlet);
        return !shape.exists || (shape.taps | shape.periodic | shape.clamped) != 0;
    }

    /// For the elements that a memlet overwrites.
    constexpr void clear(int memlet, const loop_counts& counts, int line) {
        const int array = g_.array_of(memlet);
        const int memory = memory_of(array, line);
        const node cleared = map_of(counts, in_array(g_, memlet, memory), zero_of(g_, g_.arrays[memory].type), line);
        if (clears_in_place(memlet, counts)) return protect(cleared), static_cast<void>(nodes.push(cleared));
        // Of a stencil's target only the border is left. That joins its next terms, which saves a sweep.
        const stencil shape(g_, counts, memlet);
        const box all(g_, array);
        tasklet_builder builder(g_);
        const formula is_cleared = stencil_solver(g_, cleared, shape, all.counts, all.position).point_exists(builder);
        const formula old{&builder, builder.read(g_.memlet_at(memory, all.position))};
        memory_[array] = none;
        if (is_cleared.id != none)
            wait(map_of(all.counts, g_.memlet_at(array, all.position),
                        builder.finish(is_cleared.choose(old.literal(0), old).id), line));
    }

    /// Sums the careful terms instead if any result is NaN, so that a product can stay a GEMM.
    constexpr void mend(node sum, tasklet careful) {
        tasklet_builder builder(g_);
        loop_counts results = sum.counts;
        results.size -= count_of(sum.reduced);
        const int is_nan = formula{&builder, builder.read(sum.write)}.is_nan().id;
        nodes.push(stored(g_, results, builder.finish(is_nan), sum.line, first_bits(results.size),
                          ops::code<ops::logical_or>));
        nodes.back().depth = sum.depth;
        nodes.push(
            scope_node(node_kind::branch, g_.symbols.differs(g_.load(nodes.back().write), {}), sum.depth, sum.line));
        sum.body = std::move(careful), ++sum.depth;
        nodes.push(std::move(sum));
    }

    /// What the sweep has left outside a scope that it is in.
    struct outside {
        list<node> nodes, waiting;
        list<int> carried, homes, outer_homes;
    };

    /// The cotangents of the `carried` arrays stay in one place through all iterations.
    constexpr outside enter_scope(const list<int>& carried, int line) {
        outside saved;
        saved.carried = carried, saved.outer_homes = homes_;
        for (const int array : carried) saved.homes.push(memory_of(array, line));
        for (const int home : saved.homes) protect(home);
        homes_ = saved.homes;
        std::swap(saved.nodes, nodes), std::swap(saved.waiting, waiting_);
        return saved;
    }

    /// Returns the body of the scope.
    constexpr list<node> leave_scope(outside& saved, int line) {
        // Terms read the old cotangents, so those are replaced last.
        for (const int array : saved.carried) gather(array, line);
        for (const int array : saved.carried)
            if (waiting_for(array) > 0) scatter(array, line);
        for (int n = 0; n < saved.carried.size(); ++n) {
            const int memory = std::exchange(memory_[saved.carried[n]], saved.homes[n]);
            if (memory == none) nodes.push(zeros_in(g_, saved.homes[n], line));
            if (memory != none && memory != saved.homes[n]) nodes.push(copy_of_array(g_, saved.homes[n], memory, line));
        }
        homes_ = saved.outer_homes;
        std::swap(saved.nodes, nodes), std::swap(saved.waiting, waiting_);
        return std::move(saved.nodes);
    }

private:
    constexpr int waiting_for(int array) const {
        int count = 0;
        for (const node& terms : waiting_) count += g_.target_of(terms) == array ? 1 : 0;
        return count;
    }

    constexpr list<node> take(int array) {
        list<node> taken;
        list<node> others;
        for (node& terms : waiting_) (g_.target_of(terms) == array ? taken : others).push(std::move(terms));
        waiting_ = std::move(others);
        return taken;
    }

    constexpr void wait(node terms) {
        for (node& earlier : waiting_) {
            if (earlier.write != terms.write || !(earlier.counts == terms.counts)) continue;
            tasklet_builder builder(g_);
            const formula first{&builder, builder.copy(earlier.body, {}).back()};
            earlier.body = builder.finish((first + formula{&builder, builder.copy(terms.body, {}).back()}).id);
            return;
        }
        waiting_.push(std::move(terms));
    }

    /// Sums the terms for each element first. A conversion or a sign waits for the sum.
    constexpr node summed(const node& terms, const projection& parts, const tasklet& careful) {
        tasklet_builder builder(g_);
        int root = builder.copy(terms.body, parts.axes).back();
        if (builder[root].is(ops::code<ops::cast>) && builder[builder[root].operands[0]].type >= dtype::float32)
            root = builder[root].operands[0];
        const bool is_negated = builder[root].is(ops::code<ops::negate>) && careful.empty();
        if (is_negated) root = builder[root].operands[0];
        const int sum =
            nodes[nodes.push(stored(g_, parts.counts, builder.finish(root), terms.line, parts.others()))].write;
        if (!careful.empty())
            mend(nodes.back(),
                 builder.finish(builder.cast(builder.copy(careful, parts.axes).back(), builder[root].type)));
        const int total = is_negated ? builder.apply<ops::negate>(builder.read(sum)) : builder.read(sum);
        return map_of(parts.guarded(g_.symbols), renamed(g_, terms.write, parts.axes),
                      builder.finish(builder.cast(total, terms.body.back().type)), terms.line);
    }

    /// Whether summing terms over their batch would still leave one for each pair, on the way to a target that has
    /// fewer elements: a bias for each distance or bucket, or keys that all heads share over a ragged range.
    constexpr bool would_store_pairs(const node& terms, pair_axes pairs) const {
        if (pairs.all == 0) return false;
        for (const affine count : terms.counts)
            if ((g_.symbols.context(count) & ~any_counter) != 0) return false;
        const bit_set named = g_.memlets[terms.write].axes;
        const bit_set meeting = terms.all_axes() & ~determined_axes(g_, terms.write, terms.counts);
        bit_set bounds = 0;
        for (bit_set rest = named; rest != 0; rest &= rest - 1)
            bounds |= g_.symbols.variables(terms.counts[lowest(rest)]);
        if (bounds != 0) return (bounds & meeting) != 0 && (pairs.all & ~named & ~bounds) != 0;
        return count_of(pairs.sides & named & meeting) > 1;
    }

    /// Adds the terms up in an array of their own, so that their pairs need not wait with them.
    constexpr node scattered_now(const node& terms) {
        const int array = g_.target_of(terms);
        const int sums = add_array_like(g_, array, derivative_type(g_.arrays[array].type));
        // Room for the terms of an empty array with padding, since skipping them would part the scatter from its pairs.
        for (affine& extent : g_.arrays[sums].extents)
            if (g_.arrays[array].is_padded) extent = g_.symbols.max({1}, extent);
        nodes.push(zeros_in(g_, sums, terms.line));
        add_to(sums, terms);
        const box all(g_, array);
        return map_of(all.counts, g_.memlet_at(array, all.position), read_of(g_, g_.memlet_at(sums, all.position)),
                      terms.line);
    }

    constexpr void add_to(int memory, const node& terms) {
        tasklet_builder builder(g_);
        const int write = in_array(g_, terms.write, memory);
        const formula old{&builder, builder.read(write)};
        const formula sum = old + formula{&builder, builder.copy(terms.body, {}).back()};
        nodes.push(map_of(terms.counts, write, builder.finish(sum.id), terms.line));
        nodes.back().ordered = terms.all_axes() & ~determined_axes(g_, write, terms.counts);
    }

    /// Has waiting terms let go of an array that is about to change.
    constexpr void protect(int memory) {
        for (node& terms : waiting_)
            if (reads(g_, terms, memory)) detach(terms, memory);
    }

    /// Likewise for the elements that a map is about to write.
    constexpr void protect(const node& writer) {
        for (node& terms : waiting_)
            if (overwrites_input(g_, writer, terms)) detach(terms, g_.target_of(writer));
    }

    constexpr void detach(node& terms, int memory) {
        if (can_store(g_, terms.counts) && !stencil(g_, terms.counts, terms.write).is_window) {
            nodes.push(stored(g_, terms.counts, std::move(terms.body), terms.line));
            terms.body = read_of(g_, nodes.back().write);
            return;
        }
        array_renaming renaming;
        renaming.add(memory, add_array_like(g_, memory, g_.arrays[memory].type));
        nodes.push(copy_of_array(g_, renaming[memory], memory, terms.line));
        terms = rewritten(g_, terms, {}, renaming);
    }

    /// Takes the terms of stencils, unless updating in place is less work.
    constexpr void gather(int array, int line) {
        list<node> stencils;
        bool updates = memory_[array] != none, is_in_corner = true;
        for (node& terms : take(array)) {
            const stencil shape(g_, terms.counts, terms.write, true);
            const bool gathers = shape.exists && (shape.taps == 0 || shape.is_window) &&
                                 g_.arrays[array].rank() + count_of(shape.taps) + shape.quotients() <= max_axes;
            if (gathers)
                updates = updates && stencils.empty() && !shape.is_window &&
                          (shape.taps | shape.periodic | shape.clamped) == 0 &&
                          (homes_.contains(memory_[array]) || !spans_array(g_, terms.write, terms.counts));
            for (const affine& subscript : g_.memlets[terms.write].subscripts)
                is_in_corner = is_in_corner && (!gathers || g_.symbols.bare_variable(subscript) != none);
            is_in_corner = is_in_corner && !(gathers && spans_array(g_, terms.write, terms.counts));
            (gathers ? stencils : waiting_).push(std::move(terms));
        }
        // Without shifts there is nothing to turn around, and a clamp would hide that columns are independent.
        if (updates || is_in_corner) return append(waiting_, std::move(stencils));
        gatherer all(g_, array, stencils[0].line != 0 ? stencils[0].line : line);
        memory_[array] = all.sum_of(std::move(stencils), memory_[array]);
        append(nodes, std::move(all.nodes));
        append(waiting_, std::move(all.left_over));
    }

    /// A padded array may be read even if it has no elements, but not written.
    constexpr void skip_if_empty(node& update, int array) {
        if (update.counts.size == 0) update.counts.push({1}), update.ordered = 1;
        for (const affine extent : coordinates(g_.arrays[array].extents))
            update.counts[0] = g_.symbols.multiply(update.counts[0], g_.symbols.min({1}, g_.symbols.max({}, extent)));
    }

    /// Adds the terms point by point.
    constexpr void scatter(int array, int line) {
        int& memory = memory_[array];
        if (memory == none) {
            memory = add_array_like(g_, array, derivative_type(g_.arrays[array].type));
            nodes.push(zeros_in(g_, memory, line));
        }
        list<node> all = take(array);
        for (const node& terms : all) protect(map_of(terms.counts, in_array(g_, terms.write, memory), {}, line));
        for (node& terms : all)
            if (reads(g_, terms, memory)) detach(terms, memory);
        for (const node& terms : all) {
            add_to(memory, terms);
            if (g_.arrays[array].is_padded) skip_if_empty(nodes.back(), array);
        }
    }

    graph& g_;
    list<int> memory_; // for each array: what holds its cotangent but for the waiting terms, or `none` for zeros
    list<node> waiting_;
    list<int> homes_; // of the scope at hand
};

} // namespace memlet::detail::autodiff
