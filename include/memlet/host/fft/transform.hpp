#pragma once

// Transforms of any length along one axis, on either of the machines. Other lengths become a convolution of a length
// with small factors, as Bluestein showed, and a real line of even length is a complex one of half that.

#include <memlet/data/storage.hpp>
#include <memlet/host/fft/machines.hpp>
#include <memlet/host/fft/plan_cache.hpp>

#include <algorithm>
#include <complex>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <vector>

namespace memlet::detail::host::inline MEMLET_ISA::routines {

enum class transform_kind : std::uint8_t { forward, inverse, from_reals, to_reals };

struct transform_shape {
    std::int64_t length; // of the complex transform
    bool is_halved;

    transform_shape(std::int64_t line, transform_kind kind)
        : length(kind >= transform_kind::from_reals && line % 2 == 0 ? line / 2 : line), is_halved(length != line) {}

    /// The length that is really transformed.
    std::int64_t padded() const {
        if (has_small_factors(length)) return length;
        std::int64_t best = 4 * length;
        for (std::int64_t fives = 1; fives < best; fives *= 5) {
            for (std::int64_t odd = fives; odd < best; odd *= 3) {
                std::int64_t candidate = 8 * odd;
                while (candidate < (2 * length) - 1) candidate *= 2;
                best = std::min(best, candidate);
            }
        }
        return best;
    }

    std::int64_t bytes() const { return 64 * length; }
    bool operator==(const transform_shape&) const = default;
};

template <class Machine> class line_transform {
    using complex = typename Machine::complex;
    using real = typename complex::value_type;
    using values = typename Machine::values;
    using buffer = typename Machine::buffer;
    template <class T> using lines = typename Machine::template lines<T>;

public:
    struct plan {
        std::int64_t length, padded;
        typename Machine::plan steps;
        std::vector<complex> halving, chirp, filter; // each with room for a whole vector at its end

        explicit plan(const transform_shape& shape) : length(shape.length), padded(shape.padded()), steps(padded) {
            for (std::int64_t k = 0; k <= length + Machine::width && shape.is_halved; ++k)
                halving.push_back(root_of_unity<real>(k, 2 * length));
            if (padded == length) return;
            for (std::int64_t k = 0, square = 0; k < length + Machine::width;
                 square = (square + (2 * k++) + 1) % (2 * length))
                chirp.push_back(root_of_unity<real>(square, 2 * length));
            filter.resize(static_cast<std::size_t>(padded + Machine::width));
            for (std::int64_t k = 0; k < length; ++k)
                filter.data()[k] = filter.data()[(padded - k) % padded] =
                    std::conj(chirp.data()[k]) / static_cast<real>(padded);
            arena counting;
            static_cast<void>(line_transform(counting, padded, 1));
            const heap_storage<std::byte> memory(counting.used());
            arena own(memory.get());
            line_transform once(own, padded, 1);
            once.fill(padded, [&](std::int64_t k, int /*count*/) { return Machine::entry(filter.data(), k); });
            once.machine_.transform(steps, once.data_, once.spare_);
            for (std::int64_t k = 0; k < padded; ++k) filter.data()[k] = Machine::element(once.data_, k);
        }
    };

    line_transform(arena& memory, std::int64_t padded, int threads)
        : machine_(memory, padded, threads), data_(Machine::make_buffer(memory, padded + 1)),
          spare_(Machine::make_buffer(memory, padded + 1)) {}

    /// The inverse is the conjugate of the transform of the conjugate.
    void between_complex(const plan& own, const lines<complex>& from, const lines<complex>& to, bool is_inverse,
                         real divisor) {
        const auto sign = all(real(is_inverse ? -1 : 1));
        const auto flipped = [sign](values x) MEMLET_INLINE_LAMBDA { return values{x.real, x.imaginary * sign}; };
        fill(own.length,
             [&](std::int64_t k, int count) MEMLET_INLINE_LAMBDA { return flipped(Machine::read(from, k, count)); });
        transform(own);
        const auto scale = all(1 / divisor);
        machine_.for_each(own.length, [&](std::int64_t k, int count) MEMLET_INLINE_LAMBDA {
            Machine::write(to, k, count, times(flipped(Machine::get(data_, k)), scale));
        });
    }

    void from_reals(const plan& own, const lines<real>& from, const lines<complex>& to, real divisor) {
        const bool is_halved = !own.halving.empty();
        if (is_halved && from.stride == 1) {
            const lines<complex> pairs(from);
            fill(own.length,
                 [&](std::int64_t k, int count) MEMLET_INLINE_LAMBDA { return Machine::read(pairs, k, count); });
        } else {
            const lines<real> even = is_halved ? from.every_other(0) : from,
                              odd = is_halved ? from.every_other(1) : from;
            fill(own.length, [&](std::int64_t k, int count) MEMLET_INLINE_LAMBDA {
                return values{Machine::read(even, k, count), is_halved ? Machine::read(odd, k, count) : lanes<real>{}};
            });
        }
        transform(own);
        // The mirror image of the first element is itself.
        Machine::repeat(data_, 0, own.length);
        const auto scale = all(real{0.5} / divisor);
        machine_.for_each((is_halved ? own.length : own.length / 2) + 1, [&](std::int64_t k,
                                                                             int count) MEMLET_INLINE_LAMBDA {
            const values x = Machine::get(data_, k), y = conjugate(Machine::get_mirrored(data_, own.length, k));
            Machine::write(
                to, k, count,
                times(is_halved ? x + y + turned(times_minus_i(x - y), Machine::entry(own.halving.data(), k)) : x + y,
                      scale));
        });
    }

    void to_reals(const plan& own, const lines<complex>& from, const lines<real>& to, real divisor) {
        const bool is_halved = !own.halving.empty();
        const std::int64_t given = (is_halved ? own.length : own.length / 2) + 1;
        fill(given, [&](std::int64_t k, int count) MEMLET_INLINE_LAMBDA { return Machine::read(from, k, count); });
        Machine::make_real(data_, 0);
        if (is_halved) Machine::make_real(data_, own.length);
        std::swap(data_, spare_);
        if (is_halved) {
            fill(own.length, [&](std::int64_t k, int /*count*/) MEMLET_INLINE_LAMBDA {
                const values x = conjugate(Machine::get(spare_, k)), y = Machine::get_mirrored(spare_, own.length, k);
                return x + y + turned(times_minus_i(x - y), Machine::entry(own.halving.data(), k));
            });
        } else {
            fill(given, [&](std::int64_t k, int /*count*/) { return conjugate(Machine::get(spare_, k)); });
            fill(
                given - 1, [&](std::int64_t k, int /*count*/) { return Machine::get_mirrored(spare_, given - 1, k); },
                given);
        }
        transform(own);
        const auto scale = all(1 / divisor);
        if (is_halved && to.stride == 1) {
            const lines<complex> pairs(to);
            return machine_.for_each(own.length, [&](std::int64_t k, int count) MEMLET_INLINE_LAMBDA {
                Machine::write(pairs, k, count, times(conjugate(Machine::get(data_, k)), scale));
            });
        }
        const lines<real> even = is_halved ? to.every_other(0) : to, odd = is_halved ? to.every_other(1) : to;
        machine_.for_each(own.length, [&](std::int64_t k, int count) MEMLET_INLINE_LAMBDA {
            const values x = times(conjugate(Machine::get(data_, k)), scale);
            Machine::write(even, k, count, x.real);
            if (is_halved) Machine::write(odd, k, count, x.imaginary);
        });
    }

private:
    template <class Source> MEMLET_INLINE void fill(std::int64_t length, const Source& source, std::int64_t first = 0) {
        const buffer to = data_;
        Machine::end_at(to, first + length);
        machine_.for_each(length, [&](std::int64_t k, int count)
                                      MEMLET_INLINE_LAMBDA { Machine::put(to, first + k, count, source(k, count)); });
    }

    void transform(const plan& own) {
        if (own.padded == own.length) return machine_.transform(own.steps, data_, spare_);
        fill(own.length, [&](std::int64_t k, int /*count*/) {
            return turned(Machine::get(data_, k), Machine::entry(own.chirp.data(), k));
        });
        fill(own.padded - own.length, [](std::int64_t /*k*/, int /*count*/) { return values{}; }, own.length);
        machine_.transform(own.steps, data_, spare_);
        fill(own.padded, [&](std::int64_t k, int /*count*/) {
            return conjugate(turned(Machine::get(data_, k), Machine::entry(own.filter.data(), k)));
        });
        machine_.transform(own.steps, data_, spare_);
        fill(own.length, [&](std::int64_t k, int /*count*/) {
            return turned(conjugate(Machine::get(data_, k)), Machine::entry(own.chirp.data(), k));
        });
    }

    Machine machine_;
    buffer data_, spare_;
};

/// memlet's own transforms. Without `scratch`, the arrays have only their extents, and it returns the bytes that it
/// needs.
template <class Real> struct own_transforms {
    static std::int64_t along(int axis, transform_kind kind, const strided_array& from, const strided_array& to,
                              Real divisor, int threads, std::byte* scratch) {
        const transform_shape shape((kind == transform_kind::to_reals ? to : from).extents[axis], kind);
        const std::int64_t padded = shape.padded(), lines = count_lines(to, axis);
        // Across lines, a vector of each must stay in the cache, unless a single line would waste most of what it
        // loads.
        const bool has_neighbours = to.extents[to.rank - 1] >= lanes_of<Real> / 2 && axis != to.rank - 1;
        // Sixteen lines that lie a multiple of a page apart evict each other.
        const bool collide = lanes_of<Real> > 8 && shape.length % 512 == 0;
        const bool is_across = padded < 128 || (2 * lines >= lanes_of<Real> && padded <= (has_neighbours ? 32768
                                                                                          : collide      ? 0
                                                                                                         : 2048));
        const auto run = is_across ? on<across_lines<Real>> : on<along_a_line<Real>>;
        return run(shape, padded, axis, kind, from, to, divisor, threads, scratch);
    }

private:
    using complex = std::complex<Real>;
#if defined(MEMLET_HAS_FFTW)
    static constexpr bool is_default = false;
#else
    static constexpr bool is_default = true;
#endif

    template <class Machine>
    static std::int64_t on(const transform_shape& shape, std::int64_t padded, int axis, transform_kind kind,
                           const strided_array& from, const strided_array& to, Real divisor, int threads,
                           std::byte* scratch) {
        using code = line_transform<Machine>;
        constexpr int width = Machine::lines_at_once;
        std::shared_ptr<const typename code::plan> plan;
        if (scratch != nullptr || (is_default && runtime::held_plans::are_wanted()))
            plan = plan_cache<typename code::plan, transform_shape>::plan_for(shape);
        const std::int64_t lines = count_lines(to, axis), groups = (lines + width - 1) / width;
        const bool shares_lines = width == 1 && (lines < threads || padded >= 1 << 20);
        const workers all_of_them(
            groups, static_cast<double>(lines) * static_cast<double>(padded) * 16, shares_lines ? 1 : threads,
            [&](arena& memory) {
                return [&, own = code(memory, padded, shares_lines ? threads : 1)](std::int64_t begin,
                                                                                   std::int64_t end) mutable {
                    const auto each_group = [&]<class From, class To>(From /*read*/, To /*written*/, const auto& step) {
                        line_cursor<From> source(from, axis, begin * width);
                        line_cursor<To> target(to, axis, begin * width);
                        for (std::int64_t line = begin * width; line < end * width; line += width) {
                            const auto count = static_cast<int>(std::min<std::int64_t>(lines - line, width));
                            step(line_group<From, width>(source, from.strides[axis], count),
                                 line_group<To, width>(target, to.strides[axis], count));
                        }
                    };
                    if (kind == transform_kind::from_reals)
                        each_group(Real{}, complex{},
                                   [&](const auto& x, const auto& y) { own.from_reals(*plan, x, y, divisor); });
                    else if (kind == transform_kind::to_reals)
                        each_group(complex{}, Real{},
                                   [&](const auto& x, const auto& y) { own.to_reals(*plan, x, y, divisor); });
                    else
                        each_group(complex{}, complex{}, [&](const auto& x, const auto& y) {
                            own.between_complex(*plan, x, y, kind == transform_kind::inverse, divisor);
                        });
                };
            });
        if (scratch != nullptr) all_of_them.run(scratch);
        return all_of_them.bytes();
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA::routines
