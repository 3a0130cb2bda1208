#pragma once

// Where the sums of a block go: to an array, or through an epilogue while they are in the cache.

#include <memlet/host/conv/input.hpp>
#include <memlet/host/conv/problem.hpp>
#include <memlet/host/gemm/engine/copy.hpp>

#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA::conv {

/// A box of results. The first axis is that of all filters.
struct region {
    std::int64_t begin[axis_count], count[axis_count];

    region(const problem& all, const block& part) {
        std::copy_n(part.begin, axis_count, begin);
        std::copy_n(part.count, axis_count, count);
        begin[0] = (part.begin[0] * all.filters) + part.first_filter;
        count[0] = part.count[0] * part.filters;
    }

    template <class T> results<T> start_in(results<T> array) const {
        for (int axis = 0; axis < axis_count; ++axis) array.data += begin[axis] * array.strides[axis];
        return array;
    }
};

template <class T> struct operands {
    input x;
    engine::source w;
    const T* packed = nullptr; // what `pack_filters` has made of w, if anything
    engine::source bias;       // no data for none
    std::int64_t bias_stride = 0;

    /// With an epilogue, `y` and `also_read` are only fetched ahead, and may have no data.
    results<T> y, also_read;
    void (*epilogue)(const void* context, const region& done, const results<T>& sums) = nullptr;
    const void* context = nullptr;
    int unit_axis = channel_axis; // along which the epilogue needs adjacent sums
};

/// One thread's buffers for the sums of a block.
template <class T> class output_stage {
public:
    output_stage(std::int64_t size, arena& memory) : sums_(memory.take<T>(size)), turned_(memory.take<T>(size)) {}

    T* buffer() const { return sums_; }

    /// Where a kernel whose vectors run along the filters is to put its sums.
    results<T> by_pixels(const operands<T>& data, const region& box) const {
        if (data.epilogue == nullptr && data.y.strides[channel_axis] == 1) return box.start_in(data.y);
        return dense(sums_, box, channel_axis);
    }

    void finish(const operands<T>& data, const region& box, const results<T>& sums) const {
        if (data.epilogue == nullptr) {
            if (const results<T> y = box.start_in(data.y); y.data != sums.data) copy(box, sums, y);
        } else if (sums.strides[data.unit_axis] == 1) {
            data.epilogue(data.context, box, sums);
        } else {
            const results<T> turned = dense(turned_, box, data.unit_axis);
            copy(box, sums, turned);
            data.epilogue(data.context, box, turned);
        }
    }

private:
    static results<T> dense(T* memory, const region& box, int unit_axis) {
        results<T> array{memory};
        std::int64_t size = unit_axis == channel_axis ? box.count[channel_axis] : 1;
        for (int axis = column_axis; axis > channel_axis; --axis)
            array.strides[axis] = std::exchange(size, size * box.count[axis]);
        array.strides[channel_axis] = unit_axis == channel_axis ? 1 : size;
        return array;
    }

    static void copy(const region& box, const results<T>& from, const results<T>& to) {
        engine::copy_of<T> all(false);
        for (int axis = 0; axis < axis_count; ++axis) all.add(box.count[axis], to.strides[axis], from.strides[axis]);
        all.run({reinterpret_cast<const std::byte*>(from.data), sizeof(T)}, to.data);
    }

    T* sums_;
    T* turned_;
};

} // namespace memlet::detail::host::inline MEMLET_ISA::conv
