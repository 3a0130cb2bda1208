#pragma once

// Whole-array operations, spelled as views and index notation.

#include <memlet/lang/program.hpp>

namespace memlet::detail {

/// Positions are signed, so an unsigned subscript of an array without edges becomes one that gives the same element.
/// A weak sum or product stays as it is, to move in even steps; it throws if it is too large.
constexpr int signed_position(program& code, int array, int axis, int subscript) {
    const expression given = code[subscript];
    const bool is_sum = given.kind == expression_kind::apply &&
                        (given.code == ops::code<ops::add> || given.code == ops::code<ops::multiply>);
    if (given.value.type != dtype::uint64 || (given.value.weak && is_sum)) return subscript;
    if (code[array].code == static_cast<int>(boundary::periodic))
        return code.apply<ops::mod>(subscript, code.period(array, axis));
    return given.value.weak ? code.apply<ops::min>(subscript, code.integer(INT64_MAX, dtype::int64)) : subscript;
}

/// Each subscript is a position, or a selector that has not been told its axis.
constexpr int subscripted(program& code, int array, id_list subscripts) {
    for (int axis = 0; axis < subscripts.size && code[array].kind == expression_kind::extended; ++axis)
        subscripts[axis] = signed_position(code, array, axis, subscripts[axis]);
    bool any_selector = false;
    for (const int id : subscripts) any_selector = any_selector || code[id].kind == expression_kind::selector;
    if (!any_selector) return code.element(array, subscripts);
    for (int axis = 0; axis < subscripts.size; ++axis) {
        const expression given = code[subscripts[axis]];
        subscripts[axis] = given.kind == expression_kind::selector
                               ? code.selector(static_cast<selection>(given.code), axis, given.operands)
                               : code.selector(selection::fixed, axis, {{subscripts[axis]}, 1});
    }
    return code.view(array, subscripts);
}

/// Axis n of the result is axis `order[n]` of `array`.
constexpr int permuted(program& code, int array, id_list order) {
    for (int& axis : order) axis = code.selector(selection::whole, axis);
    return code.view(array, order);
}

constexpr int broadcast_to(program& code, int array, id_list extents) {
    const int added = extents.size - code[array].rank;
    for (int axis = 0; axis < extents.size; ++axis)
        extents[axis] = code.selector(selection::stretch, axis < added ? none : axis - added, {{extents[axis]}, 1});
    return code.view(array, extents);
}

/// One number throughout an array with the extents of `like`.
constexpr int filled_like(program& code, int like, int number) {
    id_list extents;
    for (int axis = 0; axis < code[like].rank; ++axis) extents.push(code.extent(like, axis));
    return broadcast_to(code, number, extents);
}

/// With `keep`, each reduced axis stays, with an extent of 1.
constexpr int reduced_over(program& code, reduction kind, int array, bit_set axes, bool keep) {
    id_list all;
    id_list reduced;
    id_list others;
    id_list kept;
    for (int axis = 0; axis < code[array].rank; ++axis) {
        all.push(code.hidden_index(axis));
        kept.push(has(axes, axis) ? code.selector(selection::stretch, none, {{code.integer(1)}, 1})
                                  : code.selector(selection::whole, others.size));
        (has(axes, axis) ? reduced : others).push(all[axis]);
    }
    const int result = code.map(code.reduce(kind, code.element(array, all), reduced), others);
    return keep ? code.view(result, kept) : result;
}

/// Stretches the batch axes of `array` that are known to be 1 to those of `other`.
constexpr int with_batch_of(program& code, int array, int other) {
    const int rank = code[array].rank;
    const int shift = code[other].rank - rank;
    if (rank <= 2 || code[other].rank <= 2) return array;
    id_list selectors;
    for (int axis = 0; axis < rank; ++axis)
        selectors.push(axis < rank - 2 && axis + shift >= 0
                           ? code.selector(selection::stretch_static, axis, {{code.extent(other, axis + shift)}, 1})
                           : code.selector(selection::whole, axis));
    return code.view(array, selectors);
}

/// As NumPy's: a vector has no m or n axis, and leading axes are a batch.
constexpr int matrix_product(program& code, int a, int b) {
    const int a_rank = code[a].rank;
    const int b_rank = code[b].rank;
    const int batch = (a_rank > b_rank ? a_rank : b_rank) - 2;
    id_list left;
    id_list right;
    id_list result;
    for (int axis = 0; axis < batch; ++axis) {
        result.push(code.hidden_index(axis));
        if (batch - axis <= a_rank - 2) left.push(result[axis]);
        if (batch - axis <= b_rank - 2) right.push(result[axis]);
    }
    const int m = code.hidden_index(max_rank - 2);
    const int n = code.hidden_index(max_rank - 1);
    const int k = code.hidden_index(max_rank);
    if (a_rank > 1) left.push(m), result.push(m);
    left.push(k);
    right.push(k);
    if (b_rank > 1) right.push(n), result.push(n);
    // Integers are widened first, or the 64-bit result would be a sum of products that had wrapped in 32.
    const dtype type = ops::accumulated(ops::common(code[a].value, code[b].value).type);
    const auto widened = [&](int element) {
        return kind_of(type) == number_kind::integer ? code.cast(element, type) : element;
    };
    const int a_element = widened(code.element(with_batch_of(code, a, b), left));
    const int b_element = widened(code.element(with_batch_of(code, b, a), right));
    return code.map(code.reduce(reduction::sum, code.apply<ops::multiply>(a_element, b_element), {{k}, 1}), result);
}

} // namespace memlet::detail
