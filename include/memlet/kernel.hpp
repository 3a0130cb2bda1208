#pragma once

// Kernels: lambdas that are traced and optimised while the program compiles, for each list of argument types.

#include <memlet/arguments.hpp>
#include <memlet/inspect/explain.hpp>
#include <memlet/lang/inlined_call.hpp>
#include <memlet/lang/trace.hpp>
#include <memlet/prepared.hpp>

#include <concepts>
#include <cstddef>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace memlet {
namespace detail {

struct no_passes_option {};

} // namespace detail

/// For `kernel::with`: runs statement by statement, each through a temporary.
inline constexpr detail::no_passes_option no_passes{};

/// For `kernel::on`: runs on the calling thread and OpenMP's.
struct host {
    int threads = 0; // at most; 0 for OpenMP's own setting
};

/// For `kernel::prepare`: an argument that the kernel only reads, and that will not change.
template <class X>
    requires(detail::is_argument<X>())
auto fixed(X&& argument) {
    return detail::fixed_argument<decltype(detail::kept(std::forward<X>(argument)))>{
        detail::kept(std::forward<X>(argument))};
}

template <class Body, bool Optimise = true> class kernel {
    template <class, bool> friend class kernel;
    template <class... Arguments> using source_for = detail::kernel_source<Body, detail::parameter_of<Arguments>...>;

public:
    constexpr kernel() = default;
    constexpr explicit kernel(const Body& /*body*/) {}

    /// Returns what the body returns, with a number for each value of rank 0 and an `ml::tensor` for each array.
    template <class... Arguments, class Executor = detail::host::executor>
        requires(!(detail::belongs_to_a_kernel<Arguments>() || ...))
    MEMLET_INLINE auto operator()([[maybe_unused]] Arguments&&... arguments) const {
        if constexpr (decltype(detail::accepts<Body, Optimise, Arguments...>())::value)
            return call<source_for<Arguments...>, Executor>(detail::normalised(std::forward<Arguments>(arguments))...);
        else if constexpr (detail::check_call<Body, Arguments...>() <= detail::slip::reported)
            return detail::as_if_returned<typename source_for<Arguments...>::returned>();
    }

    /// Called in another kernel, it becomes part of that one.
    template <class... Arguments>
        requires(detail::belongs_to_a_kernel<Arguments>() || ...)
    constexpr auto operator()([[maybe_unused]] const Arguments&... arguments) const {
        if constexpr (!std::is_empty_v<Body> || !std::default_initializable<Body>)
            detail::report<detail::slip::captures, Body>();
        else
            return detail::inline_call<Body>(arguments...);
    }

    constexpr kernel<Body, false> with(detail::no_passes_option /*option*/) const {
        kernel<Body, false> plain;
        plain.threads_ = threads_;
        return plain;
    }

    constexpr kernel on(host executor) const {
        if (executor.threads < 0 || executor.threads > detail::max_threads)
            throw error("ml::host takes 1 to 4096 threads, or 0 for OpenMP's own setting");
        kernel placed = *this;
        placed.threads_ = executor.threads;
        return placed;
    }

    /// An object that runs the kernel on these arguments, and keeps its workspace from one run to the next.
    template <class... Arguments, class Executor = detail::host::executor>
    auto prepare([[maybe_unused]] Arguments&&... arguments) const {
        if constexpr (decltype(detail::accepts<Body, Optimise, Arguments...>())::value)
            return detail::prepared<Body, Optimise, Executor,
                                    decltype(detail::kept(std::forward<Arguments>(arguments)))...>(
                threads_, detail::kept(std::forward<Arguments>(arguments))...);
    }

    /// The plan for these arguments, and what each pass did. Runs nothing. The text is not stable between releases.
    template <class... Arguments> auto explain([[maybe_unused]] Arguments&&... arguments) const {
        if constexpr (decltype(detail::accepts<Body, Optimise, Arguments...>())::value) {
            using compiled = detail::compiled<source_for<Arguments...>, Optimise>;
            typename compiled::type::frame frame{};
            frame.threads = threads_;
            [[maybe_unused]] int next = 0;
            (detail::bind_argument(frame, next, detail::normalised(std::forward<Arguments>(arguments))), ...);
            detail::runtime::define_symbols<detail::host::executor>(typename compiled::type::symbols{}, frame);
            return detail::explain(detail::thaw(compiled::graph::value), frame.symbols, detail::passes::labels);
        } else {
            return std::string();
        }
    }

private:
    template <class Source, class Executor, class... Normalised>
    MEMLET_INLINE auto call(const Normalised&... arguments) const {
        using plan = typename detail::compiled<Source, Optimise>::type;
        typename plan::frame frame;
        frame.threads = threads_;
        return detail::call_plan<Source, plan, Executor>(frame, nullptr, arguments...);
    }

    int threads_ = 0;
};

template <class Body> kernel(Body) -> kernel<Body>;

namespace detail {

template <class Kernel, class... Arguments> struct compiled_kernel;

template <class Body, bool Optimise, class... Arguments>
struct compiled_kernel<kernel<Body, Optimise>, Arguments...>
    : compiled<kernel_source<Body, parameter_of<Arguments&>...>, Optimise> {
    using accepted = decltype(accepts<Body, Optimise, Arguments&...>()); // reports any mistake
};

} // namespace detail

/// `type` is the optimised graph of a kernel for the argument types given. It is not stable between releases.
template <const auto& Kernel, class... Arguments> struct plan_t {
    using type = typename detail::compiled_kernel<std::remove_cvref_t<decltype(Kernel)>, Arguments...>::type;
};

} // namespace memlet
