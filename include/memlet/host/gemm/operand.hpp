#pragma once

// An operand of a library node as the engine takes it: an address, and a function that converts what lies there.

#include <memlet/host/gemm/engine/copy.hpp>
#include <memlet/plan/evaluate.hpp>
#include <memlet/plan/operands.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA {

/// The conversions that make elements of `Stored` into those of an operand, each a `plan::operation`.
template <class Stored, class... Operations> struct conversions {
    using stored = Stored;

    /// Whether the values are integers of at most 16 bits, whatever type they end in.
    static constexpr bool is_narrow = std::integral<Stored> && sizeof(Stored) <= 2 &&
                                      ((std::same_as<typename Operations::type, std::int32_t> ||
                                        std::same_as<typename Operations::type, std::int64_t>) &&
                                       ...);

    template <class T> static constexpr bool are_needed_for = sizeof...(Operations) > 0 || !std::same_as<T, Stored>;

    template <class T, int Lanes> MEMLET_INLINE static simd::pack<T, Lanes> load(const Stored* from) {
        return applied<T>(simd::load<Lanes>(from));
    }

    /// An `engine::converter`.
    template <class T, bool Scales>
    static void convert(const std::byte* from, std::byte* to, const engine::axis& run, const engine::axis& lines,
                        [[maybe_unused]] double scale) {
        constexpr int lanes =
            std::max(1, vector_bytes / std::max({simd::lane_bytes<Stored>, simd::lane_bytes<T>,
                                                 (is_narrow ? 1 : simd::lane_bytes<typename Operations::type>)...}));
        constexpr std::int64_t lines_ahead = 8;
        const auto scaled = [&]<int Lanes>(simd::pack<T, Lanes> value) MEMLET_INLINE_LAMBDA {
            if constexpr (Scales)
                return simd::apply<ops::multiply, T>(simd::broadcast<Lanes>(static_cast<T>(scale)), value);
            else
                return value;
        };
        const auto* stored = reinterpret_cast<const Stored*>(from);
        auto* converted = reinterpret_cast<T*>(to);
        const std::int64_t count = run.count;
        const std::int64_t stride = run.strides.a;
        const engine::offsets step = lines.strides;
        for (std::int64_t left = lines.count; left > 0; --left, stored += step.a, converted += step.b) {
            const Stored* const next = stored + (left > lines_ahead ? lines_ahead * step.a : 0);
            std::int64_t done = 0;
            for (; stride == 1 && done + lanes <= count; done += lanes) {
                __builtin_prefetch(next + done, 0, 2);
                simd::store(converted + done, scaled(applied<T>(simd::load<lanes>(stored + done))));
            }
            MEMLET_ROLLED
            for (; done < count; ++done)
                simd::store(converted + done, scaled(applied<T>(simd::load<1>(stored + (done * stride)))));
        }
    }

private:
    template <class T, int Lanes> MEMLET_INLINE static simd::pack<T, Lanes> applied(simd::pack<Stored, Lanes> value) {
        if constexpr (is_narrow && std::floating_point<T>)
            return simd::convert<T>(simd::convert<std::int32_t>(value));
        else if constexpr (is_narrow)
            return simd::convert<T>(value);
        else
            return simd::convert<T>(after(value, Operations{}...));
    }

    template <class Pack> MEMLET_INLINE static Pack after(Pack value) { return value; }
    template <class Pack, class Op, class T, class... Rest>
    MEMLET_INLINE static auto after(Pack value, plan::operation<Op, T, 0> /*first*/, Rest... rest) {
        return after(simd::apply<Op, T>(value), rest...);
    }
};

template <class Tasklet, int Instruction> struct library_operand {
    using memlet = typename plan::operand<Tasklet, Instruction>::memlet;
    using converted = typename plan::operand<Tasklet, Instruction>::template converted_by<conversions>;
    static constexpr int scale = plan::operand<Tasklet, Instruction>::scale;
    static constexpr bool is_scaled = scale != none;

    /// For an engine that computes in `T`.
    template <class T> static engine::source source_for(const void* address) {
        engine::source found{static_cast<const std::byte*>(address), sizeof(typename memlet::type)};
        if constexpr (is_scaled || converted::template are_needed_for<T>)
            found.convert = converted::template convert<T, is_scaled>;
        return found;
    }

    template <class T, class Frame> static engine::source source_at(const Frame& frame, const std::int64_t* point) {
        engine::source found = source_for<T>(memlet::address(frame, point));
        if constexpr (is_scaled) found.scale = plan::evaluator<Tasklet>::template instruction_at<scale>(frame, point);
        return found;
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
