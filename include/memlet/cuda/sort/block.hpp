#pragma once

// CUB's sort of the items that the threads of a block hold. It stands apart so that only programs that sort parse it.

#include <memlet/cuda/device/limits.hpp>
#include <memlet/support/config.hpp>

#include <cub/block/block_merge_sort.cuh>

namespace memlet::detail::cuda::thread {

/// Afterwards the first thread has the first items. The block must synchronise before it sorts again.
template <class Item, int Count, class Precedes>
MEMLET_DEVICE void sort_block(Item (&items)[Count], Precedes precedes) {
    using sorter = cub::BlockMergeSort<Item, block_size, Count>;
    __shared__ typename sorter::TempStorage storage;
    sorter(storage).Sort(items, precedes);
}

} // namespace memlet::detail::cuda::thread
