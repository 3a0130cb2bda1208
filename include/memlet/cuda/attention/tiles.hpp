#pragma once

// Rows of a matrix of a half type, as a block brings them to shared memory for its tensor cores.

#include <memlet/cuda/device/machine.hpp>
#include <memlet/cuda/device/tensor_cores.hpp>

#include <cstdint>

namespace memlet::detail::cuda {

template <class T> struct strided_matrix {
    T* data;
    std::int64_t row_stride, column_stride;
    int columns;

    /// Of a memlet, from a point that is at column 0.
    template <class Memlet, class Frame>
    MEMLET_DEVICE static strided_matrix of(const Frame& frame, std::int64_t* point, int row_axis, int column_axis,
                                           std::int64_t columns) {
        return {reinterpret_cast<T*>(Memlet::address(frame, point)), Memlet::stride(frame, point, row_axis),
                Memlet::stride(frame, point, column_axis), static_cast<int>(columns)};
    }

    /// Whether its rows are made of aligned runs of so many elements.
    MEMLET_DEVICE bool has_runs_of(int elements) const {
        return column_stride == 1 && (row_stride | columns) % elements == 0 &&
               reinterpret_cast<std::uintptr_t>(data) % (static_cast<unsigned>(elements) * sizeof(T)) == 0;
    }
};

/// What the matrix lacks of `Rows` x `Columns` is 0. It lies in panels of 64 columns. Within eight rows of a panel, the
/// runs of 16 bytes are swizzled, so that those of a column are in different banks.
template <class Half, int Rows, int Columns, int Threads> struct shared_tile {
    static constexpr int run = 8, panel = 64; // in elements
    static constexpr int elements = Rows * Columns;
    static constexpr int alignment = 8 * panel * sizeof(Half);

    Half* cells;

    /// The column must start a run.
    MEMLET_DEVICE static constexpr int offset_of(int row, int column) {
        const auto r = static_cast<unsigned>(row), c = static_cast<unsigned>(column);
        return static_cast<int>((c / panel * Rows * panel) + (r * panel) + ((c % panel) ^ (r % 8 * run)));
    }

    /// It is whole after `finish_copies` and a barrier.
    MEMLET_DEVICE void start_to_fill(const strided_matrix<Half>& source, bool has_runs, int first, int end) const {
        constexpr int runs = Columns / run, rows_at_once = Threads / runs;
        static_assert(rows_at_once % 8 == 0);
        const int column = thread::index() % runs * run, own = thread::index() / runs;
        Half* const to = cells + offset_of(own, column);
        const Half* const from = source.data + ((first + own) * source.row_stride);
        const int rows_left = column < source.columns ? end - first - own : 0;
        if (has_runs) {
            MEMLET_UNROLLED
            for (int row = 0; row < Rows; row += rows_at_once)
                thread::start_copy(to + (row * panel), from + (row * source.row_stride) + column, row < rows_left);
            return;
        }
        MEMLET_ROLLED_ON_DEVICE
        for (int row = 0; row < Rows; row += rows_at_once) {
            packet<Half, run> found{};
            MEMLET_UNROLLED
            for (int n = 0; n < run; ++n)
                if (row < rows_left && column + n < source.columns)
                    found.lanes[n] = from[(row * source.row_stride) + ((column + n) * source.column_stride)];
            store_packet(to + (row * panel), found);
        }
    }

    /// The 16 x 16 elements from a place on, as four matrices in the order of columns, or of rows.
    template <bool ByRows, bool Transposed> MEMLET_DEVICE void load(unsigned (&words)[4], int row, int column) const {
        const int lane = thread::index() % warp_size;
        const int fast = lane & 8, slow = lane / 16 * 8;
        thread::load_matrices<Transposed>(
            words, cells + offset_of(row, column / panel * panel) +
                       offset_of((lane % 8) + (ByRows ? slow : fast), (column % panel) + (ByRows ? fast : slow)));
    }
};

} // namespace memlet::detail::cuda
