#pragma once

#include <memlet/support/isa.hpp>

#include <cstddef>
#include <map>
#include <mutex>

namespace memlet::detail::cuda {

/// Answers of a library that are slow to get, for all threads. It starts afresh when it is full.
template <class Key, class Value> class memo {
public:
    /// Other threads need not wait for `make`, so two may make the same.
    template <class Make> Value at(const Key& key, const Make& make) {
        constexpr std::size_t most_kept = 1 << 14;
        std::unique_lock lock(guard_);
        if (const auto found = known_.find(key); found != known_.end()) return found->second;
        lock.unlock();
        const Value made = make();
        lock.lock();
        if (known_.size() == most_kept) known_.clear();
        return known_.try_emplace(key, made).first->second;
    }

private:
    std::mutex guard_;
    std::map<Key, Value> known_;
};

} // namespace memlet::detail::cuda
