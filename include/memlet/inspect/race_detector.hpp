#pragma once

// Watches the elements that the nodes of a persistent kernel touch, and finds those that lack a barrier between them.

#include <memlet/graph/graph.hpp>

#include <cstddef>
#include <map>
#include <stdexcept>
#include <utility>
#include <vector>

namespace memlet::detail {

class race_detector {
public:
    /// What is touched from now on belongs to another run of a node, or to another reading of a scope's count.
    void begin_work(const node& entry) {
        // The host launches a kernel only when the last has ended.
        if (!entry.is_resident()) synchronise();
        is_watching_ = entry.is_resident();
        now_.is_solo = entry.is_solo();
        ++now_.work;
    }

    /// Inside a parallel loop, it orders only the nodes of that loop.
    void synchronise() {
        ++now_.barriers;
        if (now_.parallel_loop == 0) elements_.clear(), slots_.clear();
    }

    void enter_parallel_loop() { now_.parallel_loop = ++parallel_loops_; }
    void leave_parallel_loop() { now_.parallel_loop = 0; }

    /// Arrays that take turns in one `slot`, and the lives of one with other extents, are different `tenants` of it.
    void touch(int array, std::size_t offset, int slot, int tenant, bool writes) {
        if (!is_watching_) return;
        event made = now_;
        made.writes = writes;
        record(elements_[{array, offset}], made, false);
        made.tenant = tenant;
        if (slot != none) record(slots_[slot], made, true);
    }

private:
    struct event {
        int work = 0, barriers = 0, parallel_loop = 0, tenant = 0;
        bool is_solo = false, writes = false;

        bool operator==(const event&) const = default;
    };

    static bool are_ordered(const event& a, const event& b) {
        if (a.work == b.work) return true;
        return a.parallel_loop == b.parallel_loop && (a.barriers != b.barriers || (a.is_solo && b.is_solo));
    }

    static void record(std::vector<event>& history, const event& made, bool among_tenants) {
        for (const event& earlier : history) {
            if (earlier == made) return;
            if ((earlier.writes || made.writes) && !are_ordered(earlier, made) &&
                (!among_tenants || earlier.tenant != made.tenant))
                throw std::logic_error("two nodes race for want of a barrier");
        }
        history.push_back(made);
    }

    event now_;
    bool is_watching_ = false;
    int parallel_loops_ = 0;
    // Since the last barrier that held all threads.
    std::map<std::pair<int, std::size_t>, std::vector<event>> elements_;
    std::map<int, std::vector<event>> slots_;
};

} // namespace memlet::detail
