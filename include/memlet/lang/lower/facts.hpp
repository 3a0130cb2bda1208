#pragma once

// What is known of each expression, and the questions that this answers. `inference` fills it in.

#include <memlet/analysis/affine_integers.hpp>
#include <memlet/lang/lower/context.hpp>
#include <memlet/lang/lower/index_ranges.hpp>
#include <memlet/lang/lower/shapes.hpp>

namespace memlet::detail {

struct expression_facts {
    bool inferred = false;
    bool reads_array = false;
    bool is_timeless = true;   // no array is in it, so nothing tells in which scope it was made
    bool is_datum = false;     // some affine expression needs its value
    bool is_irregular = false; // the ranges of its indices may not keep all its accesses in bounds
    bool strays = false; // likewise, even if the ranges that are set outright lie inside the axes that they subscript
    bool checks_late = false; // it or a part of it has a check that cannot be made before the call
    affine expr;              // of a counter
    bit_set free = 0;
    bit_set tested = 0;  // indices used as values
    bit_set shifted = 0; // indices that an access may narrow
    bit_set guarded = 0; // indices that a `where` tests and its branches narrow
    int running = none;  // the accumulator that is free in it
    array_shape shape;
    list<axis_mapping> mappings; // of an element or view: one for each axis of its array
    list<index_range> ranges;    // of a reduction or map
    index_constraints outer;     // of a reduction: what it asks of its free indices
    int visit = 0;

    constexpr bool has_indices() const { return (free & ~bit(end_variable)) != 0; }
};

class fact_table {
public:
    list<expression_facts> facts;

    /// An integer expression as an affine expression over index variables. What has no affine expression of its own
    /// becomes a datum.
    constexpr affine affine_of(int id) {
        const expression& e = code_[id];
        if (has_all_bits(id)) {
            const affine bits = bits_of(id);
            require(fits_int64(may_be_huge(id)));
            return bits;
        }
        const bool is_integer = e.value.type == dtype::int64 || (e.value.type <= dtype::uint64 && e.value.weak);
        if (is_integer) {
            switch (e.kind) {
            case expression_kind::constant: return {e.payload};
            case expression_kind::scalar: return symbols_.scalar(e.code);
            case expression_kind::index:
            case expression_kind::ranged_index: return symbols_.variable(context_.variable_for(e.code));
            case expression_kind::counter: return facts[id].expr;
            case expression_kind::axis_end: return symbols_.variable(end_variable);
            case expression_kind::extent: {
                const axis_shape& axis = facts[e.operands[0]].shape[e.code];
                if (e.payload == 2) return symbols_.apply(atom_kind::log2, axis.extent, {});
                return e.payload == 0 ? axis.extent : symbols_.max({}, symbols_.subtract(axis.high, axis.low));
            }
            default: break;
            }
        }
        // ml::end has a value only in an affine expression, so a narrow sum that holds it is made in 64 bits.
        const bool mentions_end = has(facts[id].free, end_variable);
        bool has_affine =
            e.kind == expression_kind::apply && !ops::is_user_function(e.code) && (is_integer || mentions_end);
        for (int n = 0; has_affine && n < e.operands.size; ++n) {
            // Loading a uint64 loses its value from 2^63 on.
            const ops::typed operand = code_[e.operands[n]].value;
            has_affine =
                operand.type < dtype::uint64 || (operand.type == dtype::uint64 && (operand.weak || mentions_end));
        }
        if (has_affine)
            if (const bound expr = affine_of_application(e); expr.known) return expr.value;
        if (mentions_end) context_.fail(diagnostic_kind::misplaced_end);
        if (has(facts[id].free, accumulator_variable)) context_.fail(diagnostic_kind::running_value_as_subscript);
        facts[id].is_datum = true;
        return symbols_.datum(id, facts[id].free);
    }

    /// Likewise for a subscript. An element plus an index or a small literal is added in 64 bits, and so needs no array
    /// of its own. An array that `is_extended` has a value for a sum that wraps, so there a literal must not change it.
    constexpr affine subscript_of(int id, bool is_extended) {
        const expression& e = code_[id];
        const bool subtracts = e.code == ops::code<ops::subtract>;
        if (e.kind != expression_kind::apply || e.value.type != dtype::int32 || e.value.weak ||
            (!subtracts && e.code != ops::code<ops::add>))
            return affine_of(id);
        const int weak = code_[e.operands[0]].value.weak ? 0 : 1;
        const expression& offset = code_[e.operands[weak]];
        const bool is_small =
            offset.kind == expression_kind::constant && offset.payload > -1024 && offset.payload < 1024;
        const bool is_index = facts[e.operands[weak]].has_indices() && !facts[e.operands[weak]].reads_array;
        if (!offset.value.weak || offset.value.type != dtype::int64 ||
            !(is_index || (is_small && (!is_extended || facts[e.operands[1 - weak]].tested != 0))))
            return affine_of(id);
        const affine first = subscript_of(e.operands[0], is_extended);
        return symbols_.add(first, subscript_of(e.operands[1], is_extended), subtracts ? -1 : 1);
    }

    /// A condition as an affine expression that is 0 or 1.
    constexpr affine truth_of(int id) { return symbols_.differs(bits_of(id), {}); }

private:
    // Affine expressions are signed. A weak uint64 of 2^63 or more is an error in one, except in the operations singled
    // out here.

    /// Whether an expression is a weak uint64 whose bits are an affine expression, however large it is.
    constexpr bool has_all_bits(int id) const {
        const expression& e = code_[id];
        if (e.value.type != dtype::uint64 || !e.value.weak) return false;
        return e.kind == expression_kind::constant || e.kind == expression_kind::scalar ||
               (e.kind == expression_kind::apply && ops::about(e.code).typing == ops::rule::bitwise);
    }

    constexpr affine bits_of(int id) {
        const expression& e = code_[id];
        if (!has_all_bits(id)) return affine_of(id);
        if (e.kind != expression_kind::apply)
            return e.kind == expression_kind::scalar ? symbols_.scalar(e.code) : affine{e.payload};
        const affine a = bits_of(e.operands[0]);
        return affine_of_operation(symbols_, e.code, a, bits_of(e.operands[1]), {}).value;
    }

    /// 1 where an expression is 2^63 or more, else 0.
    constexpr affine is_huge(int id) {
        return has_all_bits(id) ? symbols_.apply(atom_kind::exceeds, {}, bits_of(id)) : affine{};
    }

    /// Likewise, for all values of its indices at once.
    constexpr affine may_be_huge(int id) {
        if (facts[id].free == 0 || !has_all_bits(id)) return is_huge(id);
        const expression& e = code_[id];
        const affine a = may_be_huge(e.operands[0]);
        const affine b = may_be_huge(e.operands[1]);
        return e.code == ops::code<ops::bit_and> ? symbols_.min(a, b) : symbols_.max(a, b);
    }

    constexpr bound affine_of_application(const expression& e) {
        const int a = e.operands[0];
        const int b = e.operands[e.operands.size > 1 ? 1 : 0];
        if (has_all_bits(a) || has_all_bits(b))
            if (const bound expr = form_by_value(e.code, a, b); expr.known) return expr;
        affine operands[3];
        for (int n = 0; n < e.operands.size; ++n) operands[n] = affine_of(e.operands[n]);
        return affine_of_operation(symbols_, e.code, operands[0], operands[1], operands[2]);
    }

    /// The operations that bring a huge number back into range.
    constexpr bound form_by_value(int operation, int left, int right) {
        const affine a = bits_of(left);
        const affine b = bits_of(right);
        const affine huge[] = {is_huge(left), is_huge(right)};
        const auto applied = [&](int code, affine x, affine y, affine z = {}) {
            return affine_of_operation(symbols_, code, x, y, z).value;
        };
        const ops::rule typing = ops::about(operation).typing;
        if (typing == ops::rule::conversion || typing == ops::rule::logical) return {applied(operation, a, b), true};
        if (typing == ops::rule::comparison)
            return {applied(ops::code<ops::where>, symbols_.differs(huge[0], huge[1]),
                            applied(operation, huge[0], huge[1]), applied(operation, a, b)),
                    true};
        if (operation == ops::code<ops::min>) {
            require(fits_int64(symbols_.min(may_be_huge(left), may_be_huge(right))));
            const affine first = has_all_bits(left) ? saturated(symbols_, a) : a;
            return {symbols_.min(first, has_all_bits(right) ? saturated(symbols_, b) : b), true};
        }
        if (!has_all_bits(left)) return {};
        const affine half =
            symbols_.apply(atom_kind::bit_and, symbols_.apply(atom_kind::shift_right, a, {1}), {INT64_MAX});
        if (operation == ops::code<ops::shift_right> && b.is_constant() && b.constant > 0)
            return {applied(operation, half, {b.constant - 1}), true};
        if (operation != ops::code<ops::modulo> && operation != ops::code<ops::mod>) return {};
        require(fits_int64(may_be_huge(right)));
        const affine last_bit = symbols_.apply(atom_kind::bit_and, a, {1});
        const affine reduced = symbols_.add(last_bit, symbols_.apply(atom_kind::mod, half, b), 2);
        return {symbols_.apply(atom_kind::mod, reduced, b), true};
    }

    /// Emitting asks for the same affine expressions again, which needs no second check.
    constexpr void require(const check& condition) {
        if (context_.data.emitter == nullptr) context_.require(condition);
    }

protected:
    constexpr explicit fact_table(lowering_context& context)
        : facts(context.code.expressions.size()), context_(context), code_(context.code),
          symbols_(context.result.symbols) {}

    constexpr affine with_end(affine expr, const axis_shape& axis) {
        if (!has(symbols_.variables(expr), end_variable)) return expr;
        substitution end;
        end.bind(end_variable, axis.extent);
        return symbols_.substitute(expr, end);
    }

    /// Gathers what an expression asks of its free indices. `end_of` is the axis that ml::end would mean.
    constexpr void collect(int id, index_constraints& into, int visit, const axis_shape* end_of = nullptr) {
        expression_facts& own = facts[id];
        const bool mentions_end = has(own.free, end_variable) && end_of != nullptr;
        if (own.free == 0 || (own.visit == visit && !mentions_end)) return;
        own.visit = visit;
        const expression& e = code_[id];
        if (e.kind == expression_kind::reduce || e.kind == expression_kind::scan) {
            for (const demand& entry : own.outer.demands) into.demands.push_unique(entry);
            for (const index_range& setting : own.outer.settings) into.settings.push_unique(setting);
            return;
        }
        if (e.kind == expression_kind::element) return collect_accesses(e, own, into, visit);
        if (e.kind == expression_kind::ranged_index) {
            index_range setting{context_.variable_for(e.code), affine_of(e.operands[0]), affine_of(e.operands[1]),
                                affine_of(e.operands[2]), true};
            if (mentions_end) {
                setting.begin = with_end(setting.begin, *end_of);
                setting.end = with_end(setting.end, *end_of);
                setting.narrowed_by = *end_of;
            }
            into.settings.push_unique(setting);
        }
        for (const int operand : e.operands) collect(operand, into, visit, end_of);
    }

    constexpr void collect_accesses(const expression& e, const expression_facts& own, index_constraints& into,
                                    int visit, bool is_target = false) {
        const int base = e.operands[0];
        const int identity = code_[base].kind == expression_kind::array ? -1 - code_[base].code : base;
        for (int axis = 0; axis < own.mappings.size(); ++axis) {
            const axis_shape& shape = facts[base].shape[axis];
            const affine subscript = own.mappings[axis].begin;
            collect(e.operands[axis + 1], into, visit, &shape);
            if (symbols_.variables(subscript) == 0) continue;
            demand entry{subscript,
                         true,
                         shape,
                         (identity * max_rank) + axis,
                         symbols_.variables(subscript),
                         symbols_.bare_variable(subscript) != none};
            entry.written = is_target;
            // A subscript from data is checked; it never narrows an index.
            entry.usable = (symbols_.context(subscript) & reads_data) == 0;
            if (is_target) entry.usable = entry.usable && is_single(entry.mentioned);
            if (code_[base].kind == expression_kind::extended) {
                entry.is_hint = symbols_.opaque_variables(subscript) == 0;
                entry.is_window = !is_single(entry.mentioned);
                entry.usable = entry.bare = false;
            }
            into.demands.push_unique(entry);
            entry.upper = false;
            into.demands.push_unique(entry);
        }
    }

    lowering_context& context_;
    const program& code_;
    algebra& symbols_;
};

} // namespace memlet::detail
