#pragma once

// What kernels and single statements share: describing the caller's data to the tracer, and running a plan on it.

#include <memlet/data/adapt.hpp>
#include <memlet/host/executor.hpp>
#include <memlet/kernel/compile.hpp>
#include <memlet/lang/trace.hpp>
#include <memlet/runtime/binding.hpp>
#include <memlet/runtime/checks.hpp>
#include <memlet/runtime/padded_arguments.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

namespace memlet::detail {

template <class View, bool MayWrite> struct parameter_for_view;

template <class T, std::size_t Rank, layout Layout, std::int64_t... Extents, bool MayWrite>
struct parameter_for_view<array_view<T, Rank, Layout, shape<Extents...>>, MayWrite> {
    static constexpr int unit_axis = Layout == layout::strided || Rank == 0 ? none
                                     : Layout == layout::row_major          ? int{Rank} - 1
                                                                            : 0;
    using type = array_parameter<dtype_of<T>, unit_axis, MayWrite && !std::is_const_v<T>, Extents...>;
};

/// Runs a plan whose arguments are bound in `frame`. Returns a tuple with a tensor for each of its results. `memory`
/// points to what a prepared kernel keeps, or is `nullptr`.
template <class Plan, class Executor, class Memory, class... Results>
MEMLET_INLINE auto run_plan(typename Plan::frame& frame, const naming* names, plan::types<Results...> /*results*/,
                            Memory memory) {
    frame.names = names;
    // Only a small plan gains by keeping its frame in registers.
    if constexpr (Plan::symbols::size + Plan::checks::size <= 16)
        runtime::define_and_check<Plan, Executor>(frame);
    else
        runtime::define_and_check_apart<Plan, Executor>(frame);
    if constexpr (Executor::is_on_device) {
        return Executor::template run<Plan>(frame, plan::types<Results...>{}, memory);
    } else {
        [[maybe_unused]] const runtime::stand_in_rows<typename Plan::arguments> rows(frame);
        std::tuple<decltype(runtime::make_result(Results{}, frame))...> results{
            runtime::make_result(Results{}, frame)...};
        std::apply([&](auto&... result)
                       MEMLET_INLINE_LAMBDA { (runtime::bind(frame, Results::id, as_view(result)), ...); },
                   results);
        Executor::template run<Plan>(frame, memory);
        return results;
    }
}

/// A device's executor makes its results as they are to be returned.
template <class Result> Result as_returned(Result& result) { return std::move(result); }

/// A tensor of rank 0 is returned as a number.
template <class T, std::size_t Rank> MEMLET_INLINE auto as_returned(tensor<T, Rank>& result) {
    if constexpr (Rank == 0)
        return plan::load_element<T>(result.data());
    else
        return std::move(result);
}

/// The caller gets a mirror for a struct, and a std::tuple for anything else that has members.
template <class Returned, class... Members> auto returned_like(Members&&... members) {
    using form = std::conditional_t<struct_like<Returned>, form_of<Returned>, tuple_form>;
    return typename form::template holding<Members...>{std::forward<Members>(members)...};
}

/// What a call would have returned but for a mistake, so that the caller's use of it gives no further error.
template <class Returned> auto as_if_returned() {
    if constexpr (has_members<Returned>) {
        return []<class... Members>(member_list<Members...>) {
            return returned_like<Returned>(as_if_returned<Members>()...);
        }(members_of<Returned>{});
    } else if constexpr (operand<Returned>) {
        constexpr expression_traits traits = value_type_of<Returned>::traits;
        constexpr std::size_t rank = traits.rank < max_rank ? traits.rank : max_rank;
        tensor<type_of<traits.value.type>, rank> result(std::array<std::int64_t, rank>{});
        return as_returned(result);
    }
}

template <class Compiled> constexpr void stop_the_build_at_diagnostic() {
    static_cast<void>(sizeof(report_of<Compiled>));
}

/// Like `report`, for the diagnostic of a compiled source.
template <class Compiled> constexpr auto report_diagnostic() {
    if (Compiled::is_valid) stop_the_build_at_diagnostic<Compiled>();
}

} // namespace memlet::detail
