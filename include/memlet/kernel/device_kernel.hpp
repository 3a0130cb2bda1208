#pragma once

// What `kernel::on` returns for a device.

#include <memlet/kernel/kernel.hpp>
#include <memlet/passes/gpu/cuda_target.hpp>

#include <memory>
#include <string>
#include <utility>

namespace memlet::detail {

struct device_option {
    static constexpr void add_to(schedule& asked) { asked.target = passes::cuda_target(); }
};

template <class Result> Result unmade();

/// Has the type of what a call gives for the `Returned` of a kernel's body. It is never called.
template <class Executor, class Returned> auto returned_by_device() {
    if constexpr (has_members<Returned>) {
        return []<class... Members>(member_list<Members...>) {
            return returned_like<Returned>(returned_by_device<Executor, Members>()...);
        }(members_of<Returned>{});
    } else if constexpr (operand<Returned>) {
        constexpr expression_traits traits = value_type_of<Returned>::traits;
        return unmade<typename Executor::template result<type_of<traits.value.type>, traits.rank>>();
    }
}

template <class Executor, class Body, class... Options> class device_kernel {
    template <class, class, class...> friend class device_kernel;
    using schedule = plan::types<device_option, Options...>;
    using context = typename Executor::template memory_for<void>;
    template <class... Arguments> using source_for = kernel_source<Body, parameter_of<Arguments>...>;

public:
    explicit device_kernel(typename Executor::settings given) : settings_(given) {}

    /// Returns what the body returns, with a number for each value of rank 0 and a device tensor for each array.
    template <class... Arguments> auto operator()([[maybe_unused]] Arguments&&... arguments) const {
        if constexpr (check_call<Body, schedule, Arguments...>() == type_diagnostic::none)
            return run<source_for<Arguments...>>(normalised(std::forward<Arguments>(arguments))...);
        else
            accepts<Body, schedule, Arguments...>();
    }

    template <schedule_option... More> auto with(const More&... options) const {
        return scheduled(kernel<Body, Options...>().with(options...));
    }

    template <class... Arguments> auto prepare([[maybe_unused]] Arguments&&... arguments) const {
        if constexpr (decltype(accepts<Body, schedule, Arguments...>())::value)
            return prepared<Body, schedule, Executor, decltype(kept(std::forward<Arguments>(arguments)))...>(
                0, std::make_unique<context>(settings_, graph_of<source_for<Arguments...>>, true),
                kept(std::forward<Arguments>(arguments))...);
    }

    template <class... Arguments> std::string explain(Arguments&&... arguments) const {
        return explained<Body, schedule, Executor>(0, std::forward<Arguments>(arguments)...);
    }

    template <class... Arguments> std::string graphviz(Arguments&&... arguments) const {
        return shown_by<Body, schedule, Executor>(detail::graphviz<subject>, 0, std::forward<Arguments>(arguments)...);
    }

    template <class... Arguments> std::string json(Arguments&&... arguments) const {
        return shown_by<Body, schedule, Executor>(json::write<subject>, 0, std::forward<Arguments>(arguments)...);
    }

    /// Runs the kernel, with events around its nodes, and waits for the stream. What it returns is dropped.
    template <class... Arguments> auto profile([[maybe_unused]] Arguments&&... arguments) const {
        if constexpr (decltype(accepts<Body, schedule, Arguments...>())::value)
            return profile_of<source_for<Arguments...>>(normalised(std::forward<Arguments>(arguments))...);
        else
            return kernel_profile{};
    }

private:
    /// The result's type is spelled out, so that the first of nvcc's three passes over a file needs no plan.
    template <class Source, class... Normalised>
    decltype(returned_by_device<Executor, typename Source::returned>()) run(const Normalised&... arguments) const {
        if constexpr (compiled<Source, schedule>::is_valid) {
            using plan = typename compiled<Source, schedule>::type;
            typename plan::frame frame{};
            context call(settings_, graph_of<Source>, false);
            return call_plan<Source, schedule, plan, Executor>(frame, &call, arguments...);
        } else {
            report_diagnostic<compiled<Source, schedule>>();
            __builtin_unreachable();
        }
    }

    template <class Source, class... Normalised> auto profile_of(const Normalised&... arguments) const {
        using plan = typename Executor::template probed_plan<typename compiled<Source, schedule>::graph>;
        auto frame = checked_frame_for<plan, Executor>(naming_for<Source, schedule>, 0, arguments...);
        auto log = plan::empty_log();
        profile_maker maker(subject_of<Source, schedule>(frame.symbols), nullptr, log, nullptr);
        typename Executor::template timing_context<run_log> call(settings_, graph_of<Source>, log);
        log.time = call.time_of([&] { call_plan<Source, schedule, plan, Executor>(frame, &call, arguments...); });
        return maker.finish(Executor::measured_roofline(call));
    }

    template <class Source> static graph graph_of() { return thaw(compiled<Source, schedule>::graph::value); }

    template <class... All> auto scheduled(kernel<Body, All...> /*kernel*/) const {
        return device_kernel<Executor, Body, All...>(settings_);
    }

    typename Executor::settings settings_;
};

} // namespace memlet::detail
