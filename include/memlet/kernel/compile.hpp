#pragma once

// From a traceable source to its plan, while the program compiles.

#include <memlet/graph/frozen.hpp>
#include <memlet/lang/diagnostics.hpp>
#include <memlet/lang/lower.hpp>
#include <memlet/passes/pipeline.hpp>
#include <memlet/plan/compact.hpp>
#include <memlet/plan/to_types.hpp>

#include <type_traits>
#include <utility>

namespace memlet::detail {

// Compilers limit the work in each constexpr variable. A small kernel is compiled in one; a large one is frozen and
// thawed between passes, as often as it takes.

/// Roughly what one pass over a graph costs.
constexpr int weight_of(const graph& g) {
    int weight = 0;
    for (const node& entry : g.nodes) weight += 8 + entry.body.size();
    return weight;
}

// A stage that might exceed the compiler's limit is tried before it is relied on, so that there is one clear error. GCC
// allows several times the work that the others do, and remembers the outcome of a trial; they would work twice.
#if defined(__clang__) || defined(__NVCC__)
inline constexpr int weight_per_stage = 2400;
inline constexpr int most_untried_expressions = 160;
#else
inline constexpr int weight_per_stage = 12000;
inline constexpr int most_untried_expressions = 0;
#endif
inline constexpr int passes_worth_a_lowering = 6;
inline constexpr int passes_worth_a_derivative = 12;

/// Adds derivatives and runs passes until the budget is spent, and compacts the graph after the last.
constexpr graph advance(graph&& g, int budget, bool is_tried) {
    for (; g.differentiating.step != nullptr && budget > 0 && is_tried; g.differentiating.step(g))
        budget -= passes_worth_a_derivative * weight_of(g);
    if (g.differentiating.step != nullptr) return std::move(g);
    while (g.diagnosed.kind == diagnostic_kind::none && budget > 0 && (is_tried || !passes::may_outgrow(g))) {
        budget -= weight_of(g);
        passes::run_next_pass(g);
        if (passes::is_finished(g)) return compact(g);
    }
    return std::move(g);
}

template <class Source> constexpr int count_expressions() {
    program code;
    Source::trace(code);
    return code.expressions.size();
}

/// It starts `Frames` calls deep; see `sound_first_stage`.
template <class Source, int Frames, class... Options> struct first_stage {
    static constexpr graph make(int budget, int frames = Frames) {
        if (frames > 0) return make(budget, frames - 1);
        program code;
        (Options::add_to(code.asked), ...);
        Source::trace(code);
        graph lowered = lower_but_for_derivatives(code);
        const int spent = passes_worth_a_lowering * weight_of(lowered);
        return advance(std::move(lowered), budget - spent, code.expressions.size() > most_untried_expressions);
    }
};

template <diagnostic_kind Cause> struct refused_stage {
    static constexpr graph make(int /*budget*/) {
        graph empty;
        empty.diagnosed.kind = Cause;
        return empty;
    }
};

/// A pass that the compiler cannot afford is left out, if it only optimises. Both compilers of a device's plan would
/// have to agree on that.
template <class Previous, bool Skips = false> struct next_stage {
    static constexpr bool may_skip = !Skips && !Previous::value.asked.target.is_device &&
                                     Previous::value.derivatives.size == 0 &&
                                     passes::pipeline[Previous::value.history.size].optimises;
    using skipping = next_stage<Previous, true>;

    static constexpr graph make(int budget) {
        graph g = thaw(Previous::value);
        if (Skips) g.skipped_passes.push(g.history.size());
        return advance(std::move(g), budget, true);
    }
};

template <class Stage, int Scale, int Budget> constexpr frozen_graph<Scale> evaluate_stage() {
    return freeze<Scale>(Stage::make(Budget));
}

template <class Stage, int Scale, int Budget>
concept compiler_can_evaluate =
    requires { typename std::integral_constant<int, evaluate_stage<Stage, Scale, Budget>().needed_scale>; };

template <class Stage, int Scale, int Budget> struct frozen_stage {
    static constexpr frozen_graph<Scale> value = evaluate_stage<Stage, Scale, Budget>();
    static constexpr diagnostic diagnosed = value.diagnosed;
    static constexpr int scale = Scale;
};

/// nvcc 13 forgets a destructor where a deep evaluation needs a new block of its stack, and then refuses the constant
/// for leaking. Lowering goes that deep, so it is tried from several depths until that place is a harmless one.
template <class Source, int Frames, class... Options> constexpr auto sound_first_stage() {
    using stage = first_stage<Source, Frames, Options...>;
#if defined(__NVCC__)
    constexpr int step = 5, last = 40;
    if constexpr (Frames < last && !compiler_can_evaluate<stage, 4, 0>)
        return sound_first_stage<Source, Frames + step, Options...>();
    else
#endif
        return stage{};
}

/// The last of the stages from `Stage` on. One whose graph outgrows `Scale` is evaluated again.
template <class Stage, bool IsTried, int Scale, int Budget = weight_per_stage> constexpr auto last_stage() {
    using frozen = frozen_stage<Stage, Scale, Budget>;
    if constexpr (!requires { requires !IsTried || compiler_can_evaluate<Stage, Scale, Budget>; }) {
        if constexpr (Budget > 1)
            return last_stage<Stage, IsTried, Scale, 1>();
        else if constexpr (requires { requires Stage::may_skip; })
            return last_stage<typename Stage::skipping, IsTried, Scale, 1>();
        else
            return frozen_stage<refused_stage<diagnostic_kind::too_much_work>, 1, 0>{};
    } else if constexpr (frozen::value.needed_scale > Scale) {
        return last_stage<Stage, IsTried, frozen::value.needed_scale, Budget>();
    } else if constexpr (frozen::value.history.size == passes::pass_count ||
                         frozen::diagnosed.kind != diagnostic_kind::none) {
        return frozen{};
    } else {
        return last_stage<next_stage<frozen>, true, Scale>();
    }
}

template <class Source> auto traced_size(int /*preferred*/) -> std::integral_constant<int, count_expressions<Source>()>;
template <class Source> auto traced_size(...) -> std::integral_constant<int, none>;

/// A guess, from the size of its program.
constexpr int scale_for(int expressions) {
    return expressions < 100 ? 4 : expressions < 200 ? 8 : expressions < 400 ? 16 : 32;
}

template <class Source, class... Options> constexpr auto final_graph() {
    if constexpr (constexpr int size = decltype(traced_size<Source>(0))::value; size != none) {
        return last_stage<decltype(sound_first_stage<Source, 0, Options...>()), (size > most_untried_expressions),
                          scale_for(size)>();
    } else {
        // Only the compiler can say whether the body is too long or is not constexpr.
        [[maybe_unused]] constexpr int why_the_kernel_cannot_be_traced = count_expressions<Source>();
        return frozen_stage<refused_stage<diagnostic_kind::untraceable>, 1, 0>{};
    }
}

/// `Source::trace(program&)` records the computation, and `Schedule` lists options. `graph::value` is its final graph,
/// and `type` its plan.
template <class Source, class Schedule = plan::types<>> struct compiled;

template <class Source, class... Options> struct compiled<Source, plan::types<Options...>> {
    using graph = decltype(final_graph<Source, Options...>());
    static constexpr bool is_valid = graph::diagnosed.kind == diagnostic_kind::none;
    using type = plan::program_of<graph>;
};

/// What a caller instantiates to stop the build, with one sentence, if the source has a mistake.
template <class Compiled> using report_of = typename diagnosis<typename Compiled::graph>::type;

} // namespace memlet::detail
