#pragma once

// What `kernel::profile` returns.

#include <memlet/inspect/profile/chrome_trace.hpp>
#include <memlet/inspect/profile/roofline_picture.hpp>
#include <memlet/inspect/profile/text.hpp>
#include <memlet/support/run_log.hpp>

#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

namespace memlet::inline MEMLET_ISA {

/// A node, or several that run as one, over all its runs. Its figures leave out those of the rows that it holds.
struct node_profile {
    std::string name;
    int line = 0;
    int depth = 0; // how many of the rows before it hold it
    std::int64_t calls = 0;
    double seconds = 0;
    std::int64_t flops = 0, bytes = 0;
    certainty basis = certainty::exact;
    double roofline_share = 0; // 1 is on the roof; NaN if the work or the time is unknown
    std::vector<event_count> counters;
};

namespace detail {
template <class> class profile_maker;
}

/// The rows follow the optimiser.
class kernel_profile {
public:
    double seconds = 0; // of the whole call
    std::vector<node_profile> nodes;
    roofline roof;

    /// JSON, for Perfetto or chrome://tracing.
    template <std::same_as<kernel_profile> Self = kernel_profile> std::string chrome_trace() const {
        return detail::chrome_trace<Self>(*this, runs_);
    }

    template <std::same_as<kernel_profile> Self = kernel_profile> std::string roofline_svg() const {
        return detail::roofline_picture<Self>(*this).text();
    }

private:
    template <class> friend class detail::profile_maker;

    detail::list<detail::timed_run> runs_; // each `node` is a row
};

/// A table.
template <class Traits, std::same_as<kernel_profile> Profile>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const Profile& profile) {
    return out << detail::profile_table(profile);
}

} // namespace memlet::inline MEMLET_ISA
