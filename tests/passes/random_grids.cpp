// Random programs over square grids of reals: chains of stencils, transposes, pivots, masked loops, column sweeps,
// triangles, substitutions and iterations. All numbers stay small multiples of a power of two, so no rounding hides or
// feigns a difference.

#include "dice.hpp"
#include "passes/random_program.hpp"

#include <utility>
#include <vector>

namespace memlet::testing {
namespace {

constexpr int grid_count = 4;

class grid_maker {
public:
    explicit grid_maker(int seed) : random_(seed), code_(made_.code) {
        for (int id = 0; id < grid_count; ++id)
            code_.arrays.push({{.where = storage::argument,
                                .type = dtype::float64,
                                .extents = {{{none}, {none}}, 2},
                                .unit_axis = random_.one_in(3) ? 0 : 1,
                                .number = id + 1}});
        for (int left = random_.between(1, 2); left > 0; --left) {
            constexpr void (grid_maker::* kinds[])() = {
                &grid_maker::chain,  &grid_maker::chain,    &grid_maker::pivots,       &grid_maker::sweep,
                &grid_maker::masked, &grid_maker::triangle, &grid_maker::substitution, &grid_maker::iteration};
            (this->*kinds[random_.below(8)])();
        }
    }

    random_program finish() && {
        for (const int size : {has_sweep_ ? random_.between(15, 19) : random_.between(5, 9), random_.between(0, 4)}) {
            for (numbers& argument : made_.inputs.emplace_back(grid_count)) {
                argument.extents = {size, size};
                for (int left = size * size; left > 0; --left) argument.elements.push_back(random_.between(-3, 3));
            }
        }
        return std::move(made_);
    }

private:
    int index(char letter) { return code_.index({{letter}, 1}); }
    int plus(int value, int offset) {
        return offset == 0 ? value : code_.apply<ops::add>(value, code_.integer(offset));
    }
    int some_array() { return code_.read(random_.below(grid_count)); }
    int size() { return code_.extent(code_.read(0), 0); }
    int at(int grid, int row, int column) { return code_.element(grid, {{row, column}, 2}); }
    int here(int grid) { return at(grid, index('i'), index('j')); }
    int mixed(int a, int b) {
        return code_.apply(random_.pick({ops::code<ops::subtract>, ops::code<ops::max>}), {{a, b}, 2});
    }

    int near(int grid) {
        const int row = plus(index('i'), random_.pick({-1, 0, 0, 1, 2}));
        const int column = plus(index('j'), random_.pick({-1, 0, 0, 0, 1}));
        return random_.one_in(8) ? at(grid, column, row) : at(grid, row, column);
    }

    /// Too costly to inline, and exact.
    int stencil(const std::vector<int>& grids) {
        int value = near(grids.back());
        for (int left = random_.between(1, 2); left > 0; --left) value = mixed(value, near(random_.pick(grids)));
        return code_.apply<ops::fmod>(value, code_.real(8));
    }

    void chain() {
        std::vector<int> grids{some_array(), some_array()};
        for (int left = random_.between(1, 3); left > 0; --left)
            grids.push_back(code_.map(stencil(grids), {{index('i'), index('j')}, 2}));
        for (int left = random_.between(1, 2); left > 0; --left) {
            const int target = some_array();
            const int value = stencil(grids);
            const int rows =
                code_.ranged(index('i'), code_.integer(3), plus(size(), -random_.between(1, 3)), code_.integer(1));
            if (random_.one_in(4))
                code_.define(storage::result, code_.reduce(reduction::sum, value, {{index('i'), index('j')}, 2}),
                             ++line_);
            else
                code_.assign(random_.one_in(6) ? at(target, rows, index('j')) : here(target), value, none, ++line_);
        }
    }

    void pivots() {
        const int target = random_.below(grid_count);
        const int pivot = code_.open_loop(code_.integer(0), size(), code_.integer(1), ++line_);
        const int grid = code_.read(target);
        const int column = at(grid, index('i'), pivot);
        const int other = random_.one_in(4) ? at(grid, pivot, pivot) : at(grid, pivot, index('j'));
        const int through = mixed(column, random_.one_in(5) ? at(grid, index('j'), index('i')) : other);
        const int value = mixed(here(grid), through);
        code_.assign(here(grid), code_.apply<ops::fmod>(value, code_.real(8)), none, ++line_);
        code_.close_scope();
    }

    /// Down the inner columns, through a local that has them all.
    void sweep() {
        has_sweep_ = true;
        const int local = code_.define(storage::transient, some_array(), ++line_);
        const int target = random_.below(grid_count);
        const int first = code_.integer(random_.below(3));
        const int columns = code_.ranged(index('j'), first, plus(size(), -random_.below(2)), code_.integer(1));
        const int row = code_.open_loop(code_.integer(1), size(), code_.integer(1), ++line_);
        const int above = at(code_.read(local), plus(row, -1), index('j'));
        const int source = some_array();
        const int other_row = random_.one_in(3) ? code_.apply<ops::subtract>(size(), row) : plus(row, -1);
        const int slope = mixed(at(source, row, index('j')), at(source, other_row, index('j')));
        const int input = code_.apply<ops::divide>(slope, code_.real(random_.pick({2, -4})));
        code_.assign(at(code_.read(local), row, columns), mixed(above, input), none, ++line_);
        if (random_.one_in(2))
            code_.assign(at(code_.read(target), row, columns), at(code_.read(local), row, index('j')),
                         ops::code<ops::add>, ++line_);
        code_.close_scope();
        code_.assign(code_.read(target), code_.read(local), ops::code<ops::subtract>, ++line_);
    }

    void masked() {
        const int state = random_.below(grid_count);
        const int iteration =
            code_.open_loop(code_.integer(0), code_.integer(random_.between(2, 7)), code_.integer(1), ++line_);
        const int limit = random_.one_in(4) ? plus(iteration, -4) : code_.integer(random_.between(-2, 3));
        code_.open_branch(code_.apply<ops::less>(code_.read(state), limit), ++line_);
        if (random_.one_in(2)) code_.assign(some_array(), iteration, none, ++line_);
        code_.assign(code_.read(state), code_.integer(random_.between(1, 3)), ops::code<ops::add>, ++line_);
        code_.close_scope();
        if (random_.one_in(5)) code_.assign(some_array(), code_.integer(1), ops::code<ops::subtract>, ++line_);
        code_.close_scope();
    }

    void triangle() {
        const int left = at(some_array(), index('i'), index('k'));
        const int term = code_.apply<ops::multiply>(left, at(some_array(), index('j'), index('k')));
        const int columns =
            code_.ranged(index('j'), code_.integer(0), plus(index('i'), random_.pick({0, 1, 1})), code_.integer(1));
        const int place = at(some_array(), index('i'), columns);
        code_.assign(place, code_.reduce(reduction::sum, term, {{index('k')}, 1}), ops::code<ops::subtract>, ++line_);
    }

    /// Each row sums over those before it or after it. Some read terms that are not known ahead.
    void substitution() {
        has_sweep_ = true;
        const int target = random_.below(grid_count);
        const bool goes_up = random_.one_in(3);
        const int row = goes_up ? code_.open_loop(plus(size(), -1), code_.integer(-1), code_.integer(-1), ++line_)
                                : code_.open_loop(code_.integer(random_.below(3)), size(), code_.integer(1), ++line_);
        const int terms =
            goes_up ? code_.ranged(index('k'), plus(row, 1), size(), code_.integer(1))
                    : code_.ranged(index('k'), code_.integer(0), plus(row, random_.pick({0, 0, 1})), code_.integer(1));
        const int first = code_.integer(0);
        const int mirrored = code_.apply<ops::subtract>(plus(size(), -1), index('k'));
        const int known = at(code_.read(target), random_.one_in(6) ? mirrored : index('k'), first);
        const int term = code_.apply<ops::multiply>(at(some_array(), row, terms), known);
        const int total = code_.reduce(reduction::sum, term, {{index('k')}, 1});
        const int value = code_.apply<ops::fmod>(mixed(at(some_array(), row, row), total), code_.real(8));
        code_.assign(at(code_.read(target), row, first), value, none, ++line_);
        if (random_.one_in(4)) code_.assign(at(some_array(), index('i'), row), row, none, ++line_);
        code_.close_scope();
    }

    /// Replaces a whole array in each iteration, and may use it before and after that.
    void iteration() {
        const int state = random_.below(grid_count);
        if (random_.one_in(3)) code_.assign(code_.read(state), some_array(), none, ++line_);
        const int iterations =
            random_.one_in(3) ? code_.integer(random_.between(2, 5)) : plus(size(), -random_.below(5));
        const int iteration = code_.open_loop(code_.integer(0), iterations, code_.integer(1), ++line_);
        const auto meddle = [&] {
            if (random_.one_in(3)) code_.assign(some_array(), mixed(code_.read(state), iteration), none, ++line_);
        };
        meddle();
        const int value = mixed(at(code_.read(state), index('j'), index('i')), here(some_array()));
        code_.assign(here(code_.read(state)), code_.apply<ops::fmod>(value, code_.real(8)), none, ++line_);
        meddle();
        code_.close_scope();
    }

    dice random_;
    random_program made_;
    program& code_;
    int line_ = 0;
    bool has_sweep_ = false; // its tiles are 16 columns wide, or its blocks 8 iterations long
};

} // namespace

random_program make_random_grids(int seed) { return grid_maker(seed).finish(); }

} // namespace memlet::testing
