#pragma once

// One thread's share of a contraction, box by box: it packs the operands and stages the results where it must.

#include <memlet/host/gemm/engine/batch.hpp>
#include <memlet/host/gemm/engine/blocking.hpp>
#include <memlet/host/gemm/engine/copy.hpp>
#include <memlet/host/gemm/engine/dots.hpp>
#include <memlet/host/gemm/engine/kernel.hpp>

#include <algorithm>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA::engine {

/// C = alpha * A * B + beta * C. C is not read if beta is 0.
template <class Result> struct operands {
    source a, b;
    Result* c;
    Result alpha, beta;

    // These are passed in, so that products which cannot use them do not compile them.
    void (*scaling_kernel)(const box_product<ring<Result>>&) = nullptr; // for a scaled operand that is read in place
    void (*batch_kernel)(box_product<ring<Result>>, const axis&) = nullptr; // for a batch of small products
};

template <class Ring> void expect_batch([[maybe_unused]] operands<typename Ring::result>& data) {
    if constexpr (std::is_floating_point_v<typename Ring::result> && Ring::scales)
        data.batch_kernel = multiply_batch<Ring>;
}

template <class Ring> class worker {
    using T = typename Ring::computed;
    using result = typename Ring::result;
    using size = tile_size<typename Ring::computed>;

public:
    /// `scratch` is 64-byte aligned and holds `plan.bytes`.
    MEMLET_PLANNING worker(const layout& plan, int part, std::byte* scratch) : plan_(plan), scratch_(scratch) {
        for (axes* group : {&plan_.batch, &plan_.m, &plan_.n}) {
            for (axis& along : *group) {
                if (along.share == along.count) continue;
                const auto strategies = static_cast<int>(pieces_of(along.count, along.share));
                const std::int64_t first = part % strategies * along.share;
                origin_.add(along.strides, first);
                along.count = std::min(along.share, along.count - first);
                part /= strategies;
            }
        }
        product_.a_rows = a_rows_, product_.c_rows = c_rows_, product_.panels = panels_;
        product_.a_step = plan.packs_a ? 1 : plan.k[0].strides.a;
        product_.b_step = plan.packs_b ? plan.b_pitch : plan.k[0].strides.b;
        product_.fetches_a = plan.is_far && !plan.packs_a && product_.a_step == 1;
        product_.fetches_c = plan.is_far && !plan.stages_c;
    }

    worker(const worker&) = delete;
    worker& operator=(const worker&) = delete;

    /// Gives an axis a count from 1 up to the one that was planned for.
    void resize(int name, std::int64_t count) {
        for (axes* group : {&plan_.batch, &plan_.m, &plan_.n, &plan_.k}) {
            for (axis& along : *group) {
                if (along.name != name || std::exchange(along.count, count) == count) continue;
                if (group == &plan_.m) row_edges_ = unknown, packed_a_ = {};
                if (group == &plan_.n) panel_edges_ = unknown, packed_b_ = {};
                if (group == &plan_.k) packed_a_ = packed_b_ = {};
            }
        }
    }

    /// A packed box serves for as long as its address is the same, unless the caller's A or B is forgotten.
    void forget(operand array) { ((array == &offsets::a) != plan_.is_swapped ? packed_a_ : packed_b_) = {}; }

    /// Alpha is not 0.
    MEMLET_PLANNING void run(const operands<result>& given) {
        a_ = plan_.is_swapped ? given.b : given.a;
        b_ = plan_.is_swapped ? given.a : given.b;
        product_.alpha = given.alpha;
        kernel_ = multiply_box<Ring>;
        void (*batch_kernel)(box_product<Ring>, const axis&) = nullptr;
        if constexpr (std::is_floating_point_v<result> && std::is_same_v<Ring, ring<result>>) {
            if (b_.convert == nullptr) batch_kernel = given.batch_kernel;
            product_.b_scale = static_cast<T>(b_.scale);
            if (b_.convert != nullptr && !plan_.packs_b) kernel_ = given.scaling_kernel;
        }
        box_cursor m(plan_.m);
        box_cursor n(plan_.n);
        box_cursor k(plan_.k);
        const bool is_one_box = points_of(plan_.m) * points_of(plan_.n) * points_of(plan_.k) ==
                                static_cast<double>(m.points * n.points * k.points);
        const bool is_plain = is_one_box && plan_.bytes == 0;
        if (is_plain) list_rows(m), list_panels(n), product_.depth = k.points, product_.beta = given.beta;
        const bool is_small = is_plain && plan_.batch.size > 0 && batch_kernel != nullptr && is_small_product(product_);
        const auto count_of_axis = [this](int axis) { return plan_.batch[axis].count; };
        for_each_offset(plan_.batch, is_small ? 1 : 0, count_of_axis, [&](offsets at) {
            at.add(origin_, 1);
            if (is_plain) {
                product_.a = reinterpret_cast<const T*>(a_.data) + at.a;
                product_.b = reinterpret_cast<const T*>(b_.data) + at.b;
                product_.c = given.c + at.c;
                return is_small ? batch_kernel(product_, plan_.batch[0]) : kernel_(product_);
            }
            at_ = at;
            do {
                list_panels(n);
                plan_.sums_inside ? sum_inside(given, m, n, k) : sum_outside(given, m, n, k);
            } while (n.advance());
        });
    }

private:
    static constexpr bit_set unknown = ~bit_set{0};

    /// Tells boxes of an operand apart. With strides of 0, those of different sizes may start at one address.
    struct packed_box {
        const std::byte* start = nullptr;
        bit_set edges = unknown;

        bool operator==(const packed_box&) const = default;
    };

    MEMLET_PLANNING void sum_outside(const operands<result>& given, box_cursor& m, const box_cursor& n, box_cursor& k) {
        result beta = given.beta;
        do {
            do {
                open_c(given.c, m, n, beta);
                add_terms(m, n, k, beta);
                if (plan_.stages_c) copy_c(given.c, m, n, false);
            } while (m.advance());
            beta = 1;
        } while (k.advance());
    }

    MEMLET_PLANNING void sum_inside(const operands<result>& given, box_cursor& m, const box_cursor& n, box_cursor& k) {
        constexpr int boxes_in_a_run = 32;
        do {
            result beta = given.beta;
            open_c(given.c, m, n, beta);
            std::int64_t done = 0;
            for (bool has_more = true; has_more;) {
                add_terms(m, n, k, beta);
                beta = 1;
                has_more = k.advance();
                if (!plan_.sums_in_double || (++done % boxes_in_a_run != 0 && has_more)) continue;
                add_to_totals(m.points, n.points, done <= boxes_in_a_run);
                beta = 0;
            }
            if (plan_.stages_c) copy_c(given.c, m, n, false);
        } while (m.advance());
    }

    /// Leaves the new totals in the staged box too.
    MEMLET_NOINLINE void add_to_totals([[maybe_unused]] std::int64_t rows, [[maybe_unused]] std::int64_t columns,
                                       [[maybe_unused]] bool is_first) {
        if constexpr (Ring::loses_accuracy) {
            constexpr std::int64_t parts = complex_number<result> ? 2 : 1;
            auto* const staged = reinterpret_cast<float*>(scratch_ + plan_.c_start);
            auto* const totals = reinterpret_cast<double*>(scratch_ + plan_.totals_start);
            for (std::int64_t row = 0; row < rows; ++row) {
                const std::int64_t first = row * plan_.c_pitch * parts;
                MEMLET_ROLLED
                for (std::int64_t n = first; n < first + (columns * parts); ++n) {
                    totals[n] = (is_first ? 0 : totals[n]) + double{staged[n]};
                    staged[n] = static_cast<float>(totals[n]);
                }
            }
        }
    }

    void open_c(result* c, const box_cursor& m, const box_cursor& n, result beta) {
        list_rows(m);
        product_.c = plan_.stages_c ? reinterpret_cast<result*>(scratch_ + plan_.c_start) : box_of_c(c, m, n);
        if (plan_.stages_c && beta != result{0}) copy_c(c, m, n, true);
    }

    result* box_of_c(result* c, const box_cursor& m, const box_cursor& n) const {
        return c + at_.c + m.start.c + n.start.c;
    }

    MEMLET_PLANNING void copy_c(result* c, const box_cursor& m, const box_cursor& n, bool gathers) {
        copy_of<result> copy(gathers);
        copy.add(n, &offsets::c, 1);
        copy.add(m, &offsets::c, plan_.c_pitch);
        result* const array = box_of_c(c, m, n);
        copy.run({reinterpret_cast<const std::byte*>(gathers ? array : product_.c), sizeof(result)},
                 gathers ? product_.c : array);
    }

    MEMLET_PLANNING void add_terms(const box_cursor& m, const box_cursor& n, const box_cursor& k, result beta) {
        const packed_box a{a_.data + ((at_.a + m.start.a + k.start.a) * a_.size), m.edges << max_axes | k.edges};
        const packed_box b{b_.data + ((at_.b + n.start.b + k.start.b) * b_.size), n.edges << max_axes | k.edges};
        if (plan_.packs_b && std::exchange(packed_b_, b) != b) pack_b(b.start, n, k);
        if (plan_.packs_a && std::exchange(packed_a_, a) != a) pack_a(a.start, m, k);
        product_.a = reinterpret_cast<const T*>(plan_.packs_a ? scratch_ : a.start);
        product_.b = reinterpret_cast<const T*>(plan_.packs_b ? scratch_ + plan_.b_start : b.start);
        product_.depth = pieces_of(k.points, Ring::group);
        product_.beta = beta;
        kernel_(product_);
    }

    /// Adjacent panels of one width.
    struct stretch {
        std::int64_t panels, width;
    };

    /// A last panel of one vector would leave the processor waiting, so the one before it gives it another.
    small_list<stretch, 3> stretches_of(std::int64_t columns) const {
        std::int64_t whole = columns / size::width;
        std::int64_t rest = columns % size::width;
        small_list<stretch, 3> all;
        const bool lends = size::vectors > 2 && whole > 0 && rest > 0 && rest <= size::lanes && !plan_.b_is_in_panels;
        if (lends) --whole, rest += size::lanes;
        if (whole > 0) all.push({whole, size::width});
        if (lends) all.push({1, size::width - size::lanes});
        if (rest > 0) all.push({1, rest});
        return all;
    }

    void pack_a(const std::byte* start, const box_cursor& m, const box_cursor& k)
        requires(Ring::group == 1)
    {
        copy_of<T> copy(true);
        copy.add(k, &offsets::a, 1);
        copy.add(m, &offsets::a, plan_.a_pitch);
        copy.run(a_.starting_at(start), scratch_);
    }

    MEMLET_PLANNING void pack_b(const std::byte* start, const box_cursor& n, const box_cursor& k)
        requires(Ring::group == 1)
    {
        T* to = reinterpret_cast<T*>(scratch_ + plan_.b_start);
        if (plan_.merges_columns) {
            copy_of<T> copy(true);
            copy.add(n, &offsets::b, 1);
            copy.add(k, &offsets::b, plan_.b_pitch);
            return copy.run(b_.starting_at(start), to);
        }
        const std::int64_t stride = plan_.n[0].strides.b;
        const std::int64_t spacing = plan_.panel_spacing;
        for (const stretch& some : stretches_of(n.count(0))) {
            copy_of<T> copy(true);
            copy.add(some.width, stride, 1);
            copy.add(some.panels, some.width * stride, spacing);
            copy.add(n, &offsets::b, pieces_of(n.count(0), size::width) * spacing, 1);
            copy.add(k, &offsets::b, plan_.b_pitch);
            copy.run(b_.starting_at(start), to);
            start += some.panels * some.width * stride * b_.size;
            to += some.panels * spacing;
        }
    }

    /// Copies a box of bytes so that its terms are adjacent, or else its lines.
    const std::byte* gathered(const std::byte* start, operand array, const box_cursor& lines, const box_cursor& k,
                              bool along_terms)
        requires(Ring::group > 1)
    {
        box_copy<std::int8_t> copy(true);
        copy.add(along_terms ? lines : k, array, copy.add(along_terms ? k : lines, array, 1));
        copy.run({start, 1}, scratch_ + plan_.gathered_start);
        return scratch_ + plan_.gathered_start;
    }

    MEMLET_NOINLINE void pack_a(const std::byte* start, const box_cursor& m, const box_cursor& k)
        requires(Ring::group > 1)
    {
        const group_packer<Ring> packer(a_, b_, k.points);
        if (plan_.gathers_a) start = gathered(start, &offsets::a, m, k, true);
        const std::int64_t ahead = plan_.gathers_a ? 0 : 4 * plan_.m[0].strides.a;
        std::int64_t row = 0;
        for_each_offset(
            plan_.m, 0, [&m](int n) { return m.count(n); },
            [&](const offsets& at) {
                packer.pack_row(start + (plan_.gathers_a ? row * k.points : at.a), ahead,
                                reinterpret_cast<T*>(scratch_) + (row * plan_.a_pitch));
                ++row;
            });
    }

    MEMLET_PLANNING void pack_b(const std::byte* start, const box_cursor& n, const box_cursor& k)
        requires(Ring::group > 1)
    {
        const group_packer<Ring> packer(a_, b_, k.points);
        T* const to = reinterpret_cast<T*>(scratch_ + plan_.b_start);
        const std::span<const panel> panels(panels_, static_cast<std::size_t>(product_.panel_count));
        if (plan_.gathers_b) {
            const bool along_terms = plan_.n[0].strides.b != 1;
            return packer.pack_panels(gathered(start, &offsets::b, n, k, along_terms), along_terms ? k.points : 1,
                                      along_terms ? 1 : n.points, panels, to, plan_.b_pitch);
        }
        const std::size_t in_a_run = panels.size() / static_cast<std::size_t>(n.points / n.count(0));
        std::size_t first = 0;
        for_each_offset(
            plan_.n, 1, [&n](int axis) { return n.count(axis); },
            [&](const offsets& at) {
                packer.pack_panels(start + at.b, plan_.n[0].strides.b, plan_.k[0].strides.b,
                                   panels.subspan(std::exchange(first, first + in_a_run), in_a_run), to, plan_.b_pitch);
            });
    }

    MEMLET_PLANNING void list_rows(const box_cursor& m) {
        if (std::exchange(row_edges_, m.edges) == m.edges) return;
        int row = 0;
        for_each_offset(
            plan_.m, 0, [&m](int n) { return m.count(n); },
            [&](const offsets& at) {
                a_rows_[row] = plan_.packs_a ? row * plan_.a_pitch : at.a;
                c_rows_[row] = plan_.stages_c ? row * plan_.c_pitch : at.c;
                ++row;
            });
        std::fill_n(a_rows_ + row, 2 * size::rows, a_rows_[row - 1]);
        std::fill_n(c_rows_ + row, 2 * size::rows, c_rows_[row - 1]);
        product_.row_count = row;
    }

    MEMLET_PLANNING void list_panels(const box_cursor& n) {
        if (std::exchange(panel_edges_, n.edges) == n.edges) return;
        const small_list<stretch, 3> stretches = stretches_of(plan_.merges_columns ? n.points : n.count(0));
        const std::int64_t spacing = plan_.panel_spacing;
        int count = 0;
        std::int64_t column = 0;
        const auto list_run = [&](offsets at) {
            for (const stretch& some : stretches) {
                for (std::int64_t left = some.panels; left > 0; --left, ++count) {
                    const std::int64_t b = plan_.merges_columns ? column : plan_.packs_b ? count * spacing : at.b;
                    // In bare braces, nvcc 13 would miss this use of `b`.
                    panels_[count] = panel{b, plan_.stages_c ? column : at.c, some.width};
                    at.add(plan_.n[0].strides, some.width);
                    column += some.width;
                }
            }
        };
        for_each_offset(
            plan_.n, plan_.merges_columns ? plan_.n.size : 1, [&n](int axis) { return n.count(axis); }, list_run);
        product_.panel_count = count;
    }

    layout plan_;
    std::byte* scratch_;
    offsets origin_; // of its share
    offsets at_;     // the point of the batch
    source a_, b_;
    box_product<Ring> product_;
    void (*kernel_)(const box_product<Ring>&) = nullptr;
    packed_box packed_a_, packed_b_;
    bit_set row_edges_ = unknown, panel_edges_ = unknown; // of the boxes that the lists are for
    std::int64_t a_rows_[max_box_rows + (2 * size::rows)];
    std::int64_t c_rows_[max_box_rows + (2 * size::rows)];
    panel panels_[max_box_panels];
};

} // namespace memlet::detail::host::inline MEMLET_ISA::engine
