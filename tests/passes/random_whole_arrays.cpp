// The whole-array half of the random expressions.

#include "passes/random_values.hpp"

namespace memlet::testing {

value value_maker::whole(const index_list& shape, int depth) {
    index_list order = shape;
    const int position = depth <= 0 ? array_over(order, false) : none;
    if (position != none) return {transposed(current(position).id, order, shape), current(position).bound};
    const value made = new_whole(shape, depth);
    if (random_.one_in(3)) arrays_.push_back({shape, made});
    return made;
}

value value_maker::new_whole(const index_list& shape, int depth) {
    const int choice = depth <= 0 || count(shape) > 3 ? 0 : random_.below(12);
    if (choice < 3) {
        const value body = scalar(shape, depth - random_.below(2));
        return {code_.map(body.id, subscripts(shape)), body.bound};
    }
    if (choice < 5 && !shape.empty()) return whole_product(shape, depth);
    if (choice == 5 && count(shape) < 3) return whole_reduction(shape, depth);
    if (choice == 6 && !shape.empty()) {
        const value smaller = whole({shape.begin() + 1, shape.end()}, depth - 1);
        id_list extents;
        for (const int number : shape) extents.push(extent_of(number));
        return {broadcast_to(code_, smaller.id, extents), smaller.bound};
    }
    const value first = whole(shape, depth - 1);
    if (choice == 7 && !shape.empty()) {
        const int axis = random_.below(count(shape));
        const int last = plus(code_.axis_end(), -1);
        return {sliced(first.id, axis, last, code_.integer(-1), -1), first.bound};
    }
    if (choice == 8 && !shape.empty()) {
        const value x = within(1e4, first);
        const int total = reduced_over(code_, reduction::sum, x.id, bit(random_.below(count(shape))), true);
        return binary(x, {total, x.bound * max_extent});
    }
    if (choice == 9) return unary(first);
    const int dropped = shape.empty() || !random_.one_in(3) ? 0 : 1;
    return binary(first, whole({shape.begin() + dropped, shape.end()}, depth - 1));
}

value value_maker::whole_reduction(const index_list& shape, int depth) {
    const auto kind = static_cast<reduction>(random_.below(9));
    const int axis = random_.between(0, count(shape));
    index_list larger = shape;
    larger.insert(larger.begin() + axis, unused_index(shape));
    const value x = within(kind == reduction::prod ? 3 : 1e4, whole(larger, depth - 1));
    const value result = finite(kind, reduced_over(code_, kind, x.id, bit(axis), false), x.bound);
    if (random_.one_in(2)) return result;
    // The same again in index notation, which only a pass can tell.
    const int again = code_.reduce(kind, code_.element(x.id, subscripts(larger)), {{index(larger[axis])}, 1});
    return binary(result, finite(kind, code_.map(again, subscripts(shape)), x.bound));
}

value value_maker::whole_product(const index_list& shape, int depth) {
    const int inner = unused_index(shape);
    index_list left = shape;
    left.back() = inner;
    index_list right{inner, shape.back()};
    if (count(shape) == 3 && random_.one_in(2)) right.insert(right.begin(), shape[0]);
    const auto operand = [&](const index_list& own) {
        const value x = within(50, whole(own, random_.below(depth)));
        return random_.one_in(4) ? times(factor(), x) : x;
    };
    const value a = operand(left);
    const value b = operand(right);
    return {matrix_product(code_, a.id, b.id), a.bound * b.bound * max_extent};
}

} // namespace memlet::testing
