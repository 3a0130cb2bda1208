#pragma once

// Times the work on a stream with events, which the host reads only once in a while.

#include <memlet/cuda/device/context.hpp>
#include <memlet/support/run_log.hpp>

#include <cuda_runtime_api.h>

#include <cmath>
#include <concepts>
#include <cstdint>
#include <utility>

namespace memlet::detail::cuda {

/// A template, so that a program without profiles does not compile it.
template <std::same_as<run_log> Log> class timing_context : public context {
public:
    Log& log;

    timing_context(settings given, graph (*graph_of)(), Log& kept) : context(given, graph_of, false), log(kept) {}

    ~timing_context() {
        for (const mark& entry : marks_) static_cast<void>(cudaEventDestroy(entry.event));
    }

    /// Waits for it, and returns its nanoseconds.
    template <class Work> std::int64_t time_of(const Work& work) {
        is_captured = is_capturing(stream);
        refuse_capture("a profile waits for the stream");
        used_ = 0, now_ = 0;
        record(none, false);
        work();
        record(none, false);
        read_events();
        return now_;
    }

    template <class Run> void measure(int position, const Run& run) {
        // Before the node starts, so that the wait is not part of its time.
        if (used_ >= most_unread) read_events();
        record(position, true);
        run();
        record(position, false);
    }

private:
    static constexpr int most_unread = 1024;

    struct mark {
        cudaEvent_t event = nullptr;
        int position = none;
        bool opens = false;
    };

    void record(int position, bool opens) {
        if (used_ == marks_.size()) {
            cudaEvent_t event = nullptr;
            require(cudaEventCreate(&event), "make an event");
            marks_.push({event});
        }
        mark& next = marks_[used_++];
        next.position = position, next.opens = opens;
        require(cudaEventRecord(next.event, stream), "record an event");
    }

    /// Each is measured from the one before it: a float from the start of a long call would be too coarse.
    void read_events() {
        wait();
        for (int n = 1; n < used_; ++n) {
            float milliseconds = 0;
            require(cudaEventElapsedTime(&milliseconds, marks_[n - 1].event, marks_[n].event), "read an event");
            now_ += std::llround(double{milliseconds} * 1e6);
            const mark& entry = marks_[n];
            if (entry.position != none) entry.opens ? log.open(entry.position, now_) : log.close(entry.position, now_);
        }
        std::swap(marks_[0], marks_[used_ - 1]);
        used_ = 1;
    }

    list<mark> marks_;
    int used_ = 0;
    std::int64_t now_ = 0; // at the first mark
};

} // namespace memlet::detail::cuda
