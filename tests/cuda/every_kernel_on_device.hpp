#pragma once

// Included ahead of a test of the host, this sends every kernel that it makes to the device.

#include "cuda/support.hpp"

#include <cstddef>
#include <tuple>
#include <utility>

namespace memlet {
namespace testing {

template <class Result> Result brought_back(Result result) { return result; }

template <class T, std::size_t Rank> tensor<T, Rank> brought_back(cuda::tensor<T, Rank> result) {
    return result.to_host();
}

template <class... Results> auto brought_back(std::tuple<Results...> results) {
    return std::apply([](auto&... each) { return std::make_tuple(brought_back(std::move(each))...); }, results);
}

} // namespace testing

/// `explain`, `cost` and `prepare` stay those of the host.
template <class Body, class... Options> struct kernel_on_device : kernel<Body, Options...> {
    using on_host = kernel<Body, Options...>;

    constexpr kernel_on_device() = default;
    constexpr explicit kernel_on_device(const Body& /*body*/) {}

    template <class... Arguments>
        requires(!(detail::belongs_to_a_kernel<Arguments>() || ...))
    auto operator()(Arguments&&... arguments) const {
        const auto run = [&] { return on_host::on(support::gpu())(std::forward<Arguments>(arguments)...); };
        if constexpr (std::is_void_v<decltype(run())>)
            run();
        else
            return testing::brought_back(run());
    }

    template <class... Arguments>
        requires(detail::belongs_to_a_kernel<Arguments>() || ...)
    constexpr auto operator()(const Arguments&... arguments) const {
        return on_host::operator()(arguments...);
    }

    template <class... More> constexpr auto with(const More&... /*options*/) const {
        return kernel_on_device<Body, Options..., More...>();
    }

    constexpr kernel_on_device on(host executor) const {
        kernel_on_device placed;
        static_cast<on_host&>(placed) = on_host::on(executor);
        return placed;
    }
};

template <class Body, class... Options, class... Arguments>
struct detail::compiled_kernel<kernel_on_device<Body, Options...>, Arguments...>
    : compiled_kernel<kernel<Body, Options...>, Arguments...> {};

} // namespace memlet

#define kernel kernel_on_device // NOLINT(readability-identifier-naming)
