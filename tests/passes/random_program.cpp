#include "passes/random_program.hpp"

#include "passes/random_values.hpp"

#include <utility>

namespace memlet::testing {
namespace {

class program_maker : value_maker {
public:
    explicit program_maker(int seed) : value_maker(seed) {
        declare_arguments();
        for (int left = random_.between(1, 4); left > 0; --left) add_statement();
        for (int left = random_.pick({0, 0, 1, 2}); left > 0; --left) {
            const index_list shape = some_shape();
            code_.define(storage::result, whole(shape, random_.below(3)).id, ++line_);
        }
    }

    random_program finish() && {
        std::vector<std::vector<numbers>> inputs;
        inputs.push_back(some_arguments({2, 3, 3, 4, 5, max_extent}));
        inputs.push_back(some_arguments({0, 1, 1, 2, 3}));
        return {std::move(code_), std::move(inputs)};
    }

private:
    void declare(const index_list& shape, dtype type, bool by_value = false) {
        declaration entry;
        entry.traits.where = storage::argument;
        entry.traits.type = type;
        entry.traits.by_value = by_value;
        entry.traits.number = code_.arrays.size() + 1;
        // Static and symbolic extents of one dimension meet too, except for 1, which only broadcasts when static.
        for (const int number : shape) {
            const int known = static_extents_[number % dimension_count];
            entry.traits.extents.push({known != 1 && random_.one_in(4) ? none : known});
        }
        entry.traits.unit_axis = shape.empty() ? none : random_.pick({none, 0, entry.traits.rank() - 1});
        const int id = code_.arrays.push(entry);
        shapes_.push_back(shape);
        if (by_value)
            scalar_arguments_.push_back(id);
        else if (shape.empty() || shape[0] % dimension_count < dimensions_in_use_)
            arrays_.push_back({shape, {id}, true});
    }

    void declare_arguments() {
        for (int& extent : static_extents_) extent = random_.one_in(4) ? random_.pick({0, 1, 2, 3, 5}) : none;
        const dtype usual = random_.pick({dtype::float32, dtype::float32, dtype::float64, dtype::int64});
        const auto some_type = [&] {
            if (!random_.one_in(10)) return usual;
            return random_.pick({dtype::float32, dtype::float64, dtype::int8, dtype::int32, dtype::int64});
        };
        // The first three give the extents of the dimensions.
        for (int dimension = 0; dimension < dimension_count; ++dimension) declare({dimension}, some_type());
        declare({}, some_type());
        declare({}, dtype::int64, true);
        declare({}, usual == dtype::int64 ? usual : dtype::float64, true);
        for (int row = 0; row < dimensions_in_use_; ++row)
            for (int column = 0; column < dimensions_in_use_; ++column)
                declare({row, column + dimension_count}, some_type());
        for (const int rank : {1, 2, 2, 3, 3}) {
            const index_list shape = some_indices(rank);
            declare(shape, some_type());
        }
    }

    std::vector<numbers> some_arguments(std::initializer_list<int> choices) {
        int extents[dimension_count];
        for (int n = 0; n < dimension_count; ++n)
            extents[n] = static_extents_[n] == none ? random_.pick(choices) : static_extents_[n];
        std::vector<numbers> arguments;
        for (const index_list& shape : shapes_) {
            numbers& argument = arguments.emplace_back();
            int size = 1;
            for (const int number : shape) {
                argument.extents.push_back(extents[number % dimension_count]);
                size *= extents[number % dimension_count];
            }
            for (; size > 0; --size) argument.elements.push_back(random_.between(-3, 3));
        }
        return arguments;
    }

    index_list some_shape() { return some_indices(random_.pick({0, 1, 1, 2, 2, 2, 2, 2, 3})); }

    void add_statement() {
        const index_list shape = some_shape();
        const int depth = random_.between(0, 3);
        index_list order = shape;
        const int target = array_over(order, true);
        const int choice = random_.below(10);
        if (target == none || choice < 2) {
            const value start = whole(shape, depth);
            code_.define(storage::transient, code_.cast(start.id, stored_type(start)), ++line_);
            arrays_.push_back({shape, {code_.arrays.size() - 1, start.bound}, true});
            return;
        }
        const int array = code_.read(arrays_[target].held.id);
        if (choice < 5 || shape.empty()) {
            const int place = transposed(array, order, shape);
            return assign(target, place, whole(shape, depth));
        }
        if (choice == 5) return assign_slices(target, array, order, depth);
        if (choice == 6) return assign_colliding(target, array, order, depth);
        id_list position = subscripts(order);
        if (random_.one_in(3)) position[position.size - 1] = ranged(order.back(), {order.begin(), order.end() - 1});
        const int place = code_.element(array, position);
        assign(target, place, scalar(shape, depth));
    }

    dtype stored_type(value start) const {
        const dtype type = code_[start.id].value.type;
        return type == dtype::boolean ? dtype::int32 : type;
    }

    void assign_slices(int target, int array, const index_list& shape, int depth) {
        const int axis = random_.below(static_cast<int>(shape.size()));
        const int step = random_.between(1, 2);
        const auto all_but_one_end = [&](int whole_array) {
            const int begin = random_.below(2);
            const int first = code_.integer(begin);
            return sliced(whole_array, axis, first, plus(code_.axis_end(), begin - 1), step);
        };
        const int place = all_but_one_end(array);
        const value source = whole(shape, depth);
        assign(target, place, {all_but_one_end(source.id), source.bound});
    }

    void assign_colliding(int target, int array, const index_list& indices, int depth) {
        id_list position = subscripts(indices);
        int& subscript = position[random_.below(position.size)];
        subscript = code_.apply<ops::floor_div>(subscript, code_.integer(2));
        const int place = code_.element(array, position);
        const value source = within(1e5, scalar(indices, depth));
        assign(target, place, {source.id, 2 * source.bound});
    }

    void assign(int target, int place, value source) {
        source = within(1e6, source);
        double& bound = arrays_[target].held.bound;
        int operation = random_.pick({none, none, ops::code<ops::add>, ops::code<ops::add>, ops::code<ops::subtract>});
        if (bound > 1e6) operation = none;
        if (operation == none && bound < 1e3 && random_.one_in(4)) {
            // As in C = A * B + beta * C.
            source = {code_.apply<ops::add>(source.id, code_.apply<ops::multiply>(code_.integer(2), place)),
                      source.bound + (2 * bound)};
        }
        bound = operation == none ? std::max(bound, source.bound) : bound + source.bound;
        code_.assign(place, source.id, operation, ++line_);
    }

    int static_extents_[dimension_count]{};
    std::vector<index_list> shapes_; // of the arguments
    int line_ = 0;
};

} // namespace

random_program make_random_program(int seed) { return program_maker(seed).finish(); }

} // namespace memlet::testing
