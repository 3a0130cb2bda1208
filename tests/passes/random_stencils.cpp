// Random time loops of stencils, with rows enough for several bands.

#include "dice.hpp"
#include "passes/random_program.hpp"

#include <utility>

namespace memlet::testing {
namespace {

constexpr int array_count = 3;

class stencil_maker {
public:
    explicit stencil_maker(int seed) : random_(seed), rank_(random_.between(1, 2)), row_axis_(random_.below(rank_)) {
        for (int id = 0; id < array_count; ++id)
            made_.code.arrays.push({{.where = storage::argument,
                                     .type = dtype::int32,
                                     .extents = {{{none}, {none}}, rank_},
                                     .unit_axis = rank_ - 1 - row_axis_,
                                     .number = id + 1}});
    }

    random_program finish() && {
        program& code = made_.code;
        const int iteration = code.open_loop(code.integer(0), code.integer(random_.between(2, 5)), code.integer(1), 1);
        for (int left = random_.between(1, 3); left > 0; --left) {
            const int target = random_.below(array_count);
            const int row = random_.one_in(5) ? code.integer(random_.between(2, 9)) : code.index({{'i'}, 1});
            const int column = random_.one_in(6) ? code.integer(random_.below(2)) : code.index({{'j'}, 1});
            int value = iteration;
            for (int terms = random_.between(1, 3); terms > 0; --terms)
                value = code.apply<ops::subtract>(neighbour(target, row, column), value);
            code.assign(element(target, row, column), value, random_.pick({none, ops::code<ops::add>}), 2);
        }
        code.close_scope();
        const int rows = random_.pick({2, 12, 12, 25, 25, 49, 49, 110, 110, 301});
        const int columns = rank_ == 1 ? 1 : random_.between(2, 4);
        std::vector<numbers>& arguments = made_.inputs.emplace_back(array_count);
        for (numbers& argument : arguments) {
            argument.extents.assign(rank_, columns);
            argument.extents[row_axis_] = rows;
            for (int left = rows * columns; left > 0; --left) argument.elements.push_back(random_.between(-3, 3));
        }
        return std::move(made_);
    }

private:
    int element(int array, int row, int column) {
        id_list position{{column, column}, rank_};
        position[row_axis_] = row;
        return made_.code.element(made_.code.read(array), position);
    }

    int neighbour(int target, int row, int column) {
        program& code = made_.code;
        const int array = (target + random_.pick({0, 0, 1, 1, 2})) % array_count;
        const int other_row = code.apply<ops::add>(row, code.integer(random_.pick({-2, -1, -1, 0, 1, 1})));
        return element(array, other_row, code.apply<ops::add>(column, code.integer(random_.pick({-1, 0, 0, 0, 0, 1}))));
    }

    dice random_;
    int rank_, row_axis_;
    random_program made_;
};

} // namespace

random_program make_random_stencils(int seed) { return stencil_maker(seed).finish(); }

} // namespace memlet::testing
