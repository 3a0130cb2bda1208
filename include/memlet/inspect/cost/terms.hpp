#pragma once

// What counts as a flop or a byte of one node: sets of points, each with a weight.

#include <memlet/inspect/volume.hpp>
#include <memlet/library/kinds.hpp>
#include <memlet/library/user.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

namespace memlet::detail {

/// `weight` for each point of `loops` on `axes`, and on those that their counts depend on.
struct cost_term {
    node loops;
    bit_set axes = 0;
    std::int64_t weight = 0;
};

enum class traffic_rule : std::uint8_t {
    volumes,    // of the memlets
    compulsory, // what a cache cannot spare: a stencil's neighbours count once, and no array more than once
};

template <a_subject S> class term_finder {
public:
    certainty basis = certainty::exact;
    bool has_narrow_flops = false; // some are on numbers, or parts of complex ones, of less than 8 bytes

    term_finder(S& shown, int position) : s_(shown), writer_(shown.g.nodes[position]) {
        keep_to_halos(position);
        results_ = writer_;
        algebra& symbols = s_.g.symbols;
        if (!library::gemm::is_lower_triangle(writer_)) return;
        const affine diagonal = symbols.add(symbols.variable(0), {1});
        results_.counts[1] =
            writer_.counts[0] == writer_.counts[1] ? diagonal : symbols.min(diagonal, writer_.counts[1]);
    }

    list<cost_term> flops() {
        list<cost_term> terms;
        const dtype type = s_.g.arrays[s_.g.target_of(writer_)].type;
        if (library::user::is(writer_)) {
            add_stated_flops(terms, type);
        } else if (library::network::is(writer_)) {
            add_pairwise_products(terms, type);
        } else {
            for (const int operation : {writer_.combiner, library::pairing_of(writer_)})
                if (operation != none && !writer_.writes_in_tasklet)
                    add_operation(terms, writer_.all_axes(), operation, type);
            add_instructions(terms);
        }
        return terms;
    }

    /// In bytes.
    list<cost_term> reads(int array, traffic_rule rule) {
        list<cost_term> terms;
        list<int> seen;
        for (const int memlet : reads_of(s_.g, writer_)) {
            bool is_new = s_.g.array_of(memlet) == array;
            for (const int other : seen)
                is_new = is_new && other != memlet && !(rule == traffic_rule::compulsory && are_near(memlet, other));
            if (!is_new) continue;
            seen.push(memlet);
            cost_term term{writer_, s_.g.memlets[memlet].axes, size_of(s_.g.arrays[array].type)};
            // An empty operand does not keep the user's code from reading the others.
            if (library::user::is(writer_)) run_once(term.loops, writer_.reduced & ~term.axes);
            run_once(term.loops, axes_inside_read(memlet));
            terms.push(term);
        }
        if (writer_.accumulates)
            for (const cost_term& term : writes(array)) terms.push(term);
        return terms;
    }

    list<cost_term> writes(int array) const {
        list<cost_term> terms;
        list<int> seen;
        for (const int memlet : writer_.outputs()) {
            if (s_.g.array_of(memlet) != array || seen.contains(memlet)) continue;
            seen.push(memlet);
            const bit_set own = s_.g.memlets[memlet].axes;
            const bool is_further = memlet != writer_.write && writer_.kind == node_kind::library;
            const bit_set axes = writer_.ordered != 0 || is_further ? own : own | ~writer_.reduced;
            cost_term& term =
                terms[terms.push({results_, writer_.all_axes() & axes, size_of(s_.g.arrays[array].type)})];
            // A reduction writes its results even where they have no terms.
            if (!writer_.accumulates) run_once(term.loops, (is_further ? writer_.all_axes() : writer_.reduced) & ~axes);
        }
        return terms;
    }

private:
    static void run_once(node& loops, bit_set axes) {
        for (; axes != 0; axes &= axes - 1) loops.counts[lowest(axes)] = {1};
    }

    /// A member of a group computes only what its readers need.
    void keep_to_halos(int position) {
        if (!writer_.has_halos()) return;
        while (s_.g.nodes[position].kind != node_kind::group) --position;
        algebra& symbols = s_.g.symbols;
        for (int n = 0; n < writer_.as_map().halos.size; ++n) {
            const affine tiled = s_.g.nodes[position].counts[n];
            affine& count = writer_.counts[writer_.tiled_axes[n]];
            const affine end = symbols.min(count, symbols.add(tiled, {writer_.as_map().halos[n].last}));
            const bool has_no_tiles = s_.is_fixed(tiled) && s_.fixed_value(tiled) <= 0;
            count = has_no_tiles ? affine{} : symbols.max({}, symbols.add(end, {-writer_.as_map().halos[n].first}));
        }
    }

    /// Those that may be empty without sparing the read: an empty row has bounds too, and an empty sum a place.
    bit_set axes_inside_read(int memlet) const {
        const memlet_entry place = s_.g.memlets[memlet];
        const auto loads_it = [&](affine expr) {
            bool is_loaded = false;
            s_.g.symbols.for_each_load(expr, [&](const atom& loaded) {
                is_loaded =
                    is_loaded || (loaded.tag == place.array && s_.g.symbols.position_of(loaded) == place.subscripts);
            });
            return is_loaded;
        };
        bit_set axes = 0;
        for (int axis = 0; axis < writer_.counts.size; ++axis)
            if (loads_it(writer_.counts[axis])) axes |= writer_.all_axes() & ~first_bits(axis);
        for (const affine& subscript : s_.g.memlets[writer_.write].subscripts)
            if (!writer_.accumulates && loads_it(subscript)) axes |= writer_.reduced;
        return axes;
    }

    /// What takes from the target of an ordered map changes from point to point, whatever its subscripts.
    void add_instructions(list<cost_term>& terms) {
        list<bit_set> axes;
        for (const instruction& entry : writer_.body) {
            const bool recurs =
                entry.kind == instruction_kind::read && s_.g.writes_to(writer_, s_.g.array_of(entry.code));
            axes.push(entry.axes | (recurs ? writer_.ordered : 0));
            for (const int operand : entry.operands)
                if (operand != none) axes.back() |= axes[operand];
            if (entry.combiner != none)
                add_operation(terms, writer_.all_axes(), ops::extreme_behind(entry.combiner), entry.type);
            if (entry.kind == instruction_kind::apply && (axes.back() != 0 || writer_.counts.size == 0))
                add_operation(terms, axes.back(), entry.code, writer_.body[entry.operands[0]].type);
        }
    }

    /// Whether one memlet touches what the other does a few points later.
    bool are_near(int memlet, int other) const {
        constexpr std::int64_t widest_stencil = 16;
        const algebra& symbols = s_.g.symbols;
        for (int n = 0; n < s_.g.memlets[memlet].subscripts.size; ++n) {
            const affine a = s_.g.memlets[memlet].subscripts[n];
            const affine b = s_.g.memlets[other].subscripts[n];
            const bit_set axes = symbols.variables(a);
            const std::int64_t distance = wrapping_add(a.constant, wrapping_multiply(b.constant, -1));
            if (a != b && (a.terms != b.terms || axes == 0 || std::abs(symbols.coefficient(a, lowest(axes))) != 1 ||
                           distance < -widest_stencil || distance > widest_stencil))
                return false;
        }
        return true;
    }

    void note_type(dtype type) {
        has_narrow_flops = has_narrow_flops || size_of(type) < (kind_of(type) == number_kind::complex ? 16 : 8);
    }

    void add_operation(list<cost_term>& terms, bit_set axes, int operation, dtype type) {
        const int flops =
            ops::is_user_function(operation) ? int{!ops::is_operand_list(operation)} : flops_of(operation, type);
        if (flops == 0) return;
        note_type(type);
        for (cost_term& term : terms) {
            if (term.axes != axes) continue;
            term.weight += flops;
            return;
        }
        terms.push({results_, axes, flops});
    }

    /// The user's figure is the count of one more axis. The code does not run if its result is empty.
    void add_stated_flops(list<cost_term>& terms, dtype type) {
        note_type(type);
        node loops;
        loops.counts = writer_.counts;
        loops.counts.size -= count_of(writer_.reduced);
        loops.counts.push(writer_.body[writer_.input(library::user::flops)].value);
        terms.push({loops, bit(loops.counts.size - 1), 1});
    }

    void add_pairwise_products(list<cost_term>& terms, dtype type) {
        library::labelled_product product{.output = writer_.all_axes() & ~writer_.reduced};
        for (const int id : library::network::factors_of(writer_)) product.operands.push(writer_.body[id].axes);
        for (int axis = 0; axis < writer_.counts.size; ++axis) {
            // Where the extents vary, so may the order, and each is at least as good as the one for the largest.
            if (!s_.is_fixed(writer_.counts[axis])) basis = certainty::at_most;
            const bound most = most_of(s_.g, writer_, axis);
            product.extents[axis] = most.known ? static_cast<double>(s_.fixed_value(most.value)) : 1;
        }
        for (const library::pairwise_step& pair : library::best_order(product).steps) {
            add_operation(terms, pair.labels, ops::code<ops::multiply>, type);
            if (pair.kept != pair.labels) add_operation(terms, pair.labels, ops::code<ops::add>, type);
        }
    }

    S& s_;
    node writer_;
    node results_; // the same, without the points whose results are not needed
};

} // namespace memlet::detail
