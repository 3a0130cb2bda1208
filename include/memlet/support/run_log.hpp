#pragma once

// What a back end notes during a profiled call, for the report that is made of it. Times are in nanoseconds.

#include <memlet/support/containers.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace memlet::inline MEMLET_ISA {

/// The most that was measured, in flops and bytes a second.
struct roofline {
    double float_flops = 0, double_flops = 0, bytes = 0;
};

/// One hardware event, over all runs of a node.
struct event_count {
    std::string event;
    std::vector<std::int64_t> per_thread; // empty if it was not counted...
    std::string why_not;                  // ...for this reason
};

namespace detail {

struct node_record {
    bool is_timed = false;
    bool counts_iterations = false; // for a scope
    std::int64_t calls = 0, iterations = 0;
    std::int64_t time = 0; // with that of the nodes inside
    std::int64_t latest_start = 0;

    bool is_counted = false; // by hardware counters
    bool calls_a_library = false;
    std::vector<event_count> counts;
};

struct timed_run {
    int node = 0;
    std::int64_t start = 0, time = 0;
};

struct run_log {
    /// A long loop must not fill the memory.
    static constexpr std::int64_t most_runs_kept = 10'000;

    list<node_record> nodes; // by their positions in the graph
    list<timed_run> runs;
    std::int64_t time = 0; // of the call

    void open(int position, std::int64_t now) { nodes[position].latest_start = now; }

    void close(int position, std::int64_t now) {
        node_record& record = nodes[position];
        record.time += now - record.latest_start;
        if (++record.calls <= most_runs_kept) runs.push({position, record.latest_start, now - record.latest_start});
    }
};

/// Hardware counters. Each thread starts and stops its own.
class counter_source {
public:
    virtual ~counter_source() = default;

    /// Whether the statement on this line, or the one that writes this array, is to be counted.
    virtual bool chooses(int line, const std::string& target) = 0;
    /// Once all statements have been offered. Throws `error` if one that was asked for is not among them.
    virtual void finish_choosing() = 0;

    /// One for each event, with no counts.
    virtual std::vector<event_count> events() const = 0;
    /// False if no event can be counted.
    virtual bool prepare(int threads) = 0;
    virtual void start(int thread) = 0;
    virtual void stop(int thread) = 0;
    /// Adds what the threads have counted since `prepare`.
    virtual void collect(std::vector<event_count>& counts) = 0;
};

/// `type` is the source for a request such as `ml::papi`.
template <class Request> struct counters_for {};

template <class Request>
concept counter_request = requires { typename counters_for<Request>::type; };

} // namespace detail
} // namespace memlet::inline MEMLET_ISA
