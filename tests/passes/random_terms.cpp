#include "passes/random_terms.hpp"

#include <algorithm>

namespace memlet::testing {

std::int64_t term_maker::applied(int code, std::int64_t a, std::int64_t b) {
    const auto x = static_cast<std::uint64_t>(a);
    const auto y = static_cast<std::uint64_t>(b);
    switch (code) {
    case ops::code<ops::add>: return static_cast<std::int64_t>(x + y);
    case ops::code<ops::subtract>: return static_cast<std::int64_t>(x - y);
    case ops::code<ops::multiply>: return static_cast<std::int64_t>(x * y);
    case ops::code<ops::min>: return std::min(a, b);
    case ops::code<ops::max>: return std::max(a, b);
    case ops::code<ops::less>: return a < b ? 1 : 0;
    case ops::code<ops::mod>: return ((a % b) + b) % b;
    default: return b;
    }
}

std::int64_t term_maker::offset_of(machine& state, const std::vector<twin>& subscripts) {
    std::int64_t offset = 0;
    for (const twin& part : subscripts) offset = (offset * state.n) + part.plain(state);
    return offset;
}

twin term_maker::number(std::int64_t value) {
    return {code_.integer(value), [=](machine&) { return value; }};
}

twin term_maker::extent(int offset) {
    return operation(ops::code<ops::add>,
                     {code_.extent(code_.read(positions), 0), [](machine& state) { return state.n; }}, number(offset));
}

twin term_maker::index(int number) {
    return {code_.index({{static_cast<char>('i' + number)}, 1}),
            [=](machine& state) { return state.variables.at(number); }};
}

twin term_maker::operation(int code, const twin& a, const twin& b) {
    return {code_.apply(code, {{a.id, b.id}, 2}),
            [=](machine& state) { return applied(code, a.plain(state), b.plain(state)); }};
}

twin term_maker::element(int array, const std::vector<twin>& subscripts) {
    id_list ids;
    for (const twin& part : subscripts) ids.push(part.id);
    return {code_.element(code_.read(array), ids),
            [=](machine& state) { return state.arrays.at(array).at(offset_of(state, subscripts)); }};
}

twin term_maker::indexed_local(int array) {
    return {code_.read(array), [=](machine& state) { return state.arrays.at(array).at(state.variables.at(0)); }};
}

twin term_maker::subscript(int indices) {
    const int choice = random_.below(12);
    if (choice < 5 && indices > 0) return index(random_.below(indices));
    if (choice < 9 && !counters_.empty()) {
        const counter_in_scope counter = random_.pick(counters_);
        return operation(ops::code<ops::add>, counter.value,
                         number(counter.has_neighbours ? random_.pick({-1, 0, 0, 1}) : 0));
    }
    if (choice == 9) return element(positions, {subscript(indices)});
    if (choice == 10) return operation(ops::code<ops::mod>, term(indices, 0), extent());
    return random_.one_in(2) ? number(0) : extent(-1);
}

std::pair<twin, twin> term_maker::bounds(int indices) {
    const twin begin = random_.one_in(3) ? subscript(indices) : number(0);
    return {begin, random_.one_in(2) ? subscript(indices) : extent()};
}

twin term_maker::leaf(int indices) {
    const int choice = random_.below(12);
    if (choice == 0) return number(random_.between(-2, 2));
    if (choice == 1 && !counters_.empty()) return random_.pick(counters_).value;
    if (choice == 2 && indices > 0 && !is_regular_) return beyond_edge(indices);
    if (choice < 5 && !kept_.empty()) {
        const kept_value kept = random_.pick(kept_);
        if (!kept.has_index || indices > 0)
            return {kept.id, [=](machine& state) {
                        return state.arrays.at(kept.slot).at(kept.has_index ? state.variables.at(0) : 0);
                    }};
    }
    if (choice < 9 && indices > 0 && !indexed_locals_.empty()) return indexed_local(random_.pick(indexed_locals_));
    const array_in_scope array = random_.pick(arrays_);
    std::vector<twin> subscripts;
    for (int axis = 0; axis < array.rank; ++axis) {
        const bool follows_index = is_regular_ && axis + indices >= array.rank;
        subscripts.push_back(follows_index ? index(std::min(array.rank - 1 - axis, indices - 1))
                                           : subscript(is_regular_ ? 0 : indices));
    }
    return element(array.id, subscripts);
}

twin term_maker::beyond_edge(int indices) {
    const auto kind = random_.pick({boundary::periodic, boundary::clamped, boundary::padded});
    const int array = random_.between(1, 3);
    const twin position = operation(ops::code<ops::add>, subscript(indices), number(random_.between(-4, 4)));
    id_list operands{{code_.read(array)}, 1};
    if (kind == boundary::padded) operands.push(code_.integer(7));
    return {code_.element(code_.extended(kind, operands), {{position.id}, 1}), [=](machine& state) -> std::int64_t {
                const std::int64_t at = position.plain(state);
                if (kind == boundary::padded && (at < 0 || at >= state.n)) return 7;
                return state.arrays.at(array).at(kind == boundary::periodic
                                                     ? ((at % state.n) + state.n) % state.n
                                                     : std::clamp<std::int64_t>(at, 0, state.n - 1));
            }};
}

twin term_maker::reduced(int indices, int depth) {
    const auto range = bounds(indices);
    const twin body = term(indices + 1, depth);
    const int ranged = code_.ranged(index(indices).id, range.first.id, range.second.id, code_.integer(1));
    return {code_.reduce(reduction::sum, body.id, {{ranged}, 1}), [=](machine& state) {
                const std::int64_t outer = state.variables[indices];
                std::int64_t total = 0;
                for (std::int64_t at = range.first.plain(state), end = range.second.plain(state); at < end; ++at) {
                    state.variables[indices] = at;
                    total = applied(ops::code<ops::add>, total, body.plain(state));
                }
                state.variables[indices] = outer;
                return total;
            }};
}

twin term_maker::scanned(int depth) {
    const twin body = operation(ops::code<ops::add>, element(positions, {index(0)}), term(1, depth));
    const int code = random_.pick({ops::code<ops::add>, ops::code<ops::subtract>, ops::code<ops::max>});
    const int combined = code_.apply(code, {{code_.parameter(dtype::int64, 0), code_.parameter(dtype::int64, 1)}, 2});
    return {code_.scan(dtype::int64, body.id, index(0).id, combined), [=](machine& state) {
                const std::int64_t last = state.variables.at(0);
                std::int64_t running = 0;
                for (std::int64_t at = 0; at <= last; ++at) {
                    state.variables[0] = at;
                    running = at == 0 ? body.plain(state) : applied(code, running, body.plain(state));
                }
                return running;
            }};
}

twin term_maker::term(int indices, int depth) {
    if (depth == 0) return leaf(indices);
    const int choice = random_.below(12);
    if (choice < 2 && indices < 3) return reduced(indices, depth - 1);
    if (choice == 2 && indices > 0 && !is_regular_) return scanned(depth - 1);
    const twin a = term(indices, depth - 1);
    // The extreme of a counter and an element is no diagnostic, unlike that of an index and one.
    const int code = random_.pick({ops::code<ops::add>, ops::code<ops::add>, ops::code<ops::subtract>,
                                   ops::code<ops::multiply>, ops::code<ops::max>});
    return operation(code, a, term(indices, random_.below(depth)));
}

} // namespace memlet::testing
