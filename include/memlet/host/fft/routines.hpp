#pragma once

// What runs a transform: FFTW if the program has asked for it, and else memlet's own, one axis after another.

#include <memlet/host/fft/transform.hpp>

#if defined(MEMLET_HAS_FFTW)
#include <memlet/host/fft/fftw.hpp>
#endif

#include <algorithm>
#include <complex>
#include <cstdint>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA::routines {

/// The options are the set of axes, which is a single one for reals, and whether to divide by their lengths.
template <transform_kind Kind> struct fourier {
    template <class T> static std::int64_t scratch_bytes(const routine_call& call) { return by_axes<real_of<T>>(call); }

    template <class T> static void run(const routine_call& call) {
        using result = std::conditional_t<Kind == transform_kind::to_reals, real_of<T>, std::complex<real_of<T>>>;
        if (call.operands[0].size() == 0) return for_each_element<result>(call.results[0], [](result& x) { x = {}; });
#if defined(MEMLET_HAS_FFTW)
        if (fftw_transforms<real_of<T>>::run(axes_of(call), Kind, call.operands[0], call.results[0], call.threads)) {
            const auto scale = static_cast<real_of<T>>(1 / divisor_of(call, axes_of(call)));
            if (scale != 1) for_each_element<result>(call.results[0], [scale](result& x) { x *= scale; });
            return;
        }
#endif
        by_axes<real_of<T>>(call);
    }

private:
    static bit_set axes_of(const routine_call& call) { return static_cast<bit_set>(call.option(0)); }

    static double divisor_of(const routine_call& call, bit_set axes) {
        double divisor = 1;
        for (; axes != 0 && call.option(1) != 0; axes &= axes - 1)
            divisor *= static_cast<double>(
                (Kind == transform_kind::to_reals ? call.results : call.operands)->extents[lowest(axes)]);
        return divisor;
    }

    template <class T, class Change> static void for_each_element(const strided_array& array, const Change& change) {
        const int last = array.rank - 1;
        line_cursor<T> lines(array, last, 0);
        for (std::int64_t left = count_lines(array, last); left > 0; --left) {
            T* const first = lines.next();
            for (std::int64_t n = 0; n < array.extents[last]; ++n) change(first[n * array.strides[last]]);
        }
    }

    template <class Real> static std::int64_t by_axes(const routine_call& call) {
        std::int64_t bytes = 0;
        const strided_array* from = call.operands;
        for (int axis = from->rank - 1; axis >= 0 && from->size() != 0; --axis) {
            if (!has(axes_of(call), axis)) continue;
            bytes = std::max(bytes, own_transforms<Real>::along(axis, Kind, *from, call.results[0],
                                                                static_cast<Real>(divisor_of(call, bit(axis))),
                                                                call.threads, call.scratch));
            from = call.results;
        }
        return bytes;
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA::routines
