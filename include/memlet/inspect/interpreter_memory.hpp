#pragma once

// What the interpreter works on: arrays that know which elements hold something, and the values of affine expressions.
// Every access is checked.

#include <memlet/graph/graph.hpp>
#include <memlet/inspect/any_number.hpp>
#include <memlet/inspect/interpreter_observer.hpp>
#include <memlet/inspect/race_detector.hpp>
#include <memlet/support/error.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace memlet::detail {

/// What the interpreter throws. Wording it is left to the caller.
struct check_failure : error {
    check_site site;
    std::array<std::int64_t, 5> found; // the value, its two bounds and the two extents

    check_failure(const check_site& place, const std::array<std::int64_t, 5>& values)
        : error("a check failed on line " + std::to_string(place.line)), site(place), found(values) {}
};

class interpreter_memory {
public:
    /// One for each array of the graph. Those of the arguments are given; the results are there afterwards.
    std::vector<interpreted_array> arrays;

protected:
    using point = std::array<std::int64_t, max_axes>;

    /// Makes the checks that come before a call.
    interpreter_memory(graph source, std::vector<interpreted_array> arguments, bool has_barriers, std::int64_t patience)
        : arrays(std::move(arguments)), g_(std::move(source)), has_barriers_(has_barriers), patience_(patience),
          tenants_(g_.arrays.size()) {
        const int given = static_cast<int>(arrays.size());
        arrays.resize(static_cast<std::size_t>(g_.arrays.size()));
        for (const check& condition : g_.checks) run_check(condition, 0);
        defined_.resize(arrays.size());
        for (int id = 0; id < g_.arrays.size(); ++id) {
            if (id < given)
                defined(id).assign(at(id).elements.size(), true);
            else if (!g_.is_sized_late(id))
                allocate(id);
        }
    }

    /// For one that the graph has gained since.
    void add_array() { arrays.emplace_back(), defined_.emplace_back(), tenants_.push(0); }

    interpreted_array& at(int id) { return arrays[static_cast<std::size_t>(id)]; }
    std::vector<bool>& defined(int id) { return defined_[static_cast<std::size_t>(id)]; }
    std::int64_t& position(int axis) { return point_[static_cast<std::size_t>(axis)]; }

    void spend(std::int64_t work = 1) {
        patience_ -= work;
        if (patience_ < 0) throw error("the graph takes too long to interpret");
    }

    std::int64_t value_of(affine expr) {
        std::int64_t sum = expr.constant;
        for (int link = expr.terms; link != 0; link = g_.symbols.terms[link].rest) {
            const term& entry = g_.symbols.terms[link];
            sum = wrapping_add(sum, wrapping_multiply(entry.coefficient, value_of_symbol(entry.symbol)));
        }
        return sum;
    }

    /// An atom that has turned out to read neither the point nor memory is remembered until a counter changes.
    std::int64_t value_of_symbol(int symbol) {
        if (symbol < variable_count) return ++varying_reads_, position(symbol);
        const auto id = static_cast<std::size_t>(symbol - variable_count);
        if (id >= known_atoms_.size()) known_atoms_.resize(id + 1);
        if (known_atoms_[id].counter_changes == counter_changes_) return known_atoms_[id].value;
        const std::int64_t reads_before = varying_reads_;
        const std::int64_t value = value_of(g_.symbols.atom_of(symbol));
        if (varying_reads_ == reads_before) known_atoms_[id] = {value, counter_changes_};
        return value;
    }

    void set_counter(int counter, std::int64_t value) {
        counters_[static_cast<std::size_t>(counter)] = value;
        ++counter_changes_;
    }

    std::int64_t value_of(const atom& inner) {
        if (inner.kind == atom_kind::threads) return threads;
        if (inner.kind == atom_kind::counter) return counters_[static_cast<std::size_t>(inner.tag)];
        if (inner.kind == atom_kind::load) {
            ++varying_reads_;
            const any_number element = read(g_.memlet_at(inner.tag, g_.symbols.position_of(inner)));
            if (g_.arrays[inner.tag].type == dtype::uint64) return loaded_value(element.as<std::uint64_t>());
            return apply_operation_code(ops::code<ops::cast>, g_.arrays[inner.tag].type, dtype::int64, &element)
                .as<std::int64_t>();
        }
        if (inner.kind == atom_kind::inside) {
            const std::int64_t subscript = value_of(inner.a);
            const std::int64_t extent = value_of(inner.b);
            if (subscript < 0 || subscript >= extent)
                throw check_failure(g_.sites[inner.tag], {subscript, 0, extent, extent, 0});
            return subscript;
        }
        if (!is_input(inner.kind)) return value_of_atom(inner.kind, value_of(inner.a), value_of(inner.b));
        const interpreted_array& argument = at(static_cast<int>(inner.a.constant));
        return inner.kind == atom_kind::scalar ? argument.elements.at(0).as<std::int64_t>()
                                               : argument.extents.at(static_cast<std::size_t>(inner.b.constant));
    }

    void run_check(const check& condition, int axis) {
        spend();
        if (axis < condition.counts.size) {
            for (position(axis) = 0; position(axis) < value_of(condition.counts[axis]); ++position(axis))
                run_check(condition, axis + 1);
        } else if (value_of(condition.value) < value_of(condition.low) ||
                   value_of(condition.value) >= value_of(condition.high)) {
            throw check_failure(condition.site(),
                                {value_of(condition.value), value_of(condition.low), value_of(condition.high),
                                 value_of(condition.extents[0]), value_of(condition.extents[1])});
        }
    }

    void allocate(int id) {
        std::vector<std::int64_t> extents;
        checked_arithmetic arithmetic;
        std::int64_t size = 1;
        for (const affine& extent : g_.arrays[id].extents) {
            extents.push_back(value_of(extent));
            if (extents.back() < 0) throw std::logic_error("an extent is negative");
            size = arithmetic.multiply(size, extents.back());
        }
        if (arithmetic.overflowed || size > max_elements)
            throw error("the interpreter holds at most 2^28 elements in an array");
        spend(size);
        if (tenants_[id] == 0 || at(id).extents != extents) tenants_[id] = ++last_tenant_;
        at(id).extents = std::move(extents);
        at(id).elements.resize(static_cast<std::size_t>(size));
        defined(id).assign(static_cast<std::size_t>(size), g_.arrays[id].where == storage::table);
        if (g_.arrays[id].where == storage::table) fill_table(id);
    }

    void fill_table(int id) {
        const dtype type = g_.arrays[id].type;
        const dtype stored = kind_of(type) <= number_kind::integer ? dtype::int64 : ops::weak_form(kind_of(type)).type;
        const std::int64_t* words = g_.constants.begin() + g_.arrays[id].slot;
        for (any_number& element : at(id).elements) {
            std::memcpy(element.bytes.data(), words, static_cast<std::size_t>(size_of(stored)));
            words += size_of(stored) / 8;
            element = apply_operation_code(ops::code<ops::cast>, stored, type, &element);
        }
    }

    void forget(int id) { defined(id).assign(defined(id).size(), false); }

    std::size_t offset_of(int memlet) {
        const memlet_entry entry = g_.memlets[memlet];
        std::int64_t offset = 0;
        for (int axis = 0; axis < entry.subscripts.size; ++axis) {
            const std::int64_t subscript = value_of(entry.subscripts[axis]);
            const std::int64_t extent = at(entry.array).extents.at(static_cast<std::size_t>(axis));
            if (subscript < 0 || subscript >= extent) throw std::logic_error("an access is out of bounds");
            offset = (offset * extent) + subscript;
        }
        return static_cast<std::size_t>(offset);
    }

    /// Returns the offset of the element.
    std::size_t touch(int memlet, bool writes) {
        const std::size_t offset = offset_of(memlet);
        const int id = g_.array_of(memlet);
        const int slot = g_.arrays[id].where == storage::transient ? g_.arrays[id].slot : none;
        if (has_barriers_) races_.touch(id, offset, slot, tenants_[id], writes);
        if (observer_ != nullptr) observer_->touches(g_.memlets[memlet], offset, writes, point_.data());
        return offset;
    }

    /// Whether a memlet reads a padded array where that has no elements.
    bool reads_nothing(int memlet) {
        const memlet_entry entry = g_.memlets[memlet];
        if (!g_.arrays[entry.array].is_padded) return false;
        const std::vector<std::int64_t>& extents = at(entry.array).extents;
        if (!at(entry.array).elements.empty())
            return !defined(entry.array)[offset_of(memlet)] && std::ranges::count(extents, 1) > 0;
        for (int axis = 0; axis < entry.subscripts.size; ++axis) {
            const std::int64_t subscript = value_of(entry.subscripts[axis]);
            if (subscript < 0 || subscript >= std::max<std::int64_t>(extents.at(static_cast<std::size_t>(axis)), 1))
                return false;
        }
        return true;
    }

    any_number read(int memlet) {
        if (reads_nothing(memlet)) return {};
        const std::size_t offset = touch(memlet, false);
        if (!defined(g_.array_of(memlet)).at(offset)) throw std::logic_error("an element is read that holds nothing");
        return at(g_.array_of(memlet)).elements[offset];
    }

    void write(int memlet, any_number value) {
        const std::size_t offset = touch(memlet, true);
        defined(g_.array_of(memlet)).at(offset) = true;
        at(g_.array_of(memlet)).elements[offset] = value;
    }

    graph g_;
    interpreter_observer* observer_ = nullptr;
    race_detector races_;
    point point_{};

private:
    struct known_atom {
        std::int64_t value = 0, counter_changes = none;
    };

    static constexpr std::int64_t threads = 3;
    static constexpr std::int64_t max_elements = std::int64_t{1} << 28;

    bool has_barriers_;
    std::int64_t patience_;
    list<int> tenants_; // for each array, a number that no other has, and that changes with its extents
    int last_tenant_ = 0;
    std::vector<std::vector<bool>> defined_;
    std::array<std::int64_t, max_counters> counters_{};
    std::int64_t counter_changes_ = 0, varying_reads_ = 0;
    std::vector<known_atom> known_atoms_;
};

} // namespace memlet::detail
