#pragma once

// Exports integer streaming kernels as hardware.

#include <memlet/support/hide_macros.inc>

#include <memlet/export/verilog/writer.hpp>
#include <memlet/kernel/kernel.hpp>
#include <memlet/lang/named_constants.hpp>
#include <memlet/passes/export_option.hpp>

#include <cstddef>
#include <string>
#include <tuple>
#include <utility>

namespace memlet::inline MEMLET_ISA {
namespace detail {

/// Adds an entry for each array of the graph that the argument becomes.
template <class Normalised> void note_extents(verilog::argument_extents& extents, const Normalised& argument) {
    if constexpr (number<Normalised>) {
        extents.push({});
    } else if constexpr (array_like<Normalised>) {
        extents.push({});
        const auto view = as_view(argument);
        for (std::size_t axis = 0; axis != view.rank; ++axis) extents.back().push(view.extent(axis));
    } else if constexpr (is_fixed<Normalised>) {
        note_extents(extents, argument.held);
    } else if constexpr (!is_integral_constant<Normalised>) {
        visit_members(argument, [&](const auto&... member) { (note_extents(extents, member), ...); });
    }
}

} // namespace detail

/// A SystemVerilog module with valid/ready ports, for an element-wise kernel or a pipeline over integers. Constants
/// under `ml::named` are its parameters. Runs nothing. Throws `ml::error`, with the reason, for any other kernel.
template <class Body, class... Options, class... Arguments>
    requires(!detail::holds_device_array<Arguments>() && ...)
std::string to_verilog(const kernel<Body, Options...>& /*exported*/, [[maybe_unused]] Arguments&&... arguments) {
    using schedule = detail::plan::types<Options..., detail::passes::export_option<false>>;
    if constexpr (decltype(detail::accepts<Body, schedule, Arguments...>())::value) {
        using source = detail::parameterised_source<Body, detail::parameter_of<Arguments>...>;
        detail::verilog::argument_extents extents;
        (detail::note_extents(extents, detail::normalised(std::forward<Arguments>(arguments))), ...);
        return detail::verilog::write(detail::subject_of<source, schedule>(nullptr), extents,
                                      detail::named_constants_of<typename source::original>());
    } else {
        return {};
    }
}

} // namespace memlet::inline MEMLET_ISA

#include <memlet/support/restore_macros.inc>
