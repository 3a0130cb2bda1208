#pragma once

// A library's handles are slow to make, and serve one thread at a time. So each is lent to one context after another.

#include <memlet/cuda/device/context.hpp>

#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace memlet::detail::cuda {

/// No `Handle` is ever destroyed.
template <class Handle> class handle_pool {
public:
    /// `set_up` is given the handle when the context first has it.
    template <class Make, class SetUp> static Handle& handle_of(context& call, const Make& make, const SetUp& set_up) {
        std::shared_ptr<Handle>& held = call.state<std::shared_ptr<Handle>>();
        if (held) return *held;
        call.refuse_capture("it did not use the same libraries when it was prepared");
        static auto& pool = *new handle_pool;
        const int ordinal = call.gpu.ordinal;
        Handle* const idle = pool.take(ordinal);
        std::shared_ptr<Handle> borrowed(idle != nullptr ? idle : new Handle(make()),
                                         [ordinal](Handle* returned) { pool.give_back(ordinal, returned); });
        set_up(*borrowed);
        return *(held = std::move(borrowed));
    }

private:
    Handle* take(int ordinal) {
        const std::scoped_lock lock(guard_);
        std::vector<Handle*>& idle = idle_[ordinal];
        if (idle.empty()) return nullptr;
        Handle* const handle = idle.back();
        idle.pop_back();
        return handle;
    }

    void give_back(int ordinal, Handle* handle) {
        const std::scoped_lock lock(guard_);
        idle_[ordinal].push_back(handle);
    }

    std::mutex guard_;
    std::map<int, std::vector<Handle*>> idle_;
};

} // namespace memlet::detail::cuda
