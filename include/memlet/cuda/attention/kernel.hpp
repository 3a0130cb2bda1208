#pragma once

// Attention in one pass over the keys, as in FlashAttention. A block takes some rows, and K and V go by in tiles. Each
// row keeps its greatest score so far; when that grows, its sums are scaled down.

#include <memlet/cuda/attention/products.hpp>
#include <memlet/cuda/map/nest.hpp>
#include <memlet/library/attention/node.hpp>
#include <memlet/plan/operands.hpp>

#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace memlet::detail::cuda {

/// The parts of an attention node. `Inputs` are in the order of its descriptor.
template <class Node, int... Inputs> struct attention_parts : Node {
    using kind = library::attention;
    static constexpr int inputs[sizeof...(Inputs)] = {Inputs...};
    template <int Which> using memlet = typename plan::operand<typename Node::body, inputs[Which]>::memlet;
    using half = on_device<typename memlet<kind::query>::type>;

    static constexpr int score = inputs[kind::score], dot = inputs[kind::dot], first_key = inputs[kind::first_key],
                         end_key = inputs[kind::end_key], may_skip = inputs[kind::may_skip];
    static constexpr kind::axis_roles roles{Node::depth, memlet<kind::query>::axes, memlet<kind::key>::axes,
                                            memlet<kind::value>::axes,
                                            plan::type_at<score, typename Node::body::instructions>::axes};
    static constexpr int row = roles.row, column = roles.column, key = roles.key, term = roles.term;

    /// Those that make the score from the dot product, and that vary or do not.
    template <bool Vary> struct scoring_instructions {
        template <std::size_t Position, class Instruction>
        static constexpr bool includes =
            plan::instructions_needed_for<typename Node::body, score>::template includes<Position, Instruction> &&
            (Position > dot || !has(Instruction::axes, term)) && (Instruction::axes != 0) == Vary;
    };
};

/// `Depth` is at least the length of the rows of Q, K and V.
template <class Parts, int Depth, int Bands, class Frame> struct attention_kernel {
    using half = typename Parts::half;
    using kind = library::attention;
    using layout = attention_products<half, Depth, Bands>;
    using key_tile = typename layout::key_tile;
    using query_tile = typename layout::query_tile;

    static constexpr int threads = layout::threads, keys_in_tile = layout::keys;
    static constexpr int rows_in_block = Bands * layout::rows_in_band;
    /// One pair of tiles arrives while the other is in use. A single band of queries is on its way to registers, and
    /// passes through the second.
    static constexpr int first_tile_of_queries = Bands == 1 ? 2 : 4;
    static constexpr int shared_bytes =
        meeting_bytes + key_tile::alignment +
        (((4 * key_tile::elements) + (Bands == 1 ? 0 : query_tile::elements)) * int{sizeof(half)});

    Frame frame;
    nest_of<Parts> box;

    MEMLET_DEVICE void operator()() const {
        constexpr bit_set outer = Parts::all_axes & ~Parts::reduced & ~bit(Parts::column);
        const Frame own = frame;
        nest_of<Parts> at;
        MEMLET_UNROLLED
        for (int axis = 0; axis < Parts::depth; ++axis) at.counts[axis] = box.counts[axis];
        // Under a causal mask the last rows take the longest, so they start first.
        const auto blocks_of_rows = static_cast<unsigned>(parts_of(box.counts[Parts::row], rows_in_block));
        const auto block = static_cast<unsigned>(thread::block());
        at.template start_at<outer & ~bit(Parts::row)>(static_cast<int>(block / blocks_of_rows));
        at.point[Parts::row] = std::int64_t{blocks_of_rows - 1 - (block % blocks_of_rows)} * rows_in_block;
        block_of_rows{own, at.point, box.counts}.run();
    }

private:
    /// A thread has two columns of eight, in rows 8 apart.
    static constexpr int own_rows = 2 * Bands;
    static constexpr float log2_e = 1.44269504F;
    /// Weights are scaled by this power of 2: `half` has little room below 1, and sums of `bfloat16` none above.
    static constexpr float headroom = std::same_as<half, __half> ? 15 : -15;

    struct key_range {
        int first, end;
    };

    using runner = machine<Frame, Parts::depth>;
    template <class... Instructions>
    static plan::registers<typename runner::template value<typename Instructions::type>...>
        registers_for(plan::tasklet<Instructions...>);
    using registers = decltype(registers_for(typename Parts::body{}));

    struct block_of_rows {
        const Frame& frame;
        std::int64_t* origin;
        const std::int64_t* counts;
        int rows = static_cast<int>(lesser<std::int64_t>(counts[Parts::row] - origin[Parts::row], rows_in_block));
        int keys = static_cast<int>(counts[Parts::key]);

        registers invariants = {};
        key_range seen[own_rows] = {};
        float greatest[own_rows] = {}, total[own_rows] = {};
        best_products<half, Depth, Bands> products{{{tile(first_tile_of_queries).cells}}};

        MEMLET_DEVICE void run() {
            const auto k = matrix<kind::key>(Parts::key, Parts::term),
                       v = matrix<kind::value>(Parts::key, Parts::column);
            const bool has_runs = k.has_runs_of(key_tile::run) && v.has_runs_of(key_tile::run);
            key_range by_any{keys, 0}, by_all{0, keys};
            MEMLET_UNROLLED
            for (int n = 0; n < own_rows; ++n) {
                seen[n] = {bound_at<Parts::first_key>(n), bound_at<Parts::end_key>(n)};
                by_any = {lesser(by_any.first, seen[n].first), greater(by_any.end, seen[n].end)};
                by_all = {greater(by_all.first, seen[n].first), lesser(by_all.end, seen[n].end)};
                greatest[n] = -INFINITY;
            }
            by_any = team{thread::index(), threads}.combined(by_any, [](key_range a, key_range b) {
                return key_range{lesser(a.first, b.first), greater(a.end, b.end)};
            });
            by_all = team{thread::index() % warp_size, warp_size}.combined(by_all, [](key_range a, key_range b) {
                return key_range{greater(a.first, b.first), lesser(a.end, b.end)};
            });
            if (!instruction_at<Parts, Parts::may_skip>(frame, origin)) by_any = {0, keys};

            const auto start_tiles = [&](int pair, int first) MEMLET_INLINE_LAMBDA {
                if (first >= by_any.end) return;
                tile(2 * pair).start_to_fill(k, has_runs, first, keys);
                tile((2 * pair) + 1).start_to_fill(v, has_runs, first, keys);
            };
            start_tiles(0, by_any.first);
            find_invariants(std::make_index_sequence<Parts::body::size>{});
            load_queries();
            MEMLET_ROLLED_ON_DEVICE
            for (int first = by_any.first, pair = 0; first < by_any.end; first += keys_in_tile, pair ^= 1) {
                products.finish_copies();
                thread::sync_block();
                products.start_dots(tile(2 * pair));
                start_tiles(pair ^ 1, first + keys_in_tile);
                MEMLET_UNROLLED
                for (int band = 0; band < Bands; ++band) {
                    products.await_dots(band);
                    if (first >= by_all.first && first + keys_in_tile <= by_all.end)
                        make_scores<false>(band, first);
                    else
                        make_scores<true>(band, first);
                    make_weights(band);
                    products.start_sums(band, tile((2 * pair) + 1));
                }
                products.await_sums();
            }
            store_results();
        }

        MEMLET_DEVICE static key_tile tile(int number) {
            return {reinterpret_cast<half*>(thread::aligned_shared(meeting_bytes, key_tile::alignment)) +
                    (number * key_tile::elements)};
        }

        MEMLET_DEVICE static int row_of(int n) {
            return layout::first_row_of_warp(n / 2) + (thread::index() % warp_size / 4) + (n % 2 * 8);
        }
        MEMLET_DEVICE static int first_column() { return thread::index() % 4 * 2; }

        template <int Which> MEMLET_DEVICE strided_matrix<half> matrix(int row_axis, int column_axis) const {
            return strided_matrix<half>::template of<typename Parts::template memlet<Which>>(
                frame, origin, row_axis, column_axis, counts[column_axis]);
        }

        /// A row past the end repeats the last.
        MEMLET_DEVICE nest_of<Parts> place_of(int n, int key) const {
            nest_of<Parts> at;
            MEMLET_UNROLLED
            for (int axis = 0; axis < Parts::depth; ++axis) at.point[axis] = origin[axis];
            at.point[Parts::row] += lesser(row_of(n), rows - 1);
            at.point[Parts::key] = key;
            return at;
        }

        template <int Bound> MEMLET_DEVICE int bound_at(int n) const {
            const std::int64_t bound = instruction_at<Parts, Bound>(frame, place_of(n, 0).point);
            return static_cast<int>(lesser<std::int64_t>(greater<std::int64_t>(bound, 0), keys));
        }

        MEMLET_DEVICE void load_queries() {
            const auto q = matrix<kind::query>(Parts::row, Parts::term);
            products.q.start_to_fill(q, q.has_runs_of(key_tile::run), 0, rows);
            thread::finish_copies();
            products.take_queries();
        }

        /// The compiler would otherwise work out a scale, with its root and its quotient, for each tile anew.
        template <std::size_t... Position> MEMLET_DEVICE void find_invariants(std::index_sequence<Position...>) {
            plan::evaluator<typename Parts::body>::template run<typename Parts::template scoring_instructions<false>>(
                invariants, runner{frame, origin});
            [[maybe_unused]] const bool done[] = {(thread::settle(plan::get<Position>(invariants).lanes[0]), true)...};
        }

        MEMLET_DEVICE float score_of(float dot, const std::int64_t* point) const {
            registers values = invariants;
            plan::get<std::size_t{Parts::dot}>(values).lanes[0] = dot;
            plan::evaluator<typename Parts::body>::template run<typename Parts::template scoring_instructions<true>>(
                values, runner{frame, point});
            return plan::get<std::size_t{Parts::score}>(values).lanes[0];
        }

        /// From the dot products. Only a tile `AtAnEdge` has keys that some row does not see.
        template <bool AtAnEdge> MEMLET_DEVICE void make_scores(int band, int first) {
            MEMLET_UNROLLED
            for (int n = 2 * band; n < 2 * (band + 1); ++n) {
                MEMLET_UNROLLED
                for (int at = 0; at < keys_in_tile / 4; ++at) {
                    float& score = products.dots[band][at / 2][(n % 2 * 2) + (at % 2)];
                    const int key = first + first_column() + (at / 2 * 8) + (at % 2);
                    score = score_of(score, place_of(n, AtAnEdge ? lesser(key, keys - 1) : key).point);
                    if (AtAnEdge && (key < seen[n].first || key >= seen[n].end)) score = -INFINITY;
                }
            }
        }

        /// Among the four threads of a row. The whole warp calls it, which is cheaper than a `team` of four.
        template <class Combine> MEMLET_DEVICE static float combined_in_row(float value, const Combine& combine) {
            MEMLET_UNROLLED
            for (int distance = 2; distance > 0; distance /= 2)
                value =
                    combine(value, from_bits<float>(thread::shuffle_xor(~0U, from_bits<unsigned>(value), distance)));
            return value;
        }

        /// From the scores. One that is NaN does not count as the greatest, but makes its row's total NaN.
        MEMLET_DEVICE void make_weights(int band) {
            MEMLET_UNROLLED
            for (int n = 2 * band; n < 2 * (band + 1); ++n) {
                const int own = n % 2 * 2;
                float most = greatest[n];
                MEMLET_UNROLLED
                for (const auto& part : products.dots[band]) most = fmaxf(most, fmaxf(part[own], part[own + 1]));
                most = combined_in_row(most, [](float a, float b) { return fmaxf(a, b); });
                const float base = most == -INFINITY ? 0 : most;
                const float shrinkage = thread::quick_exp2((greatest[n] - base) * log2_e);
                greatest[n] = most;
                total[n] *= shrinkage;
                MEMLET_UNROLLED
                for (auto& part : products.sums[band]) part[own] *= shrinkage, part[own + 1] *= shrinkage;
                float added = 0;
                MEMLET_UNROLLED
                for (int at = 0; at < keys_in_tile / 4; ++at) {
                    float& score = products.dots[band][at / 2][own + (at % 2)];
                    added += score = thread::quick_exp2((thread::difference(score, base) * log2_e) + headroom);
                }
                total[n] += added;
            }
        }

        MEMLET_DEVICE void store_results() const {
            using T = on_device<typename Parts::target::type>;
            const auto y = strided_matrix<T>::template of<typename Parts::target>(frame, origin, Parts::row,
                                                                                  Parts::column, counts[Parts::column]);
            const bool has_pairs = y.has_runs_of(2);
            MEMLET_UNROLLED
            for (int n = 0; n < own_rows; ++n) {
                const float scale = 1 / combined_in_row(total[n], [](float a, float b) { return a + b; });
                T* const row = y.data + (row_of(n) * y.row_stride);
                MEMLET_UNROLLED
                for (int part = 0; part < Depth / 8; ++part) {
                    const int column = (part * 8) + first_column();
                    const float* const own = products.sums[n / 2][part] + (n % 2 * 2);
                    const packet<T, 2> pair{{convert<T>(own[0] * scale), convert<T>(own[1] * scale)}};
                    if (row_of(n) >= rows || column >= y.columns) continue;
                    if (has_pairs) {
                        store_packet(row + column, pair);
                    } else {
                        row[column * y.column_stride] = pair.lanes[0];
                        if (column + 1 < y.columns) row[(column + 1) * y.column_stride] = pair.lanes[1];
                    }
                }
            }
        }
    };
};

} // namespace memlet::detail::cuda
