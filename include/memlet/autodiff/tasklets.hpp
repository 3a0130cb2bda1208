#pragma once

// The chain rule along one tasklet, forwards and backwards.

#include <memlet/autodiff/partials.hpp>

namespace memlet::detail::autodiff {

/// For each instruction, whether it changes smoothly with an array that is `active`.
constexpr list<bool> varying_instructions(const graph& g, const tasklet& body, const list<bool>& active) {
    list<bool> varies(body.size());
    for (int n = 0; n < body.size(); ++n) {
        const instruction& entry = body[n];
        if (entry.kind == instruction_kind::read)
            varies[n] = g.array_of(entry.code) < active.size() && active[g.array_of(entry.code)];
        if (entry.kind != instruction_kind::apply || !(is_fractional(entry.type) || entry.is_operand_list())) continue;
        for (int k = 0; k < 3 && entry.operands[k] != none; ++k)
            varies[n] = varies[n] || (varies[entry.operands[k]] && depends_smoothly(entry.code, k));
    }
    return varies;
}

/// The read of its own target to which a map only adds, perhaps under a condition; else `none`. The derivative of that
/// element passes through unchanged.
constexpr int read_that_passes(const graph& g, const node& map) {
    enum class role : std::uint8_t { unrelated, passes, other };
    list<role> roles(map.body.size());
    int found = none;
    for (int n = 0; n < roles.size(); ++n) {
        const instruction& entry = map.body[n];
        if (entry.kind == instruction_kind::read && g.array_of(entry.code) == g.target_of(map)) {
            if (entry.code != map.write) return none;
            roles[found = n] = role::passes;
        }
        if (entry.kind != instruction_kind::apply || found == none) continue;
        role of[3] = {};
        for (int k = 0; k < 3 && entry.operands[k] != none; ++k) of[k] = roles[entry.operands[k]];
        if (of[0] == role::unrelated && of[1] == role::unrelated && of[2] == role::unrelated) continue;
        const bool adds = entry.is(ops::code<ops::add>);
        const bool from_first =
            adds || entry.is(ops::code<ops::subtract>) ||
            (entry.is(ops::code<ops::cast>) && kind_of(entry.type) == kind_of(map.body[found].type));
        const bool passes = (from_first && of[0] == role::passes && of[1] == role::unrelated) ||
                            (adds && of[0] == role::unrelated && of[1] == role::passes) ||
                            (entry.is(ops::code<ops::where>) && of[0] == role::unrelated && of[1] == role::passes &&
                             of[2] == role::passes);
        roles[n] = passes ? role::passes : role::other;
    }
    return roles.back() == role::passes ? found : none;
}

/// A tasklet, copied into a builder that then takes its derivative.
class chain_rule {
public:
    tasklet_builder builder;
    list<int> values; // where each instruction stands
    list<bool> varies;

    constexpr chain_rule(graph& g, const node& map, const list<bool>& active)
        : builder(g), values(builder.copy(map.body, {})), varies(varying_instructions(g, map.body, active)), g_(g),
          map_(map) {}

    constexpr formula at(int id) { return {&builder, id}; }

    /// Those that vary, and that the result depends on smoothly. Clang needs this template before its uses.
    template <class Visitor> constexpr void for_each_operand(int n, const Visitor& visitor) const {
        const instruction& entry = map_.body[n];
        for (int k = 0; k < 3 && entry.operands[k] != none; ++k)
            if (varies[entry.operands[k]] && depends_smoothly(entry.code, k) && !entry.is_operand_list())
                visitor(k, entry.operands[k]);
    }

    /// The tangent of the result, given a function from the memlet of a read to its tangent.
    template <class TangentOf> constexpr formula forwards(const TangentOf& tangent_of) {
        list<bool> needed(values.size());
        needed.back() = varies.back();
        for (int n = values.size() - 1; n >= 0; --n)
            if (needed[n]) for_each_operand(n, [&](int /*k*/, int operand) { needed[operand] = true; });
        list<formula> tangents(values.size());
        for (int n = 0; n < values.size(); ++n) {
            if (!needed[n]) continue;
            if (map_.body[n].kind == instruction_kind::read) tangents[n] = at(tangent_of(map_.body[n].code));
            const application op = application_at(n);
            for_each_operand(n, [&](int k, int operand) {
                const formula term = has_rule(n) ? pushed_forward(op, k, tangents[operand]) : zero_for(n);
                const formula chosen = where_chosen(op, k);
                if (op.is<ops::where>() && tangents[n].id != none)
                    tangents[n] = op.a.choose(tangents[map_.body[n].operands[1]], term);
                else
                    tangents[n] = sum(tangents[n], settled({term, chosen}));
            });
        }
        return needed.back() ? tangents.back() : zero_for(values.size() - 1);
    }

    /// For each instruction that is a read, what it gets of the cotangent `seed` of the result, where `mask` holds.
    constexpr list<formula> backwards(formula seed, formula mask = {}) {
        // A condition is applied last, so that nothing which is not chosen can turn its 0 into NaN.
        list<masked> cotangents(values.size());
        list<formula> terms(values.size());
        if (varies.back()) cotangents.back() = {seed, mask};
        for (int n = values.size() - 1; n >= 0; --n) {
            const masked own = cotangents[n];
            if (own.value.id == none) continue;
            if (map_.body[n].kind == instruction_kind::read) terms[n] = settled(own);
            const application op = application_at(n);
            for_each_operand(n, [&](int k, int operand) {
                if (!has_rule(n)) return;
                masked term{pulled_back(op, k, own.value), where_chosen(op, k)};
                if (own.mask.id != none) term.mask = term.mask.id == none ? own.mask : own.mask & term.mask;
                add_to(cotangents[operand], term);
            });
        }
        return terms;
    }

private:
    /// A value where its mask holds, or everywhere if it has none, and 0 elsewhere.
    struct masked {
        formula value, mask;
    };

    static constexpr formula settled(const masked& term) {
        if (term.mask.id == none) return term.value;
        const formula zero{term.value.builder, term.value.builder->number(0, term.value.type())};
        const instruction mask = (*term.mask.builder)[term.mask.id];
        if (!mask.is(ops::code<ops::logical_not>)) return term.mask.choose(term.value, zero);
        return formula{term.mask.builder, mask.operands[0]}.choose(zero, term.value);
    }

    static constexpr formula sum(formula a, formula b) { return a.id == none ? b : a + b; }

    static constexpr void add_to(masked& total, const masked& term) {
        if (total.value.id == none || total.mask.id == term.mask.id) {
            total = {sum(total.value, term.value), term.mask};
        } else {
            const formula first = settled(total);
            total.value = first + settled(term);
            total.mask = total.mask.id == none || term.mask.id == none ? formula{} : total.mask | term.mask;
        }
    }

    constexpr formula zero_for(int n) { return at(builder.number(0, derivative_type(map_.body[n].type))); }

    constexpr bool has_rule(int n) {
        const int code = map_.body[n].code;
        const bool has = !ops::is_user_function(code) || ops::extension_with(code) >= ops::marks::first_extension;
        if (!has) refuse(g_, diagnostic_kind::no_derivative, map_.line);
        return has;
    }

    constexpr application application_at(int n) {
        const instruction& entry = map_.body[n];
        const auto operand = [&](int k) { return at(entry.operands[k] == none ? none : values[entry.operands[k]]); };
        return {entry.code, operand(0), operand(1), operand(2), at(values[n])};
    }

    graph& g_;
    const node& map_;
};

} // namespace memlet::detail::autodiff
