#pragma once

// ml::rewrite: a user's rule, written in the language itself, as a pass.

#include <memlet/lang/expression.hpp>
#include <memlet/passes/pipeline.hpp>
#include <memlet/passes/rewrite_pattern.hpp>

#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>

namespace memlet::inline MEMLET_ISA {
namespace detail::tags {

template <dtype Type> struct wildcard : leaf<expression_traits{{Type, false}}> {
    int number = 0;

    constexpr explicit wildcard(int place) : number(place) {}
    constexpr int record(program& code, const id_list& /*operands*/) const { return code.wildcard(Type, 0, number); }
};

} // namespace detail::tags

/// A parameter of a rule's `match` and `apply`: any value of type `T`.
template <detail::number T> using wildcard = detail::expr<detail::tags::wildcard<detail::dtype_of<T>>>;

/// A parameter of a rule's `check`: what is known of the value that a wildcard stands for.
struct matched {
    std::optional<double> literal; // if it is a real or integer written in the source
    bool is_invariant = false;     // it is the same for all elements of its statement
};

namespace detail {

template <class Rule, class Match = decltype(&Rule::match)> struct traced_rule;

template <class Rule, class Pattern, class... Wildcards> struct traced_rule<Rule, Pattern (*)(Wildcards...)> {
    static constexpr int count = sizeof...(Wildcards);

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
            for (const step& entry : rule.from) bound += entry.kind == step_kind::read ? 1 : 0;
            const bool keeps_type = code[to].value.weak ? kind_of(code[to].value.type) <= kind_of(code[from].value.type)
                                                        : code[to].value.type == code[from].value.type;
            if (bound != count || count > passes::max_wildcards || rule.from.size() < 2 || rule.to.empty() ||
                !keeps_type)
                rule.from = {};
            return rule;
        }(std::make_integer_sequence<int, count>{});
    }

    static constexpr int run(graph& g) { return passes::rewrite_pattern(g, build(g.extensions)); }

private:
    template <int... N>
    static constexpr bool holds([[maybe_unused]] const tasklet& body, [[maybe_unused]] const list<bool>& varies,
                                [[maybe_unused]] const passes::bindings& bound) {
        if constexpr (requires { &Rule::check; } || requires { Rule::check((static_cast<void>(N), matched{})...); })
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

template <class Rule>
concept a_rule = requires {
    std::string_view(Rule::name);
    &Rule::match;
};

template <a_rule Rule, name_literal After> struct rewrite_option {
    static constexpr int position = passes::place_for_rewrite(After.letters);

    static constexpr slip mistake = [] {
        list<extension> called;
        const std::size_t length = std::string_view(Rule::name).size();
        return first_of(unless(length >= 1 && length <= max_name_length, slip::bad_name),
                        unless(position != none, slip::bad_place_for_rewrite),
                        unless(!traced_rule<Rule>::build(called).from.empty(), slip::bad_rule));
    }();

    static constexpr void add_to(schedule& asked) {
        extension pass{.name = {}, .after = position, .rewrite = traced_rule<Rule>::run};
        for (const char letter : std::string_view(Rule::name)) pass.name.letters[pass.name.length++] = letter;
        traced_rule<Rule>::build(asked.extensions);
        asked.extensions.push(pass);
    }
};

} // namespace detail

/// An option of `kernel::with`. It applies a rule just after the pass that `explain` lists under the name `After`.
template <detail::a_rule Rule, detail::name_literal After = "fuse_reductions">
inline constexpr detail::rewrite_option<Rule, After> rewrite{};

} // namespace memlet::inline MEMLET_ISA
