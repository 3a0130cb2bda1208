#pragma once

#include <cstddef>

namespace memlet::testing::emulation {

/// A thread of execution that runs only when switched to. Switching orders no memory for the race detector.
class fiber {
public:
    /// Stands for the caller.
    fiber();
    /// `entry` must never return.
    explicit fiber(void (*entry)());
    fiber(const fiber&) = delete;
    fiber& operator=(const fiber&) = delete;
    ~fiber();

    /// This fiber must be the running one. Returns when another switches back.
    void switch_to(fiber& next);

private:
    static void start();
    void finish_switch();
    [[noreturn]] void jump();

    void (*entry_)() = nullptr;
    bool started_ = false;
    void* registers_[5] = {};
    std::byte* mapping_ = nullptr;
    const void* stack_ = nullptr;
    std::size_t stack_bytes_ = 0;
    void* fake_stack_ = nullptr;
    void* race_context_ = nullptr;
};

} // namespace memlet::testing::emulation
