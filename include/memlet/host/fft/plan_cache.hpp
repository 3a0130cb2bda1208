#pragma once

// Plans take longer to make than to run, so the latest are kept for all threads, and any that a prepared kernel holds.

#include <memlet/runtime/held_plans.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

namespace memlet::detail::host::inline MEMLET_ISA::routines {

/// A `Plan` is made from its key, and that has `bytes()`, which need only be a rough figure.
template <class Plan, class Key> class plan_cache {
public:
    static std::shared_ptr<const Plan> plan_for(const Key& key) {
        // It is never destroyed, since other threads, and destructors, may still transform.
        static plan_cache& all = *new plan_cache;
        std::shared_ptr<const Plan> found = all.find(key, nullptr);
        if (found == nullptr) found = all.find(key, std::make_shared<const Plan>(key));
        runtime::held_plans::hold(found);
        return found;
    }

private:
    static constexpr std::size_t most_plans = 16;
    static constexpr std::int64_t most_bytes = std::int64_t{1} << 27;

    struct entry {
        Key key;
        std::weak_ptr<const Plan> alive;
        std::shared_ptr<const Plan> kept;
    };

    /// Makes it the latest.
    std::shared_ptr<const Plan> find(const Key& key, std::shared_ptr<const Plan> fresh) {
        const std::scoped_lock guard(mutex_);
        auto place = std::ranges::find(entries_, key, &entry::key);
        if (place == entries_.end() && fresh == nullptr) return fresh;
        if (place == entries_.end()) place = entries_.insert(place, {key, {}, {}});
        if (std::shared_ptr<const Plan> old = place->alive.lock()) fresh = std::move(old);
        place->alive = place->kept = fresh;
        std::rotate(entries_.begin(), place, place + 1);
        std::int64_t bytes = 0;
        for (std::size_t n = 1; n < entries_.size(); ++n)
            if (bytes += entries_[n].key.bytes(); n >= most_plans || bytes > most_bytes) entries_[n].kept.reset();
        std::erase_if(entries_, [](const entry& one) { return one.alive.expired(); });
        return fresh;
    }

    std::mutex mutex_;
    std::vector<entry> entries_; // the latest first
};

} // namespace memlet::detail::host::inline MEMLET_ISA::routines
