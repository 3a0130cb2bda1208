#pragma once

// Kernels: lambdas that are traced and optimised while the program compiles, for each list of argument types.

#include <memlet/export/json/writer.hpp>
#include <memlet/host/profile/probes.hpp>
#include <memlet/host/profile/roofline.hpp>
#include <memlet/inspect/cost.hpp>
#include <memlet/inspect/describe.hpp>
#include <memlet/inspect/explain.hpp>
#include <memlet/inspect/graphviz.hpp>
#include <memlet/inspect/profile/maker.hpp>
#include <memlet/kernel/arguments.hpp>
#include <memlet/kernel/prepared.hpp>
#include <memlet/kernel/schedule.hpp>
#include <memlet/kernel/variants.hpp>
#include <memlet/lang/collect_names.hpp>
#include <memlet/lang/inlined_call.hpp>
#include <memlet/lang/trace.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace memlet::inline MEMLET_ISA {
namespace detail {

// For the project's own linting: a call instantiates the kernel's body, but neither optimises nor runs it. No compiler
// that generates code defines the first macro.
#if defined(__clang_analyzer__) && defined(MEMLET_LINT_WITHOUT_PLANS)
inline constexpr bool skips_plans = true;
#else
inline constexpr bool skips_plans = false;
#endif

/// A frame with its arguments and symbols, for a call that is not made.
template <class Plan, class Executor, class... Normalised> auto frame_for(int threads, const Normalised&... arguments) {
    typename Plan::frame frame{};
    frame.threads = threads;
    frame.names = &numbered_arguments;
    [[maybe_unused]] int next = 0;
    (bind_argument(frame, next, arguments), ...);
    runtime::define_symbols<Executor>(typename Plan::symbols{}, frame);
    return frame;
}

template <class Plan, class Executor, class... Normalised>
auto checked_frame_for(const naming* names, int threads, const Normalised&... arguments) {
    auto frame = frame_for<Plan, Executor>(threads, arguments...);
    frame.names = names;
    runtime::run_checks(typename Plan::checks{}, frame);
    return frame;
}

/// It refers to the frame.
template <class Frame, class Data = strided_data> list<Data> data_in(const Frame& frame) {
    list<Data> data;
    for (const auto& bound : frame.arrays) data.push({bound.data, bound.extents, bound.strides});
    return data;
}

template <class Source, class... Options> constexpr given_names names_for(plan::types<Options...> /*schedule*/) {
    program code;
    (Options::add_to(code.asked), ...);
    Source::trace(code);
    given_names found = names_in(code);
    found.of_members = naming_for<Source, plan::types<>>;
    return found;
}

/// `symbols` are those of a frame.
template <class Source, class Schedule> subject subject_of(const std::int64_t* symbols) {
    static constexpr given_names names = names_for<Source>(Schedule{});
    return describe(thaw(compiled<Source, Schedule>::graph::value), names, symbols, passes::labels);
}

/// What `show` makes of the plan for these arguments, or of the one that `IsGeneral` and serves any extents.
template <class Body, class Schedule, class Executor, bool IsGeneral = false, class Show, class... Arguments>
auto shown_by([[maybe_unused]] Show show, [[maybe_unused]] int threads, [[maybe_unused]] Arguments&&... arguments) {
    if constexpr (decltype(accepts<Body, Schedule, Arguments...>())::value) {
        using source = kernel_source<Body, parameter_of<Arguments>...>;
        return [&](const auto&... given) {
            const auto show_plan = [&]<class Chosen>(std::type_identity<Chosen>) {
                const auto frame = frame_for<typename compiled<source, Chosen>::type, Executor>(threads, given...);
                return show(subject_of<source, Chosen>(frame.symbols));
            };
            if constexpr (IsGeneral)
                return show_plan(std::type_identity<Schedule>{});
            else
                return with_variant_for<source, Schedule>(show_plan, given...);
        }(normalised(std::forward<Arguments>(arguments))...);
    } else {
        return std::string();
    }
}

template <class Body, class Schedule, class Executor, class... Arguments>
auto explained(int threads, Arguments&&... arguments) {
    return shown_by<Body, Schedule, Executor>(explain<subject>, threads, std::forward<Arguments>(arguments)...);
}

/// A saved graph holds no code, so users' nodes stand in it as their expansions.
struct saving_option {
    static constexpr void add_to(schedule& asked) { asked.avoids_host_code = true; }
};

template <class Body, class Schedule, class... Arguments> constexpr bool has_node_to_expand() {
    if constexpr (decltype(accepts<Body, Schedule, Arguments...>())::value)
        for (const extension& entry :
             compiled<kernel_source<Body, parameter_of<Arguments>...>, Schedule>::graph::value.extensions)
            if (entry.has_expansion && !entry.is_routine()) return true;
    return false;
}

/// `counters` may be null.
template <class Source, class Schedule, class Executor, class... Normalised>
auto profile_on_host(int threads, counter_source* counters, const Normalised&... arguments) {
    using plain = compiled<Source, Schedule>;
    using probed = plan::probed_program<typename plain::graph, host::probing>;
    const auto bound =
        checked_frame_for<typename plain::type, Executor>(naming_for<Source, Schedule>, threads, arguments...);
    auto log = probed::empty_log();
    profile_maker maker(subject_of<Source, Schedule>(bound.symbols), data_in(bound).begin(), log, counters);
    {
        host::stopwatch watch(log, counters);
        typename probed::frame frame;
        frame.threads = threads;
        frame.watch = &watch;
        call_plan<Source, Schedule, probed, Executor>(frame, nullptr, arguments...);
        log.time = watch.now();
    }
    // Afterwards, as it empties the caches.
    return maker.finish(host::roofline_of(Executor::threads(threads)));
}

} // namespace detail

/// For `kernel::on`: runs on the calling thread and OpenMP's.
struct host {
    int threads = 0; // at most; 0 for OpenMP's own setting
};

/// For `kernel::prepare`: an argument that the kernel only reads, and that will not change.
template <class X>
    requires(!detail::any_expr<X>)
auto fixed(X&& argument) {
    return detail::fixed_argument<decltype(detail::kept<true>(std::forward<X>(argument)))>{
        detail::kept<true>(std::forward<X>(argument))};
}

template <class Body, class... Options> class kernel {
    template <class, class...> friend class kernel;
    using schedule = detail::plan::types<Options...>;
    template <class... Arguments> using source_for = detail::kernel_source<Body, detail::parameter_of<Arguments>...>;

public:
    constexpr kernel() = default;
    constexpr explicit kernel(const Body& /*body*/) {}

    /// Returns what the body returns, with a number for each value of rank 0 and an `ml::tensor` for each array.
    template <class... Arguments, class Executor = detail::host::executor>
        requires(!(detail::belongs_to_a_kernel<Arguments>() || ...))
    MEMLET_INLINE auto operator()([[maybe_unused]] Arguments&&... arguments) const {
        if constexpr (detail::skips_plans)
            return detail::as_if_returned<typename source_for<Arguments...>::returned>();
        else if constexpr (decltype(detail::accepts<Body, schedule, Arguments...>())::value)
            return call<source_for<Arguments...>, Executor>(detail::normalised(std::forward<Arguments>(arguments))...);
        else if constexpr (detail::check_call<Body, schedule, Arguments...>() <= detail::type_diagnostic::reported)
            return detail::as_if_returned<typename source_for<Arguments...>::returned>();
    }

    /// Called in another kernel, it becomes part of that one.
    template <class... Arguments>
        requires(detail::belongs_to_a_kernel<Arguments>() || ...)
    constexpr auto operator()([[maybe_unused]] const Arguments&... arguments) const {
        if constexpr (!std::is_empty_v<Body> || !std::default_initializable<Body>)
            detail::report<detail::type_diagnostic::captures, Body>();
        else
            return detail::inline_call<Body>(arguments...);
    }

    /// This kernel under a schedule. Where two options disagree, the later one holds.
    template <detail::schedule_option... More> constexpr auto with(const More&... /*options*/) const {
        if constexpr (constexpr detail::type_diagnostic diagnosed =
                          first_of(detail::type_diagnostic::none, More::diagnosed...);
                      diagnosed != detail::type_diagnostic::none) {
            detail::report<diagnosed, More...>();
            return *this;
        } else {
            kernel<Body, Options..., More...> scheduled;
            scheduled.threads_ = threads_;
            return scheduled;
        }
    }

    /// For the library: another body, under this schedule and on these threads.
    template <std::default_initializable Other> constexpr auto with_body() const {
        kernel<Other, Options...> other;
        other.threads_ = threads_;
        return other;
    }

    constexpr kernel on(host executor) const {
        if (executor.threads < 0 || executor.threads > detail::max_threads)
            throw error("ml::host takes 1 to 4096 threads, or 0 for OpenMP's own setting");
        kernel placed = *this;
        placed.threads_ = executor.threads;
        return placed;
    }

    /// On a device, such as an `ml::cuda::executor`.
    template <class Executor>
        requires requires(const Executor& executor, const kernel& self) { placed_on(executor, self); }
    auto on(const Executor& executor) const {
        return placed_on(executor, *this);
    }

    /// An object that runs the kernel on these arguments, and keeps its workspace from one run to the next.
    template <class... Arguments, class Executor = detail::host::executor>
    auto prepare([[maybe_unused]] Arguments&&... arguments) const {
        if constexpr (decltype(detail::accepts<Body, schedule, Arguments...>())::value)
            return detail::prepared<Body, schedule, Executor,
                                    decltype(detail::kept(std::forward<Arguments>(arguments)))...>(
                threads_, detail::kept(std::forward<Arguments>(arguments))...);
    }

    /// The plan for these arguments, and what each pass did. Runs nothing. The text is not stable between releases.
    template <class... Arguments> auto explain(Arguments&&... arguments) const {
        return detail::explained<Body, schedule, detail::host::executor>(threads_,
                                                                         std::forward<Arguments>(arguments)...);
    }

    /// A picture of the plan for these arguments, in Graphviz's dot language. Runs nothing.
    template <class... Arguments> auto graphviz(Arguments&&... arguments) const {
        return detail::shown_by<Body, schedule, detail::host::executor>(detail::graphviz<detail::subject>, threads_,
                                                                        std::forward<Arguments>(arguments)...);
    }

    /// The plan for these arguments, in a format that `ml::graph_from_json` of any later release reads. Runs nothing.
    template <class... Arguments> auto json(Arguments&&... arguments) const {
        using saved = std::conditional_t<detail::has_node_to_expand<Body, schedule, Arguments...>(),
                                         detail::plan::types<Options..., detail::saving_option>, schedule>;
        return detail::shown_by<Body, saved, detail::host::executor, true>(
            detail::json::write<detail::subject>, threads_, std::forward<Arguments>(arguments)...);
    }

    /// What a call with these arguments would take. Checks them as a call does, but writes nothing.
    template <class... Arguments, class Executor = detail::host::executor>
    auto cost([[maybe_unused]] Arguments&&... arguments) const {
        if constexpr (decltype(detail::accepts<Body, schedule, Arguments...>())::value)
            return cost_of<source_for<Arguments...>, Executor>(
                detail::normalised(std::forward<Arguments>(arguments))...);
        else
            return kernel_cost{};
    }

    /// Runs the kernel once, and times its nodes. What it returns is dropped.
    template <class... Arguments, class Executor = detail::host::executor>
        requires(!(detail::counter_request<std::remove_cvref_t<Arguments>> || ...))
    auto profile(Arguments&&... arguments) const {
        return profile_with<Executor>(nullptr, std::forward<Arguments>(arguments)...);
    }

    /// Likewise, with the hardware counters that an `ml::papi` asks for.
    template <detail::counter_request Request, class... Arguments, class Executor = detail::host::executor>
    auto profile(const Request& wanted, Arguments&&... arguments) const {
        typename detail::counters_for<Request>::type counters(wanted);
        return profile_with<Executor>(&counters, std::forward<Arguments>(arguments)...);
    }

private:
    template <class Source, class Executor, class Schedule = schedule, class... Normalised>
    MEMLET_INLINE auto call(const Normalised&... arguments) const {
        using variant = detail::plan_variant<Source, Schedule>;
        if constexpr (variant::exists)
            if (variant::suits(arguments...)) return call<Source, Executor, typename variant::schedule>(arguments...);
        using plan = typename detail::compiled<Source, Schedule>::type;
        typename plan::frame frame;
        frame.threads = threads_;
        return detail::call_plan<Source, Schedule, plan, Executor>(frame, nullptr, arguments...);
    }

    template <class Source, class Executor, class... Normalised> auto cost_of(const Normalised&... arguments) const {
        const auto of_plan = [&]<class Schedule>(std::type_identity<Schedule>) {
            using plan = typename detail::compiled<Source, Schedule>::type;
            auto frame =
                detail::checked_frame_for<plan, Executor>(detail::naming_for<Source, Schedule>, threads_, arguments...);
            const auto data = detail::data_in(frame);
            return detail::cost_of_call(detail::subject_of<Source, Schedule>(frame.symbols), data.begin(),
                                        Executor::template workspace_bytes<plan>(frame));
        };
        return detail::with_variant_for<Source, schedule>(of_plan, arguments...);
    }

    template <class Source, class Executor, class... Normalised>
    auto profile_of(detail::counter_source* counters, const Normalised&... arguments) const {
        const auto of_plan = [&]<class Schedule>(std::type_identity<Schedule>) {
            return detail::profile_on_host<Source, Schedule, Executor>(threads_, counters, arguments...);
        };
        return detail::with_variant_for<Source, schedule>(of_plan, arguments...);
    }

    template <class Executor, class... Arguments>
    auto profile_with([[maybe_unused]] detail::counter_source* counters,
                      [[maybe_unused]] Arguments&&... arguments) const {
        if constexpr (decltype(detail::accepts<Body, schedule, Arguments...>())::value)
            return profile_of<source_for<Arguments...>, Executor>(
                counters, detail::normalised(std::forward<Arguments>(arguments))...);
        else
            return kernel_profile{};
    }

    int threads_ = 0;
};

template <class Body> kernel(Body) -> kernel<Body>;

namespace detail {

template <class Kernel, class... Arguments> struct compiled_kernel;

template <class Body, class... Options, class... Arguments>
struct compiled_kernel<kernel<Body, Options...>, Arguments...>
    : compiled<kernel_source<Body, parameter_of<Arguments&>...>, plan::types<Options...>> {
    using accepted = decltype(accepts<Body, plan::types<Options...>, Arguments&...>()); // reports any mistake
};

} // namespace detail

/// `type` is the optimised graph of a kernel for the argument types given. It is not stable between releases.
template <const auto& Kernel, class... Arguments> struct plan_t {
    using type = typename detail::compiled_kernel<std::remove_cvref_t<decltype(Kernel)>, Arguments...>::type;
};

} // namespace memlet::inline MEMLET_ISA
