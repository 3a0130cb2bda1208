#pragma once

// Exports kernels to DaCe.

#include <memlet/support/hide_macros.inc>

#include <memlet/export/sdfg/writer.hpp>
#include <memlet/kernel/kernel.hpp>
#include <memlet/passes/export_option.hpp>

#include <string>
#include <utility>

namespace memlet::inline MEMLET_ISA {

/// The text of a .sdfg file for DaCe 1.0.2, for arguments of these types. Runs nothing.
/// Throws `ml::error`, with the cause, if DaCe could not compute what the kernel does.
template <class Body, class... Options, class... Arguments>
    requires(!detail::holds_device_array<Arguments>() && ...)
std::string to_sdfg(const kernel<Body, Options...>& /*exported*/, Arguments&&... arguments) {
    using schedule = detail::plan::types<Options..., detail::passes::export_option<true>>;
    return detail::shown_by<Body, schedule, detail::host::executor>(detail::sdfg::write<detail::subject>, 1,
                                                                    std::forward<Arguments>(arguments)...);
}

} // namespace memlet::inline MEMLET_ISA

#include <memlet/support/restore_macros.inc>
