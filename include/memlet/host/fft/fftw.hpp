#pragma once

// Transforms on FFTW, for programs that link memlet::fftw.

#include <memlet/host/fft/transform.hpp>

#include <fftw3.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <mutex>
#include <type_traits>

namespace memlet {

/// FFTW's planner is not thread-safe. memlet holds this while it makes or destroys a plan, and so must any other thread
/// that may do so at the same time.
inline constinit std::mutex fftw_planner_mutex;

} // namespace memlet

namespace memlet::detail::host::inline MEMLET_ISA::routines {

// NOLINTNEXTLINE(bugprone-macro-parentheses): the name is pasted.
#define MEMLET_FFTW(name)                                                                                              \
    [](auto... operands) {                                                                                             \
        if constexpr (std::is_same_v<Real, float>)                                                                     \
            return fftwf_##name(operands...);                                                                          \
        else                                                                                                           \
            return fftw_##name(operands...);                                                                           \
    }

template <class Real> class fftw_transforms {
    using complex = std::conditional_t<std::is_same_v<Real, float>, fftwf_complex, fftw_complex>;

    /// All that a plan depends on.
    struct problem {
        std::array<std::array<std::int64_t, 3>, max_rank> axes{}; // extent and strides; the transformed ones first
        int rank = 0, transformed = 0, threads = 1;
        transform_kind kind{};
        std::array<int, 2> alignments{};
        std::array<void*, 2> example{}; // the planner wants addresses, but touches nothing

        std::int64_t bytes() const { return 64 * axes[0][0]; }
        bool operator==(const problem& other) const {
            return axes == other.axes && rank == other.rank && transformed == other.transformed &&
                   threads == other.threads && kind == other.kind && alignments == other.alignments;
        }
    };

    struct plan {
        std::conditional_t<std::is_same_v<Real, float>, fftwf_plan, fftw_plan> handle;

        explicit plan(const problem& asked) {
            fftw_iodim64 axes[max_rank];
            std::ranges::transform(asked.axes, axes,
                                   [](const auto& axis) { return fftw_iodim64{axis[0], axis[1], axis[2]}; });
            const auto make = [&](const auto& planner, auto* from, auto* to, auto... sign) {
                return planner(asked.transformed, axes, asked.rank - asked.transformed, axes + asked.transformed, from,
                               to, sign..., FFTW_ESTIMATE | FFTW_PRESERVE_INPUT);
            };
            const auto [from, to] = asked.example;
            const std::scoped_lock guard(fftw_planner_mutex);
#if defined(MEMLET_HAS_FFTW_THREADS)
            MEMLET_FFTW(init_threads)();
            const int users_threads = MEMLET_FFTW(planner_nthreads)();
            MEMLET_FFTW(plan_with_nthreads)(asked.threads);
#endif
            if (asked.kind == transform_kind::from_reals)
                handle = make(MEMLET_FFTW(plan_guru64_dft_r2c), static_cast<Real*>(from), static_cast<complex*>(to));
            else if (asked.kind == transform_kind::to_reals)
                handle = make(MEMLET_FFTW(plan_guru64_dft_c2r), static_cast<complex*>(from), static_cast<Real*>(to));
            else
                handle = make(MEMLET_FFTW(plan_guru64_dft), static_cast<complex*>(from), static_cast<complex*>(to),
                              asked.kind == transform_kind::forward ? FFTW_FORWARD : FFTW_BACKWARD);
#if defined(MEMLET_HAS_FFTW_THREADS)
            MEMLET_FFTW(plan_with_nthreads)(users_threads);
#endif
        }
        plan(const plan&) = delete;
        plan& operator=(const plan&) = delete;
        ~plan() {
            const std::scoped_lock guard(fftw_planner_mutex);
            if (handle != nullptr) MEMLET_FFTW(destroy_plan)(handle);
        }
    };

public:
    /// Does not scale. Returns false if FFTW has no plan for it.
    static bool run(bit_set axes, transform_kind kind, const strided_array& from, const strided_array& to,
                    int threads) {
        problem asked{.rank = to.rank,
                      .transformed = count_of(axes),
                      .threads = threads_for(static_cast<double>(to.size()) * 8, false, threads),
                      .kind = kind,
                      .example = {from.data, to.data}};
        for (std::size_t n = 0; n < 2; ++n)
            asked.alignments[n] = MEMLET_FFTW(alignment_of)(static_cast<Real*>(asked.example[n]));
        auto place = asked.axes.begin(), other = place + asked.transformed;
        for (int axis = 0; axis < to.rank; ++axis)
            *(has(axes, axis) ? place++ : other++) = {(kind == transform_kind::to_reals ? to : from).extents[axis],
                                                      from.strides[axis], to.strides[axis]};
        const auto found = plan_cache<plan, problem>::plan_for(asked);
        if (found->handle == nullptr) return false;
        if (kind == transform_kind::from_reals)
            MEMLET_FFTW(execute_dft_r2c)(found->handle, static_cast<Real*>(from.data), static_cast<complex*>(to.data));
        else if (kind == transform_kind::to_reals)
            MEMLET_FFTW(execute_dft_c2r)(found->handle, static_cast<complex*>(from.data), static_cast<Real*>(to.data));
        else
            MEMLET_FFTW(execute_dft)(found->handle, static_cast<complex*>(from.data), static_cast<complex*>(to.data));
        return true;
    }
};

#undef MEMLET_FFTW

} // namespace memlet::detail::host::inline MEMLET_ISA::routines
