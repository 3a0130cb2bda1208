#pragma once

// What device code leaves for the host when a subscript or bound from data is bad.

#include <memlet/plan/labels.hpp>
#include <memlet/plan/messages.hpp>

namespace memlet::detail::cuda {

/// Holds the first failure since the last wait. All zeros is none.
struct failure_record {
    unsigned is_set;
    bool is_overflow;
    plan::check_label label;
    plan::failed_check found;
    const naming* names; // in the host's memory

    void rethrow() const {
        if (is_set == 0) return;
        if (is_overflow) plan::refuse_overflow();
        plan::refuse(label, found, names);
    }
};

} // namespace memlet::detail::cuda
