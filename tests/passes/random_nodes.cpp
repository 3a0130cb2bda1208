// Random programs around a library node with two results, in loops and branches.

#include "dice.hpp"
#include "passes/random_program.hpp"

#include <memlet/lang/whole_arrays.hpp>
#include <memlet/library/user.hpp>
#include <memlet/transform/tasklet_builder.hpp>

#include <tuple>
#include <utility>
#include <vector>

namespace memlet::testing {
namespace {

/// The first result is the operand plus 1, and the second the operand reversed. The node's axes are those of the three.
list<node> successors_and_reverse(graph& g, const node& entry) {
    algebra& symbols = g.symbols;
    const int operand = entry.body[entry.input(library::user::first_operand + 1)].code;
    list<node> maps;
    for (const int result : {0, 1}) {
        const affine at = symbols.variable(0);
        substitution axes;
        axes.bind(1, at);
        axes.bind(2, result == 0 ? at : symbols.subtract(symbols.add(entry.counts[2], {-1}), at));
        node map;
        map.counts.push(entry.counts[result]);
        map.write = renamed(g, entry.outputs()[result], axes);
        tasklet_builder builder(g);
        const int element = builder.read(renamed(g, operand, axes));
        map.body = builder.finish(result == 0 ? builder.apply<ops::add>(element, builder.symbolic({1})) : element);
        maps.push(std::move(map));
    }
    return maps;
}

class node_program_maker {
public:
    explicit node_program_maker(int seed) : random_(seed) {
        code_.asked.extensions.push({.name = {}, .expand = successors_and_reverse});
        for (int id = 0; id < arguments; ++id) {
            const bool is_fixed = id == 0 && random_.one_in(2);
            code_.arrays.push({.traits = {.where = storage::argument,
                                          .type = dtype::int64,
                                          .extents = {{{none}}, 1},
                                          .unit_axis = 0,
                                          .number = id + 1,
                                          .is_fixed = is_fixed}});
            if (id > 0) places_.push_back(id);
        }
        extent_ = code_.extent(code_.read(0), 0);
        add_call();
        add_statements(2, random_.between(2, 5));
        if (random_.one_in(2)) code_.define(storage::result, some_array(), ++line_);
    }

    random_program finish() && {
        std::vector<std::vector<numbers>> inputs;
        for (const int length : {4, random_.below(2)}) {
            inputs.emplace_back(arguments, numbers{{length}, {}});
            for (numbers& argument : inputs.back())
                for (int n = 0; n < length; ++n) argument.elements.push_back(random_.below(7));
        }
        return {std::move(code_), std::move(inputs)};
    }

private:
    static constexpr int arguments = 3;

    int some_array() {
        if (!results_.empty() && !random_.one_in(3)) return random_.pick(results_);
        return code_.read(random_.one_in(3) ? 0 : random_.pick(places_));
    }

    int modulo(int value, int divisor) { return code_.apply<ops::mod>(value, divisor); }
    int total(int array) { return reduced_over(code_, reduction::sum, array, bit(0), false); }

    void add_call() {
        const int shape = code_.node_shape(dtype::int64, {{extent_}, 1});
        int operand = some_array();
        if (random_.one_in(3)) operand = code_.apply<ops::multiply>(operand, code_.integer(2));
        for (const int result : {0, 1})
            results_.push_back(code_.user_node(0, 2, {{shape, shape, extent_, operand}, 4}, result));
    }

    void add_assignment() {
        int value = some_array();
        const int index = code_.hidden_index(0);
        if (random_.one_in(4)) {
            const int from = modulo(code_.element(some_array(), {{index}, 1}), extent_);
            value = code_.map(code_.element(value, {{from}, 1}), {{index}, 1});
        }
        if (random_.one_in(2)) value = modulo(code_.apply<ops::add>(value, some_array()), code_.integer(7));
        const int place = code_.read(random_.pick(places_));
        if (counters_.empty() || random_.one_in(2)) return code_.assign(place, value, none, ++line_);
        code_.assign(code_.element(place, {{random_.pick(counters_)}, 1}), modulo(total(value), code_.integer(7)), none,
                     ++line_);
    }

    void add_scope(int depth) {
        const auto outer = std::tuple(places_, results_, counters_);
        if (random_.one_in(3)) {
            const int parity = modulo(total(some_array()), code_.integer(2));
            code_.open_branch(code_.apply<ops::equal>(parity, code_.integer(0)), ++line_);
        } else {
            counters_.push_back(code_.open_loop(code_.integer(0), extent_, code_.integer(1), ++line_));
        }
        add_statements(depth - 1, random_.between(2, 4));
        code_.close_scope();
        std::tie(places_, results_, counters_) = outer;
    }

    void add_statements(int depth, int count) {
        for (; count > 0; --count) {
            switch (random_.below(depth > 0 ? 9 : 6)) {
            case 0:
            case 1: add_call(); [[fallthrough]];
            case 2:
            case 3:
            case 4: add_assignment(); break;
            case 5: places_.push_back(code_.define(storage::transient, some_array(), ++line_)); break;
            default: add_scope(depth);
            }
        }
    }

    dice random_;
    program code_;
    int extent_ = none;
    int line_ = 0;
    std::vector<int> places_;             // arrays
    std::vector<int> results_, counters_; // expressions
};

} // namespace

random_program make_random_nodes(int seed) { return node_program_maker(seed).finish(); }

} // namespace memlet::testing
