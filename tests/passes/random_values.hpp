#pragma once

// Random expressions whose values are whole numbers below 2^24, so that no regrouping changes them, even in float.

#include "dice.hpp"

#include <memlet/lang/program.hpp>
#include <memlet/lang/whole_arrays.hpp>

#include <algorithm>
#include <vector>

namespace memlet::testing {

using namespace detail;

/// Indices by number. Index n runs over dimension n % 3, so the same list gives the shape of an array.
using index_list = std::vector<int>;

struct value {
    int id = none;
    double bound = 3; // on its magnitude
};

/// An array or an expression that later ones may use again.
struct known_value {
    index_list indices;
    value held;
    bool is_place = false; // `held.id` is then a declaration
};

class value_maker {
protected:
    static constexpr int dimension_count = 3;
    static constexpr int max_extent = 7;

    explicit value_maker(int seed);

    /// In index notation. Every one of `indices`, and no other, is free in it and bounded by an access.
    value scalar(const index_list& indices, int depth);
    /// A whole array.
    value whole(const index_list& shape, int depth);

    /// The position in `arrays_` of one whose shape is some order of `indices`, which are put in that order.
    int array_over(index_list& indices, bool to_write);
    int transposed(int array, const index_list& has, const index_list& wanted);
    /// A slice of one axis, and the whole of the others.
    int sliced(int array, int axis, int begin, int end, int step);
    /// An index with a random explicit range, which may depend on one of `outer`.
    int ranged(int number, const index_list& outer);

    value within(double limit, value x);
    index_list some_indices(int count);
    index_list shuffled(index_list indices);
    id_list subscripts(const index_list& indices);
    int index(int number) { return code_.index({{static_cast<char>('a' + number)}, 1}); }
    int extent_of(int number) { return code_.extent(code_.read(number % dimension_count), 0); }
    int plus(int id, int offset) { return code_.apply<ops::add>(id, code_.integer(offset)); }

    dice random_;
    program code_;
    int dimensions_in_use_;
    std::vector<known_value> arrays_;
    std::vector<int> scalar_arguments_;

private:
    static int count(const index_list& indices) { return static_cast<int>(indices.size()); }

    value current(int position);
    value new_scalar(const index_list& indices, int depth);
    value new_whole(const index_list& shape, int depth);
    value element(index_list indices);
    value factor();
    value unary(value x);
    value binary(value a, value b);
    value times(value a, value b);
    value finite(reduction kind, int id, double bound);
    value reduced(const index_list& kept, int depth);
    value product(const index_list& kept, int depth);
    value normalised(const index_list& indices, int depth);
    value stencil(const index_list& indices, int depth);
    value irregular(const index_list& indices, int depth);
    value whole_reduction(const index_list& shape, int depth);
    value whole_product(const index_list& shape, int depth);
    index_list subset(const index_list& indices);
    int unused_index(const index_list& taken);

    std::vector<known_value> scalars_;
};

} // namespace memlet::testing
