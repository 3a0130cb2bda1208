#pragma once

// ml::rewrite: a user's rule, written in the language itself, as a pass.

#include <memlet/lang/expression.hpp>
#include <memlet/lang/rewrite_program.hpp>
#include <memlet/passes/pipeline.hpp>
#include <memlet/passes/simplify/rewrite_pattern.hpp>

#include <cstddef>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

namespace memlet::inline MEMLET_ISA {
namespace detail::tags {

template <dtype Type> struct wildcard : leaf<expression_traits{{Type, false}}> {
    int number = 0;

    constexpr explicit wildcard(int place) : number(place) {}
    constexpr int record(program& code, const id_list& /*operands*/) const { return code.wildcard(Type, 0, number); }
};

} // namespace detail::tags

/// A parameter of a rule's `match` and `apply`: any value of type `T`, or any array of them with `Rank` axes.
template <detail::number T, int Rank = 0>
    requires(Rank >= 0 && Rank <= detail::max_rank)
using wildcard =
    detail::expr<std::conditional_t<Rank == 0, detail::tags::wildcard<detail::dtype_of<T>>,
                                    detail::tags::handle<detail::ops::typed{detail::dtype_of<T>, false}, Rank>>>;

/// A parameter of a rule's `check`: what is known of the value that a wildcard stands for.
struct matched {
    std::optional<double> literal; // if it is a real or integer written in the source
    bool is_invariant = false;     // it is the same for all elements of its statement
};

namespace detail {

template <class Rule, int... N>
concept has_check = requires { &Rule::check; } || requires { Rule::check((static_cast<void>(N), matched{})...); };

/// A rule whose wildcards are all numbers. It works on tasklets.
template <class Rule, class... Wildcards> struct element_wise_rule {
    static constexpr int count = sizeof...(Wildcards);

    static constexpr bool is_sound() {
        list<extension> called;
        return !build(called).from.empty();
    }

    static constexpr void add_to(schedule& asked, extension pass) {
        pass.rewrite = run;
        build(asked.extensions);
        asked.extensions.push(pass);
    }

    /// Enters the functions that it calls into `extensions`. It is empty if the rule is no rule.
    static constexpr passes::pattern_rule build(list<extension>& extensions) {
        program code;
        code.asked.extensions = extensions;
        return [&]<int... N>(std::integer_sequence<int, N...>) {
            const int from = to_value(Rule::match(Wildcards(typename Wildcards::tag_type(N))...)).record(code);
            const int to = to_value(Rule::apply(Wildcards(typename Wildcards::tag_type(N))...)).record(code);
            extensions = code.asked.extensions;
            passes::pattern_rule rule{tasklet_of(code, from, code[from].value.type),
                                      tasklet_of(code, to, code[from].value.type), count, holds<N...>};
            int bound = 0;
            for (const instruction& entry : rule.from) bound += entry.kind == instruction_kind::read ? 1 : 0;
            const bool keeps_type = code[to].value.weak ? kind_of(code[to].value.type) <= kind_of(code[from].value.type)
                                                        : code[to].value.type == code[from].value.type;
            if (bound != count || count > max_wildcards || rule.from.size() < 2 || rule.to.empty() || !keeps_type)
                rule.from = {};
            return rule;
        }(std::make_integer_sequence<int, count>{});
    }

    static constexpr int run(graph& g) { return passes::rewrite_pattern(g, build(g.extensions)); }

private:
    template <int... N>
    static constexpr bool holds([[maybe_unused]] const tasklet& body, [[maybe_unused]] const list<bool>& varies,
                                [[maybe_unused]] const passes::bindings& bound) {
        if constexpr (has_check<Rule, N...>)
            return Rule::check(matched{literal_in(body, bound[N]), !varies[bound[N]]}...);
        else
            return true;
    }

    /// With the conversions that lowering would add. It is empty unless all operations are element-wise.
    static constexpr tasklet tasklet_of(const program& code, int root, dtype type) {
        graph wildcards;
        // nvcc garbles a pack that is expanded in the range of a loop.
        constexpr dtype held_types[] = {Wildcards::traits.value.type...};
        for (const dtype held : held_types)
            wildcards.memlet_at(wildcards.arrays.push(array{.type = held, .extents = {}}), {});
        tasklet_builder builder(wildcards);
        list<int> ids;
        for (int id = 0; id <= root; ++id) {
            const expression& e = code[id];
            if (e.kind == expression_kind::wildcard) {
                ids.push(builder.read(e.code));
            } else if (e.kind == expression_kind::constant) {
                ids.push(builder.constant(e.value.type, e.payload));
            } else if (e.kind == expression_kind::apply && ops::result_with(e.code) >= 0) {
                operand_list operands;
                for (const int operand : e.operands) operands.push(ids[operand]);
                ids.push(builder.call(e.code, e.value.type, operands));
            } else if (e.kind == expression_kind::apply) {
                ops::typed types[3];
                int operands[3] = {};
                for (int n = 0; n < e.operands.size; ++n)
                    types[n] = code[e.operands[n]].value, operands[n] = ids[e.operands[n]];
                ids.push(e.code == ops::code<ops::cast> ? builder.cast(operands[0], e.value.type)
                                                        : builder.combine(e.code, types, operands));
            } else {
                return {};
            }
        }
        return builder.finish(builder.cast(ids.back(), type));
    }
};

/// A rule with an array among its wildcards. It works on the traced program.
template <class Rule, class... Wildcards> struct whole_array_rule {
    static constexpr int count = sizeof...(Wildcards);

    static constexpr bool is_sound() {
        if (count > max_wildcards) return false;
        program code;
        const program_rule rule = trace(code, std::make_integer_sequence<int, count>{});
        return code.statements.empty() && code[rule.from].kind != expression_kind::wildcard &&
               wildcards_in(code, rule.from) == first_bits(count) && wildcards_in(code, rule.to) <= first_bits(count) &&
               code[rule.to].value == code[rule.from].value && code[rule.to].rank == code[rule.from].rank;
    }

    static constexpr void add_to(schedule& asked, extension pass) {
        pass.after = before_passes, pass.rewrite_program = run;
        asked.extensions.push(pass);
    }

private:
    template <class Wildcard> static constexpr Wildcard stand_in(program& code, int number) {
        if constexpr (Wildcard::traits.rank == 0)
            return Wildcard(typename Wildcard::tag_type(number));
        else
            return Wildcard({&code, code.wildcard(Wildcard::traits.value.type, Wildcard::traits.rank, number)});
    }

    template <int... N>
    static constexpr program_rule trace(program& code, std::integer_sequence<int, N...> /*wildcards*/) {
        const int from = to_value(Rule::match(stand_in<Wildcards>(code, N)...)).record(code);
        // Deeper than any inlined kernel, so that no index of the replacement is one of the program's.
        const int depth = std::exchange(code.call_depth, max_statements);
        const int to = to_value(Rule::apply(stand_in<Wildcards>(code, N)...)).record(code);
        code.call_depth = depth;
        return {from, to, holds<N...>};
    }

    template <int... N>
    static constexpr bool holds([[maybe_unused]] const program& code, [[maybe_unused]] const bound_expressions& bound) {
        if constexpr (has_check<Rule, N...>)
            return Rule::check(matched{literal_in(code[bound[N]]), is_invariant(code, bound[N])}...);
        else
            return true;
    }

    static constexpr int run(program& code, const list<bool>& may_match) {
        program with_rule = code;
        const program_rule rule = trace(with_rule, std::make_integer_sequence<int, count>{});
        // A user's node in the rule has given way to an expansion with statements, which no pattern can hold.
        if (with_rule.statements.size() != code.statements.size() ||
            (wildcards_in(with_rule, rule.from) | wildcards_in(with_rule, rule.to)) != first_bits(count))
            return 0;
        const int changes = program_rewriter(with_rule, rule, may_match).changes;
        if (changes > 0) code = std::move(with_rule);
        return changes;
    }
};

template <class Rule, class Match = decltype(&Rule::match)> struct traced_rule;

template <class Rule, class Pattern, class... Wildcards> struct traced_rule<Rule, Pattern (*)(Wildcards...)> {
    static constexpr bool takes_arrays = ((Wildcards::traits.rank > 0) || ...);
    using type =
        std::conditional_t<takes_arrays, whole_array_rule<Rule, Wildcards...>, element_wise_rule<Rule, Wildcards...>>;
};

template <class Rule>
concept a_rule = requires {
    std::string_view(Rule::name);
    &Rule::match;
};

template <a_rule Rule, name_literal After> struct rewrite_option {
    using rule = typename traced_rule<Rule>::type;
    static constexpr bool has_place = sizeof(After.letters) > 1;
    static constexpr int position = passes::place_for_rewrite(has_place ? After.letters : "fuse_reductions");

    static constexpr type_diagnostic diagnosed = [] {
        const std::size_t length = std::string_view(Rule::name).size();
        return first_of(
            unless(length >= 1 && length <= max_name_length, type_diagnostic::bad_name),
            unless(!has_place || !traced_rule<Rule>::takes_arrays, type_diagnostic::place_for_whole_array_rule),
            unless(position != none, type_diagnostic::bad_place_for_rewrite),
            unless(rule::is_sound(), type_diagnostic::bad_rule));
    }();

    static constexpr void add_to(schedule& asked) {
        extension pass{.name = {}, .after = position};
        for (const char letter : std::string_view(Rule::name)) pass.name.letters[pass.name.length++] = letter;
        rule::add_to(asked, pass);
    }
};

} // namespace detail

/// An option of `kernel::with`. It applies a rule over arrays before all passes. One over numbers follows the pass that
/// `explain` lists under the name `After`, or else "fuse_reductions".
template <detail::a_rule Rule, detail::name_literal After = "">
inline constexpr detail::rewrite_option<Rule, After> rewrite{};

} // namespace memlet::inline MEMLET_ISA
