#include "passes/random_values.hpp"

#include <cmath>

namespace memlet::testing {
namespace {

index_list joined(index_list first, const index_list& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

} // namespace

value_maker::value_maker(int seed)
    : random_(static_cast<std::uint64_t>(seed)), dimensions_in_use_(random_.pick({1, 2, 2, 3, 3})) {}

index_list value_maker::shuffled(index_list indices) {
    for (int n = count(indices); n > 1; --n) std::swap(indices[n - 1], indices[random_.below(n)]);
    return indices;
}

index_list value_maker::subset(const index_list& indices) {
    index_list kept;
    for (const int number : indices)
        if (!random_.one_in(3)) kept.push_back(number);
    return kept;
}

int value_maker::unused_index(const index_list& taken) {
    int number = random_.below(dimensions_in_use_);
    while (std::ranges::count(taken, number) != 0) number += dimension_count;
    return number;
}

index_list value_maker::some_indices(int count) {
    index_list indices;
    while (std::ssize(indices) < count) indices.push_back(unused_index(indices));
    return indices;
}

id_list value_maker::subscripts(const index_list& indices) {
    id_list ids;
    for (const int number : indices) ids.push(index(number));
    return ids;
}

int value_maker::array_over(index_list& indices, bool to_write) {
    const auto same_dimension = [](int a, int b) { return a % dimension_count == b % dimension_count; };
    std::vector<int> fitting;
    for (int n = 0; n < std::ssize(arrays_); ++n)
        if ((arrays_[n].is_place || !to_write) &&
            std::ranges::is_permutation(arrays_[n].indices, indices, same_dimension))
            fitting.push_back(n);
    if (fitting.empty()) return none;
    const int position = random_.one_in(2) ? fitting.back() : random_.pick(fitting);
    if (random_.one_in(4)) indices = shuffled(indices);
    for (int axis = 0; axis < count(indices); ++axis)
        std::iter_swap(indices.begin() + axis, std::find_if(indices.begin() + axis, indices.end(), [&](int number) {
                           return same_dimension(number, arrays_[position].indices[axis]);
                       }));
    return position;
}

value value_maker::current(int position) {
    const known_value& entry = arrays_[position];
    return {entry.is_place ? code_.read(entry.held.id) : entry.held.id, entry.held.bound};
}

int value_maker::transposed(int array, const index_list& has, const index_list& wanted) {
    id_list order;
    for (const int number : wanted) order.push(static_cast<int>(std::ranges::find(has, number) - has.begin()));
    return has == wanted ? array : permuted(code_, array, order);
}

int value_maker::sliced(int array, int axis, int begin, int end, int step) {
    id_list selectors;
    for (int n = 0; n < code_[array].rank; ++n)
        selectors.push(n == axis ? code_.selector(selection::slice, n, {{begin, end, code_.integer(step)}, 3})
                                 : code_.selector(selection::whole, n));
    return code_.view(array, selectors);
}

int value_maker::ranged(int number, const index_list& outer) {
    int begin = code_.integer(random_.below(2));
    int end = extent_of(number);
    int step = random_.pick({1, 1, 2, 3});
    if (!outer.empty() && !random_.one_in(3)) {
        const int other = index(random_.pick(outer));
        if (random_.one_in(2))
            begin = other;
        else
            end = code_.apply<ops::min>(end, plus(other, 1));
    }
    if (random_.one_in(4)) {
        const int last = plus(end, -1);
        end = plus(begin, -1), begin = last, step = -step;
    }
    return code_.ranged(index(number), begin, end, code_.integer(step));
}

value value_maker::within(double limit, value x) {
    if (x.bound <= limit) return x;
    return {plus(code_.apply<ops::mod>(x.id, code_.integer(5)), -2), 2};
}

value value_maker::factor() {
    return {random_.one_in(2) ? code_.read(random_.pick(scalar_arguments_)) : code_.integer(random_.between(-2, 3))};
}

value value_maker::times(value a, value b) {
    a = within(1000, a), b = within(1000, b);
    return {code_.apply<ops::multiply>(a.id, b.id), a.bound * b.bound};
}

value value_maker::unary(value x) {
    switch (random_.below(6)) {
    case 0: return {code_.apply<ops::negate>(x.id), x.bound};
    case 1: return {code_.apply<ops::relu>(x.id), x.bound};
    case 2: return {code_.cast(x.id, random_.pick({dtype::float32, dtype::float64, dtype::int32})), x.bound};
    // Dear enough that passes will not repeat it.
    case 3: return {code_.apply<ops::floor>(code_.apply<ops::sqrt>(code_.apply<ops::abs>(x.id))), x.bound};
    default: return times(factor(), x);
    }
}

value value_maker::binary(value a, value b) {
    if (random_.one_in(2)) std::swap(a, b);
    if (random_.one_in(4)) return times(a, b);
    a = within(1e6, a), b = within(1e6, b);
    if (random_.one_in(8))
        return {code_.apply<ops::where>(code_.apply<ops::less>(a.id, code_.integer(1)), b.id, a.id), a.bound + b.bound};
    const int operation =
        random_.pick({ops::code<ops::add>, ops::code<ops::add>, ops::code<ops::subtract>, ops::code<ops::max>});
    const bool looks_unintended = code_[a.id].kind == expression_kind::index;
    return {code_.apply(looks_unintended ? ops::code<ops::add> : operation, {{a.id, b.id}, 2}), a.bound + b.bound};
}

value value_maker::element(index_list indices) {
    if (indices.empty() && random_.one_in(2)) return factor();
    if (const int position = array_over(indices, false); position != none) {
        const value array = current(position);
        return {code_.element(array.id, subscripts(indices)), array.bound};
    }
    const value last = element({indices.back()});
    indices.pop_back();
    return binary(element(indices), last);
}

/// Keeps the reduction of nothing, and a mean, among the small whole numbers.
value value_maker::finite(reduction kind, int id, double bound) {
    switch (kind) {
    case reduction::sum: return {id, bound * max_extent * max_extent};
    case reduction::prod: return {id, std::pow(bound, max_extent)};
    case reduction::max: return {code_.apply<ops::max>(id, code_.integer(-9)), bound + 9};
    case reduction::min: return {code_.apply<ops::min>(id, code_.integer(9)), bound + 9};
    case reduction::mean: return {code_.cast(id, dtype::int32), bound};
    default: return {id, max_extent * max_extent};
    }
}

value value_maker::reduced(const index_list& kept, int depth) {
    const auto kind = random_.one_in(3) ? reduction::sum : static_cast<reduction>(random_.below(10));
    index_list all = joined(kept, {unused_index(kept)});
    id_list binders{{random_.one_in(3) ? ranged(all.back(), kept) : index(all.back())}, 1};
    if (kind != reduction::prod && kind != reduction::fold && count(all) < 3 && random_.one_in(4)) {
        all.push_back(unused_index(all));
        binders.push(index(all.back()));
    }
    const value body = within(kind == reduction::prod ? 3 : 1e4, scalar(shuffled(all), depth - 1));
    if (kind != reduction::fold) return finite(kind, code_.reduce(kind, body.id, binders), body.bound);
    // The order of its steps matters.
    const int next = code_.apply<ops::subtract>(body.id, code_.accumulator(dtype::float64));
    return {code_.fold(dtype::float64, next, binders, factor().id), (body.bound * max_extent) + 3};
}

value value_maker::product(const index_list& kept, int depth) {
    const int inner = unused_index(kept);
    index_list left{inner};
    index_list right{inner};
    for (int n = 0; n < count(kept); ++n) {
        (n % 2 == 0 ? left : right).push_back(kept[n]);
        if (n == 2 && random_.one_in(2)) right.push_back(kept[n]);
    }
    const value a = within(50, scalar(shuffled(left), random_.below(depth)));
    value term = times(a, within(50, scalar(shuffled(right), random_.below(depth))));
    if (random_.one_in(4)) term = times(term, factor());
    const int binder = random_.one_in(6) ? ranged(inner, {}) : index(inner);
    return {code_.reduce(reduction::sum, term.id, {{binder}, 1}), term.bound * max_extent};
}

/// The shape of softmax: a value less its maximum, used both alone and summed.
value value_maker::normalised(const index_list& indices, int depth) {
    const id_list along{{index(random_.pick(indices))}, 1};
    const value x = within(1000, scalar(indices, depth - 2));
    const value shifted{code_.apply<ops::subtract>(x.id, code_.reduce(reduction::max, x.id, along)), 2 * x.bound};
    const value e = unary(shifted);
    return binary(e, {code_.reduce(reduction::sum, e.id, along), e.bound * max_extent});
}

value value_maker::stencil(const index_list& indices, int depth) {
    const value array = whole(indices, depth - 1);
    const auto shifted = [&] {
        id_list position = subscripts(indices);
        int& subscript = position[random_.below(position.size)];
        subscript = plus(subscript, random_.between(-1, 1));
        return value{code_.element(array.id, position), array.bound};
    };
    const value first = shifted();
    return binary(first, shifted());
}

/// Accesses that are no permutation: a diagonal, a fixed row, a window, and a subscript that is not affine. Some are
/// in bounds only for some extents, or only because the loops around them are empty.
value value_maker::irregular(const index_list& indices, int depth) {
    const int along = random_.pick(indices);
    const int extra = unused_index(indices);
    const int choice = random_.below(4);
    if (choice == 0) {
        const value array = whole(indices, depth - 1);
        id_list position = subscripts(indices);
        const int window = code_.ranged(index(extra), code_.integer(0), code_.integer(2), code_.integer(1));
        position[0] = code_.apply<ops::add>(position[0], window);
        const value term = within(1e6, {code_.element(array.id, position), array.bound});
        return {code_.reduce(reduction::sum, term.id, {{index(extra)}, 1}), 2 * term.bound};
    }
    int twin = along;
    while (std::ranges::count(indices, twin) != 0) twin += dimension_count;
    const value array = whole(joined(indices, {choice == 1 ? twin : extra}), depth - 1);
    id_list position = subscripts(indices);
    position.push(choice == 1   ? index(along)
                  : choice == 2 ? random_.pick({code_.integer(0), plus(code_.axis_end(), -1)})
                                : code_.apply<ops::mod>(plus(index(along), 1), code_.axis_end()));
    return {code_.element(array.id, position), array.bound};
}

value value_maker::scalar(const index_list& indices, int depth) {
    for (const known_value& earlier : scalars_)
        if (std::ranges::is_permutation(earlier.indices, indices) && random_.one_in(6)) return earlier.held;
    const value made = depth <= 0 ? element(indices) : new_scalar(indices, depth);
    if (depth > 0) scalars_.push_back({indices, made});
    return made;
}

value value_maker::new_scalar(const index_list& indices, int depth) {
    const int choice = random_.below(12);
    if (choice < 2 && count(indices) < 3) return reduced(indices, depth);
    if (choice < 4 && count(indices) < 4) return product(indices, depth);
    if (choice == 4 && !indices.empty()) return normalised(indices, depth);
    if (choice == 5 && !indices.empty()) return stencil(indices, depth);
    if (choice == 6 && count(indices) < 4) {
        const value array = whole(indices, depth);
        return {code_.element(array.id, subscripts(indices)), array.bound};
    }
    if (choice == 7 && !indices.empty() && count(indices) < 3) return irregular(indices, depth);
    const value first = scalar(indices, depth - 1);
    if (choice < 9) return unary(first);
    if (!indices.empty() && random_.one_in(8)) return binary(first, {index(random_.pick(indices)), max_extent});
    return binary(first, scalar(subset(indices), depth - 1));
}

} // namespace memlet::testing
