#pragma once

// Runs a plan on a device, given a frame whose arguments are bound.

#include <memlet/cuda/attention/node.hpp>
#include <memlet/cuda/blas/nodes.hpp>
#include <memlet/cuda/conv/node.hpp>
#include <memlet/cuda/device/staging.hpp>
#include <memlet/cuda/device/tensor.hpp>
#include <memlet/cuda/map/group.hpp>
#include <memlet/cuda/map/node.hpp>
#include <memlet/cuda/profile/probes.hpp>
#include <memlet/cuda/profile/roofline.hpp>
#include <memlet/cuda/scopes.hpp>
#include <memlet/runtime/binding.hpp>
#include <memlet/runtime/checks.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace memlet::detail::cuda {

/// The arguments that are not written, and that the call copies whenever they overlap one that is.
template <class... Arguments, class... Written, class... Read, bool... SafeInPlace>
constexpr bit_set inputs_of(plan::types<Arguments...>, plan::types<plan::hazard<Written, Read, SafeInPlace>...>) {
    [[maybe_unused]] const auto bit_if = [](bool holds, int id) { return holds && id < 64 ? bit(id) : 0; };
    return (bit_set{0} | ... | bit_if(!Arguments::written, Arguments::id)) &
           ~(bit_set{0} | ... | bit_if(SafeInPlace && Written::rank == Read::rank, Read::id));
}

struct executor {
    static constexpr bool is_on_device = true;

    using settings = cuda::settings;
    template <class Plan> using memory_for = context;
    template <class T, std::size_t Rank> using result = std::conditional_t<Rank == 0, T, memlet::cuda::tensor<T, Rank>>;
    template <class Graph> using probed_plan = plan::probed_program<Graph, probing>;
    template <class Log> using timing_context = cuda::timing_context<Log>;

    template <class Watch> static roofline measured_roofline(Watch& watch) { return roofline_of(watch); }

    static int threads(int /*asked*/) { return 1; }

    /// Returns a tuple with a number for each result of rank 0, and a tensor for each other.
    template <class Plan, class... Results>
    static auto run(typename Plan::frame& bound, plan::types<Results...> results, context* call) {
        const beside_captures relaxed;
        driving_frame<typename Plan::frame, Plan::may_fail,
                      inputs_of(typename Plan::arguments{}, typename Plan::hazards{})>
            frame{bound, call};
        runtime::lay_out_results(results, frame);
        const runtime::transient_layout<typename Plan::transients> transients(frame);
        call->begin_run(frame.symbols, Plan::may_fail);
        if (sizeof...(Results) > 0) call->refuse_capture("the kernel returns a value; have it write to an argument");
        transients.place(frame, call->room(use::workspace, transients.bytes()));
        std::tuple<decltype(make_result(Results{}, frame))...> made{make_result(Results{}, frame)...};
        call->queue([&] {
            const staged_arguments staged(typename Plan::arguments{}, typename Plan::hazards{}, frame);
            upload_tables(typename Plan::tables{}, frame);
            block_runner<typename Plan::nodes>::run(frame);
            call->needs_setup = call->needs_setup && call->is_captured;
            staged.copy_out();
        });
        return std::apply([&](auto&... result) { return std::make_tuple(finished(result, *call)...); }, made);
    }

private:
    template <class Array, class Extents, int Slot, class Frame>
    static auto make_result(plan::allocation<Array, Extents, Slot>, Frame& frame) {
        using T = typename Array::type;
        auto& bound = frame.arrays[Array::id];
        if constexpr (Array::rank == 0) {
            return static_cast<const T*>(bound.data = frame.call->room(use::array, sizeof(T), Array::id));
        } else {
            std::array<std::int64_t, Array::rank> extents{};
            std::copy_n(bound.extents, Array::rank, extents.begin());
            memlet::cuda::tensor<T, Array::rank> result(*frame.call, extents);
            bound.data = device_view(result).data();
            return result;
        }
    }

    template <class T> static T finished(const T* number, const context& call) {
        return call.only_prepares ? T{} : call.fetch(number, "the kernel returns a value");
    }

    template <class T, std::size_t Rank>
    static memlet::cuda::tensor<T, Rank> finished(memlet::cuda::tensor<T, Rank>& array, const context& /*call*/) {
        return std::move(array);
    }

    template <class... Tables, class Frame>
    static void upload_tables(plan::types<Tables...>, [[maybe_unused]] Frame& frame) {
        (upload_table(Tables{}, frame), ...);
    }

    template <class Array, class Extents, std::int64_t... Words, class Frame>
    static void upload_table(plan::table<Array, Extents, Words...> table, Frame& frame) {
        constexpr std::size_t bytes =
            sizeof(typename Array::type) * runtime::table_elements<typename Array::type, Words...>.size();
        context& call = *frame.call;
        runtime::bind_table(table, frame);
        const void* const on_host =
            std::exchange(frame.arrays[Array::id].data, call.room(use::array, bytes, Array::id));
        if (call.needs_setup && bytes > 0)
            require(cudaMemcpyAsync(frame.arrays[Array::id].data, on_host, bytes, cudaMemcpyHostToDevice, call.stream),
                    "copy a table");
    }
};

} // namespace memlet::detail::cuda
