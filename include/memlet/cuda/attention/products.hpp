#pragma once

// The two products of attention for one tile of keys, on the tensor cores. A block's rows come in bands of 64, of which
// each of its four warps has 16.

#include <memlet/cuda/attention/tiles.hpp>
#include <memlet/cuda/device/warpgroup.hpp>

#include <type_traits>

namespace memlet::detail::cuda {

/// For each tile: `start_dots`; for each band `await_dots`, turn its `dots` into weights, and `start_sums`;
/// `await_sums`.
template <class Half, int Depth, int Bands> struct attention_products {
    static constexpr int threads = 4 * warp_size, keys = 64, rows_in_band = 64;
    using query_tile = shared_tile<Half, Bands * rows_in_band, Depth, threads>;
    using key_tile = shared_tile<Half, keys, Depth, threads>;

    query_tile q;
    float dots[Bands][keys / 8][4] = {};
    float sums[Bands][Depth / 8][4] = {};

    MEMLET_DEVICE static int first_row_of_warp(int band) {
        return (band * rows_in_band) + (thread::index() / warp_size * 16);
    }

    /// Of the keys from `16 * step` on.
    MEMLET_DEVICE void round_weights(unsigned (&words)[4], int band, int step) const {
        MEMLET_UNROLLED
        for (int n = 0; n < 4; ++n) {
            const float* const pair = dots[band][(2 * step) + (n / 2)] + (n % 2 * 2);
            words[n] = thread::rounded_pair<Half>(pair[0], pair[1]);
        }
    }
};

/// The bands go together, and so share their loads of K and V.
template <class Half, int Depth, int Bands> struct warp_products : attention_products<Half, Depth, Bands> {
    using base = attention_products<Half, Depth, Bands>;

    static constexpr bool holds_queries = Bands * Depth <= 128;
    unsigned queries[Bands][Depth / 16][4] = {};

    MEMLET_DEVICE static void finish_copies() { thread::finish_copies(); }

    /// Once they have been copied.
    MEMLET_DEVICE void take_queries() {
        thread::sync_block();
        MEMLET_UNROLLED
        for (int term = 0; term < Depth / 16 && holds_queries; ++term) load_queries(term);
    }

    MEMLET_DEVICE void start_dots(typename base::key_tile k) {
        MEMLET_UNROLLED
        for (int n = 0; n < Bands * base::keys / 2; ++n) this->dots[n % Bands][n / Bands / 4][n / Bands % 4] = 0;
        MEMLET_UNROLLED
        for (int term = 0; term < Depth / 16; ++term) {
            if constexpr (!holds_queries) load_queries(term);
            MEMLET_UNROLLED
            for (int part = 0; part < base::keys / 8; part += 2) {
                unsigned words[4];
                k.template load<true, false>(words, part * 8, term * 16);
                MEMLET_UNROLLED
                for (int band = 0; band < Bands; ++band)
                    multiply_add(this->dots[band] + part, queries[band][term], words);
            }
        }
    }

    MEMLET_DEVICE void await_dots(int /*band*/) {}

    MEMLET_DEVICE void start_sums(int latest_band, typename base::key_tile v) {
        if (latest_band < Bands - 1) return;
        MEMLET_UNROLLED
        for (int step = 0; step < base::keys / 16; ++step) {
            unsigned weights[Bands][4];
            MEMLET_UNROLLED
            for (int band = 0; band < Bands; ++band) this->round_weights(weights[band], band, step);
            MEMLET_UNROLLED
            for (int part = 0; part < Depth / 8; part += 2) {
                unsigned words[4];
                v.template load<false, true>(words, step * 16, part * 8);
                MEMLET_UNROLLED
                for (int band = 0; band < Bands; ++band) multiply_add(this->sums[band] + part, weights[band], words);
            }
        }
    }

    MEMLET_DEVICE void await_sums() {}

private:
    MEMLET_DEVICE void load_queries(int term) {
        MEMLET_UNROLLED
        for (int band = 0; band < Bands; ++band)
            this->q.template load<false, false>(queries[band][term], base::first_row_of_warp(band), term * 16);
    }

    MEMLET_DEVICE static void multiply_add(float (*c)[4], const unsigned (&a)[4], const unsigned (&b)[4]) {
        thread::multiply_add<Half>(c[0], a, b[0], b[1]);
        thread::multiply_add<Half>(c[1], a, b[2], b[3]);
    }
};

/// The products of one band run while the weights of another are made.
template <class Half, int Depth, int Bands> struct warpgroup_products : attention_products<Half, Depth, Bands> {
    using base = attention_products<Half, Depth, Bands>;

    MEMLET_DEVICE static void finish_copies() { thread::finish_copies(), warpgroup::publish_shared(); }

    /// They stay in shared memory. In registers, ptxas 13.0 would overwrite them after the first tile of keys.
    MEMLET_DEVICE void take_queries() {}

    MEMLET_DEVICE void start_dots(typename base::key_tile k) {
        const warpgroup::descriptor of_k(k.cells), of_q(this->q.cells);
        MEMLET_UNROLLED
        for (int band = 0; band < Bands; ++band) {
            warpgroup::open_batch();
            start_term<false>(band, 0, of_q, of_k);
            MEMLET_UNROLLED
            for (int term = 1; term < Depth / 16; ++term) start_term<true>(band, term, of_q, of_k);
            warpgroup::close_batch();
        }
    }

    /// Each other band has started one batch since: its dots or its sums.
    MEMLET_DEVICE void await_dots(int band) { warpgroup::await<Bands - 1>(), warpgroup::pin(this->dots[band]); }

    MEMLET_DEVICE void start_sums(int band, typename base::key_tile v) {
        const warpgroup::descriptor of_v(v.cells);
        unsigned weights[base::keys / 16][4];
        MEMLET_UNROLLED
        for (int step = 0; step < base::keys / 16; ++step) this->round_weights(weights[step], band, step);
        warpgroup::pin(this->sums[band]);
        warpgroup::open_batch();
        MEMLET_UNROLLED
        for (int step = 0; step < base::keys / 16; ++step) {
            MEMLET_UNROLLED
            for (int column = 0; column < Depth; column += base::key_tile::panel)
                warpgroup::start_product<Half, true, true>(this->sums[band] + (column / 8), weights[step],
                                                           at<typename base::key_tile>(of_v, step * 16, column));
        }
        warpgroup::close_batch();
    }

    MEMLET_DEVICE void await_sums() {
        warpgroup::await<0>();
        MEMLET_UNROLLED
        for (auto& band : this->sums) warpgroup::pin(band);
    }

private:
    template <class Tile>
    MEMLET_DEVICE static warpgroup::descriptor at(warpgroup::descriptor tile, int row, int column) {
        return tile.after(Tile::offset_of(row, column) * int{sizeof(Half)});
    }

    template <bool Adds>
    MEMLET_DEVICE void start_term(int band, int term, warpgroup::descriptor of_q, warpgroup::descriptor of_k) {
        warpgroup::start_product<Half, Adds, false>(
            this->dots[band], at<typename base::query_tile>(of_q, band * base::rows_in_band, term * 16),
            at<typename base::key_tile>(of_k, 0, term * 16));
    }
};

/// Only for device code: the host does not know which of them that has.
template <class Half, int Depth, int Bands>
using best_products = std::conditional_t<warpgroup::is_there && Bands == 2, warpgroup_products<Half, Depth, Bands>,
                                         warp_products<Half, Depth, Bands>>;

} // namespace memlet::detail::cuda
