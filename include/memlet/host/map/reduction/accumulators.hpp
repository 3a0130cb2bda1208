#pragma once

// What a combining write in a tasklet keeps while its map runs. Each lane takes a `block` of terms in their own type,
// and then joins that to a wide `total`. A `partial` is what one thread has found for one result.

#include <memlet/host/map/reduction/terms.hpp>

#include <bit>
#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA {

/// Where on the reduced axis a block starts, and whether others came before it.
struct block_start {
    std::int64_t first;
    bool has_total;
};

template <class Map, class Write, class Combiner = typename Write::combiner> struct accumulator {
    using target = typename Write::target;
    using T = typename Write::type;
    using result = typename target::type;
    static constexpr int lanes = lanes_of<Map>;
    static constexpr bool is_real = std::same_as<Combiner, ops::add> && !std::integral<T>;
    static constexpr bool is_blocked = is_real || !std::same_as<T, result>;
    static constexpr bool has_chains = true;
    static constexpr int max_terms = is_real ? 32 : is_blocked ? max_narrow_terms : std::numeric_limits<int>::max();
    using wide =
        std::conditional_t<!is_real, result, std::conditional_t<complex_number<T>, std::complex<double>, double>>;
    using block = simd::pack<T, lanes>;
    using total = simd::pack<wide, lanes>;
    using partial = result;

    /// Only -0 leaves every real as it is when it is added, -0 included.
    MEMLET_INLINE static block no_terms() {
        if constexpr (Map::accumulates && std::floating_point<T> && is_real)
            return simd::broadcast<lanes>(-T{0});
        else
            return simd::broadcast<lanes>(ops::identity_of<T>(ops::code<Combiner>));
    }

    template <bool Full> MEMLET_INLINE static void add(block& own, const block& term, int /*step*/, int count) {
        own = simd::apply<Combiner, T>(own, Full ? term : simd::keep_first(term, no_terms(), count));
    }

    MEMLET_INLINE static void end_block(total& sum, block& own, block_start start) {
        if constexpr (is_blocked) {
            sum = start.has_total ? joined(sum, own) : simd::apply<ops::cast, wide>(own);
            own = no_terms();
        }
    }

    /// A result in each lane.
    MEMLET_INLINE static simd::pack<result, lanes> finished(const total& sum, const block& own, block_start start) {
        if (is_blocked && start.has_total) return simd::apply<ops::cast, result>(joined(sum, own));
        return simd::apply<ops::cast, result>(own);
    }

    MEMLET_INLINE static partial of_row(const total& sum, const block& own, block_start start, int /*steps*/) {
        return simd::reduce<Combiner>(finished(sum, own, start));
    }

    MEMLET_INLINE static partial of_lane(const block& /*own*/, const simd::pack<result, lanes>& found, int lane) {
        return simd::lane(found, lane);
    }

    /// `part(n)` gives the partial results in order.
    template <class Parts> MEMLET_INLINE static result of_parts(const Parts& part, int parts) {
        auto sum = static_cast<wide>(part(0));
        for (int n = 1; n < parts; ++n) sum = static_cast<wide>(Combiner::apply(sum, static_cast<wide>(part(n))));
        return static_cast<result>(sum);
    }

    MEMLET_INLINE static result result_of(partial found) { return found; }

private:
    MEMLET_INLINE static total joined(const total& sum, const block& own) {
        return simd::apply<Combiner, wide>(sum, simd::apply<ops::cast, wide>(own));
    }
};

/// A lane holds its best term, and the step of the block at which it came.
template <class Map, class Write, class Extreme> struct accumulator<Map, Write, ops::position_of<Extreme>> {
    using target = typename Write::target;
    using T = typename Write::type;
    using result = std::int64_t;
    static constexpr int lanes = lanes_of<Map>;
    using terms = simd::pack<T, lanes>;
    using step_type = std::conditional_t<lanes == 1, std::int64_t, simd::mask_lane<lanes>>;
    using steps = simd::pack<step_type, lanes>;
    static constexpr bool has_chains = false;
    /// A step times the lanes must fit.
    static constexpr int max_terms = sizeof(step_type) == 2 ? (1 << 14) / lanes : 1 << 14;
    static_assert(sizeof(step_type) > 1);

    struct block {
        terms best;
        steps step;
    };

    struct partial {
        T best;
        std::int64_t position;
    };

    struct total {
        partial of_lane[lanes];
    };

    MEMLET_INLINE static block no_terms() {
        return {simd::broadcast<lanes>(identity), simd::broadcast<lanes>(step_type{0})};
    }

    template <bool Full> MEMLET_INLINE static void add(block& own, const terms& term, int step, int count) {
        const terms given = Full ? term : simd::keep_first(term, own.best, count);
        // Along a row each step waits for the last, and an extreme takes less time than a comparison and a choice.
        terms best = simd::apply<Extreme, T>(own.best, given);
        auto is_new = is_along ? simd::apply<ops::not_equal, bool>(best, own.best)
                               : simd::apply<ops::logical_not, bool>(simd::apply<no_better, bool>(given, own.best));
        if constexpr (std::floating_point<T>)
            is_new = simd::apply<ops::logical_and, bool>(is_new, simd::apply<ops::equal, bool>(own.best, own.best));
        if constexpr (!is_along) best = simd::apply<ops::where, T>(is_new, given, own.best);
        own = {best, simd::apply<ops::where, step_type>(is_new, simd::broadcast<lanes>(static_cast<step_type>(step)),
                                                        own.step)};
    }

    MEMLET_INLINE static void end_block(total& sum, block& own, block_start start) {
        join(sum, simd::spilled(own.best), simd::spilled(own.step), start);
        own = no_terms();
    }

    /// It leaves the best terms in `own`.
    MEMLET_INLINE static simd::pack<result, lanes> finished(total& sum, block& own, block_start start) {
        if (!start.has_total) [[likely]]
            return simd::apply<ops::add, result>(simd::apply<ops::cast, result>(own.step),
                                                 simd::broadcast<lanes>(start.first));
        end_block(sum, own, start);
        own.best = generate_in_loop<T, lanes>(lanes, [&](int lane) { return sum.of_lane[lane].best; });
        return generate_in_loop<result, lanes>(lanes, [&](int lane) { return sum.of_lane[lane].position; });
    }

    MEMLET_INLINE static partial of_row(total& sum, block& own, block_start start, int steps_taken) {
        if (start.has_total) [[unlikely]] {
            end_block(sum, own, start);
            partial found = sum.of_lane[0];
            MEMLET_ROLLED for (const partial& other : sum.of_lane) found = better_of(found, other);
            return found;
        }
        const T best = simd::reduce<Extreme>(own.best);
        auto is_best = simd::apply<ops::equal, bool>(own.best, simd::broadcast<lanes>(best));
        if constexpr (std::floating_point<T>)
            is_best =
                simd::apply<ops::logical_or, bool>(is_best, simd::apply<ops::not_equal, bool>(own.best, own.best));
        if (steps_taken == 1) return {best, start.first + std::countr_zero(simd::lane_bits(is_best))};
        const steps places = simd::apply<ops::add, step_type>(
            simd::apply<ops::multiply, step_type>(own.step, simd::broadcast<lanes>(step_type{lanes})),
            simd::generate<step_type, lanes>([](int lane) MEMLET_INLINE_LAMBDA { return lane; }));
        const steps none_yet = simd::broadcast<lanes>(std::numeric_limits<step_type>::max());
        return {best,
                start.first + simd::reduce<ops::min>(simd::apply<ops::where, step_type>(is_best, places, none_yet))};
    }

    MEMLET_INLINE static partial of_lane(const block& own, const simd::pack<result, lanes>& found, int lane) {
        return {simd::lane(own.best, lane), simd::lane(found, lane)};
    }

    template <class Parts> MEMLET_INLINE static result of_parts(const Parts& part, int parts) {
        partial found = part(0);
        for (int n = 1; n < parts; ++n) found = better_of(found, part(n));
        return found.position;
    }

    MEMLET_INLINE static result result_of(partial found) { return found.position; }

private:
    using no_better = std::conditional_t<std::same_as<Extreme, ops::min>, ops::greater_equal, ops::less_equal>;
    static constexpr bool is_along = has(Map::reduced, Map::depth - 1);
    static constexpr T identity = ops::identity_of<T>(ops::code<Extreme>);

    /// A lane past the end of a row has the identity at a place beyond every real one, and so never wins.
    static partial better_of(partial a, partial b) {
        const T best = Extreme::apply(a.best, b.best);
        const auto has_it = [best](T own) { return ops::equal::apply(own, best) || ops::not_equal::apply(own, own); };
        return has_it(a.best) && (!has_it(b.best) || a.position <= b.position) ? a : b;
    }

    MEMLET_NOINLINE static void join(total& sum, const simd::spilled<T, lanes>& best,
                                     const simd::spilled<step_type, lanes>& step, block_start start) {
        for (int lane = 0; lane < lanes; ++lane) {
            const std::int64_t taken = step.elements[lane];
            const partial own{best.elements[lane], start.first + (is_along ? (taken * lanes) + lane : taken)};
            sum.of_lane[lane] = start.has_total ? better_of(sum.of_lane[lane], own) : own;
        }
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
