#pragma once

// The scratch memory of a routine, and the threads that share its work.

#include <memlet/host/threads/partition.hpp>
#include <memlet/library/routine.hpp>
#include <memlet/plan/messages.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

namespace memlet::detail::host::inline MEMLET_ISA::routines {

using library::routine_call;
using library::strided_array;

/// Hands out pieces of scratch memory. Without any it only counts, so the same code sizes the memory and uses it.
class arena {
public:
    explicit arena(std::byte* memory = nullptr) : memory_(memory) {}

    template <class T> T* take(std::int64_t rows, std::int64_t columns = 1) {
        constexpr double most = 0x1p60;
        if ((static_cast<double>(rows) * static_cast<double>(columns) * sizeof(T)) + static_cast<double>(used_) > most)
            plan::refuse_overflow();
        const std::int64_t start = used_;
        used_ += ((rows * columns * std::int64_t{sizeof(T)}) + 63) / 64 * 64;
        return memory_ == nullptr ? nullptr : reinterpret_cast<T*>(memory_ + start);
    }

    std::int64_t used() const { return used_; }

private:
    std::byte* memory_;
    std::int64_t used_ = 0;
};

/// Calls `work(begin, end)` for even parts of a range. `cost` is that of all of it, in additions.
template <class Work> void for_each_range(std::int64_t count, double cost, int threads, const Work& work) {
    const auto parts = static_cast<int>(std::clamp<std::int64_t>(count, 1, threads_for(cost, false, threads)));
    for_each_part(parts, [&](int part) { work(count * part / parts, count * (part + 1) / parts); });
}

/// Divides `items` among threads, each with a worker of its own. `make(arena&)` makes one, which is then called with
/// the ends of its range.
template <class Make> class workers {
public:
    workers(std::int64_t items, double cost, int threads, const Make& make)
        : make_(make), items_(items),
          parts_(static_cast<int>(std::clamp<std::int64_t>(items, 1, threads_for(cost, false, threads)))) {
        arena counting;
        make_(counting);
        bytes_each_ = counting.used();
    }

    std::int64_t bytes() const {
        arena all;
        return all.take<std::byte>(bytes_each_, parts_), all.used();
    }

    void run(std::byte* scratch) const {
        for_each_part(parts_, [&](int part) {
            arena own(scratch + (part * bytes_each_));
            make_(own)(items_ * part / parts_, items_ * (part + 1) / parts_);
        });
    }

private:
    Make make_;
    std::int64_t items_, bytes_each_;
    int parts_;
};

/// The two functions that a node needs of its routine, from one `Routine::with<T>(call, use)` that hands `use` its
/// `workers`.
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): it has only static members.
template <class Routine> struct run_by_workers {
    template <class T> static std::int64_t scratch_bytes(const routine_call& call) {
        std::int64_t bytes = 0;
        Routine::template with<T>(call, [&](const auto& all) { bytes = all.bytes(); });
        return bytes;
    }
    template <class T> static void run(const routine_call& call) {
        Routine::template with<T>(call, [&](const auto& all) { all.run(call.scratch); });
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA::routines
