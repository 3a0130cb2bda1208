#pragma once

// Scans, as a map for the first point and an ordered one for the rest.

#include <memlet/lang/lower/bounds.hpp>
#include <memlet/lang/lower/emitter_state.hpp>

namespace memlet::detail {

/// Whether a scan only adds, in a type that would stop counting.
constexpr bool needs_wider_sums(const program& code, const expression& scan) {
    const expression& operation = code[scan.operands[2]];
    return ops::real_part(scan.value.type) == dtype::float32 && operation.kind == expression_kind::apply &&
           operation.code == ops::code<ops::add> && operation.operands[0] != operation.operands[1] &&
           code[operation.operands[0]].kind == expression_kind::parameter &&
           code[operation.operands[1]].kind == expression_kind::parameter;
}

/// The index runs along `axis`, which the nest lacks if it is known to have one point.
constexpr int scan_over(emitter auto& emit, const loop_nest& nest, int id, int axis) {
    algebra& symbols = emit.g.symbols;
    const expression& e = emit.code[id];
    open_map terms = emit.begin_map(nest);
    const int term = terms.store(terms.instructions.cast(emit.value(terms, e.operands[0], emit.nowhere), e.value.type));
    if (axis == nest.counts.size) return term;
    const bool is_widened = needs_wider_sums(emit.code, e);
    const dtype type = is_widened ? ops::weak_form(kind_of(e.value.type)).type : e.value.type;
    const int running = terms.transient(type, nest.all_axes());

    open_map first = emit.begin_map(nest);
    first.nest.counts[axis] = symbols.min({1}, nest.counts[axis]);
    first.write(running, first.instructions.read(term));

    substitution next;
    next.bind(axis, symbols.add(symbols.variable(axis), {1}));
    open_map rest = emit.begin_map(nest);
    rest.nest.counts[axis] = symbols.max({}, symbols.add(unclamped(symbols, nest.counts[axis]), {-1}));
    const int variable = emit.known.facts[id].ranges[0].variable;
    rest.nest.bind(emit.context, variable, symbols.substitute(nest.indices[variable], next));
    rest.parameters[0] = rest.instructions.read(running);
    rest.parameters[1] = rest.instructions.read(renamed(emit.g, term, next));
    const int result = is_widened ? rest.instructions.apply<ops::add>(rest.parameters[0],
                                                                      rest.instructions.cast(rest.parameters[1], type))
                                  : emit.value(rest, e.operands[2], emit.nowhere);
    rest.write(renamed(emit.g, running, next), result).ordered = bit(axis);
    return is_widened ? terms.store(terms.instructions.cast(terms.instructions.read(running), e.value.type)) : running;
}

/// The memlet that reads a scan where `reader` has its index.
constexpr int scanned(emitter auto& emit, const loop_nest& reader, int id) {
    algebra& symbols = emit.g.symbols;
    const expression_facts& facts = emit.known.facts[id];
    const index_range& range = facts.ranges[0];
    // A guard on its own index cannot spare it any term, as each is needed by all later ones.
    bool is_guarded = facts.is_irregular;
    for (bit_set rest = reader.guards; rest != 0; rest &= rest - 1)
        is_guarded = is_guarded && (symbols.variables(reader.counts[lowest(rest)]) &
                                    symbols.variables(reader.indices[range.variable])) == 0;
    inner_nest loops = loops_for(emit.context, reader, facts.free & ~bit(range.variable), is_guarded);
    const int axis = loops.nest.counts.size;
    loops.nest.add_range(emit.context, range);
    int memlet = emit.find_instance(id, loops.nest);
    if (memlet == none) {
        memlet = scan_over(emit, loops.nest, id, axis);
        emit.add_instance(id, loops.nest, memlet);
    }
    const affine begin = reader.in_axes(emit.context, range.begin);
    const affine step = reader.in_axes(emit.context, range.step);
    affine along = symbols.floor_div(symbols.subtract(reader.indices[range.variable], begin), step);
    const affine count = iteration_count(symbols, range.begin, range.end, range.step);
    along = kept_inside(emit.context, reader, along, full_axis(symbols.max({}, count), range.narrowed_by.origin));
    loops.reader_position.bind(axis, along);
    return renamed(emit.g, memlet, loops.reader_position);
}

} // namespace memlet::detail
