// ucontext only starts a fiber: its switches make a system call each. The compiler's own jumps, which no sanitizer
// intercepts, do the rest.

#include "fiber.hpp"

#include "sanitizers.hpp"

#include <sys/mman.h>
#include <ucontext.h>

#include <cstdlib>
#include <new>

namespace memlet::testing::emulation {
namespace {

constexpr std::size_t guard_bytes = 64 << 10;
constexpr std::size_t mapping_bytes = guard_bytes + (512 << 10);
constexpr unsigned switch_without_ordering = 1;

fiber* leaving = nullptr;
fiber* arriving = nullptr;

/// Stack tops a whole number of pages apart would all share a few cache sets.
std::size_t next_stagger() {
    static std::size_t count = 0;
    return count++ % 128 * 448;
}

} // namespace

fiber::fiber() : started_(true), race_context_(detects_races() ? __tsan_get_current_fiber() : nullptr) {}

fiber::fiber(void (*entry)()) : entry_(entry), stack_bytes_(mapping_bytes - guard_bytes - next_stagger()) {
    void* mapping = mmap(nullptr, mapping_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED || mprotect(mapping, guard_bytes, PROT_NONE) != 0) throw std::bad_alloc();
    mapping_ = static_cast<std::byte*>(mapping);
    stack_ = mapping_ + guard_bytes;
    if (detects_races()) race_context_ = __tsan_create_fiber(0);
}

fiber::~fiber() {
    if (mapping_ == nullptr) return;
    if (detects_races()) __tsan_destroy_fiber(race_context_);
    if (checks_addresses()) __asan_unpoison_memory_region(stack_, stack_bytes_);
    munmap(mapping_, mapping_bytes);
}

[[gnu::noinline]] void fiber::switch_to(fiber& next) {
    leaving = this;
    arriving = &next;
    if (checks_addresses()) __sanitizer_start_switch_fiber(&fake_stack_, next.stack_, next.stack_bytes_);
    if (detects_races()) __tsan_switch_to_fiber(next.race_context_, switch_without_ordering);
    if (__builtin_setjmp(registers_) == 0) next.jump();
    finish_switch();
}

[[gnu::noinline]] void fiber::jump() {
    if (started_) __builtin_longjmp(registers_, 1);
    started_ = true;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = mapping_ + guard_bytes;
    context.uc_stack.ss_size = stack_bytes_;
    context.uc_link = nullptr;
    makecontext(&context, &start, 0);
    setcontext(&context);
    std::abort();
}

void fiber::start() {
    arriving->finish_switch();
    arriving->entry_();
    std::abort();
}

void fiber::finish_switch() {
    if (checks_addresses()) __sanitizer_finish_switch_fiber(fake_stack_, &leaving->stack_, &leaving->stack_bytes_);
}

} // namespace memlet::testing::emulation
