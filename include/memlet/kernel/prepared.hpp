#pragma once

// A kernel with its arguments and its memory.

#include <memlet/kernel/arguments.hpp>
#include <memlet/kernel/kept_arguments.hpp>
#include <memlet/kernel/variants.hpp>
#include <memlet/plan/setup_symbols.hpp>
#include <memlet/runtime/fixed_arguments.hpp>
#include <memlet/runtime/held_plans.hpp>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

namespace memlet::detail {

/// One plan, with what it keeps from one run to the next.
template <class Source, class Schedule, class Executor> class kept_plan {
    using graph = typename compiled<Source, Schedule>::graph;

public:
    using plan = typename compiled<Source, Schedule>::type;
    using memory = typename Executor::template memory_for<plan>;

    explicit kept_plan(std::unique_ptr<memory> empty = std::make_unique<memory>()) : memory_(std::move(empty)) {
        if constexpr (!Executor::is_on_device) {
            static constexpr detail::plan::setup_symbols symbols(graph::value);
            if (symbols.has_setup) memory_->setup_depends_on = symbols.matters;
        }
    }

    template <class... Normalised> auto run(int threads, bool only_prepares, const Normalised&... arguments) {
        typename plan::frame frame{};
        frame.threads = threads;
        if constexpr (has_fixed_arguments) {
            int next = 0;
            (bind_argument(frame, next, arguments), ...);
            frame.names = naming_for<Source, Schedule>;
            fixed_.refuse_writes(frame);
            if (fixed_.have_moved(frame)) memory_->forget_setup();
        }
        memory_->only_prepares = only_prepares;
        [[maybe_unused]] const std::conditional_t<has_routines, runtime::held_plans::run, std::tuple<>> holding(plans_);
        return call_plan<Source, Schedule, plan, Executor>(frame, memory_.get(), arguments...);
    }

    void forget_setup() { memory_->forget_setup(); }

private:
    static constexpr bool has_fixed_arguments = std::ranges::any_of(graph::value.arrays, &array::is_fixed);

    static constexpr bool has_routines = std::ranges::any_of(graph::value.extensions, &extension::is_routine);

    [[no_unique_address]] std::conditional_t<has_routines, runtime::held_plans, std::tuple<>> plans_;
    runtime::fixed_arguments<graph, typename plan::arguments> fixed_;
    std::unique_ptr<memory> memory_;
};

/// `Kept` are the arguments, as `kept` makes them.
template <class Body, class Schedule, class Executor, class... Kept> class prepared {
    using source = kernel_source<Body, parameter_of<Kept>...>;
    using general = kept_plan<source, Schedule, Executor>;
    using variant = plan_variant<source, Schedule>;
    using plan = typename general::plan;
    using memory = typename general::memory;

public:
    explicit prepared(int threads, Kept&&... arguments)
        : prepared(threads, std::make_unique<memory>(), std::move(arguments)...) {}

    /// Checks the arguments, makes the workspace, and does the work that needs only those that are fixed.
    prepared(int threads, std::unique_ptr<memory> empty, Kept&&... arguments)
        : arguments_(std::make_unique<std::tuple<Kept...>>(std::move(arguments)...)), general_(std::move(empty)),
          threads_(threads) {
        (*this)();
        is_ready_ = true;
    }

    /// Runs on the arguments that it was prepared with.
    auto operator()() { return run_with(std::tuple<>{}, std::index_sequence_for<Kept...>{}); }

    /// Runs once with these in the place of the arguments that are not fixed.
    template <class First, class... Rest>
    auto operator()([[maybe_unused]] First&& first, [[maybe_unused]] Rest&&... rest) {
        using given = std::tuple<First&&, Rest&&...>;
        if constexpr (fits<given>(std::index_sequence_for<Kept...>{}))
            return run_with(given(std::forward<First>(first), std::forward<Rest>(rest)...),
                            std::index_sequence_for<Kept...>{});
        else
            report<type_diagnostic::other_arguments, prepared, given>();
    }

private:
    /// How many of the arguments before `position` are not fixed.
    static constexpr std::size_t loose_before(std::size_t position) {
        constexpr bool are_fixed[] = {is_fixed<Kept>..., true};
        std::size_t count = 0;
        while (position-- > 0) count += are_fixed[position] ? 0 : 1;
        return count;
    }

    /// What is kept comes as an rvalue, so that a container which was a temporary stays read-only. Nothing is moved.
    template <std::size_t N, class Given>
    static decltype(auto) chosen(std::tuple<Kept...>& own, [[maybe_unused]] Given& given) {
        if constexpr (std::tuple_size_v<Given> == 0 || is_fixed<std::tuple_element_t<N, std::tuple<Kept...>>>)
            return std::move(std::get<N>(own));
        else
            return std::get<loose_before(N)>(std::move(given));
    }

    template <class Given, std::size_t... N> static constexpr bool fits(std::index_sequence<N...> /*positions*/) {
        if constexpr (std::tuple_size_v<Given> != loose_before(sizeof...(Kept)))
            return false;
        else
            return has_same_plan<decltype(chosen<N>(std::declval<std::tuple<Kept...>&>(),
                                                    std::declval<Given&>()))...>();
    }

    template <class... Arguments> static constexpr bool has_same_plan() {
        if constexpr (check_call<Body, Schedule, Arguments...>() != type_diagnostic::none)
            return false;
        else
            return std::is_same_v<plan,
                                  typename compiled<kernel_source<Body, parameter_of<Arguments>...>, Schedule>::type>;
    }

    template <class Given, std::size_t... N>
    auto run_with([[maybe_unused]] Given given, std::index_sequence<N...> /*positions*/) {
        return run_on(normalised(chosen<N>(*arguments_, given))...);
    }

    template <class... Normalised> auto run_on(const Normalised&... arguments) {
        if constexpr (variant::exists) {
            const bool is_special = variant::suits(arguments...);
            // A fixed container may have moved away and back while the other plan ran.
            if (std::exchange(was_special_, is_special) != is_special) general_.forget_setup(), special_.forget_setup();
            if (is_special) return special_.run(threads_, !is_ready_, arguments...);
        }
        return general_.run(threads_, !is_ready_, arguments...);
    }

    std::unique_ptr<std::tuple<Kept...>> arguments_; // so that their elements stay in place when this moves
    general general_;
    std::conditional_t<variant::exists, kept_plan<source, typename variant::schedule, Executor>, std::tuple<>> special_;
    int threads_;
    bool is_ready_ = false, was_special_ = false;
};

} // namespace memlet::detail
