#pragma once

// The options of `kernel::with`. They change how a kernel runs, never what it means.

#include <memlet/host/gemm/libraries.hpp>
#include <memlet/lang/indices.hpp>
#include <memlet/passes/pipeline.hpp>

#include <concepts>
#include <string_view>
#include <utility>

namespace memlet::inline MEMLET_ISA {
namespace detail {

template <class X>
concept schedule_option = requires(schedule& asked) {
    { X::diagnosed } -> std::convertible_to<type_diagnostic>;
    X::add_to(asked);
};

template <name_literal... Names> constexpr bool are_different_names() {
    list<index_name> seen;
    (seen.push_unique(spelled<Names>()), ...);
    return seen.size() == sizeof...(Names) && (is_valid_name<Names> && ...);
}

struct device_option; // not for users: `kernel::on` puts it first

struct no_passes_option {
    static constexpr type_diagnostic diagnosed = type_diagnostic::none;
    static constexpr void add_to(schedule& asked) { passes::skip_optional_passes(asked); }
};

template <name_literal Name> struct without_option {
    static constexpr int named = is_valid_name<Name> ? passes::optional_pass(Name.letters) : none;
    static constexpr type_diagnostic diagnosed = unless(named != none, type_diagnostic::unknown_pass);
    static constexpr void add_to(schedule& asked) { asked.skipped_passes.push_unique(named); }
};

template <class Sizes, name_literal... Names> struct tile_option;

template <long long... Sizes, name_literal... Names>
struct tile_option<std::integer_sequence<long long, Sizes...>, Names...> {
    static constexpr type_diagnostic diagnosed =
        unless(sizeof...(Sizes) == sizeof...(Names) && sizeof...(Sizes) >= 1 && sizeof...(Sizes) <= max_tiled_axes &&
                   ((Sizes >= 1 && Sizes <= 1 << 30) && ...) && are_different_names<Names...>(),
               type_diagnostic::bad_tile);
    static constexpr void add_to(schedule& asked) {
        asked.tile_sizes = {{static_cast<int>(Sizes)...}, sizeof...(Sizes)};
        asked.tiled = {};
        (asked.tiled.push(spelled<Names>()), ...);
    }
};

template <name_literal... Names> struct order_option {
    static constexpr type_diagnostic diagnosed = unless(
        sizeof...(Names) >= 2 && sizeof...(Names) <= max_axes - max_tiled_axes && are_different_names<Names...>(),
        type_diagnostic::bad_order);
    static constexpr void add_to(schedule& asked) {
        asked.ordered = {};
        (asked.ordered.push(spelled<Names>()), ...);
    }
};

template <int Vectors> struct unroll_option {
    static constexpr type_diagnostic diagnosed = unless(Vectors >= 1 && Vectors <= 16, type_diagnostic::bad_unrolling);
    static constexpr void add_to(schedule& asked) { asked.unrolling = Vectors; }
};

template <int Lanes> struct vector_width_option {
    static constexpr type_diagnostic diagnosed =
        unless(Lanes >= 1 && Lanes <= 64 && is_single(Lanes), type_diagnostic::bad_vector_width);
    static constexpr void add_to(schedule& asked) { asked.lanes = Lanes; }
};

template <name_literal Name> struct expansion_option {
    static constexpr std::string_view name{Name.letters, sizeof(Name.letters) - 1};
    static constexpr expansion named = name == "openblas" ? expansion::openblas
                                       : name == "eigen"  ? expansion::eigen
                                       : name == "engine" ? expansion::engine
                                       : name == "maps"   ? expansion::maps
                                                          : expansion::automatic;
    static constexpr convolution method = name == "im2row"          ? convolution::im2row
                                          : name == "implicit_gemm" ? convolution::implicit_gemm
                                          : name == "pointwise"     ? convolution::pointwise
                                          : name == "direct"        ? convolution::direct
                                          : name == "winograd"      ? convolution::winograd
                                                                    : convolution::automatic;
    static constexpr type_diagnostic diagnosed = first_of(
        unless(named != expansion::automatic || method != convolution::automatic, type_diagnostic::unknown_expansion),
        unless(
            requires { sizeof(std::conditional_t < named == expansion::eigen, host::products::on_eigen, int >); },
            type_diagnostic::missing_eigen_header));

    static constexpr void add_to(schedule& asked) {
        if (named != expansion::automatic) asked.expanded = named;
        if (method != convolution::automatic) asked.convolved = method;
    }
};

template <name_literal Name, wish Wish> struct value_option {
    static constexpr type_diagnostic diagnosed = unless(is_valid_name<Name>, type_diagnostic::bad_name);
    static constexpr void add_to(schedule& asked) {
        (Wish == wish::kept ? asked.inlined : asked.kept).erase(spelled<Name>());
        (Wish == wish::kept ? asked.kept : asked.inlined).push(spelled<Name>());
    }
};

template <name_literal... Names> struct argument_names_option {
    static constexpr type_diagnostic diagnosed = unless((is_valid_name<Names> && ...), type_diagnostic::bad_name);
    static constexpr void add_to(schedule& asked) {
        asked.arguments = {};
        (asked.arguments.push(spelled<Names>()), ...);
    }
};

} // namespace detail

/// What errors, listings, pictures and exports call the first arguments.
template <detail::name_literal... Names> inline constexpr detail::argument_names_option<Names...> argument_names{};

/// Runs statement by statement, each through a temporary.
inline constexpr detail::no_passes_option no_passes{};

/// Turns off the pass that `explain` lists under this name.
template <detail::name_literal Name> inline constexpr detail::without_option<Name> without{};

/// Runs what ranges over these indices in tiles of these sizes, and computes temporaries for each tile where it can.
template <long long... Sizes, detail::name_literal... Names> constexpr auto tile(const index<Names>&... /*indices*/) {
    return detail::tile_option<std::integer_sequence<long long, Sizes...>, Names...>{};
}

/// Nests the loops of what ranges over all these indices in this order, outermost first.
template <detail::name_literal... Names> constexpr auto order(const index<Names>&... /*indices*/) {
    return detail::order_option<Names...>{};
}

/// How many vectors each iteration of an innermost loop takes.
template <int Vectors> inline constexpr detail::unroll_option<Vectors> unroll{};

/// The most elements in a vector.
template <int Lanes> inline constexpr detail::vector_width_option<Lanes> vector_width{};

/// What runs matrix products: "openblas", "eigen", "engine" or "maps". The engine takes what a library declines.
/// Or what runs convolutions: "im2row", "implicit_gemm", "pointwise", "direct" or "winograd".
template <detail::name_literal Name> inline constexpr detail::expansion_option<Name> expansion{};

/// Computes the value that `ml::named` gave this name once, into a whole temporary.
template <detail::name_literal Name> inline constexpr detail::value_option<Name, detail::wish::kept> stored{};

/// Computes it anew wherever it is used.
template <detail::name_literal Name> inline constexpr detail::value_option<Name, detail::wish::inlined> inlined{};

} // namespace memlet::inline MEMLET_ISA
