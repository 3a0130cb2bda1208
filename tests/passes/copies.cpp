#include "passes/copies.hpp"

#include <cstddef>

namespace memlet::testing {
namespace {

/// As many as the interpreter pretends to have.
constexpr std::int64_t threads = 3;

bool is_in(const runtime::touched_box& box, const numbers& whole, std::int64_t offset) {
    for (auto axis = std::ssize(whole.extents) - 1; axis >= 0; --axis) {
        const std::int64_t position = offset % whole.extents[axis];
        if (position < box.begin[axis] || position >= box.end[axis]) return false;
        offset /= whole.extents[axis];
    }
    return !box.is_empty;
}

} // namespace

std::vector<std::int64_t> fixed_atoms(const graph& g, const std::vector<numbers>& arguments) {
    std::vector<std::int64_t> values;
    const auto value_of = [&](affine expr) {
        for (int at = expr.terms; at != 0; at = g.symbols.terms[at].rest) {
            const term& entry = g.symbols.terms[at];
            if (entry.symbol < variable_count) continue;
            expr.constant = wrapping_add(expr.constant,
                                         wrapping_multiply(entry.coefficient, values[entry.symbol - variable_count]));
        }
        return expr.constant;
    };
    for (const atom& inner : g.symbols.atoms.values()) {
        if (inner.kind == atom_kind::extent)
            values.push_back(arguments[inner.a.constant].extents[inner.b.constant]);
        else if (inner.kind == atom_kind::scalar)
            values.push_back(static_cast<std::int64_t>(arguments[inner.a.constant].elements[0]));
        else if (inner.kind == atom_kind::threads)
            values.push_back(threads);
        else
            values.push_back(value_of_atom(inner.kind, value_of(inner.a), value_of(inner.b)));
    }
    return values;
}

std::vector<runtime::touched_argument> ranges_of(const graph& compacted, const std::vector<numbers>& arguments) {
    std::vector<const std::int64_t*> extents;
    extents.reserve(arguments.size());
    for (const numbers& argument : arguments) extents.push_back(argument.extents.data());
    return runtime::touched_ranges(compacted, fixed_atoms(compacted, arguments).data(), extents);
}

outcome interpret_on_copies(const graph& compacted, const std::vector<numbers>& arguments) {
    const std::vector<runtime::touched_argument> ranges = ranges_of(compacted, arguments);
    std::vector<numbers> copies = arguments;
    for (int id = 0; id < std::ssize(copies); ++id)
        for (std::int64_t n = 0; n < std::ssize(copies[id].elements) && !compacted.arrays[id].by_value; ++n)
            if (!ranges[id].needs_old_values || !is_in(ranges[id].all, copies[id], n)) copies[id].elements[n] = 77;
    outcome found = interpret(compacted, copies);
    for (int id = 0; id < std::ssize(copies) && !found.arrays.empty(); ++id)
        for (std::int64_t n = 0; n < std::ssize(copies[id].elements); ++n)
            if (!is_in(ranges[id].written, copies[id], n)) found.arrays[id].elements[n] = arguments[id].elements[n];
    return found;
}

} // namespace memlet::testing
