#include "export/operations.hpp"

#include "passes/interpret.hpp"

#include <limits>

namespace memlet::testing {
namespace {

template <number T> std::vector<T> edge_cases() {
    using limits = std::numeric_limits<T>;
    if constexpr (std::same_as<T, bool>) {
        return {false, true};
    } else if constexpr (std::integral<T>) {
        std::vector<T> values{limits::min(), limits::max()};
        for (const int value : {0, 1, 2, 7, 31, 32, 63, 64, -1, -2, -7}) values.push_back(static_cast<T>(value));
        return values;
    } else if constexpr (std::floating_point<T>) {
        return {0,
                -T{0},
                0.5,
                -0.75,
                1,
                2.5,
                -3,
                300,
                -1e10,
                1e30F,
                limits::infinity(),
                -limits::infinity(),
                limits::quiet_NaN()};
    } else if constexpr (complex_number<T>) {
        return {{0.5, 0.25}, {-3, 1}, {0, -0.5}, {0.75, 0}};
    } else {
        return {};
    }
}

/// Between them, the two hold every pair of edge cases.
std::vector<interpreted_array> pairs_of(dtype type) {
    std::vector<interpreted_array> pairs(2);
    visit_dtype(type, [&]<class T>(std::type_identity<T>) {
        const std::vector<T> values = edge_cases<T>();
        for (const T a : values)
            for (const T b : values)
                pairs[0].elements.push_back(any_number::of(a)), pairs[1].elements.push_back(any_number::of(b));
    });
    for (interpreted_array& side : pairs) side.extents = {static_cast<std::int64_t>(side.elements.size())};
    return pairs;
}

exact_array exact(const interpreted_array& source, dtype type) {
    exact_array result{"", source.extents, {}};
    visit_dtype(type, [&]<class T>(std::type_identity<T>) {
        for (const any_number& element : source.elements) result.elements.push_back(exact_text(element.as<T>()));
    });
    return result;
}

std::vector<exact_array> run(const graph& g, std::vector<interpreted_array> arguments) {
    const std::vector<interpreted_array> arrays = arrays_left_by(g, std::move(arguments));
    std::vector<exact_array> left;
    for (int id = 0; id < g.arrays.size(); ++id)
        if (g.arrays[id].where <= storage::result)
            left.push_back(exact(arrays[static_cast<std::size_t>(id)], g.arrays[id].type));
    return left;
}

} // namespace

std::vector<exact_array> interpret_exactly(const graph& g, const std::vector<numbers>& arguments) {
    std::vector<interpreted_array> inputs;
    for (const numbers& argument : arguments) {
        const dtype type = g.arrays[static_cast<int>(inputs.size())].type;
        inputs.push_back({argument.extents, {}});
        visit_dtype(type, [&]<class T>(std::type_identity<T>) {
            for (const double element : argument.elements)
                inputs.back().elements.push_back(any_number::of(ops::convert<T>(element)));
        });
    }
    try {
        return run(g, inputs);
    } catch (const check_failure&) {
        return {};
    }
}

operation_sweep every_operation_on(dtype type, number_kind highest) {
    operation_sweep sweep;
    program& code = sweep.code;
    for (const int number : {1, 2})
        code.arrays.push({.traits = {.where = storage::argument,
                                     .type = type,
                                     .extents = {{affine{none}}, 1},
                                     .unit_axis = 0,
                                     .number = number},
                          .writable = false});
    const auto add_result = [&](int value) {
        if (kind_of(code[value].value.type) > highest) return;
        sweep.result_types.push_back(code[value].value.type);
        code.define(storage::result, value, code.statements.size() + 1);
    };
    const int a = code.read(0);
    const int b = code.read(1);
    const ops::typed types[] = {code[a].value, code[a].value, code[a].value};
    for (int operation = ops::code<ops::cast> + 1; operation < ops::registry::size; ++operation) {
        const ops::description& about = ops::about(operation);
        const dtype computed = ops::signature_of(about.typing, types, about.arity).computed;
        // The operands of box_muller have a range, outside which it means nothing.
        if (operation != ops::code<ops::box_muller> && ops::covers(about.defined, computed) &&
            kind_of(computed) <= highest)
            add_result(code.apply(operation, {{a, b, a}, about.arity}));
    }
    for (int to = 0; to <= static_cast<int>(dtype::complex128); ++to)
        if (static_cast<dtype>(to) != dtype::float16 && static_cast<dtype>(to) != dtype::bfloat16)
            add_result(code.cast(a, static_cast<dtype>(to)));

    const std::vector<exact_array> left = run(lowered(code), pairs_of(type));
    sweep.arguments.assign(left.begin(), left.begin() + 2);
    sweep.results.assign(left.begin() + 2, left.end());
    return sweep;
}

} // namespace memlet::testing
