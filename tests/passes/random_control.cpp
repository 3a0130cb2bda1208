// Random programs with loops, branches, data in subscripts and streams, and what plain C++ makes of them.

#include "passes/random_program.hpp"
#include "passes/random_terms.hpp"

#include <memlet/lang/per_element_loop.hpp>

#include <algorithm>
#include <utility>

namespace memlet::testing {
namespace {

using action = std::function<void(machine&)>;

class control_maker : term_maker {
public:
    control_maker(int seed, bool has_indexed_locals) : term_maker(seed), has_indexed_locals_(has_indexed_locals) {
        is_regular_ = seed % 2 == 0;
        for (const int rank : ranks) {
            const int id = code_.arrays.size();
            code_.arrays.push({{.where = storage::argument,
                                .type = dtype::int64,
                                .extents = {{{none}, {none}}, rank},
                                .unit_axis = rank - 1,
                                .number = id + 1}});
            if (id != positions && id != pushed) arrays_.push_back({id, rank});
        }
        code_.arrays[positions].traits.is_fixed = seed % 3 == 0;
        stream_size_ = code_.define(storage::transient, code_.cast(code_.integer(0), dtype::int64), 0);
        body_ = block(has_indexed_locals ? 2 : 3, has_indexed_locals ? 5 : random_.between(1, 3));
    }

    random_program finish() && {
        random_program made;
        for (const int n : {random_.between(3, 5), random_.between(1, 2)}) {
            machine state{n, {}, {}};
            state.arrays[stream_size_] = {0};
            for (int id = 0; id < std::ssize(ranks); ++id)
                for (int left = id == pushed ? room : ranks[id] == 2 ? n * n : ranks[id] == 1 ? n : 1; left > 0; --left)
                    state.arrays[id].push_back(id == positions ? random_.below(n) : random_.between(-3, 3));
            made.inputs.push_back(arguments_in(state));
            body_(state);
            const bool overflows = state.arrays[stream_size_][0] > room;
            made.expected.push_back({overflows ? std::vector<numbers>() : arguments_in(state), overflows, {}});
        }
        made.code = std::move(code_);
        return made;
    }

private:
    static constexpr int ranks[] = {1, 1, 1, 1, 2, 2, 2, 0, 1};
    static constexpr int pushed = 8;
    static constexpr int room = 40;

    static std::vector<numbers> arguments_in(machine& state) {
        std::vector<numbers> all;
        for (int id = 0; id < std::ssize(ranks); ++id) {
            all.push_back({std::vector<std::int64_t>(ranks[id], id == pushed ? room : state.n), {}});
            for (const std::int64_t element : state.arrays[id])
                all.back().elements.push_back(static_cast<double>(element));
        }
        return all;
    }

    action block(int depth, int length) {
        const auto outer = std::tuple(arrays_, indexed_locals_, kept_, counters_);
        std::vector<action> actions;
        for (; length > 0; --length) actions.push_back(some_statement(depth));
        std::tie(arrays_, indexed_locals_, kept_, counters_) = outer;
        return [=](machine& state) {
            for (const action& next : actions) next(state);
        };
    }

    action scope_body(int depth) {
        action body = block(depth - 1, random_.between(1, 3));
        code_.close_scope();
        return body;
    }

    action some_statement(int depth) {
        if (has_indexed_locals_ && !random_.one_in(3)) {
            if (indexed_locals_.empty() || random_.one_in(8)) return new_indexed_local();
            if (depth == 0 || random_.one_in(2)) return random_.one_in(2) ? rebinding() : assignment();
            return random_.one_in(2) ? masked(depth) : loop_per_element(depth);
        }
        switch (random_.below(depth > 0 ? 20 : 11)) {
        case 0: return local(random_.below(2)).second;
        case 1: return kept();
        case 2: return is_regular_ ? assignment() : push();
        case 11: return branch(depth);
        case 12: return is_regular_ ? loop(depth) : masked(depth);
        case 13: return is_regular_ ? loop(depth) : repeat(depth);
        case 14:
        case 15:
        case 16:
        case 17:
        case 18:
        case 19: return loop(depth);
        default: return assignment();
        }
    }

    /// Calls `body` at each value of the first `count` indices where all masks hold.
    static void for_each_point(machine& state, int count, const std::vector<int>& masks,
                               const std::function<void()>& body) {
        for (std::int64_t outer = 0; outer < (count > 0 ? state.n : 1); ++outer) {
            if (std::ranges::any_of(masks, [&](int slot) { return state.arrays.at(slot).at(outer) == 0; })) continue;
            for (std::int64_t inner = 0; inner < (count > 1 ? state.n : 1); ++inner) {
                state.variables[0] = outer, state.variables[1] = inner;
                body();
            }
        }
    }

    static action evaluation(int slot, const twin& value, int indices) {
        return [=](machine& state) {
            std::vector<std::int64_t> elements;
            for_each_point(state, indices, {}, [&] { elements.push_back(value.plain(state)); });
            state.arrays[slot] = elements;
        };
    }

    /// A term in which index 0 is free and bounded, if there is to be one.
    twin bounded_term(int indices, int depth) {
        const twin value = term(indices, depth);
        return indices == 0 ? value : operation(ops::code<ops::add>, element(positions, {index(0)}), value);
    }

    std::pair<int, action> local(int rank) {
        const twin start = rank == 0 && random_.one_in(2) ? number(0) : bounded_term(rank, 1);
        const int whole = rank == 0 ? start.id : code_.map(start.id, {{index(0).id}, 1});
        const int id = code_.define(storage::transient, code_.cast(whole, dtype::int64), ++line_);
        arrays_.push_back({id, rank});
        return {id, evaluation(id, start, rank)};
    }

    action new_indexed_local() {
        const bool is_number = random_.one_in(4);
        const twin start = is_number ? number(1) : bounded_term(1, 1);
        const int id = code_.define(storage::transient, code_.spread(start.id, index(0).id), ++line_);
        indexed_locals_.push_back(id);
        action first = evaluation(id, start, 1);
        if (!is_number) return first;
        // Some statement must bound its index.
        const action next = rebinding(id, element(positions, {index(0)}), ops::code<ops::add>, random_.one_in(2));
        return [=](machine& state) { first(state), next(state); };
    }

    action rebinding() {
        const int code = random_.pick({none, ops::code<ops::add>, ops::code<ops::multiply>});
        return rebinding(random_.pick(indexed_locals_), bounded_term(1, random_.below(3)), code, false);
    }

    action rebinding(int local, const twin& value, int code, bool is_in_branch) {
        if (is_in_branch) code_.open_branch(code_.boolean(true), ++line_);
        code_.assign(code_.read(local), value.id, code, ++line_);
        if (is_in_branch) code_.close_scope();
        return [=, masks = masks_](machine& state) {
            std::vector<std::int64_t> next = state.arrays.at(local);
            for_each_point(state, 1, masks, [&] {
                std::int64_t& element = next.at(state.variables[0]);
                element = applied(code, element, value.plain(state));
            });
            state.arrays[local] = next;
        };
    }

    /// A count of its own ends it for each element, if nothing else does.
    action loop_per_element(int depth) {
        const twin start = element(positions, {index(0)});
        const int left = code_.define(storage::transient, start.id, ++line_);
        const int watched = random_.pick(indexed_locals_);
        const auto goes_on = [&] {
            const twin parity = operation(ops::code<ops::mod>, indexed_local(watched), number(5));
            return operation(ops::code<ops::less>, number(0),
                             operation(ops::code<ops::min>, indexed_local(left), parity));
        };
        const twin truth = goes_on();
        const int active = open_per_element(code_, truth.id, line_);
        masks_.push_back(--slots_);
        const std::vector<int> masks = masks_;
        const action count = rebinding(left, number(1), ops::code<ops::subtract>, false);
        const action body = block(depth - 1, random_.between(1, 3));
        close_per_element(code_, active, goes_on().id, line_);
        masks_.pop_back();
        return [=](machine& state) {
            evaluation(left, start, 1)(state);
            state.arrays[masks.back()].assign(state.n, 1);
            for (bool any = true; any;) {
                any = false;
                std::vector<std::int64_t> next(state.n);
                for_each_point(state, 1, masks, [&] { any |= (next[state.variables[0]] = truth.plain(state)) != 0; });
                state.arrays[masks.back()] = next;
                if (any) count(state), body(state);
            }
        };
    }

    action kept() {
        const int indices = random_.below(2);
        const twin value = bounded_term(indices, 2);
        kept_.push_back({value.id, --slots_, indices > 0});
        return evaluation(slots_, value, indices);
    }

    action assignment() {
        array_in_scope target = random_.pick(arrays_);
        while (!masks_.empty() && target.rank == 0) target = random_.pick(arrays_);
        int indices = 0;
        std::vector<twin> subscripts(target.rank);
        std::pair<twin, twin> range{number(0), extent()};
        for (int axis = target.rank - 1; axis >= 0; --axis) {
            const bool needs_index = !masks_.empty() && indices == 0;
            if (!needs_index && random_.one_in(counters_.empty() ? 5 : 2)) {
                subscripts[axis] = is_regular_ && !counters_.empty() ? counters_.back().value : subscript(0);
                continue;
            }
            twin position = index(indices);
            if (indices++ == 0 && random_.one_in(is_regular_ ? 12 : 4)) {
                range = bounds(0);
                position.id = code_.ranged(position.id, range.first.id, range.second.id, code_.integer(1));
            }
            subscripts[axis] = !is_regular_ && indices == 1 && target.rank == 1 && random_.one_in(3)
                                   ? element(positions, {position})
                                   : position;
        }
        const twin value = term(indices, random_.below(3));
        const int code = random_.pick({none, none, ops::code<ops::add>, ops::code<ops::subtract>, ops::code<ops::max>});
        const int place = element(target.id, subscripts).id;
        if (code == ops::code<ops::max>)
            code_.combine(place, value.id,
                          code_.apply<ops::max>(code_.parameter(dtype::int64, 0), code_.parameter(dtype::int64, 1)),
                          ++line_);
        else
            code_.assign(place, value.id, code, ++line_);
        return [=, masks = masks_](machine& state) {
            std::vector<std::pair<std::int64_t, std::int64_t>> writes;
            for_each_point(state, indices, masks, [&] {
                const std::int64_t at = state.variables[0];
                if (at >= range.first.plain(state) && at < range.second.plain(state))
                    writes.emplace_back(offset_of(state, subscripts), value.plain(state));
            });
            std::vector<std::int64_t>& elements = state.arrays.at(target.id);
            for (const auto& [offset, written] : writes)
                elements.at(offset) = applied(code, elements.at(offset), written);
        };
    }

    action push() {
        const int indices = masks_.empty() ? random_.below(2) : 1;
        const twin value = bounded_term(indices, 1);
        code_.push(code_.read(pushed), code_.read(stream_size_), value.id, ++line_);
        return [=, masks = masks_, size = stream_size_](machine& state) {
            for_each_point(state, indices, masks, [&] {
                if (const std::int64_t at = state.arrays[size][0]++; at < room)
                    state.arrays[pushed][at] = value.plain(state);
            });
        };
    }

    action loop(int depth) {
        if (is_regular_ && !random_.one_in(3)) return loop_over({number(1), extent(-1)}, false, true, depth);
        if (random_.one_in(8)) return loop_over({number(0), number(1)}, false, false, depth);
        return loop_over(bounds(0), random_.one_in(4), false, depth);
    }

    action loop_over(const std::pair<twin, twin>& range, bool descends, bool has_neighbours, int depth) {
        const int variable = first_counter + static_cast<int>(counters_.size());
        const auto before = [&](const twin& end) { return code_.apply<ops::subtract>(end.id, code_.integer(1)); };
        const int counter = descends
                                ? code_.open_loop(before(range.second), before(range.first), code_.integer(-1), ++line_)
                                : code_.open_loop(range.first.id, range.second.id, code_.integer(1), ++line_);
        counters_.push_back({{counter, [=](machine& state) { return state.variables.at(variable); }}, has_neighbours});
        const action body = scope_body(depth);
        counters_.pop_back();
        return [=](machine& state) {
            const std::int64_t begin = range.first.plain(state);
            const std::int64_t end = range.second.plain(state);
            for (std::int64_t at = begin; at < end; ++at) {
                state.variables[variable] = descends ? end - 1 - (at - begin) : at;
                body(state);
            }
        };
    }

    twin condition(int indices) {
        const twin left = indices == 0 && random_.one_in(2) ? subscript(0) : bounded_term(indices, 1);
        return operation(ops::code<ops::less>, left, number(2));
    }

    action branch(int depth) {
        const twin truth = condition(0);
        code_.open_branch(truth.id, ++line_);
        const action first = scope_body(depth);
        const bool is_opposite = random_.one_in(2);
        code_.open_branch(is_opposite ? code_.apply<ops::logical_not>(truth.id) : truth.id, ++line_);
        const action second = scope_body(depth);
        return [=](machine& state) {
            const bool holds = truth.plain(state) != 0;
            if (holds) first(state);
            if (holds != is_opposite) second(state);
        };
    }

    action masked(int depth) {
        const twin truth = condition(1);
        masks_.push_back(--slots_);
        const action note = evaluation(slots_, truth, 1);
        code_.open_branch(truth.id, ++line_);
        const action body = scope_body(depth);
        masks_.pop_back();
        return [=](machine& state) { note(state), body(state); };
    }

    action repeat(int depth) {
        if (!masks_.empty()) return assignment();
        const int iterations = code_.define(storage::transient, code_.cast(code_.integer(0), dtype::int64), ++line_);
        code_.open_repeat(line_);
        const twin goes_on = operation(ops::code<ops::less>, element(iterations, {}), subscript(0));
        code_.open_branch(goes_on.id, line_);
        code_.assign(code_.read(iterations), code_.integer(1), ops::code<ops::add>, line_);
        const action body = scope_body(depth);
        code_.close_scope();
        return [=](machine& state) {
            for (state.arrays[iterations] = {0}; goes_on.plain(state) != 0; ++state.arrays[iterations][0]) body(state);
        };
    }

    bool has_indexed_locals_;
    action body_;
    std::vector<int> masks_; // the slots of the element-wise conditions that hold here
    int stream_size_ = none;
    int slots_ = 0;
    int line_ = 0;
};

} // namespace

random_program make_random_control(int seed) { return control_maker(seed, false).finish(); }
random_program make_random_locals(int seed) { return control_maker(seed, true).finish(); }

} // namespace memlet::testing
