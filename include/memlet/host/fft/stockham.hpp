#pragma once

// Stockham's FFT for lengths with small prime factors. Each element is a vector, so it transforms one line in each
// lane and never shuffles.

#include <memlet/host/routines/lanes.hpp>

#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <utility>
#include <vector>

namespace memlet::detail::host::inline MEMLET_ISA::routines {

/// `exp(-2 pi i k / n)`, from an angle of at most an eighth of a turn.
template <class Real> std::complex<Real> root_of_unity(std::int64_t k, std::int64_t n) {
    k %= n;
    const std::int64_t quarter = ((8 * k) + n) / (2 * n);
    const double angle = std::numbers::pi / 2 * (static_cast<double>((4 * k) - (quarter * n)) / static_cast<double>(n));
    const auto c = static_cast<Real>(std::cos(angle)), s = static_cast<Real>(std::sin(angle));
    const std::complex<Real> turned[] = {{c, -s}, {-s, -c}, {-c, s}, {s, c}};
    return turned[quarter % 4];
}

/// The plain product, with no care for infinities.
template <class Real, int Lanes>
MEMLET_INLINE pack<std::complex<Real>, Lanes> turned(pack<std::complex<Real>, Lanes> a,
                                                     pack<std::complex<Real>, Lanes> b) {
    return {(a.real * b.real) - (a.imaginary * b.imaginary), (a.real * b.imaginary) + (a.imaginary * b.real)};
}

template <class Real, int Lanes>
MEMLET_INLINE pack<std::complex<Real>, Lanes> times_minus_i(pack<std::complex<Real>, Lanes> a) {
    return {a.imaginary, -a.real};
}

inline constexpr int largest_radix = 61;

constexpr bool has_small_factors(std::int64_t n) {
    for (int factor = 2; factor <= largest_radix; ++factor)
        while (n % factor == 0) n /= factor;
    return n == 1;
}

template <class Real> class stockham {
    using complex = std::complex<Real>;
    using values = lanes<complex>;

public:
    stockham() = default;

    explicit stockham(std::int64_t length) {
        for (std::int64_t left = length; left > 1;) {
            int radix = left % 8 == 0 && left != 16 ? 8 : left % 4 == 0 ? 4 : 2;
            while (left % radix != 0) ++radix;
            stages_.push_back({radix, left / radix, length / left, roots_.size()});
            for (int n = 0; n < radix; ++n) roots_.push_back(root_of_unity<Real>(n, radix));
            for (std::int64_t p = 0; p < left / radix; ++p)
                for (int n = 1; n < radix; ++n) roots_.push_back(root_of_unity<Real>(p * n, left));
            left /= radix;
        }
    }

    /// Leaves the result in `data`, which may have changed places with `spare`.
    void operator()(values*& data, values*& spare) const {
        for (const stage& one : stages_) {
            switch (one.radix) {
            case 2: run<2>(one, data, spare); break;
            case 3: run<3>(one, data, spare); break;
            case 4: run<4>(one, data, spare); break;
            case 5: run<5>(one, data, spare); break;
            case 8: run<8>(one, data, spare); break;
            default: run<0>(one, data, spare); break;
            }
            std::swap(data, spare);
        }
    }

private:
    struct stage {
        int radix;
        std::int64_t groups, stride;
        std::size_t first_root; // those of the radix, and then the twiddle factors of each group
    };

    MEMLET_INLINE static void butterfly(values& a, values& b, values& c, values& d) {
        const values sum = a + c, difference = a - c, odd_sum = b + d, odd_difference = times_minus_i(b - d);
        a = sum + odd_sum, b = difference + odd_difference, c = sum - odd_sum, d = difference - odd_difference;
    }

    /// Results k and radix - k share their products.
    template <int Radix> MEMLET_INLINE static void odd_butterfly(values* x, int radix, const complex* roots) {
        constexpr int room = (Radix == 0 ? largest_radix : Radix) / 2;
        values sums[room], differences[room];
        const values first = x[0];
        MEMLET_UNROLLED_ON_HOST(2)
        for (int n = 0; n < radix / 2; ++n) {
            sums[n] = x[n + 1] + x[radix - 1 - n], differences[n] = x[n + 1] - x[radix - 1 - n];
            x[0] = x[0] + sums[n];
        }
        MEMLET_UNROLLED_ON_HOST(2)
        for (int k = 1; k <= radix / 2; ++k) {
            values even = first, odd{};
            MEMLET_UNROLLED_ON_HOST(2)
            for (int n = 0, place = k; n < radix / 2; ++n, place += place + k < radix ? k : k - radix)
                even = even + times(sums[n], all(roots[place].real())),
                odd = odd + times(differences[n], all(roots[place].imag()));
            x[k] = even - times_minus_i(odd), x[radix - k] = even + times_minus_i(odd);
        }
    }

    template <int Radix>
    MEMLET_INLINE static void transform(values* x, [[maybe_unused]] int radix, [[maybe_unused]] const complex* roots) {
        if constexpr (Radix == 2) {
            const values sum = x[0] + x[1];
            x[1] = x[0] - x[1], x[0] = sum;
        } else if constexpr (Radix == 4) {
            butterfly(x[0], x[1], x[2], x[3]);
        } else if constexpr (Radix == 8) {
            butterfly(x[0], x[2], x[4], x[6]), butterfly(x[1], x[3], x[5], x[7]);
            const auto root_of_half = all(std::numbers::sqrt2_v<Real> / 2);
            const values even[] = {x[0], x[2], x[4], x[6]};
            const values odd[] = {x[1], times(x[3] + times_minus_i(x[3]), root_of_half), times_minus_i(x[5]),
                                  times(times_minus_i(x[7]) - x[7], root_of_half)};
            MEMLET_UNROLLED_ON_HOST(4)
            for (int n = 0; n < 4; ++n) x[n] = even[n] + odd[n], x[n + 4] = even[n] - odd[n];
        } else {
            odd_butterfly<Radix>(x, radix, roots);
        }
    }

    /// A `Radix` of 0 stands for any odd one.
    template <int Radix>
    MEMLET_NOINLINE void run(const stage one, const values* __restrict from, values* __restrict to) const {
        const int radix = Radix == 0 ? one.radix : Radix;
        const complex* const roots = roots_.data() + one.first_root;
        for (std::int64_t p = 0; p < one.groups; ++p) {
            const complex* const twiddles = roots + radix + (p * (radix - 1)) - 1;
            for (std::int64_t q = 0; q < one.stride; ++q) {
                values x[Radix == 0 ? largest_radix : Radix];
                MEMLET_UNROLLED_ON_HOST(8)
                for (int n = 0; n < radix; ++n) x[n] = from[q + (one.stride * (p + (one.groups * n)))];
                transform<Radix>(x, radix, roots);
                MEMLET_UNROLLED_ON_HOST(8)
                for (int n = 0; n < radix; ++n)
                    to[q + (one.stride * ((radix * p) + n))] = n == 0 || p == 0 ? x[n] : turned(x[n], all(twiddles[n]));
            }
        }
    }

    std::vector<stage> stages_;
    std::vector<complex> roots_;
};

} // namespace memlet::detail::host::inline MEMLET_ISA::routines
