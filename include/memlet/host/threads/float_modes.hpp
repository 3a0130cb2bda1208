#pragma once

// How a thread rounds, and whether it flushes subnormals to zero. Each thread has these modes for itself.

#include <memlet/host/isa.hpp>

#include <cfenv>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA {

class float_modes {
public:
    static float_modes of_this_thread() {
        float_modes found;
        found.bits_ = read() & mode_bits;
        return found;
    }

    /// Gives them to this thread, and returns those that it had. Its exception flags and traps stay as they are.
    float_modes install() const {
        const std::uint64_t all = read();
        float_modes before;
        before.bits_ = all & mode_bits;
        if (before != *this) write((all & ~mode_bits) | bits_);
        return before;
    }

    bool operator==(const float_modes&) const = default;

private:
#if defined(__SSE2__)
    // MXCSR's flush-to-zero, rounding and denormals-are-zero; above them, the rounding of the x87 unit.
    static constexpr std::uint64_t mode_bits = 0xe040 | (std::uint64_t{0x0c00} << 32);

    static std::uint64_t read() {
        std::uint32_t sse = 0;
        std::uint16_t x87 = 0;
        __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(sse), "=m"(x87) : : "memory");
        return sse | (std::uint64_t{x87} << 32);
    }
    static void write(std::uint64_t all) {
        const auto sse = static_cast<std::uint32_t>(all);
        const auto x87 = static_cast<std::uint16_t>(all >> 32);
        __asm__ volatile("ldmxcsr %0; fldcw %1" : : "m"(sse), "m"(x87) : "memory");
    }
#elif defined(__aarch64__)
    // FPCR's FZ, RMode, FZ16, AH and FIZ.
    static constexpr std::uint64_t mode_bits = 0x01c8'0003;

    static std::uint64_t read() {
        std::uint64_t all = 0;
        __asm__ volatile("mrs %0, fpcr" : "=r"(all) : : "memory");
        return all;
    }
    static void write(std::uint64_t all) { __asm__ volatile("msr fpcr, %0" : : "r"(all) : "memory"); }
#else
    static constexpr std::uint64_t mode_bits = ~std::uint64_t{0};

    static std::uint64_t read() { return static_cast<std::uint64_t>(std::fegetround()); }
    static void write(std::uint64_t all) { std::fesetround(static_cast<int>(all)); }
#endif

    std::uint64_t bits_ = 0;
};

} // namespace memlet::detail::host::inline MEMLET_ISA
