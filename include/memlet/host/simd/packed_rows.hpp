#pragma once

// As many short rows as a vector has lanes, one after another in memory, fill as many whole vectors as a row has
// elements.

#include <memlet/host/simd/simd.hpp>

#include <cstdint>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA::simd {

inline constexpr int max_packed_length = 8;

template <class T, int Lanes>
concept spreads_lanes =
    std::is_arithmetic_v<T> && sizeof(T) >= 4 && has_native<permute, pack<T, Lanes>, pack<unsigned_like<T>, Lanes>>;

/// For each lane of those vectors, which row and which column it holds.
template <int Lanes> class packed_rows {
public:
    /// `length` is from 1 to `max_packed_length`.
    MEMLET_PLANNING explicit packed_rows(int length) {
        for (int row = 0, place = 0; row < Lanes; ++row)
            for (int column = 0; column < length; ++column, ++place) rows_[place] = row, columns_[place] = column;
    }

    /// From one element for each row.
    template <class T> MEMLET_INLINE pack<T, Lanes> by_row(pack<T, Lanes> values, int vector) const {
        return native(permute{}, values, convert<unsigned_like<T>>(load<Lanes>(rows_ + (vector * Lanes))));
    }

    /// From one element for each column.
    template <class T> MEMLET_INLINE pack<T, Lanes> by_column(pack<T, Lanes> values, int vector) const {
        return native(permute{}, values, convert<unsigned_like<T>>(load<Lanes>(columns_ + (vector * Lanes))));
    }

private:
    std::int32_t rows_[max_packed_length * Lanes], columns_[max_packed_length * Lanes];
};

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
