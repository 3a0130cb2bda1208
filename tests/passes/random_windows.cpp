// Random sliding windows, and random time loops of products over a batch.

#include "dice.hpp"
#include "passes/random_program.hpp"

#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

namespace memlet::testing {
namespace {

class matrix_program {
public:
    explicit matrix_program(int seed) : random_(seed), code_(made_.code) {}

    random_program windows() && {
        const int rows = random_.between(4, 7), columns = random_.between(5, 8);
        const int x = matrix(rows, columns), y = random_.one_in(3) ? x : matrix(rows, columns);
        const int down = window('m'), across = window('n');
        const auto neighbour = [&](int array) {
            int source = code_.read(array);
            if (!random_.one_in(3))
                source = code_.extended(random_.pick({boundary::periodic, boundary::clamped}), {{source}, 1});
            const int row = code_.apply<ops::add>(index('i'), down);
            const int column = random_.one_in(6) ? code_.apply<ops::subtract>(index('j'), across)
                                                 : code_.apply<ops::add>(index('j'), across);
            return code_.element(source, {{row, column}, 2});
        };
        int term = neighbour(x);
        if (random_.one_in(2)) term = code_.apply<ops::abs>(code_.apply<ops::subtract>(term, neighbour(y)));
        if (random_.one_in(4)) term = code_.apply<ops::add>(term, random_.pick({down, across}));
        const int value = code_.reduce(any_reduction(), term, {{index('m'), index('n')}, 2});
        code_.assign(element(y, 'i', 'j'), value, random_.pick({none, none, ops::code<ops::add>}), 1);
        return finish();
    }

    random_program recurrence() && {
        const int batch = random_.pick({0, 1, 17, 35}), size = random_.between(1, 3);
        const int state = matrix(batch, size), weights = matrix(size, size), input = matrix(batch, size);
        const int step = code_.open_loop(code_.integer(0), code_.integer(2), code_.integer(1), 1);
        for (int left = random_.between(1, 2); left > 0; --left) {
            const int own = element(random_.one_in(4) ? input : state, 'i', 'k');
            const int shared = random_.one_in(2) ? element(weights, 'k', 'j') : element(weights, 'j', 'k');
            const reduction kind = any_reduction();
            const int term =
                kind == reduction::sum ? code_.apply<ops::multiply>(own, shared) : code_.apply<ops::add>(own, shared);
            int value = code_.reduce(kind, term, {{index('k')}, 1});
            if (random_.one_in(2))
                value = code_.apply<ops::subtract>(value, random_.pick({step, element(input, 'i', 'j')}));
            code_.assign(element(random_.one_in(4) ? input : state, 'i', 'j'), value,
                         random_.pick({none, ops::code<ops::add>}), 2);
        }
        code_.close_scope();
        return finish();
    }

private:
    random_program finish() {
        made_.inputs.push_back(std::move(arguments_));
        return std::move(made_);
    }

    reduction any_reduction() { return random_.pick({reduction::sum, reduction::sum, reduction::min, reduction::max}); }
    int index(char name) { return code_.index({{name}, 1}); }

    int element(int array, char row, char column) {
        return code_.element(code_.read(array), {{index(row), index(column)}, 2});
    }

    int matrix(std::int64_t rows, std::int64_t columns) {
        numbers& given = arguments_.emplace_back(std::vector{rows, columns});
        while (std::ssize(given.elements) < rows * columns) given.elements.push_back(random_.between(-3, 3));
        return code_.arrays.push({{.where = storage::argument,
                                   .type = dtype::int64,
                                   .extents = {{{none}, {none}}, 2},
                                   .unit_axis = random_.pick({1, 1, 0}),
                                   .number = code_.arrays.size() + 1}});
    }

    /// An index whose range may end where an argument says.
    int window(char name) {
        int end = code_.integer(random_.between(3, 4));
        if (random_.one_in(2)) {
            arguments_.push_back({{}, {static_cast<double>(random_.between(-1, 3))}});
            const array scalar{.where = storage::argument, .type = dtype::int64, .extents = {}, .by_value = true};
            end = code_.read(code_.arrays.push({scalar, false}));
        }
        return code_.ranged(index(name), code_.integer(-1), end, code_.integer(1));
    }

    dice random_;
    random_program made_;
    program& code_;
    std::vector<numbers> arguments_;
};

} // namespace

random_program make_random_windows(int seed) { return matrix_program(seed).windows(); }
random_program make_random_recurrences(int seed) { return matrix_program(seed).recurrence(); }

} // namespace memlet::testing
