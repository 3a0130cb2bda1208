#pragma once

// A loop nest flattened into one sequential loop, with a phase before it and one after.

#include <memlet/lang/control.hpp>
#include <memlet/lang/trace.hpp>
#include <memlet/support/config.hpp>

#include <array>
#include <cstddef>
#include <tuple>
#include <utility>

namespace memlet::inline MEMLET_ISA {
namespace detail {

template <class Length> struct pipeline_phase {
    Length length;
    bool overlaps;
};

using traced_truth = expr<tags::handle<ops::typed{dtype::boolean, true}, 0>>;

/// Where a pipeline is.
struct pipeline_iteration {
    traced_integer number;
    traced_truth in_init, in_main, in_drain;
};

template <std::size_t Depth, class Body>
constexpr void trace_pipeline(program& code, const std::array<int, Depth>& extents, pipeline_phase<int> init,
                              pipeline_phase<int> drain, Body& body, int line) {
    const int zero = code.integer(0);
    const int one = code.integer(1);
    std::array<int, Depth> strides{};
    int points = one;
    for (std::size_t axis = Depth; axis-- > 0;) {
        strides[axis] = points;
        points = code.apply<ops::multiply>(points, code.apply<ops::max>(zero, extents[axis]));
    }
    const int init_length = code.apply<ops::max>(zero, init.length);
    const int drain_length = code.apply<ops::max>(zero, drain.length);
    const int main_begin = init.overlaps ? zero : init_length;
    const int main_end = code.apply<ops::add>(main_begin, points);
    const int iterations = drain.overlaps ? main_end : code.apply<ops::add>(main_end, drain_length);

    const int iteration = code.open_loop(zero, iterations, one, line);
    // Outside the main phase the indices wait at their first or last point.
    int point = code.apply<ops::subtract>(iteration, main_begin);
    if (!drain.overlaps) point = code.apply<ops::min>(point, code.apply<ops::subtract>(points, one));
    if (!init.overlaps || !drain.overlaps) point = code.apply<ops::max>(zero, point);
    const auto index = [&](std::size_t axis) {
        const int passed = code.apply<ops::floor_div>(point, strides[axis]);
        return traced_integer({&code, axis == 0 ? passed : code.apply<ops::mod>(passed, extents[axis])});
    };
    const int has_begun = code.apply<ops::greater_equal>(iteration, main_begin);
    const pipeline_iteration where{
        traced_integer({&code, iteration}), traced_truth({&code, code.apply<ops::less>(iteration, init_length)}),
        traced_truth({&code, code.apply<ops::logical_and>(has_begun, code.apply<ops::less>(iteration, main_end))}),
        traced_truth(
            {&code, code.apply<ops::greater_equal>(iteration, code.apply<ops::subtract>(iterations, drain_length))})};
    [&]<std::size_t... Axis>(std::index_sequence<Axis...>) {
        body(where, index(Axis)...);
    }(std::make_index_sequence<Depth>{});
    code.close_scope();
}

} // namespace detail

/// For `pipeline`: a phase with iterations of its own.
template <detail::operand Length> constexpr auto phase(const Length& iterations) {
    return detail::pipeline_phase<detail::value_type_of<const Length&>>{detail::to_value(iterations), false};
}

/// For `pipeline`: a phase that shares its iterations with the main one.
template <detail::operand Length> constexpr auto overlapping_phase(const Length& iterations) {
    return detail::pipeline_phase<detail::value_type_of<const Length&>>{detail::to_value(iterations), true};
}

/// Runs `body(iteration, indices...)` over a nest of loops in row-major order, after an init phase and before a drain
/// phase. `iteration` has the members `number`, `in_init`, `in_main` and `in_drain`.
template <detail::operand... Extents, class Init, class Drain, detail::scope_body Body>
constexpr auto pipeline([[maybe_unused]] const std::tuple<Extents...>& extents,
                        [[maybe_unused]] const detail::pipeline_phase<Init>& init,
                        [[maybe_unused]] const detail::pipeline_phase<Drain>& drain, [[maybe_unused]] Body&& body,
                        [[maybe_unused]] int line = MEMLET_CALLER_LINE) {
    if constexpr (constexpr detail::type_diagnostic diagnosed = detail::check_bounds<Init, Drain, Extents...>();
                  diagnosed != detail::type_diagnostic::none) {
        detail::report<diagnosed, Body>();
    } else {
        std::apply(
            [&](const auto&... extent) {
                detail::program& code = detail::trace_of(init.length, drain.length, extent...);
                const auto wide = [&code](const auto& integer) {
                    const int id = detail::to_value(integer).record(code);
                    return code[id].value == detail::ops::typed{detail::dtype::int64, true}
                               ? id
                               : code.cast(id, detail::dtype::int64);
                };
                detail::trace_pipeline(code, std::array<int, sizeof...(Extents)>{wide(extent)...},
                                       {wide(init.length), init.overlaps}, {wide(drain.length), drain.overlaps}, body,
                                       line);
            },
            extents);
    }
}

template <detail::operand Extent, class Init, class Drain, detail::scope_body Body>
constexpr auto pipeline(const Extent& extent, const detail::pipeline_phase<Init>& init,
                        const detail::pipeline_phase<Drain>& drain, Body&& body, int line = MEMLET_CALLER_LINE) {
    return pipeline(std::tuple{detail::to_value(extent)}, init, drain, body, line);
}

} // namespace memlet::inline MEMLET_ISA
