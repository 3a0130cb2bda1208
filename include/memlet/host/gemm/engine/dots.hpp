#pragma once

// Packs bytes for the dot instructions, which take a group of terms from each lane of 32 bits.
//
// Those for four bytes want A signed and B unsigned. An operand of the other kind is shifted by 128 as it is packed,
// and a word at the end of each row of A and each column of B holds what that takes from a sum. Those for two terms
// take them widened to 16 bits, and need no such words.

#include <memlet/host/gemm/engine/copy.hpp>
#include <memlet/host/gemm/engine/kernel.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace memlet::detail::host::inline MEMLET_ISA::engine {

template <class Ring> class group_packer {
    using word = typename Ring::computed;
    static constexpr int group_size = Ring::group;
    static constexpr int lanes = tile_size<word>::lanes;
    static constexpr bool shifts = group_size == 4;
    using words = simd::pack<word, lanes>;
    using byte = std::uint8_t;

public:
    group_packer(const source& a, const source& b, std::int64_t depth)
        : a_flip_(a.is_unsigned == shifts ? 128 : 0), b_flip_(b.is_unsigned ? 0 : 128), depth_(depth),
          groups_(pieces_of(depth, group_size)) {}

    /// From adjacent terms. `to` has room for whole vectors.
    void pack_row(const std::byte* from, std::int64_t ahead, word* to) const {
        pack_line<true>(reinterpret_cast<const byte*>(from), ahead, to);
    }

    /// The columns of the panels follow each other at `from`. One of the two strides is 1.
    MEMLET_NOINLINE void pack_panels(const std::byte* from, std::int64_t column_stride, std::int64_t term_stride,
                                     std::span<const panel> panels, word* to, std::int64_t pitch) const {
        const auto* column = reinterpret_cast<const byte*>(from);
        if (term_stride != 1) return interleave(column, term_stride, panels, to, pitch);
        constexpr std::int64_t spacing = max_groups + 16;
        alignas(64) word lines[lanes * spacing];
        for (const panel& some : panels) {
            for (std::int64_t first = 0; first < some.width; first += lanes) {
                const std::int64_t count = std::min<std::int64_t>(lanes, some.width - first);
                for (std::int64_t n = 0; n < count; ++n, column += column_stride)
                    pack_line<false>(column, 4 * column_stride, lines + (n * spacing));
                transposer<word>::copy(lines, spacing, to + some.b + first, pitch, groups_ + shifts, count);
            }
        }
    }

private:
    MEMLET_INLINE static words ones() { return simd::broadcast<lanes>(word{0x01010101}); }

    /// From bytes that are flipped already.
    template <class Terms> MEMLET_INLINE static words words_of(Terms terms, [[maybe_unused]] byte flip) {
        if constexpr (shifts)
            return __builtin_bit_cast(words, terms);
        else
            return __builtin_bit_cast(words, simd::convert<std::int16_t>(terms).lanes - std::int16_t{flip});
    }

    /// Terms past the end are 0.
    template <bool IsA> MEMLET_INLINE void pack_line(const byte* from, std::int64_t ahead, word* to) const {
        constexpr int step = group_size * lanes;
        using terms = simd::pack<byte, step>;
        const byte flip = IsA ? a_flip_ : b_flip_;
        const terms flips = simd::broadcast<step>(flip);
        const std::int64_t depth = depth_;
        [[maybe_unused]] words sums{};
        const auto put = [&](std::int64_t term, terms flipped) MEMLET_INLINE_LAMBDA {
            const words packed = words_of(flipped, flip);
            simd::store(to + (term / group_size), packed);
            if constexpr (shifts)
                sums = simd::native(simd::add_products_of_bytes{}, sums, IsA ? packed : ones(), IsA ? ones() : packed);
        };
        std::int64_t term = 0;
        MEMLET_ROLLED for (; term + step <= depth; term += step) {
            __builtin_prefetch(from + term + ahead, 0, 2);
            put(term, {simd::load<step>(from + term).lanes ^ flips.lanes});
        }
        if (const auto rest = static_cast<int>(depth - term); rest > 0)
            put(term, simd::keep_first(terms{simd::load_first<step>(from + term, rest).lanes ^ flips.lanes},
                                       shifts ? terms{} : flips, rest));
        if constexpr (shifts) {
            const word sum = simd::reduce<ops::add>(sums);
            to[groups_] = IsA ? -b_flip_ * (sum + (static_cast<word>(depth) * a_flip_)) : a_flip_ * sum;
        }
    }

    /// Goes along the rows of B, through all panels.
    void interleave(const byte* from, std::int64_t stride, std::span<const panel> panels, word* to,
                    std::int64_t pitch) const {
        using bits = simd::pack<std::uint32_t, lanes>;
        const bits flips = simd::broadcast<lanes>(b_flip_ * (shifts ? 0x01010101U : 0x00010001U));
        const bool needs_sums = shifts && a_flip_ != 0;
        const std::int64_t groups = groups_;
        for (std::int64_t group = 0; group < groups; ++group) {
            // The last group repeats its last term, which meets zeros in A.
            const std::int64_t last = std::min<std::int64_t>(depth_ - (group * group_size), group_size) - 1;
            const byte* rows[group_size];
            unrolled<group_size>([&](int n) MEMLET_INLINE_LAMBDA {
                rows[n] = from + (((group * group_size) + std::min<std::int64_t>(n, last)) * stride);
            });
            std::int64_t column = 0;
            const auto put = [&](word* target, const auto& load) MEMLET_INLINE_LAMBDA {
                bits packed = flips;
                unrolled<group_size>([&](int n) MEMLET_INLINE_LAMBDA {
                    packed.lanes ^= simd::convert<std::uint32_t>(load(rows[n] + column)).lanes << (n * 32 / group_size);
                });
                if constexpr (!shifts) {
                    using halves = simd::vector<std::int16_t, 2 * lanes>;
                    packed = __builtin_bit_cast(bits,
                                                __builtin_bit_cast(halves, packed) - __builtin_bit_cast(halves, flips));
                }
                simd::store(target + (group * pitch), simd::bits_as<word>(packed));
            };
            for (const panel some : panels) {
                unrolled<group_size>(
                    [&](int n) MEMLET_INLINE_LAMBDA { __builtin_prefetch(rows[n] + column + (8 * stride), 0, 2); });
                std::int64_t done = 0;
                MEMLET_ROLLED for (; done + lanes <= some.width; done += lanes, column += lanes)
                    put(to + some.b + done, [](const byte* at) MEMLET_INLINE_LAMBDA { return simd::load<lanes>(at); });
                if (const auto rest = static_cast<int>(some.width - done); rest > 0) {
                    put(to + some.b + done,
                        [rest](const byte* at) MEMLET_INLINE_LAMBDA { return simd::load_first<lanes>(at, rest); });
                    column += rest;
                }
            }
        }
        if constexpr (shifts)
            for (const panel some : panels)
                for (std::int64_t done = 0; done < some.width; done += lanes)
                    simd::store(to + some.b + done + (groups * pitch),
                                needs_sums ? correction_of(to + some.b + done, pitch) : words{});
    }

    words correction_of(const word* columns, std::int64_t pitch) const
        requires(shifts)
    {
        const auto unused = static_cast<int>((groups_ * group_size) - depth_);
        words sums = simd::native(simd::add_products_of_bytes{}, words{}, words{ones().lanes >> (8 * unused)},
                                  simd::load<lanes>(columns + ((groups_ - 1) * pitch)));
        // A chain of dot instructions would wait for each.
        MEMLET_ROLLED for (std::int64_t group = 0; group + 1 < groups_; ++group) sums.lanes +=
            simd::native(simd::add_products_of_bytes{}, words{}, ones(), simd::load<lanes>(columns + (group * pitch)))
                .lanes;
        return {sums.lanes * word{a_flip_}};
    }

    byte a_flip_, b_flip_; // the top bit, for an operand of the wrong kind
    std::int64_t depth_, groups_;
};

} // namespace memlet::detail::host::inline MEMLET_ISA::engine
