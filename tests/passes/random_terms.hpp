#pragma once

// Random integer expressions, each made twice: in a program, and as plain C++ that is run eagerly.

#include "dice.hpp"

#include <memlet/lang/program.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

namespace memlet::testing {

using namespace detail;

/// The state of the plain C++. Every axis has the extent `n`.
struct machine {
    std::int64_t n = 0;
    std::map<int, std::vector<std::int64_t>> arrays; // below 0: values that were computed for later use
    std::map<int, std::int64_t> variables;           // indices from 0, counters from `first_counter`
};

struct twin {
    int id = none;
    std::function<std::int64_t(machine&)> plain;
};

class term_maker {
protected:
    static constexpr int first_counter = 100;
    static constexpr int positions = 0; // an argument that is never written, and holds valid subscripts

    struct array_in_scope {
        int id, rank;
    };

    struct kept_value {
        int id, slot;
        bool has_index; // index 0 is free in it
    };

    struct counter_in_scope {
        twin value;
        bool has_neighbours;
    };

    explicit term_maker(int seed) : random_(seed) {}

    /// Of the indices, only those below `indices` may be free in it.
    twin term(int indices, int depth);
    /// Always inside the arrays.
    twin subscript(int indices);
    twin element(int array, const std::vector<twin>& subscripts);
    twin indexed_local(int array);
    twin index(int number);
    twin number(std::int64_t value);
    twin extent(int offset = 0);
    twin operation(int code, const twin& a, const twin& b);
    /// A range inside the arrays.
    std::pair<twin, twin> bounds(int indices);

    static std::int64_t offset_of(machine& state, const std::vector<twin>& subscripts);
    static std::int64_t applied(int code, std::int64_t a, std::int64_t b);

    dice random_;
    program code_;
    std::vector<array_in_scope> arrays_;
    std::vector<int> indexed_locals_; // index 0 is free in each
    std::vector<kept_value> kept_;
    std::vector<counter_in_scope> counters_;
    /// Makes most subscripts follow the counters and indices in order, which is what gives loop passes their work.
    bool is_regular_ = false;

private:
    twin leaf(int indices);
    twin beyond_edge(int indices);
    twin reduced(int indices, int depth);
    twin scanned(int depth);
};

} // namespace memlet::testing
