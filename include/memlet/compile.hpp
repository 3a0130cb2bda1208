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

inline constexpr int weight_per_stage = 2400;
inline constexpr int passes_worth_a_lowering = 6;

/// Runs passes until the budget is spent, and compacts the graph after the last.
constexpr graph advance(graph&& g, int budget) {
    while (g.mistake.kind == fault_kind::none && budget > 0) {
        budget -= weight_of(g);
        passes::run_next_pass(g);
        if (passes::is_finished(g)) return compact(g);
    }
    return std::move(g);
}

/// It starts `Frames` calls deep; see `sound_first_stage`.
template <class Source, int Frames, class... Options> struct first_stage {
    static constexpr graph make(int budget, int frames = Frames) {
        if (frames > 0) return make(budget, frames - 1);
        program code;
        (Options::add_to(code.asked), ...);
        Source::trace(code);
        graph lowered = lower(code);
        const int spent = passes_worth_a_lowering * weight_of(lowered);
        return advance(std::move(lowered), budget - spent);
    }
};

template <class Previous> struct next_stage {
    static constexpr graph make(int budget) { return advance(thaw(Previous::value), budget); }
};

template <class Stage, int Scale> struct frozen_stage {
    static constexpr frozen_graph<Scale> value = freeze<Scale>(Stage::make(weight_per_stage));
    static constexpr fault mistake = value.mistake;
    static constexpr int scale = Scale;
};

/// nvcc 13 forgets a destructor where a deep evaluation needs a new block of its stack, and then refuses the constant
/// for leaking. Lowering goes that deep, so it is tried from several depths until that place is a harmless one.
template <class Source, int Frames, class... Options> constexpr auto sound_first_stage() {
    using stage = first_stage<Source, Frames, Options...>;
#if defined(__NVCC__)
    constexpr int step = 5, last = 40;
    if constexpr (Frames < last &&
                  !requires { typename std::integral_constant<int, freeze<4>(stage::make(0)).needed_scale>; })
        return sound_first_stage<Source, Frames + step, Options...>();
    else
#endif
        return stage{};
}

/// A stage whose graph outgrows the guess is evaluated a second time.
template <class Stage, int Guess>
using fitted = frozen_stage<Stage, (frozen_stage<Stage, Guess>::value.needed_scale > Guess
                                        ? frozen_stage<Stage, Guess>::value.needed_scale
                                        : Guess)>;

template <class Frozen> constexpr auto last_stage() {
    if constexpr (Frozen::value.history.size == passes::pass_count || Frozen::mistake.kind != fault_kind::none)
        return Frozen{};
    else
        return last_stage<fitted<next_stage<Frozen>, Frozen::scale>>();
}

/// `Source::trace(program&)` records the computation, and `Schedule` lists options. `graph::value` is its final graph,
/// and `type` its plan.
template <class Source, class Schedule = plan::types<>> struct compiled;

template <class Source, class... Options> struct compiled<Source, plan::types<Options...>> {
    using graph = decltype(last_stage<fitted<decltype(sound_first_stage<Source, 0, Options...>()), 4>>());
    static constexpr bool is_valid = graph::mistake.kind == fault_kind::none;
    using type = plan::program_of<graph>;
};

/// What a caller instantiates to stop the build, with one sentence, if the source has a mistake.
template <class Compiled> using report_of = typename diagnosis<typename Compiled::graph>::type;

} // namespace memlet::detail
