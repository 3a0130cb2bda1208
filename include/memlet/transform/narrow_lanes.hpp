#pragma once

// A tasklet in integers of 16 or 32 bits, so that a vector holds more of them. Sums, products and bit operations need
// only the low bits of their operands; any other operation needs operands whose whole range fits.
//
//     y(i) = uint8((int32(a(i)) + int32(b(i))) >> 1)          y(i) = uint8((int16(a(i)) + int16(b(i))) >> 1)

#include <memlet/analysis/integer_ranges.hpp>
#include <memlet/transform/tasklet_builder.hpp>

#include <cstdint>
#include <initializer_list>

namespace memlet::detail {

/// Whether the low bits of an instruction follow from the low bits of its operands, a condition or a count aside.
constexpr bool keeps_low_bits(const instruction& entry) {
    using ops::code;
    for (const int operation :
         {code<ops::add>, code<ops::subtract>, code<ops::multiply>, code<ops::negate>, code<ops::bit_and>,
          code<ops::bit_or>, code<ops::bit_xor>, code<ops::bit_not>, code<ops::where>, code<ops::cast>})
        if (entry.is(operation)) return kind_of(entry.type) == number_kind::integer;
    return false;
}

class lane_narrower {
public:
    /// Vectors run along `axis`. `lane` is int16 or int32.
    constexpr lane_narrower(graph& g, const node& map, const list<integer_range>& ranges, int axis, dtype lane)
        : g_(g), map_(map), ranges_(ranges), axis_(axis), lane_(lane), builder_(g), ids_(map.body.size()) {}

    /// Returns false, and changes nothing, unless all that varies along a row fits such lanes, and did not before.
    constexpr bool narrow(node& result) {
        const substitution unchanged;
        bool gains = false;
        for (int n = 0; n < ids_.size() && fits_; ++n) {
            const instruction& entry = map_.body[n];
            gains = gains || (is_wide(n) && entry.kind == instruction_kind::apply);
            if (entry.kind == instruction_kind::write)
                ids_[n] = builder_.write(entry.code, stored(entry.operands[0], entry.code, entry.combiner),
                                         static_cast<int>(entry.value.constant), entry.combiner);
            else if (varies(n) && (is_wide(n) || has_wide_operand(entry)))
                ids_[n] = narrowed(n);
            else
                ids_[n] = builder_.copy(entry, ids_, unchanged);
        }
        if (!fits_ || !gains) return false;
        int root = map_.writes_in_tasklet ? ids_.back() : stored(ids_.size() - 1, map_.write, map_.combiner);
        const bool widens = builder_[root].type != g_.arrays[g_.target_of(map_)].type;
        if (!fits_) return false;
        if (widens && !map_.writes_in_tasklet) root = builder_.write(map_.write, root, 1, map_.combiner);
        result.body = builder_.finish(root);
        result.writes_in_tasklet = map_.writes_in_tasklet || widens;
        return true;
    }

private:
    constexpr bool varies(int id) const { return has(map_.body[id].axes, axis_); }
    constexpr bool is_wide(int id) const { return varies(id) && size_of(map_.body[id].type) > size_of(lane_); }
    constexpr dtype unsigned_lane() const { return lane_ == dtype::int16 ? dtype::uint16 : dtype::uint32; }

    constexpr bool has_wide_operand(const instruction& entry) const {
        for (const int operand : entry.operands)
            if (operand != none && size_of(map_.body[operand].type) > size_of(lane_)) return true;
        return false;
    }

    constexpr int refused() {
        fits_ = false;
        return 0;
    }

    /// A lane's type that holds all these values, signed if it can be; else `boolean`.
    constexpr dtype type_for(integer_range range) const {
        return range_of(lane_).holds(range)             ? lane_
               : range_of(unsigned_lane()).holds(range) ? unsigned_lane()
                                                        : dtype::boolean;
    }

    constexpr int low_bits(int id, dtype type) { return builder_.cast(ids_[id], type); }

    /// What a write takes. A sum may take terms that are narrower than its target, if a block of them fits.
    constexpr int stored(int id, int memlet, int combiner) {
        const dtype target = g_.arrays[g_.array_of(memlet)].type;
        if (ops::finds_position(combiner)) {
            if (!is_wide(id)) return ids_[id];
            const dtype type =
                kind_of(map_.body[id].type) == number_kind::integer ? type_for(ranges_[id]) : dtype::boolean;
            return type == dtype::boolean ? refused() : low_bits(id, type);
        }
        if (size_of(target) <= size_of(lane_)) return builder_.cast(ids_[id], target);
        const integer_range block{ranges_[id].low * max_narrow_terms, ranges_[id].high * max_narrow_terms};
        const bool adds_up =
            combiner == ops::code<ops::add> && kind_of(target) == number_kind::integer && range_of(lane_).holds(block);
        return adds_up ? low_bits(id, lane_) : refused();
    }

    /// The host compares such a pair in lanes of any width.
    constexpr bool is_index_and_bound(int moving, int other) const {
        const instruction &index = map_.body[moving], &bound = map_.body[other];
        return !g_.asked.target.is_device && index.kind == instruction_kind::symbolic &&
               !has(g_.symbols.opaque_variables(index.value), axis_) &&
               g_.symbols.coefficient(index.value, axis_) == 1 && !varies(other) &&
               (bound.kind == instruction_kind::symbolic || bound.kind == instruction_kind::constant);
    }

    /// A comparison says the same of any invariant beyond the range of the other side.
    constexpr int compared(const instruction& entry) {
        const int side = varies(entry.operands[0]) ? 0 : 1;
        const int moving = entry.operands[side], other = entry.operands[1 - side];
        const integer_range around{ranges_[moving].low - 1, ranges_[moving].high + 1};
        dtype type = type_for(ranges_[moving].joined(ranges_[other]));
        if (type == dtype::boolean && is_index_and_bound(moving, other)) {
            int operands[2] = {};
            operands[side] = builder_.symbolic(map_.body[moving].value), operands[1 - side] = ids_[other];
            return builder_.apply(entry.code, dtype::boolean, operands[0], operands[1]);
        }
        int limit = ids_[other];
        if (type == dtype::boolean && !varies(other) && !is_unsigned(map_.body[other].type)) {
            type = type_for(around);
            if (type == dtype::boolean || !range_of(map_.body[other].type).holds(around)) return refused();
            const dtype own = map_.body[other].type;
            limit = builder_.apply<ops::max>(limit, builder_.number(static_cast<std::int64_t>(around.low), own));
            limit = builder_.apply<ops::min>(limit, builder_.number(static_cast<std::int64_t>(around.high), own));
        }
        if (type == dtype::boolean) return refused();
        int operands[2] = {};
        operands[side] = low_bits(moving, type), operands[1 - side] = builder_.cast(limit, type);
        return builder_.apply(entry.code, dtype::boolean, operands[0], operands[1]);
    }

    /// One that is wide is left with only its low bits.
    constexpr int narrowed(int id) {
        using ops::code;
        const instruction& entry = map_.body[id];
        if (entry.kind == instruction_kind::symbolic) return builder_.cast(builder_.symbolic(entry.value), lane_);
        if (entry.kind != instruction_kind::apply || ops::is_user_function(entry.code)) return refused();
        const int a = entry.operands[entry.is(code<ops::where>) ? 1 : 0];
        const int b = entry.operands[entry.is(code<ops::where>) ? 2 : 1];
        if (kind_of(map_.body[a].type) > number_kind::integer) return refused();
        if (ops::about(entry.code).typing == ops::rule::comparison) return compared(entry);
        const dtype result = is_wide(id) ? lane_ : entry.type;
        if (entry.is(code<ops::cast>) && kind_of(entry.type) == number_kind::integer) return low_bits(a, result);
        if (entry.is(code<ops::where>)) {
            const int first = low_bits(a, lane_);
            return builder_.apply(entry.code, lane_, ids_[entry.operands[0]], first, low_bits(b, lane_));
        }
        // The remainder of an index by a power of two is its low bits, however large it is.
        if (const integer_range by = b == none ? integer_range{} : ranges_[b];
            (entry.is(code<ops::mod>) || (entry.is(code<ops::modulo>) && ranges_[a].low >= 0)) && by.low == by.high &&
            by.low > 0 && range_of(lane_).holds(by) && is_single(static_cast<bit_set>(by.low))) {
            const int first = low_bits(a, lane_);
            return builder_.apply<ops::bit_and>(first, builder_.number(static_cast<std::int64_t>(by.low - 1), lane_));
        }
        const bool shifts = entry.is(code<ops::shift_left>) || entry.is(code<ops::shift_right>);
        if (shifts && !integer_range{0, (8 * size_of(lane_)) - 1}.holds(ranges_[b])) return refused();
        dtype type = lane_;
        if (!keeps_low_bits(entry) && !entry.is(code<ops::shift_left>)) {
            const integer_range operands = b == none ? ranges_[a] : ranges_[a].joined(ranges_[b]);
            type = type_for(entry.is(code<ops::cast>) ? operands : operands.joined(ranges_[id]));
            bool is_known = false;
            for (const int operation : {code<ops::cast>, code<ops::min>, code<ops::max>, code<ops::abs>,
                                        code<ops::relu>, code<ops::shift_right>, code<ops::divide>, code<ops::modulo>})
                is_known = is_known || entry.code == operation;
            if (type == dtype::boolean || !is_known) return refused();
        }
        const int first = low_bits(a, type);
        if (entry.is(code<ops::cast>)) return is_wide(id) ? refused() : builder_.cast(first, entry.type);
        return builder_.cast(builder_.apply(entry.code, type, first, b == none ? none : low_bits(b, type)), lane_);
    }

    graph& g_;
    const node& map_;
    const list<integer_range>& ranges_;
    int axis_;
    dtype lane_;
    tasklet_builder builder_;
    list<int> ids_;
    bool fits_ = true;
};

} // namespace memlet::detail
