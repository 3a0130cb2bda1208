#pragma once

// Turns a mistake in a graph into a short compile error: a type that spells out the index and the line.

#include <memlet/graph/diagnostic.hpp>

#include <type_traits>
#include <utility>

namespace memlet::detail {

template <char... Letters> struct index_named {};
template <int Line> struct on_line {};
struct in_this_call {};

/// Results and single statements have no line of their own.
template <int Line> using mistake_position = std::conditional_t<Line == 0, in_this_call, on_line<Line>>;

namespace mistake {

#define MEMLET_DIAGNOSTIC_REPORT(name, sentence)                                                                       \
    template <class... Where> struct name {                                                                            \
        static_assert(sizeof...(Where) == 0, sentence);                                                                \
    };
MEMLET_FOR_EACH_DIAGNOSTIC(MEMLET_DIAGNOSTIC_REPORT)
#undef MEMLET_DIAGNOSTIC_REPORT

template <diagnostic_kind Kind> struct named;

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is a template.
#define MEMLET_DIAGNOSTIC_LOOKUP(name, sentence)                                                                       \
    template <> struct named<diagnostic_kind::name> {                                                                  \
        template <class... Where> using report = name<Where...>;                                                       \
    };
MEMLET_FOR_EACH_DIAGNOSTIC(MEMLET_DIAGNOSTIC_LOOKUP)
#undef MEMLET_DIAGNOSTIC_LOOKUP
// NOLINTEND(bugprone-macro-parentheses)

} // namespace mistake

/// `Holder::diagnosed` is a `diagnostic`. `type` fails to compile, with its sentence, once it is completed.
template <class Holder, diagnostic_kind Kind = Holder::diagnosed.kind,
          class Letters = std::make_integer_sequence<int, Holder::diagnosed.index.length>>
struct diagnosis {
    using type = typename mistake::named<Kind>::template report<mistake_position<Holder::diagnosed.line>>;
};

template <class Holder, diagnostic_kind Kind, int... Letter>
struct diagnosis<Holder, Kind, std::integer_sequence<int, 0, Letter...>> {
    using name = index_named<Holder::diagnosed.index.letters[0], Holder::diagnosed.index.letters[Letter]...>;
    using type = typename mistake::named<Kind>::template report<name, mistake_position<Holder::diagnosed.line>>;
};

} // namespace memlet::detail
