#include "autodiff/derived_graph.hpp"

#include <memlet/autodiff/differentiate.hpp>

#include <cstddef>
#include <utility>

namespace memlet::testing {
namespace {

using namespace autodiff;

constexpr int period = 7;
int offset_of(bool is_forward, int place) { return (2 * place) + (is_forward ? 1 : 4); }
int step_along(int axis) { return 1 + (axis % 3); }

node seed_in(graph& g, int array, int offset) {
    const box all(g, array);
    affine sum{offset};
    for (int axis = 0; axis < all.position.size; ++axis) sum = g.symbols.add(sum, all.position[axis], step_along(axis));
    tasklet_builder builder(g);
    const int digit = builder.symbolic(g.symbols.add(g.symbols.apply(atom_kind::mod, sum, {period}), {-3}));
    return map_of(all.counts, g.memlet_at(array, all.position),
                  builder.finish(builder.cast(digit, g.arrays[array].type)), 0);
}

} // namespace

graph in_double(graph g) {
    const auto widen = [](dtype& type) { type = kind_of(type) == number_kind::real ? dtype::float64 : type; };
    for (array& entry : g.arrays) widen(entry.type);
    for (node& entry : g.nodes) {
        for (instruction& step : entry.body) widen(step.type);
        if (entry.writes()) entry = rewritten(g, entry, {}, stay);
    }
    return g;
}

std::vector<int> outputs_of(const graph& g) {
    std::vector<int> ids;
    for (int id = 0; id < g.arrays.size(); ++id)
        if (const array& entry = g.arrays[id]; entry.type == dtype::float64)
            if (entry.where == storage::result || (entry.where == storage::argument && entry.written))
                ids.push_back(id);
    return ids;
}

std::vector<int> inputs_of(const graph& g) {
    std::vector<int> ids;
    for (int id = 0; id < g.arrays.size(); ++id)
        if (g.arrays[id].where == storage::argument && g.arrays[id].type == dtype::float64) ids.push_back(id);
    return ids;
}

graph derived_graph(graph g, const derivation& how) {
    const std::vector<int> inputs = inputs_of(g);
    const std::vector<int> outputs = outputs_of(g);
    const int own_arrays = g.arrays.size();
    derivative wanted{how.is_forward, how.is_nested};
    array_renaming renaming;
    list<node> nodes;
    const auto copy_of = [&](int id) {
        const int copy = add_array_like(g, id, g.arrays[id].type);
        g.arrays[copy].is_padded = g.arrays[id].is_padded;
        nodes.push(copy_of_array(g, copy, renaming[id], 0));
        return copy;
    };
    for (const int id : inputs) renaming.add(id, wanted.inputs[wanted.inputs.push(copy_of(id))]);
    const auto add_seeds = [&](const list<int>& models) {
        for (const int like : models) {
            const int place = wanted.seeds.push(add_array_like(g, like, dtype::float64));
            nodes.push(seed_in(g, wanted.seeds[place], offset_of(how.is_forward, place)));
        }
    };
    if (how.is_forward) add_seeds(wanted.inputs);
    for (int id = 0; id < own_arrays; ++id) {
        if (g.arrays[id].where == storage::result) g.arrays[id].where = storage::transient;
        if (g.arrays[id].where == storage::argument && std::exchange(g.arrays[id].written, false))
            renaming.add(id, copy_of(id));
    }
    list<int> locals;
    for (int id = 0; id < own_arrays; ++id)
        if (g.arrays[id].where == storage::transient) locals.push(id);
    append(nodes, moved(g, g.nodes, {}, renaming, locals));
    for (const int id : outputs) wanted.outputs.push(copy_of(id));
    if (!how.is_forward) add_seeds(wanted.outputs);
    for (const int like : how.is_forward ? wanted.outputs : wanted.inputs)
        nodes.push(
            zeros_in(g, wanted.derivatives[wanted.derivatives.push(add_array_like(g, like, dtype::float64))], 0));
    for (const int id : wanted.derivatives) {
        const int result = copy_of(id);
        g.arrays[result].where = storage::result;
    }
    g.nodes = std::move(nodes);
    derive(g, wanted, own_arrays + wanted.inputs.size(), how.tape_bytes);
    return how.is_nested ? g : without_marks(std::move(g));
}

graph without_marks(graph g) {
    if (g.diagnosed.kind == diagnostic_kind::none) remove_marks(g);
    return g;
}

numbers direction(bool is_forward, int place, const std::vector<std::int64_t>& extents) {
    std::int64_t size = 1;
    for (const std::int64_t extent : extents) size *= extent;
    numbers seed{extents, {}};
    for (std::int64_t element = 0; element < size; ++element) {
        std::int64_t sum = offset_of(is_forward, place);
        std::int64_t rest = element;
        for (std::size_t axis = extents.size(); axis-- > 0; rest /= extents[axis])
            sum += step_along(static_cast<int>(axis)) * (rest % extents[axis]);
        seed.elements.push_back(static_cast<double>((sum % period) - 3));
    }
    return seed;
}

} // namespace memlet::testing
