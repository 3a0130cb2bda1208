#pragma once

// Traces a kernel with arguments in the place of its named constants, so that their values are never folded.

#include <memlet/graph/named_constant.hpp>
#include <memlet/lang/trace.hpp>

#include <tuple>
#include <type_traits>

namespace memlet::detail {

template <class Source> constexpr list<named_constant> named_constants_of() {
    program code;
    Source::trace(code);
    list<named_constant> found;
    for (const named_value& entry : code.named) {
        const expression& e = code[entry.expression];
        const bool is_table = e.kind == expression_kind::table;
        if ((!is_table && e.kind != expression_kind::constant) || kind_of(e.value.type) > number_kind::integer)
            continue;
        // A table is a new expression in each scope.
        const auto is_same = [&](const expression& other) {
            return other.kind == e.kind && other.value == e.value &&
                   (is_table ? other.code == e.code : other.payload == e.payload);
        };
        named_constant constant{entry.name, e.value.type};
        if (is_table)
            constant.extents = code.tables[e.code].extents, constant.elements = code.tables[e.code].words;
        else
            constant.elements.push(e.payload);
        for (const named_value& other : code.named)
            if (other.name == entry.name && !is_same(code[other.expression])) constant.is_ambiguous = true;
        bool is_new = true;
        for (const named_constant& earlier : found) is_new = is_new && earlier.name != entry.name;
        if (is_new) found.push(constant);
    }
    return found;
}

/// Like `kernel_source`, but one more argument follows the kernel's own for each of its named constants.
template <class Body, class... Parameters> struct parameterised_source {
    using original = kernel_source<Body, Parameters...>;
    using parameters = typename original::parameters;

    static constexpr void trace(program& code) {
        auto stand_ins = parameters::declare(code, 0);
        for (const named_constant& constant : named_constants_of<original>()) {
            const declaration entry{.traits = {.where = storage::argument,
                                               .type = constant.type,
                                               .extents = constant.extents,
                                               .unit_axis = constant.extents.size - 1,
                                               .by_value = constant.extents.size == 0},
                                    .writable = false};
            const int array = code.arrays.push(entry);
            if (!constant.is_ambiguous) code.stand_ins.push({constant.name, array});
        }
        if constexpr (std::is_void_v<typename original::returned>)
            std::apply(Body{}, stand_ins);
        else
            define_results(code, std::apply(Body{}, stand_ins));
    }
};

} // namespace memlet::detail
