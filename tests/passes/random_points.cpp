// Random programs over many points with a few coordinates each: short axes, constant tables, sums that share their
// terms, scatters, quotients of an index, narrow integers, triangles, and recurrences for each point. All numbers stay
// small and whole, so no rounding hides or feigns a difference.

#include "dice.hpp"
#include "passes/random_program.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace memlet::testing {
namespace {

/// The arguments. `points` and `moved` have a row of coordinates for each point, and `wide` and `rows` one as long as
/// there are points.
enum argument : int { points, moved, wide, rows, picked, starts, bytes, words, argument_count };

class point_maker {
public:
    explicit point_maker(int seed) : random_(seed), code_(made_.code), channels_(random_.between(2, 4)) {
        const affine width{random_.one_in(3) ? none : channels_};
        const dtype real = random_.pick({dtype::float32, dtype::float64});
        declare(real, {{{none}, width}, 2}), declare(real, {{{none}, width}, 2});
        declare(real, {{{none}, {none}}, 2}), declare(real, {{{none}, {none}}, 2});
        declare(dtype::int32, {{{none}}, 1}), declare(dtype::int32, {{{none}}, 1});
        narrow_ = random_.pick({dtype::uint8, dtype::int8, dtype::uint16, dtype::int16});
        declare(narrow_, {{{none}, random_.one_in(2) ? width : affine{none}}, 2});
        declare(random_.pick({dtype::uint8, dtype::int16, dtype::uint16, dtype::int32}), {{{none}}, 1});
        is_batch_ = random_.one_in(8);
        for (int left = random_.between(1, 3); left > 0 && is_batch_; --left) per_item();
        for (int left = random_.between(1, 2); left > 0 && !is_batch_; --left) {
            constexpr void (point_maker::* kinds[])() = {
                &point_maker::per_point,  &point_maker::per_point, &point_maker::pairs,
                &point_maker::scatters,   &point_maker::quotients, &point_maker::integers,
                &point_maker::integers,   &point_maker::triangle,  &point_maker::samples,
                &point_maker::recurrence, &point_maker::sweeps,    &point_maker::masked_sum,
                &point_maker::reshaped,   &point_maker::positions, &point_maker::sparse_product,
                &point_maker::masked_sum};
            (this->*kinds[random_.below(16)])();
        }
    }

    random_program finish() && {
        for (const int size :
             {is_batch_ ? random_.between(96, 133) : random_.between(5, has_strips_ ? 20 : 9), random_.between(0, 4)}) {
            std::vector<numbers>& all = made_.inputs.emplace_back();
            const auto add = [&](std::vector<std::int64_t> extents, int low, int high) {
                numbers& made = all.emplace_back(numbers{std::move(extents), {}});
                for (std::int64_t left = made.extents[0] * (made.extents.size() > 1 ? made.extents[1] : 1); left > 0;
                     --left)
                    made.elements.push_back(random_.one_in(4) ? random_.pick({low, high}) : random_.between(low, high));
            };
            add({size, channels_}, -3, 3), add({size, channels_}, -3, 3);
            add({size, is_batch_ ? 5 : size}, -3, 3), add({size, is_batch_ ? 5 : size}, -3, 3);
            add({size}, 0, std::max(size - 1, 0)), add({size + 1}, 0, size);
            std::ranges::sort(all.back().elements);
            const int values = 1 << (8 * size_of(narrow_));
            add({size, channels_}, is_unsigned(narrow_) ? 0 : -values / 2,
                (is_unsigned(narrow_) ? values : values / 2) - 1);
            add({size}, 0, 255);
        }
        return std::move(made_);
    }

private:
    void declare(dtype type, const coordinates& extents) {
        code_.arrays.push({{.where = storage::argument,
                            .type = type,
                            .extents = extents,
                            .unit_axis = extents.size - 1,
                            .number = code_.arrays.size() + 1}});
    }

    int index(char letter) { return code_.index({{letter}, 1}); }
    int number(int value) { return code_.integer(value); }
    int plus(int value, int offset) { return code_.apply<ops::add>(value, number(offset)); }
    int size() { return code_.extent(code_.read(points), 0); }
    int at(int array, int row) { return code_.element(code_.read(array), {{row}, 1}); }
    int at(int array, int row, int column) { return code_.element(code_.read(array), {{row, column}, 2}); }
    int between(int which, int begin, int end) { return code_.ranged(which, begin, end, number(1)); }
    int small(int value) { return code_.apply<ops::fmod>(value, code_.real(8)); }
    int sum(int term, int over) { return code_.reduce(reduction::sum, term, {{over}, 1}); }
    int reduced(int term, int over) {
        return code_.reduce(random_.pick({reduction::sum, reduction::sum, reduction::max}), term, {{over}, 1});
    }
    int mixed(int a, int b) {
        return code_.apply(random_.pick({ops::code<ops::subtract>, ops::code<ops::multiply>, ops::code<ops::max>}),
                           {{a, b}, 2});
    }
    void assign(int place, int value, int operation = none) { code_.assign(place, value, operation, ++line_); }
    int perhaps_add() { return random_.one_in(3) ? ops::code<ops::add> : none; }

    int table_at(int position, int least) {
        constant_table table{dtype::int32, {{{channels_}}, 1}, {}};
        while (table.words.size() < channels_) table.words.push(random_.between(least, channels_ - 1));
        return code_.element(code_.table(table), {{position}, 1});
    }

    void per_point() {
        const int i = index('i'), k = index('k');
        const int shifted = code_.element(
            code_.extended(random_.pick({boundary::periodic, boundary::clamped}), {{code_.read(points)}, 1}),
            {{code_.apply<ops::subtract>(i, table_at(k, -2)), k}, 2});
        const int own = random_.pick({at(points, i, k), at(moved, i, k), at(points, i, table_at(k, 0)), shifted});
        const int value = small(mixed(own, random_.one_in(2) ? table_at(k, -2) : at(moved, i, number(0))));
        const int scale = small(mixed(reduced(mixed(value, at(points, i, k)), k),
                                      mixed(at(points, i, number(0)), at(points, i, number(1)))));
        assign(at(moved, i, k), mixed(value, scale), perhaps_add());
        if (random_.one_in(2)) assign(at(random_.pick({points, moved}), i, k), small(mixed(at(moved, i, k), value)));
    }

    /// For a long batch, in which `wide` and `rows` have short rows too.
    void per_item() {
        const int i = index('i'), j = index('j'), k = index('k');
        const bool is_repeated = random_.one_in(4);
        if (is_repeated) code_.open_loop(number(0), code_.extent(code_.read(points), 1), number(1), ++line_);
        const int own = at(random_.pick({points, moved}), i, k);
        const int other = random_.one_in(2) ? at(rows, i, j) : code_.apply<ops::add>(at(rows, number(0), j), k);
        const int table = small(reduced(code_.apply<ops::min>(own, mixed(other, at(points, number(0), k))), k));
        const int running = code_.scan(code_[own].value.type, at(random_.pick({rows, wide}), i, j), j,
                                       code_.apply<ops::max>(code_.parameter(code_[own].value.type, 0),
                                                             code_.parameter(code_[own].value.type, 1)));
        const int value = random_.pick({table, running, mixed(table, running)});
        switch (random_.below(is_repeated ? 3 : 4)) {
        case 0: assign(at(wide, i, j), small(value), perhaps_add()); break;
        case 1: assign(at(wide, i, between(j, number(1), number(3))), small(table)); break;
        case 2: assign(at(moved, i, k), small(mixed(own, reduced(value, j))), perhaps_add()); break;
        default: code_.define(storage::result, code_.map(value, {{i, j}, 2}), ++line_);
        }
        if (is_repeated) code_.close_scope();
    }

    void masked_sum() {
        const int i = index('i'), j = index('j'), k = index('k');
        const auto bounded = [&] {
            const int edge = random_.pick({i, i, plus(i, random_.between(-2, 2)), at(picked, i),
                                           code_.apply<ops::subtract>(size(), i), number(3)});
            return code_.apply(random_.pick({ops::code<ops::less>, ops::code<ops::less_equal>, ops::code<ops::greater>,
                                             ops::code<ops::greater_equal>}),
                               random_.one_in(2) ? id_list{{k, edge}, 2} : id_list{{edge, k}, 2});
        };
        int mask = bounded();
        if (random_.one_in(3))
            mask = code_.apply(random_.pick({ops::code<ops::logical_and>, ops::code<ops::logical_or>}),
                               {{mask, bounded()}, 2});
        const bool is_product = random_.one_in(2);
        const int term = is_product ? code_.apply<ops::multiply>(at(rows, i, k), at(wide, k, j)) : at(rows, i, k);
        const int chosen = random_.one_in(3) ? code_.apply<ops::where>(mask, number(0), term)
                                             : code_.apply<ops::where>(mask, term, number(0));
        assign(at(wide, i, is_product ? j : number(0)), small(reduced(chosen, k)), perhaps_add());
    }

    void reshaped() {
        const int i = index('i'), width = code_.extent(code_.read(moved), 1);
        const auto flat = [&](int array) {
            return code_.reshape(code_.read(array), {{code_.apply<ops::multiply>(size(), width)}, 1});
        };
        const int value = small(mixed(code_.element(flat(points), {{i}, 1}), code_.element(flat(moved), {{i}, 1})));
        assign(code_.element(flat(moved), {{i}, 1}), value, perhaps_add());
    }

    void pairs() {
        const int i = index('i'), j = index('j'), k = index('k');
        const bool is_sparse = random_.one_in(2);
        const int over = is_sparse ? between(j, at(starts, i), at(starts, plus(i, 1))) : j;
        const int apart = code_.apply<ops::subtract>(at(points, i, k), at(points, is_sparse ? at(picked, j) : j, k));
        const int weight = small(sum(code_.apply<ops::multiply>(apart, apart), k));
        assign(at(moved, i, k), small(reduced(mixed(weight, apart), over)), perhaps_add());
        if (random_.one_in(2)) assign(at(wide, i, i), small(sum(mixed(weight, at(rows, i, j)), over)));
    }

    void scatters() {
        const int i = index('i');
        const int value = small(mixed(at(points, i, number(0)), sum(at(points, i, index('k')), index('k'))));
        const bool is_masked = random_.one_in(3);
        if (is_masked) code_.open_branch(code_.apply<ops::less>(at(points, i, number(1)), number(1)), ++line_);
        for (int left = random_.between(2, 3); left > 0; --left)
            assign(at(random_.pick({moved, moved, wide}), at(picked, i), number(random_.below(2))),
                   mixed(value, at(points, i, number(1))),
                   random_.pick({ops::code<ops::add>, ops::code<ops::subtract>}));
        if (is_masked) code_.close_scope();
    }

    void quotients() {
        const int i = index('i'), j = index('j'), divisor = number(random_.between(2, 4));
        const int dividend = random_.pick({j, plus(j, 1), plus(j, -1), code_.apply<ops::add>(i, j)});
        const int quotient =
            code_.apply(random_.pick({ops::code<ops::divide>, ops::code<ops::floor_div>}), {{dividend, divisor}, 2});
        const int rest =
            code_.apply(random_.pick({ops::code<ops::modulo>, ops::code<ops::mod>}), {{dividend, divisor}, 2});
        const int source = code_.extended(boundary::clamped, {{code_.read(rows)}, 1});
        assign(at(wide, i, j),
               mixed(code_.element(source, {{i, random_.one_in(2) ? quotient : mixed(quotient, rest)}, 2}), rest),
               perhaps_add());
    }

    int integer_term(int depth, int column) {
        if (depth == 0)
            return random_.pick(
                {at(bytes, index('i'), column), at(words, index('i')), at(bytes, index('i'), number(1))});
        const int a = integer_term(depth - 1, column);
        const int literal = number(random_.pick({1, 3, 77, 128, 255, 256, 32767, 65535, -1, -129}));
        const int b = random_.one_in(2) ? literal : integer_term(random_.below(depth), column);
        using ops::code;
        switch (random_.below(7)) {
        case 0:
            return code_.apply(random_.pick({code<ops::shift_left>, code<ops::shift_right>}),
                               {{a, number(random_.between(0, 17))}, 2});
        case 1:
            return code_.apply(random_.pick({code<ops::abs>, code<ops::negate>, code<ops::bit_not>, code<ops::relu>}),
                               {{a}, 1});
        case 2:
            return code_.cast(a, random_.pick({dtype::uint8, dtype::int8, dtype::int16, dtype::uint16, dtype::uint32}));
        case 3: {
            const int limit = random_.one_in(3) ? size() : b;
            const int holds = code_.apply(random_.pick({code<ops::less>, code<ops::equal>, code<ops::greater_equal>}),
                                          {{a, limit}, 2});
            return code_.apply<ops::where>(holds, code_.cast(a, dtype::int32), code_.cast(b, dtype::int32));
        }
        default:
            return code_.apply(
                random_.pick({code<ops::add>, code<ops::subtract>, code<ops::subtract>, code<ops::multiply>,
                              code<ops::min>, code<ops::max>, code<ops::divide>, code<ops::modulo>, code<ops::bit_and>,
                              code<ops::bit_or>, code<ops::bit_xor>}),
                {{code_.cast(a, dtype::int32), b}, 2});
        }
    }

    void integers() {
        const int i = index('i'), k = index('k');
        const int term = code_.apply<ops::add>(code_.cast(integer_term(random_.between(1, 3), k), dtype::int32),
                                               code_.apply<ops::bit_and>(at(bytes, i, k), number(1)));
        if (random_.one_in(3)) return assign(at(bytes, i, k), term);
        if (random_.one_in(3))
            return static_cast<void>(code_.define(storage::result, code_.map(reduced(term, i), {{k}, 1}), ++line_));
        const int total = reduced(term, k);
        assign(at(words, i), random_.pick({total, code_.apply<ops::bit_and>(total, number(1023)),
                                           code_.apply<ops::shift_right>(total, number(3))}));
    }

    void triangle() {
        const int i = index('i'), j = index('j'), k = index('k');
        const int edge = plus(i, random_.between(0, 1));
        const int over = random_.pick({between(k, number(0), edge), between(k, edge, size()),
                                       between(k, number(0), code_.apply<ops::subtract>(size(), edge))});
        int term = code_.apply<ops::multiply>(random_.one_in(2) ? at(rows, i, k) : at(rows, k, i), at(wide, k, j));
        if (random_.one_in(2))
            term = code_.apply<ops::subtract>(term, code_.apply<ops::multiply>(at(wide, i, k), at(rows, j, k)));
        assign(at(wide, i, j), small(sum(term, random_.one_in(4) ? k : over)), perhaps_add());
    }

    /// Beside other reductions of the same terms.
    void positions() {
        const int i = index('i'), j = index('j');
        const bool is_narrow = random_.one_in(3);
        const int over = is_narrow ? i : random_.pick({i, j}), kept = over == i ? j : i;
        const int term = is_narrow ? code_.apply<ops::multiply>(at(bytes, i, number(1)), at(picked, j))
                                   : random_.pick({at(rows, i, j), mixed(at(rows, i, j), at(points, i, number(0)))});
        const auto over_terms = [&](reduction kind) { return code_.reduce(kind, term, {{over}, 1}); };
        if (random_.one_in(2))
            assign(at(moved, kept, number(0)),
                   small(over_terms(random_.pick({reduction::min, reduction::max, reduction::sum}))));
        assign(at(moved, kept, number(1)), over_terms(random_.pick({reduction::argmin, reduction::argmax})));
    }

    void sparse_product() {
        const int i = index('i'), j = index('j'), k = index('k');
        const int row = between(i, number(0), size());
        const int entries = between(k, at(starts, i), at(starts, plus(i, 1)));
        const int dense = random_.one_in(2) ? at(wide, at(picked, k), j) : at(wide, j, at(picked, k));
        const int total = reduced(mixed(at(points, k, number(0)), dense), entries);
        assign(at(rows, row, j), small(mixed(code_.apply<ops::max>(total, number(-9)), at(wide, i, j))), perhaps_add());
    }

    void samples() {
        const int i = index('i'), j = index('j'), k = index('k');
        const int all = code_.map(reduced(mixed(at(points, i, k), at(moved, j, k)), k), {{i, j}, 2});
        assign(at(rows, i, i), small(code_.element(all, {{at(picked, i), random_.one_in(2) ? i : number(0)}, 2})),
               perhaps_add());
        has_strips_ = true;
    }

    /// A table for each point, in which each entry needs the one before.
    void recurrence() {
        has_strips_ = true;
        const int point = code_.open_loop(number(0), size(), number(1), ++line_);
        const int k = index('k'), j = index('j');
        const int table =
            code_.define(storage::transient,
                         code_.map(mixed(at(points, k, number(0)), at(moved, j, number(1))), {{k, j}, 2}), ++line_);
        const int row = code_.open_loop(number(0), code_.apply<ops::min>(size(), number(2)), number(1), ++line_);
        const int column = code_.open_loop(number(1), size(), number(1), ++line_);
        assign(at(table, row, column), small(mixed(at(table, row, plus(column, -1)), at(rows, point, column))));
        code_.close_scope(), code_.close_scope();
        assign(at(wide, point, number(0)), small(code_.reduce(reduction::sum, at(table, k, j), {{k, j}, 2})));
        code_.close_scope();
    }

    /// Along the rows, in place.
    void sweeps() {
        const int i = index('i');
        for (int left = random_.between(1, 2); left > 0; --left) {
            const int column = code_.open_loop(number(1), size(), number(1), ++line_);
            const int other = random_.pick({at(rows, i, column), at(rows, i, number(0)), at(wide, i, column)});
            assign(at(wide, i, column), small(mixed(at(wide, i, plus(column, -1)), other)));
            code_.close_scope();
        }
    }

    dice random_;
    random_program made_;
    program& code_;
    int channels_;
    dtype narrow_ = dtype::uint8;
    bool has_strips_ = false, is_batch_ = false;
    int line_ = 0;
};

} // namespace

random_program make_random_points(int seed) { return point_maker(seed).finish(); }

} // namespace memlet::testing
