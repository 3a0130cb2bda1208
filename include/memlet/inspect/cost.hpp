#pragma once

// Counts the arithmetic and the memory traffic of a graph, for the numbers of one call.

#include <memlet/graph/dependence.hpp>
#include <memlet/library/network.hpp>

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <span>
#include <utility>

namespace memlet::detail {

/// Counts that stop at the largest integer.
struct work {
    std::int64_t flops = 0, bytes = 0;

    static std::int64_t plus(std::int64_t a, std::int64_t b, std::int64_t times = 1) {
        checked_arithmetic arithmetic;
        const std::int64_t sum = arithmetic.add(a, arithmetic.multiply(b, times));
        return arithmetic.overflowed ? std::numeric_limits<std::int64_t>::max() : sum;
    }

    void add(const work& more, std::int64_t times = 1) {
        flops = plus(flops, more.flops, times);
        bytes = plus(bytes, more.bytes, times);
    }
};

/// Where the elements of an argument are.
struct strided_data {
    const void* data;
    const std::int64_t* extents;
    const std::int64_t* strides;
};

/// Counts that come from arguments which the kernel only reads are exact. What only a run could tell counts as one.
class work_counter {
public:
    /// `symbols` holds the value of each atom that is fixed for the call, and `data` has an entry for each array.
    work_counter(graph source, const std::int64_t* symbols, std::span<const strided_data> data)
        : g_(std::move(source)), symbols_(symbols), data_(data) {}

    work total() { return of_block({0, g_.nodes.size()}); }

private:
    using number = std::optional<std::int64_t>;

    std::int64_t& position(int axis) { return point_[static_cast<std::size_t>(axis)]; }

    number value_of(affine form) {
        std::int64_t sum = form.constant;
        for (int link = form.terms; link != 0; link = g_.symbols.terms[link].rest) {
            const term& entry = g_.symbols.terms[link];
            const number value = entry.symbol < variable_count ? position(entry.symbol) : value_of_symbol(entry.symbol);
            if (!value) return {};
            sum = wrapping_add(sum, wrapping_multiply(entry.coefficient, *value));
        }
        return sum;
    }

    number value_of_symbol(int symbol) {
        const atom& inner = g_.symbols.atom_of(symbol);
        if ((g_.symbols.variables(inner.a) | g_.symbols.variables(inner.b) | g_.symbols.context(inner)) == 0)
            return symbols_[symbol - variable_count];
        if (inner.kind == atom_kind::counter) return counters_[static_cast<std::size_t>(inner.tag)];
        if (inner.kind == atom_kind::load) return element_of(inner);
        const number a = value_of(inner.a);
        if (inner.kind == atom_kind::inside) return a;
        const number b = value_of(inner.b);
        return a && b ? value_of_atom(inner.kind, *a, *b) : number{};
    }

    number element_of(const atom& loaded) {
        const array& source = g_.arrays[loaded.tag];
        if (source.where != storage::argument || source.written || source.by_value) return {};
        const strided_data& memory = data_[static_cast<std::size_t>(loaded.tag)];
        const coordinates subscripts = g_.symbols.position_of(loaded);
        std::int64_t offset = 0;
        for (int axis = 0; axis < subscripts.size; ++axis) {
            const number subscript = value_of(subscripts[axis]);
            if (!subscript || *subscript < 0 || *subscript >= memory.extents[axis]) return {};
            offset += *subscript * memory.strides[axis];
        }
        number element;
        visit_dtype(source.type, [&]<class T>(std::type_identity<T>) {
            if constexpr (std::integral<T>) {
                T value;
                std::memcpy(&value, static_cast<const T*>(memory.data) + offset, sizeof(T));
                element = ops::convert<std::int64_t>(value);
            }
        });
        return element;
    }

    std::int64_t count_of_trips(affine count) { return std::max<std::int64_t>(value_of(count).value_or(1), 0); }

    /// The points on `axes` from `axis` inwards, and on those that their counts depend on; none if the map has none.
    std::int64_t points_of(const node& map, bit_set axes, int axis = 0) {
        if (axis == map.counts.size) return 1;
        bool is_needed = false;
        for (int inner = map.counts.size - 1; inner > axis; --inner) {
            if (has(axes, inner)) axes |= g_.symbols.variables(map.counts[inner]);
            is_needed = is_needed || has(g_.symbols.variables(map.counts[inner]), axis);
        }
        const std::int64_t count = count_of_trips(map.counts[axis]);
        if (!is_needed)
            return count == 0 ? 0 : work::plus(0, points_of(map, axes, axis + 1), has(axes, axis) ? count : 1);
        std::int64_t points = 0;
        for (position(axis) = 0; position(axis) < count; ++position(axis)) {
            const std::int64_t inside = points_of(map, axes, axis + 1);
            points = has(axes, axis) ? work::plus(points, inside) : std::max(points, inside);
        }
        return points;
    }

    /// A reduction writes its results even where they have no terms.
    std::int64_t results_of(node map) {
        for (int axis = 0; axis < map.counts.size && !map.accumulates; ++axis)
            if (has(map.reduced, axis)) map.counts[axis] = {1};
        return points_of(map, map.all_axes() & ~map.reduced);
    }

    std::int64_t flops_in_network(const node& sum, dtype type) {
        library::labelled_product product{.output = sum.all_axes() & ~sum.reduced};
        for (const int id : library::network::factors_of(sum)) product.operands.push(sum.body[id].axes);
        for (int axis = 0; axis < sum.counts.size; ++axis)
            product.extents[axis] = static_cast<double>(count_of_trips(sum.counts[axis]));
        std::int64_t flops = 0;
        for (const library::pairwise_step& pair : library::best_order(product).steps) {
            const int sums = pair.kept == pair.labels ? 0 : flops_of(ops::code<ops::add>, type);
            flops = work::plus(flops, points_of(sum, pair.labels), flops_of(ops::code<ops::multiply>, type) + sums);
        }
        return flops;
    }

    std::int64_t flops_in(const node& map) {
        const dtype type = g_.arrays[g_.target_of(map)].type;
        int at_each_point = map.combiner == none ? 0 : flops_of(map.combiner, type);
        if (library::network::is(map)) return flops_in_network(map, type);
        if (map.pairing != none) at_each_point += flops_of(map.pairing, type);
        std::int64_t flops = work::plus(0, points_of(map, map.all_axes()), at_each_point);
        for (const step& entry : map.body)
            if (entry.kind == step_kind::apply && (entry.axes != 0 || map.counts.size == 0))
                flops = work::plus(flops, points_of(map, entry.axes),
                                   flops_of(entry.code, map.body[entry.operands[0]].type));
        return flops;
    }

    /// For each array, the elements that a node reads, and then those that it writes.
    list<std::int64_t> traffic_of(const node& map) {
        list<std::int64_t> elements(2 * g_.arrays.size());
        list<int> distinct;
        for (const int memlet : reads_of(g_, map)) distinct.push_unique(memlet);
        for (const int memlet : distinct) {
            std::int64_t& read = elements[2 * g_.array_of(memlet)];
            read = work::plus(read, points_of(map, g_.memlets[memlet].axes));
        }
        const int target = 2 * g_.target_of(map);
        elements[target + 1] = results_of(map);
        if (map.accumulates) elements[target] = work::plus(elements[target], elements[target + 1]);
        return elements;
    }

    /// One map or library node, or the members of a group, which pass their tiles and inputs on in the cache.
    work of_nodes(node_range members) {
        work total;
        list<std::int64_t> elements(2 * g_.arrays.size());
        for (int n = members.begin; n < members.end; ++n) {
            node member = g_.nodes[n];
            if (member.is_lower_triangle) member.counts[1] = g_.symbols.add(g_.symbols.variable(0), {1});
            total.add({flops_in(member), 0});
            const list<std::int64_t> own = traffic_of(member);
            for (int at = 0; at < own.size(); ++at)
                if (at % 2 == 1 || elements[at + 1] == 0) elements[at] = std::max(elements[at], own[at]);
        }
        for (int at = 0; at < elements.size(); ++at)
            if (const array& moved = g_.arrays[at / 2]; moved.where != storage::tile && !moved.by_value)
                total.add({0, elements[at]}, size_of(moved.type));
        return total;
    }

    work of_scope(int scope) {
        const node& entry = g_.nodes[scope];
        const node_range body = body_of(g_, scope);
        const std::int64_t trips = entry.kind == node_kind::repeat ? 1 : count_of_trips(entry.counts[0]);
        bool trips_differ = false;
        for (int n = body.begin; n < body.end && entry.kind == node_kind::loop; ++n)
            for (const affine& count : g_.nodes[n].counts)
                trips_differ = trips_differ || has(g_.symbols.context(count), entry.counter);
        work total;
        for (std::int64_t trip = 0; trip < trips; trip += trips_differ ? 1 : trips) {
            if (entry.kind == node_kind::loop) counters_[static_cast<std::size_t>(entry.counter)] = trip;
            total.add(of_block(body), trips_differ ? 1 : trips);
        }
        return total;
    }

    work of_block(node_range nodes) {
        work total;
        for (int n = nodes.begin; n < nodes.end; n = end_of(g_, n)) {
            const node& entry = g_.nodes[n];
            if (entry.is_scope()) total.add(of_scope(n));
            if (entry.kind == node_kind::group) total.add(of_nodes(body_of(g_, n)));
            if (entry.writes()) total.add(of_nodes({n, n + 1}));
        }
        return total;
    }

    graph g_;
    const std::int64_t* symbols_;
    std::span<const strided_data> data_;
    std::array<std::int64_t, max_axes> point_{};
    std::array<std::int64_t, max_counters> counters_{};
};

} // namespace memlet::detail
