#pragma once

// Runs a chain of pairs in a parallel loop, on one tile of its rows and its batch at a time. A tile leaves out the keys
// that a mask hides from all its rows, and runs again on all keys if that would have changed a result.
//
//     map i, j: p(i, j) = where(j <= i, f(i, j), 0)      parallel loop t:
//     map i, l, j: y(i, l) = sum of p(i, j) v(j, l)          map i < 48, j < 48 t + 48: p(i, j) = ...
//                                                            map i < 48, l, j < 48 t + 48: y(48 t + i, l) = ...
//
// Tiles that add to the same total run in turn. Where the batch leaves threads without work, they are dealt out to
// several parts, each with a partial total of its own.

#include <memlet/transform/hidden_pairs.hpp>
#include <memlet/transform/split.hpp>

#include <utility>

namespace memlet::detail {

class pair_tiler {
public:
    list<node> nodes; // to stand in the place of the last member

    /// `sizes` has that of a tile for each shared label, and its `row` changes fastest. Three counters must be free.
    constexpr pair_tiler(graph& g, const list<usage>& uses, const pair_chain& chain, const hidden_pairs& hidden,
                         const loop_counts& sizes, int row)
        : g_(g), symbols_(g.symbols), chain_(chain), hidden_(hidden), sizes_(sizes),
          depth_(g.nodes[chain.members[0].position].depth), line_(g.nodes[chain.members[0].position].line),
          taken_(counters_around(g, chain.members[0].position)) {
        for (const pair_chain::member& one : chain.members) {
            const int target = g.target_of(g.nodes[one.position]);
            if (!chain.stays_inside(one) && !chain.is_total(one) && g.arrays[target].where != storage::argument &&
                uses[target].writers[0] == one.position)
                nodes.push(start_of_life(g, target, depth_, line_));
        }
        const int is_flawed = hidden.exist() ? test_factors() : none;
        const int outside = depth_;
        count_parts();
        list<total> totals;
        for (const pair_chain::member& one : chain.members)
            if (chain.is_total(one)) totals.push(start_total(one));
        open_tiles(row);
        strips_[chain.key] = {{}, chain.counts[chain.key]};
        const int must_redo = hidden.exist() ? open_attempts(is_flawed) : none;
        for (const pair_chain::member& one : chain.members)
            if (!chain.is_total(one)) nodes.push(on_tile(g.nodes[one.position], one));
        if (must_redo != none) {
            nodes.push(scope_node(node_kind::branch, leaves_out_, depth_++, line_));
            for (const hidden_pairs::test& rows : hidden.row_tests) add_test(on_tile(rows.map, rows.of), must_redo);
            --depth_;
        }
        // What has been added cannot be taken back, so the totals wait for an attempt that stands.
        if (must_redo != none && !totals.empty()) {
            const affine fails = symbols_.min(leaves_out_, symbols_.differs(g.load(must_redo), {}));
            nodes.push(scope_node(node_kind::branch, symbols_.subtract({1}, fails), depth_++, line_));
        }
        for (const total& sum : totals) add_to_total(sum);
        depth_ = outside;
        for (const total& sum : totals) finish_total(sum);
        for (const pair_chain::member& one : chain.members)
            if (chain.stays_inside(one)) shrink_target(one);
    }

private:
    struct total {
        pair_chain::member of;
        axis_list kept;     // the axes of the member that it does not reduce, the batch first
        int partial = none; // the array over the parts and those, or over the parts and the target of a scatter
    };

    constexpr affine tiles_on(bit_set labels) const {
        affine tiles{1};
        for (; labels != 0; labels &= labels - 1)
            tiles = symbols_.multiply(tiles, tiles_in(symbols_, chain_.counts[lowest(labels)], sizes_[lowest(labels)]));
        return tiles;
    }

    constexpr void count_parts() {
        if (chain_.summed() == 0) return;
        const affine tasks = symbols_.max({1}, tiles_on(chain_.shared & ~chain_.summed()));
        const affine threads = symbols_.threads();
        // Two tasks for each thread even out the work.
        const affine wanted = symbols_.min(threads, tiles_in(symbols_, symbols_.scale(threads, 2), tasks));
        part_count_ = symbols_.max({1}, symbols_.min(wanted, tiles_on(chain_.summed())));
    }

    constexpr total start_total(const pair_chain::member& one) {
        const node& map = g_.nodes[one.position];
        total sum{one, {}};
        for (const bit_set some : {shared_axes(one), ~shared_axes(one)})
            for (bit_set rest = some & map.all_axes() & ~map.reduced; rest != 0 && map.ordered == 0; rest &= rest - 1)
                sum.kept.push(lowest(rest));
        node zero;
        zero.line = line_, zero.depth = depth_;
        zero.counts.push(part_count_);
        for (const int axis : sum.kept) zero.counts.push(map.counts[axis]);
        for (int n = 0; map.ordered != 0 && n < g_.arrays[g_.target_of(map)].rank(); ++n)
            zero.counts.push(g_.arrays[g_.target_of(map)].extents[n]);
        tasklet_builder builder(g_);
        zero.body = builder.finish(builder.number(0, map.body.back().type));
        zero.write = add_transient(g_, map.body.back().type, zero.counts, zero.all_axes());
        sum.partial = g_.target_of(zero);
        nodes.push(std::move(zero));
        return sum;
    }

    constexpr void add_to_total(const total& sum) {
        node map = g_.nodes[sum.of.position];
        coordinates place{{part_}, 1};
        if (map.ordered != 0) {
            for (const affine subscript : coordinates(g_.memlets[map.write].subscripts)) place.push(subscript);
            const int partial = g_.memlet_at(sum.partial, place);
            for (instruction& entry : map.body)
                if (entry.kind == instruction_kind::read && entry.code == map.write) entry.code = partial;
            map.write = partial;
            return static_cast<void>(nodes.push(on_tile(map, sum.of)));
        }
        for (const int axis : sum.kept) place.push(symbols_.variable(axis));
        map.write = g_.memlet_at(sum.partial, place), map.accumulates = true;
        nodes.push(on_tile(map, sum.of));
    }

    constexpr void finish_total(const total& sum) {
        const node& map = g_.nodes[sum.of.position];
        node all;
        all.line = map.line, all.depth = depth_;
        const int rank = g_.arrays[sum.partial].rank() - 1;
        substitution axes;
        coordinates place{{symbols_.variable(rank)}, 1}, element;
        for (int n = 0; n < rank; ++n) {
            const affine count = map.ordered != 0 ? g_.arrays[g_.target_of(map)].extents[n] : map.counts[sum.kept[n]];
            element.push(map.ordered != 0 && count.is(1) ? affine{} : symbols_.variable(n));
            place.push(element[n]), all.counts.push(count);
            if (map.ordered == 0) axes.bind(sum.kept[n], element[n]);
        }
        all.reduced = bit(rank), all.combiner = ops::code<ops::add>, all.accumulates = map.ordered != 0;
        all.counts.push(part_count_);
        tasklet_builder builder(g_);
        all.body = builder.finish(builder.read(g_.memlet_at(sum.partial, place)));
        all.write = map.ordered != 0 ? g_.memlet_at(g_.target_of(map), element) : renamed(g_, map.write, axes);
        nodes.push(std::move(all));
    }

    constexpr bit_set shared_axes(const pair_chain::member& one) const {
        bit_set axes = 0;
        for (bit_set rest = chain_.shared; rest != 0; rest &= rest - 1) axes |= bit(one.axes[lowest(rest)]);
        return axes;
    }

    constexpr int add_flag(int source = none) {
        node flag;
        flag.line = line_, flag.depth = depth_;
        tasklet_builder builder(g_);
        flag.body = builder.finish(source == none ? builder.constant(dtype::boolean, 0) : builder.read(source));
        flag.write = add_transient(g_, dtype::boolean, {}, 0);
        return nodes[nodes.push(std::move(flag))].write;
    }

    /// Sets a flag if the tasklet of `map` holds anywhere.
    constexpr void add_test(const node& map, int flag) {
        substitution compacted;
        node test = producer_over(g_, map, map.body.back().axes, false, compacted);
        // Where the map itself has no results, its reads were never checked or written.
        if (test.counts.size == 0) test.counts.push({1});
        for (int axis = 0; axis < map.counts.size; ++axis)
            if (!has(map.body.back().axes | map.reduced, axis))
                test.counts[0] = symbols_.multiply(test.counts[0], symbols_.min({1}, map.counts[axis]));
        tasklet_builder builder(g_);
        test.body = builder.finish(builder.copy(map.body, compacted).back());
        test.reduced = test.all_axes(), test.combiner = ops::code<ops::logical_or>, test.accumulates = true;
        test.write = flag;
        nodes.push(std::move(test));
    }

    /// A limit of the range of keys that holds at all points of `counts`, or else `otherwise`.
    constexpr affine hull(affine limit, const loop_counts& counts, bool upper, affine otherwise) const {
        const bound found = extreme(symbols_, limit, counts, upper);
        return symbols_.max({}, symbols_.min(found.known ? found.value : otherwise, chain_.counts[chain_.key]));
    }

    /// On the keys that any row could leave out.
    constexpr int test_factors() {
        const int flag = add_flag();
        const affine keys = chain_.counts[chain_.key];
        const bool is_plain = (symbols_.context(hidden_.begin) & ~any_counter) == 0;
        const affine first = is_plain ? hull(hidden_.begin, chain_.counts, true, keys) : affine{};
        const affine last = (symbols_.context(hidden_.end) & ~any_counter) == 0
                                ? hull(hidden_.end, chain_.counts, false, {})
                                : affine{};
        for (const hidden_pairs::test& factor : hidden_.factor_tests)
            for (const strip part : {strip{{}, first}, strip_from(symbols_, last, keys, keys)})
                if (!part.length.is(0))
                    add_test(on_strip(g_, factor.map, factor.of.axes[chain_.key], part, stay), flag);
        return flag;
    }

    constexpr affine open_loop(affine count) {
        const int slot = lowest(~taken_);
        taken_ |= bit(slot);
        nodes.push(scope_node(node_kind::loop, count, depth_++, line_, slot));
        return symbols_.counter(slot, count);
    }

    constexpr void open_tiles(int row) {
        const bit_set summed = chain_.summed();
        const affine task = open_loop(symbols_.multiply(tiles_on(chain_.shared & ~summed), part_count_));
        nodes.back().mapping = on_threads, nodes.back().as_scope().role = scope_role::expansion;
        if (summed == 0) return place_tile(task, chain_.shared, row);
        place_tile(symbols_.floor_div(task, part_count_), chain_.shared & ~summed, row);
        part_ = symbols_.apply(atom_kind::mod, task, part_count_);
        const auto first_of = [&](affine part) {
            return symbols_.floor_div(symbols_.multiply(part, tiles_on(summed)), part_count_);
        };
        const affine first = first_of(part_);
        const affine turn = open_loop(symbols_.subtract(first_of(symbols_.add(part_, {1})), first));
        nodes.back().as_scope().role = scope_role::expansion;
        place_tile(symbols_.add(first, turn), summed, row);
    }

    /// Takes the number of a tile apart into its place on each of `some` labels.
    constexpr void place_tile(affine rest, bit_set some, int row) {
        axis_list labels{{row}, has(some, row) ? 1 : 0};
        for (int label = chain_.counts.size - 1; label >= 0; --label)
            if (label != row && has(some, label)) labels.push(label);
        for (const int label : labels) {
            const affine count = tiles_on(bit(label));
            affine number = label == labels[labels.size - 1] ? rest : symbols_.apply(atom_kind::mod, rest, count);
            rest = symbols_.floor_div(rest, count);
            if (label == row) number = from_both_ends(number, count);
            strips_[label] = strip_of(symbols_, number, sizes_[label], chain_.counts[label]);
        }
    }

    /// First, last, second and so on, so that any few strips of a triangle are about the same work.
    constexpr affine from_both_ends(affine number, affine count) const {
        const affine half = symbols_.floor_div(number, {2});
        const affine across = symbols_.add(symbols_.add(count, {-1}), half, -2);
        return symbols_.add(half, symbols_.multiply(symbols_.apply(atom_kind::mod, number, {2}), across));
    }

    /// The first attempt takes the keys that some row sees, and the second all. Returns the flag that asks for that.
    constexpr int open_attempts(int is_flawed) {
        substitution tile;
        loop_counts counts = chain_.counts;
        for (bit_set rest = chain_.shared; rest != 0; rest &= rest - 1) {
            const int label = lowest(rest);
            tile.bind(label,
                      symbols_.add(strips_[label].first, sizes_[label].is(1) ? affine{} : symbols_.variable(label)));
            counts[label] = strips_[label].length;
        }
        const affine keys = chain_.counts[chain_.key];
        // A library takes no address that depends on data.
        const bool is_plain = (symbols_.context(hidden_.begin) & ~any_counter) == 0;
        const affine begin = is_plain ? hull(symbols_.substitute(hidden_.begin, tile), counts, false, {}) : affine{};
        const affine end = hull(symbols_.substitute(hidden_.end, tile), counts, true, keys);

        const int must_redo = add_flag(is_flawed);
        const affine hides = symbols_.differs(symbols_.subtract(end, begin), keys);
        const affine attempt = open_loop(symbols_.add({1}, hides));
        nodes.back().as_scope().role = scope_role::expansion;
        const affine is_first = symbols_.subtract({1}, attempt);
        nodes.push(scope_node(node_kind::branch, symbols_.max(is_first, symbols_.differs(g_.load(must_redo), {})),
                              depth_++, line_));
        leaves_out_ = symbols_.min(is_first, hides);
        const affine first = symbols_.multiply(begin, is_first);
        strips_[chain_.key] = {
            first, symbols_.max({}, symbols_.subtract(symbols_.max(end, symbols_.multiply(attempt, keys)), first))};
        return must_redo;
    }

    /// For each axis of the target of a member, its label or `none`.
    constexpr axis_list labels_in_target(const pair_chain::member& one) const {
        axis_list labels;
        for (const affine subscript : g_.memlets[g_.nodes[one.position].write].subscripts) {
            labels.push(none);
            for (int label = 0; label < one.axes.size; ++label)
                if (one.axes[label] != none && one.axes[label] == symbols_.bare_variable(subscript))
                    labels[labels.size - 1] = label;
        }
        return labels;
    }

    /// The batch and the rows come first. An axis that tiles take one position of is dropped.
    constexpr node on_tile(const node& map, const pair_chain::member& one) {
        substitution moved;
        loop_counts counts;
        bit_set reduced = 0, ordered = 0;
        const bit_set outer = shared_axes(one) & ~map.reduced;
        axis_list order;
        for (const bit_set some : {outer, map.all_axes() & ~outer})
            for (bit_set rest = some; rest != 0; rest &= rest - 1) order.push(lowest(rest));
        for (const int axis : order) {
            int label = none;
            for (int n = 0; n < one.axes.size; ++n) label = one.axes[n] == axis ? n : label;
            const bool is_cut = label != none && symbols_.variables(map.counts[axis]) == 0;
            const strip part = is_cut ? strips_[label] : strip{{}, symbols_.substitute(map.counts[axis], moved)};
            const bool stays = !is_cut || label == chain_.key || !sizes_[label].is(1);
            moved.bind(axis, symbols_.add(part.first, stays ? symbols_.variable(counts.size) : affine{}));
            if (stays && has(map.reduced, axis)) reduced |= bit(counts.size);
            if (stays && has(map.ordered, axis)) ordered |= bit(counts.size);
            if (stays) counts.push(part.length);
        }
        node result = rewritten(g_, map, moved, [this](memlet_entry& place) {
            const pair_chain::member* source = chain_.writer_of(place.array);
            if (source == nullptr || !chain_.stays_inside(*source)) return;
            int n = 0;
            for (const int label : labels_in_target(*source)) {
                if (label != none) place.subscripts[n] = symbols_.subtract(place.subscripts[n], strips_[label].first);
                ++n;
            }
        });
        result.counts = counts, result.reduced = reduced, result.ordered = ordered, result.depth = depth_;
        result.named_axes = {};
        return result;
    }

    constexpr void shrink_target(const pair_chain::member& one) {
        array& target = g_.arrays[g_.target_of(g_.nodes[one.position])];
        int n = 0;
        for (const int label : labels_in_target(one)) {
            affine& extent = target.extents[n++];
            if (label == none) continue;
            if (label == chain_.key) target.unit_axis = n - 1, target.keeps_its_layout = true;
            // Rows that are an odd number of cache lines apart spread over all sets of the cache.
            extent = label == chain_.key ? symbols_.add({16}, symbols_.floor_div(symbols_.add(extent, {15}), {32}), 32)
                     : sizes_[label].is(1) ? affine{1}
                                           : symbols_.min(extent, sizes_[label]);
        }
    }

    graph& g_;
    algebra& symbols_;
    const pair_chain& chain_;
    const hidden_pairs& hidden_;
    loop_counts sizes_;
    int depth_, line_;
    affine leaves_out_;           // 1 in an attempt that does not take all keys
    affine part_count_{1}, part_; // of the partial totals, and the one at hand
    bit_set taken_;               // counters
    strip strips_[max_axes]{};    // of each label, in the tile at hand
};

} // namespace memlet::detail
